"""spamc, Exim, procmail, maildrop and systemd's checker, on loopback and on the test's own files. No mail is sent."""

import mailbox
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.mail.programs import ROOT, program, recipe, run
from tests.mail.samples import NEW_HAM, NEW_SPAM, SEPARATOR, message


def spamc(port, *flags, content=NEW_SPAM):
    done = run(program("spamc"), "-F", "/dev/null", "-x", "-d", "127.0.0.1", "-p", port, *flags, content=content)
    return done.returncode, done.stdout


def test_spamc_scans(serve):
    port = serve()
    assert spamc(port, "-K") == (0, b"SPAMD/1.5 0\n")
    status, points = spamc(port, "-c")
    assert status == 1 and points.endswith(b"/5.0\n") and float(points.split(b"/")[0]) >= 5
    assert spamc(port, "-c", content=NEW_HAM)[0] == 0
    assert spamc(port, "-y") == (0, b"TEXTNB_SPAM")
    assert spamc(port, "-R")[1].startswith(points + b"textnb: spam; probability=")
    assert spamc(port, "-r") == spamc(port, "-R")
    assert spamc(port, "-r", content=NEW_HAM) == (0, b"")


@pytest.mark.parametrize("flags", [[], ["--headers"]], ids=["PROCESS", "HEADERS"])
def test_spamc_marks(serve, flags):
    port = serve()
    for raw in NEW_SPAM, NEW_SPAM.replace(b"\n", b"\r\n"):
        status, marked = spamc(port, *flags, content=b"X-Textnb: ham\nx-spam-status: No,\n score=0\n" + raw)
        ours, flag, spamds, rest = marked.split(b"\n", 3)
        assert (status, ours[:15], flag.strip(), rest) == (0, b"X-Textnb: spam;", b"X-Spam-Flag: YES", raw)
        assert re.fullmatch(rb"X-Spam-Status: Yes, score=[\d.]+ required=5.0 tests=TEXTNB_SPAM\r?", spamds)
    marked = spamc(port, *flags, content=b"X-Spam-Flag: YES\n" + NEW_HAM)[1]
    assert b"X-Spam-Flag" not in marked and b"\nX-Spam-Status: No, score=-" in marked


def test_spamc_learns_only_where_allowed(serve):
    assert spamc(serve(), "-L", "spam")[0] != 0
    port = serve(allow_tell=True)
    for flags, answer in [
        (["-L", "spam"], b"successfully un/learned"),
        (["-L", "spam"], b"already un/learned"),
        (["-L", "ham"], b"successfully un/learned"),
        (["-L", "forget"], b"successfully un/learned"),
        (["-L", "forget"], b"already un/learned"),
    ]:
        status, said = spamc(port, *flags)
        assert status == 0 and answer in said
    assert spamc(port, "-C", "report")[0] == 0
    assert b"already" in spamc(port, "-L", "spam")[1]


def test_the_command_serves_on_a_socket_and_stops_cleanly(store, tmp_path):
    client = [program("spamc"), "-F", "/dev/null", "-x", "-c", "-U", "socket"]
    serve = [sys.executable, "-m", "textnb", "mail", "serve", "--store", store, "--socket", "socket"]
    with subprocess.Popen(serve, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert "listening on socket\n" in server.stderr
            assert run(*client, content=NEW_SPAM, cwd=tmp_path).returncode == 1
        finally:
            server.send_signal(signal.SIGTERM)
        assert server.wait(60) == 0
        assert re.fullmatch(r"verdict=spam probability=[\d.]+ message=\w+ bytes=\d+ user=\S+\n", server.stderr.read())
    assert not (tmp_path / "socket").exists()


@pytest.mark.parametrize(("raw", "answer"), [(NEW_SPAM, "550 Scored"), (NEW_HAM, "250 OK id=")], ids=["spam", "ham"])
def test_the_exim_recipe(serve, tmp_path, raw, answer):
    exim = program("exim")
    if b"Content_Scanning" not in run(exim, "-C", "/dev/null", "-bV").stdout:
        pytest.skip("this Exim has no spam condition; install exim4-daemon-heavy")
    settings = (
        f"primary_hostname = mx.test\nspool_directory = {tmp_path}\nlog_file_path = {tmp_path}/%slog\n"
        f"exim_user = {tmp_path.stat().st_uid}\nexim_group = {tmp_path.stat().st_gid}\n"
        "keep_environment =\nacl_smtp_rcpt = accept\n"
    )
    (tmp_path / "exim.conf").write_text(settings + recipe("exim", {"7830": serve()}))
    dialogue = b"HELO a.test\nMAIL FROM:<a@a.test>\nRCPT TO:<me@mx.test>\nDATA\n%b.\nQUIT\n" % raw
    done = run(exim, "-C", tmp_path / "exim.conf", "-bh", "127.0.0.1", content=dialogue.replace(b"\n", b"\r\n"))
    assert answer in done.stdout.decode(), done.stderr.decode()


@pytest.mark.parametrize("agent", ["procmail", "maildrop"])
def test_a_delivery_agents_recipe(store, tmp_path, agent):
    command = [program(agent), *(["-p", "-m"] if agent == "procmail" else []), tmp_path / "rules"]
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/textnb").write_text(
        f'#!/bin/sh\nPYTHONPATH={ROOT} TEXTNB_STORE={store} HOME={Path.home()} exec {sys.executable} -m textnb "$@"\n'
    )
    (tmp_path / "bin/textnb").chmod(0o755)
    # DEFAULT is where a message would go if the recipe let it fall through.
    settings = {"HOME": tmp_path, "DEFAULT": tmp_path / "astray", "ORGMAIL": tmp_path / "astray", "SHELL": "/bin/sh"}
    settings["PATH"] = f"{tmp_path}/bin:/usr/bin:/bin"
    (tmp_path / "rules").write_text("".join(f'{name}="{value}"\n' for name, value in settings.items()) + recipe(agent))
    (tmp_path / "rules").chmod(0o600)
    inbox = mailbox.Maildir(tmp_path / "Maildir")

    def deliver(raw):
        return run(*command, content=SEPARATOR + raw, cwd=tmp_path).returncode

    assert deliver(b"X-Textnb: ham\n" + NEW_SPAM) == deliver(b"X-Textnb: spam\n" + NEW_HAM) == 0
    (store / "messages.sqlite").write_bytes(b"damaged" * 99)
    assert deliver(message("kept in the queue")) == 75
    for folder, raw, verdict in (inbox.get_folder("Junk"), NEW_SPAM, "spam"), (inbox, NEW_HAM, "ham"):
        (delivered,) = folder
        assert [header.partition(";")[0] for header in delivered.get_all("X-Textnb")] == [verdict]
        assert raw in delivered.as_bytes()


def test_the_systemd_unit_is_valid(tmp_path):
    (tmp_path / "textnb.service").write_text(recipe("systemd", {"/usr/local/bin/textnb": sys.executable}))
    done = run(program("systemd-analyze"), "verify", tmp_path / "textnb.service")
    assert done.returncode == 0 and b"textnb.service" not in done.stderr, done.stderr
