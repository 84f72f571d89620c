import csv
import io
import json
import mailbox
import os
import resource
import subprocess
import sys

import pytest

from tests.mail.samples import HAM, NEW_HAM, NEW_SPAM, SPAM, mbox, message
from textnb.files.mail import limits
from textnb.mail.spam_filter import SpamFilter


@pytest.fixture
def mail(textnb_command, tmp_path, monkeypatch):
    """Runs `textnb mail` in a folder with two mailboxes and two new messages."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TEXTNB_STORE", "store")
    files = {"spam.mbox": mbox(SPAM), "ham.mbox": mbox(HAM), "offer.eml": NEW_SPAM, "note.eml": NEW_HAM}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)

    def run_mail(*arguments, given=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(given)))
        return textnb_command("mail", *arguments)

    return run_mail


@pytest.fixture
def trained(mail):
    assert mail("learn", "--spam", "spam.mbox").out == "80 learnt as spam, 0 moved from ham, 0 already known\n"
    assert mail("learn", "--ham", "ham.mbox").status == 0
    return mail


def test_learn_move_and_forget(mail):
    assert json.loads(mail("learn", "--spam", "--json", given=mbox([NEW_SPAM] * 2)).out)["known"] == 1
    assert mail("learn", "--ham", "offer.eml").out == "0 learnt as ham, 1 moved from spam, 0 already known\n"
    assert mail("forget", given=NEW_SPAM).out == "1 forgotten, 0 not in the store\n"
    assert json.loads(mail("forget", "offer.eml", "--json").out) == {"forgotten": 0, "unknown": 1}


def test_status(mail):
    mail("learn", "--spam", "spam.mbox")
    assert "until it learns 20 more ham" in mail("status").out
    assert mail("check", "offer.eml").status == 2
    mail("learn", "--ham", "ham.mbox")
    assert json.loads(mail("status", "--json").out).items() >= {"spam": 80, "ham": 120, "ready": True}.items()
    assert json.loads(mail("status", "--json", "--user", "ann").out)["spam"] == 0


def test_a_new_user_starts_from_the_shared_store(trained):
    assert trained("check", "--user", "ann", "offer.eml").status == 0
    assert "ready  yes\nThe shared store has a say" in trained("status", "--user", "ann").out


def test_backup_expire_and_restore(trained, tmp_path):
    (tmp_path / "restored").mkdir()
    before = trained("check", "offer.eml").out
    assert "80 spam, 120 ham" in trained("backup", "restored/messages.sqlite").err
    assert trained("expire", "--keep", "100").out == "100 forgotten; 25 spam and 75 ham remain\n"
    assert trained("expire", "--keep", "0").status == 2
    assert trained("check", "--store", "restored", "offer.eml").out == before


def test_check_exits_as_bogofilter_does(trained):
    assert trained("check", "offer.eml").status == trained("check", given=NEW_SPAM).status == 0
    assert trained("check", "note.eml").status == 1
    assert trained("check", "offer.eml", "--spam-cutoff", "0.9999999999").status == 2
    assert trained("check", "ham.mbox").status == 0


@pytest.mark.parametrize(
    "arguments",
    [["absent.eml"], ["--no-such-option"], ["note.eml", "--store", "ham.mbox"], ["note.eml", "--ham-cutoff", "7"], []],
)
def test_every_error_of_check_is_3(mail, arguments):
    status, out, err = mail("check", *arguments)
    assert (status, out, err.count("\n")) == (3, "", 1)


def test_check_prints_a_json_line_for_each_message(trained):
    out = trained("check", "--json", "--evidence", "offer.eml", "-", given=mbox(HAM[:2])).out
    lines = [json.loads(line) for line in out.splitlines()]
    assert [(line["path"], line["verdict"]) for line in lines] == [
        ("offer.eml", "spam"),
        ("-#1", "ham"),
        ("-#2", "ham"),
    ]
    assert lines[0]["score"] > 1 > lines[0]["probability"] > 0.97
    assert sum(term["weight"] for term in lines[0]["evidence"]) == pytest.approx(lines[0]["score"])


def test_a_path_cannot_drive_the_terminal(trained, tmp_path):
    (tmp_path / "\x1b[2J.eml").write_bytes(NEW_SPAM)
    out = trained("check", "--evidence", "\x1b[2J.eml").out
    assert "\\x1b[2J.eml" in out and "\x1b" not in out


def test_filter_adds_one_header_however_often_it_runs(trained):
    status, once, _ = trained("filter", given=b"X-Textnb: ham\n" + NEW_SPAM)
    header, _, rest = once.partition("\n")
    assert (status, header[:27], rest.encode()) == (0, "X-Textnb: spam; probability", NEW_SPAM)
    assert trained("filter", given=once.encode()) == (0, once, "")


def test_filter_keeps_all_of_a_message_past_the_size_limit(trained, monkeypatch):
    monkeypatch.setattr(limits, "MESSAGE_BYTES", 1000)
    header, _, rest = trained("filter", given=NEW_HAM + b"see you\n" * 999).out.partition("\n")
    assert header.startswith("X-Textnb: unsure") and rest.encode() == NEW_HAM + b"see you\n" * 999


@pytest.mark.parametrize("arguments", [["--no-such-option"], ["--store", "ham.mbox"], ["--spam-cutoff", "7"]])
def test_a_failing_filter_passes_the_message_on(mail, arguments):
    status, out, err = mail("filter", *arguments, given=NEW_SPAM)
    assert (status, out.encode(), err.count("\n")) == (75, NEW_SPAM, 1)


def test_a_crash_is_never_a_verdict(mail, monkeypatch):
    monkeypatch.setattr(SpamFilter, "check", None)
    assert mail("filter", given=NEW_SPAM)[:2] == (75, NEW_SPAM.decode())
    assert mail("check", "offer.eml").status == 3


def test_filter_fails_when_its_output_is_cut_short(trained, tmp_path):
    with (tmp_path / "out").open("wb") as out:
        done = subprocess.run(
            [sys.executable, "-m", "textnb", "mail", "filter"],
            input=message("long " * 9999),
            stdout=out,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
        )
    complaints = [line for line in done.stderr.splitlines() if not line.startswith(b"compiling")]
    assert (done.returncode, len(complaints)) == (75, 1)


@pytest.mark.parametrize(
    "arguments",
    [["learn", "ham.mbox"], ["learn", "--spam", "--ham"], ["learn", "--spam"], ["serve", "--socket", "s", "--port", 1]],
)
def test_a_mistake_is_one_line_and_makes_no_store(mail, arguments, tmp_path):
    status, _, err = mail(*arguments)
    assert status != 0 and err.count("\n") == 1 and not (tmp_path / "store").exists()


def test_mailboxes_are_input_to_every_command(mail, textnb_command, tmp_path):
    def answer(*arguments):
        status, out, err = textnb_command(*arguments)
        assert status == 0, err
        return out

    answer("train", "ham.mbox", "spam.mbox", "--model", "multinomial", "-o", "model")
    assert json.loads(answer("info", "model", "--json"))["labels"] == {"ham": 120, "spam": 80}
    assert json.loads(answer("evaluate", "model", "ham.mbox", "spam.mbox", "--json"))["accuracy"] > 0.95
    answer("label", "model", "offer.eml", "note.eml", "-o", "out.csv")
    rows = csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text("utf-8-sig")))
    assert [(row["path"], row["predicted"]) for row in rows] == [("offer.eml", "spam"), ("note.eml", "ham")]
    assert "bernoulli" in answer("compare", "ham.mbox", "spam.mbox")


def test_folders_of_any_labels(textnb_command, tmp_path):
    for label in "family", "offers":
        (tmp_path / "sorted" / label).mkdir(parents=True)
    (tmp_path / "sorted/offers/2026.mbox").write_bytes(mbox(SPAM[:4]))
    work = mailbox.Maildir(tmp_path / "sorted/work")
    for number in range(3):
        work.add(HAM[number])
        (tmp_path / f"sorted/family/{number}.eml").write_bytes(HAM[-1 - number])
    assert textnb_command("train", tmp_path / "sorted", "--model", "multinomial", "-o", tmp_path / "model").status == 0
    labels = json.loads(textnb_command("info", tmp_path / "model", "--json").out)["labels"]
    assert labels == {"family": 3, "offers": 4, "work": 3}
