"""A Dovecot of the test's own, on loopback, with its mail in a temporary folder."""

import imaplib
import mailbox
import shutil
from pathlib import Path

import pytest

from tests.mail.programs import daemon, free_port, open_folder, program, recipe, run, wait_for_port
from tests.mail.samples import NEW_HAM, NEW_SPAM
from textnb.mail.store import Store, user_folder

LIBRARY = Path("/usr/lib/dovecot")
SETTINGS = """\
base_dir = {home}/run
state_dir = {home}/state
log_path = {home}/dovecot.log
protocols = imap
listen = 127.0.0.1
ssl = no
mail_location = maildir:{home}/ann/Maildir
postmaster_address = postmaster@example.test
sendmail_path = /bin/false
passdb {{
  driver = static
  args = password=secret
}}
userdb {{
  driver = static
  args = uid=nobody gid=nogroup home={home}/ann
}}
namespace inbox {{
  inbox = yes
  mailbox Papierkorb {{
    special_use = \\Trash
  }}
}}
service imap-login {{
  inet_listener imap {{
    port = {port}
  }}
}}
protocol lda {{
  mail_plugins = sieve
}}
plugin {{
  sieve = file:{home}/ann/file.sieve
}}
"""


@pytest.fixture
def dovecot(serve):
    """Its folder and its port."""
    if not (LIBRARY / "imap").exists():
        pytest.skip("dovecot-imapd is not installed")
    sievec, port = program("sievec"), free_port()
    program("spamc")
    with open_folder() as home:
        (home / "ann").mkdir()
        shutil.chown(home / "ann", "nobody")
        settings = SETTINGS.format(home=home, port=port) + recipe("dovecot", {"/etc/dovecot/sieve": home})
        (home / "dovecot.conf").write_text(settings)
        (home / "ann/file.sieve").write_text(recipe("file.sieve"))
        (home / "learn.sieve").write_text(recipe("learn.sieve"), "utf-8")
        address = f"-F /dev/null -d 127.0.0.1 -p {serve(allow_tell=True, per_user=True)}"
        (home / "learn").write_text(recipe("learn", {"-p 7830": address}))
        (home / "learn").chmod(0o755)
        with daemon(program("dovecot"), "-F", "-c", home / "dovecot.conf") as process:
            wait_for_port(port, process)
            compiled = run(sievec, "-c", home / "dovecot.conf", home / "learn.sieve")
            assert compiled.returncode == 0, compiled.stderr
            yield home, port


def test_spam_is_filed_though_there_is_no_junk_folder_yet(dovecot):
    home, _ = dovecot
    for raw in b"X-Textnb: spam; a\n" + NEW_SPAM, b"X-Spam-Flag: YES\n" + NEW_SPAM, b"X-Textnb: ham; a\n" + NEW_HAM:
        done = run(LIBRARY / "dovecot-lda", "-c", home / "dovecot.conf", "-d", "ann", content=raw)
        assert done.returncode == 0, done.stderr
    inbox = mailbox.Maildir(home / "ann/Maildir")
    assert (len(inbox), len(inbox.get_folder("Junk"))) == (1, 2)


def test_moving_mail_teaches_the_users_own_filter(dovecot, store):
    def learnt():
        with Store(user_folder(store, "ann")).reading() as messages:
            return tuple(messages.totals())

    def copy(origin, target):
        imap.select(origin)
        imap.create(target)
        assert imap.copy("1", target)[0] == "OK"

    with imaplib.IMAP4("127.0.0.1", dovecot[1], timeout=60) as imap:
        imap.login("ann", "secret")
        imap.append("INBOX", None, None, NEW_HAM)
        assert learnt() == (0, 0)
        copy("INBOX", "Junk")
        assert learnt() == (1, 0)
        imap.append("Junk", None, None, NEW_SPAM)
        assert learnt() == (2, 0)
        for trash in "Trash", '"Deleted Items"', "Junk.Old", "&XfJSIJZk-", "Papierkorb":
            copy("Junk", trash)
            assert learnt() == (2, 0), trash
        copy("Junk", "Work")
        assert learnt() == (1, 1)
