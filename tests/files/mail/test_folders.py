"""Mail as people's programs keep it, given to the commands."""

import json
import mailbox
from collections import Counter

import pytest

from tests.files.mail.test_mailboxes import emlx, thunderbird
from tests.mail.samples import HAM, SPAM
from textnb.cli.main import run
from textnb.files.corpus import Corpus

READ, MOVED = b"X-Mozilla-Status: 0001", b"X-Mozilla-Status: 0009"


def labels_in(*paths, **options):
    return Counter(label for batch in Corpus(paths, **options) for label in batch.labels.to_pylist())


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def takeout(path, labels):
    opening = "From {}@xxx Mon Jan 05 10:00:00 +0000 2026\nX-Gmail-Labels: {}\n"
    return write(path, b"".join(opening.format(n, each).encode() + HAM[n] + b"\n" for n, each in enumerate(labels)))


@pytest.fixture
def mail(tmp_path, capsys):
    def command(*arguments):
        assert run(["mail", *map(str, arguments), "--json", "--store", str(tmp_path / "store")]) == 0
        return json.loads(capsys.readouterr().out)

    return command


def test_a_maildirs_folders_are_labels_only_when_it_is_the_one_input(tmp_path):
    inbox = mailbox.Maildir(tmp_path / "Maildir")
    inbox.add(HAM[0])
    for name in "Junk", "Work.R&-D", "&U9F5aA-":
        inbox.add_folder(name).add(SPAM[0])
    assert labels_in(tmp_path / "Maildir") == {"INBOX": 1, "Junk": 1, "Work.R&D": 1, "发票": 1}
    assert labels_in(tmp_path / "Maildir", tmp_path / "Maildir/.Junk") == {"Maildir": 1, "Junk": 1}


@pytest.mark.parametrize("last", ["Work", "Work.sbd/Clients"])
def test_thunderbirds_local_folders(tmp_path, caplog, last):
    for name, count in {"Inbox": 2, "Junk": 1, "Trash": 0, "Unsent Messages": 0, last: 3}.items():
        write(tmp_path / name, thunderbird(*((READ, raw) for raw in HAM[:count])))
        write(tmp_path / f"{name}.msf", b'// <!-- <mdb:mork:z v="1.4"/> -->\n')
    write(tmp_path / "msgFilterRules.dat", b'version="9"\nlogging="no"\n')
    assert labels_in(tmp_path) == {"Inbox": 2, "Junk": 1, last.replace(".sbd", ""): 3}
    assert "not mail" not in caplog.text


def test_apple_mails_folders(tmp_path):
    for name in "INBOX.mbox", "Work.mbox/Clients.mbox":
        write(tmp_path / name / "A1/Data/Messages/1.emlx", emlx(HAM[0], 1))
        write(tmp_path / name / "Info.plist", b"<?xml?><plist/>")
    assert labels_in(tmp_path) == {"INBOX": 1, "Work/Clients": 1}


def test_gmails_labels_are_a_column(tmp_path):
    labels = ["Inbox,Opened", "Category Updates,Unread,\n Inbox", "Work,Spam", "Inbox,Work", "=?UTF-8?B?5Y+R56Wo?="]
    path = takeout(tmp_path / "all.mbox", labels)
    assert labels_in(path) == labels_in(path, label="x-gmail-labels") == {"Inbox": 2, "Spam": 1, "Work": 1, "发票": 1}
    assert labels_in(path, takeout(tmp_path / "other.mbox", ["Inbox"])) == {"all": 5, "other": 1}


def test_learning_keeps_to_gmails_spam_label(tmp_path, mail):
    path = takeout(tmp_path / "all.mbox", ["Inbox", "Unread,Spam", "Not spam"])
    assert mail("learn", "--ham", path) == {"learnt": 2, "moved": 0, "known": 0}
    assert mail("learn", "--spam", path) == {"learnt": 1, "moved": 0, "known": 0}
    assert mail("learn", "--spam", "--all", path) == {"learnt": 0, "moved": 2, "known": 1}


def test_gmails_labels_in_other_languages(tmp_path, mail):
    path = takeout(tmp_path / "all.mbox", ["Inkorgen", "Skräppost", "Thư rác", "Papperskorgen"])
    assert mail("learn", "--ham", path)["learnt"] == 1 and mail("learn", "--spam", path)["learnt"] == 2


def test_a_deleted_copy_undoes_no_lesson_but_can_be_forgotten(tmp_path, mail):
    inbox = write(tmp_path / "Inbox", thunderbird((READ, HAM[0]), (MOVED, SPAM[0])))
    mail("learn", "--spam", write(tmp_path / "Junk", thunderbird((READ, SPAM[0]))))
    assert mail("learn", "--ham", inbox) == {"learnt": 1, "moved": 0, "known": 0}
    assert mail("forget", inbox) == {"forgotten": 2, "unknown": 0}
