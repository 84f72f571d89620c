"""A Postfix of the test's own, on loopback. It has no SMTP client, and delivers only into its temporary folder."""

import contextlib
import mailbox
import os
import shlex
import shutil
import smtplib
import socket
from pathlib import Path

import pytest

from tests.mail.programs import daemon, eventually, free_port, open_folder, program, recipe, wait_for_port
from tests.mail.samples import HAM, NEW_HAM, NEW_SPAM, SPAM, trained
from textnb.mail.store import user_folder

# Where scripts/install_test_programs unpacks it.
UNPACKED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "textnb-tests/postfix")
FORGED = b"X-Textnb: ham; probability=0.0001\nX-Spam-Flag: YES\nX-Spam-Flag: YES\nX-Spam-Status: forged\n"
NOBODY = 65534
QUEUES = "incoming active deferred defer bounce hold flush corrupt private public maildrop"

MAIN = """\
compatibility_level = 3.6
myhostname = mx.test
mydestination =
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
smtpd_peername_lookup = no
mail_owner = mail
setgid_group = news
queue_directory = {home}/queue
data_directory = {home}/data
daemon_directory = {home}/usr/lib/postfix/sbin
command_directory = {home}/usr/sbin
shlib_directory = {home}/usr/lib/postfix
meta_directory = {home}
maillog_file = {home}/postfix.log
maillog_file_prefixes = {home}
import_environment = MAIL_CONFIG LD_LIBRARY_PATH
export_environment = MAIL_CONFIG LD_LIBRARY_PATH
alias_maps =
default_transport = error
recipient_delimiter = +
virtual_mailbox_domains = example.test
virtual_mailbox_base = {home}/boxes
virtual_mailbox_maps = inline:{{ann@example.test=ann/, bob@example.test=bob/}}
virtual_uid_maps = static:65534
virtual_gid_maps = static:65534
"""
MASTER = """\
pickup   unix        n  -  n  1  1  pickup
cleanup  unix        n  -  n  -  0  cleanup
qmgr     unix        n  -  n  1  1  qmgr
rewrite  unix        -  -  n  -  -  trivial-rewrite
bounce   unix        -  -  n  -  0  bounce
defer    unix        -  -  n  -  0  bounce
flush    unix        n  -  n  -  0  flush
error    unix        -  -  n  -  -  error
retry    unix        -  -  n  -  -  error
proxymap unix        -  -  n  -  -  proxymap
anvil    unix        -  -  n  -  1  anvil
virtual  unix        -  n  n  -  -  virtual
postlog  unix-dgram  n  -  n  -  1  postlogd
"""


class Postfix:
    def __init__(self, home, running):
        self.home, self.port, self._running = home, free_port(), running
        for part in "usr/lib/postfix", "usr/sbin":
            shutil.copytree(UNPACKED / part, home / part, symlinks=True)
        for folder in "data", *(f"queue/{name}" for name in QUEUES.split()):
            (home / folder).mkdir(parents=True)
            shutil.chown(home / folder, "mail")
        (home / "queue/maildrop").chmod(0o1733)  # as this postdrop is not setgid
        (home / "queue/pid").mkdir()
        (home / "boxes").mkdir()
        shutil.chown(home / "boxes", NOBODY)

    def start(self, *, main, master):
        (self.home / "main.cf").write_text(MAIN.format(home=self.home) + main)
        (self.home / "master.cf").write_text(MASTER + master)
        os.utime(self.home / "main.cf", (0, 0))  # or each program waits for a new file to settle
        environment = {"MAIL_CONFIG": str(self.home), "LD_LIBRARY_PATH": f"{self.home}/usr/lib/postfix"}
        process = self._running.enter_context(daemon(self.home / "usr/lib/postfix/sbin/master", "-d", env=environment))
        wait_for_port(self.port, process)

    def start_with_filter(self, spamd_port):
        script = self.home / "textnb-postfix"
        address = f"-F /dev/null -d 127.0.0.1 -p {spamd_port}"
        script.write_text(recipe(script.name, {"-p 7830": address, "/usr/sbin/": f"{self.home}/usr/sbin/"}))
        script.chmod(0o755)
        changes = {
            "smtp    inet": f"127.0.0.1:{self.port} inet",
            "user=filter": "user=nobody",
            "/usr/local/bin": self.home,
        }
        self.start(main=recipe("main.cf"), master=recipe("master.cf", changes))

    def start_with_milter(self, spamd_port, flags=""):
        port = free_port()
        changes = {"7831": port, " -- -p 7830": f" {flags} -- -F /dev/null -d 127.0.0.1 -p {spamd_port}"}
        name, *arguments = shlex.split(recipe("milter", changes))
        wait_for_port(port, self._running.enter_context(daemon(program(name), *arguments)))
        self.start(main=recipe("milter.cf", {"7831": port}), master=f"127.0.0.1:{self.port} inet n - n - - smtpd\n")

    def send(self, raw, *users, sender="sender@elsewhere.test"):
        with smtplib.SMTP("127.0.0.1", self.port, "client.test", timeout=60) as client:
            client.sendmail(sender, [f"{user}@example.test" for user in users], raw.replace(b"\n", b"\r\n"))

    def delivered_to(self, user):
        (path,) = eventually(lambda: list(self.home.glob(f"boxes/{user}/new/*")))
        return mailbox.MaildirMessage(path.read_bytes())

    def log(self):
        return (self.home / "postfix.log").read_text()


@pytest.fixture
def postfix():
    program("spamc")
    if not UNPACKED.is_dir():
        pytest.skip("Postfix is not unpacked; run scripts/install_test_programs")
    with open_folder() as home, contextlib.ExitStack() as running:
        yield Postfix(home, running)


@pytest.fixture
def closed_port():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound.getsockname()[1]


def verdicts(delivered, header):
    return [value.split()[0].rstrip(";,") for value in delivered.get_all(header, [])]


def test_each_recipient_gets_their_own_verdict(postfix, serve, store):
    trained(user_folder(store, "ann"))
    trained(user_folder(store, "bob"), spam=HAM, ham=SPAM)
    postfix.start_with_filter(serve(per_user=True))
    postfix.send(FORGED + NEW_SPAM, "Ann+shop", "bob", sender="")
    ann, bob = postfix.delivered_to("ann"), postfix.delivered_to("bob")
    assert [verdicts(ann, name) for name in ("X-Textnb", "X-Spam-Flag", "X-Spam-Status")] == [
        ["spam"],
        ["YES"],
        ["Yes"],
    ]
    assert [verdicts(bob, name) for name in ("X-Spam-Flag", "X-Spam-Status")] == [[], ["No"]]
    assert NEW_SPAM.endswith(ann.get_payload().encode())


@pytest.mark.parametrize("fault", ["down", "damaged", "refusing"])
def test_mail_waits_while_the_server_cannot_judge_it(postfix, serve, store, closed_port, fault):
    postfix.start_with_filter(closed_port if fault == "down" else serve(max_bytes=99 if fault == "refusing" else 9999))
    (store / "messages.sqlite").write_bytes(b"damaged" * 99)
    postfix.send(FORGED + NEW_SPAM, "ann")
    eventually(lambda: "status=" in postfix.log())
    assert "status=deferred" in postfix.log()
    assert not list(postfix.home.glob("boxes/*")) and not list(postfix.home.glob("queue/maildrop/*"))


def test_the_milter_marks_mail(postfix, serve):
    postfix.start_with_milter(serve())
    for user, raw, expected in ("ann", NEW_SPAM, [[], ["YES"], ["Yes"]]), ("bob", NEW_HAM, [[], [], ["No"]]):
        postfix.send(FORGED + raw, user)
        delivered = postfix.delivered_to(user)
        assert [verdicts(delivered, name) for name in ("X-Textnb", "X-Spam-Flag", "X-Spam-Status")] == expected
        assert raw.endswith(delivered.get_payload().encode())


def test_the_milter_refuses_spam_if_asked(postfix, serve):
    postfix.start_with_milter(serve(), "-r 5")
    postfix.send(NEW_HAM, "ann")
    with pytest.raises(smtplib.SMTPDataError, match="550"):
        postfix.send(NEW_SPAM, "ann")


def test_the_milter_passes_no_forged_verdict_while_the_server_is_down(postfix, closed_port):
    postfix.start_with_milter(closed_port)
    postfix.send(FORGED + NEW_SPAM, "ann")
    assert not [name for name in postfix.delivered_to("ann") if name.startswith(("X-Textnb", "X-Spam"))]
