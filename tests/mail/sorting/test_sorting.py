"""What is filed, and what teaches."""

import bz2
import contextlib
import gzip
import json
import lzma
import os
import shutil
import stat

import pytest

import textnb
from tests.mail.sorting.people import MONTH, Person
from textnb import Maildir, Sorter, TextnbError
from textnb.mail.sorting.held_out import Bar
from textnb.mail.sorting.identity import identity_of
from textnb.mail.sorting.roles import Role, roles_of

both_kinds = pytest.mark.parametrize("account", ["maildir", "imap"], indirect=True)


def lessons(sorting):
    return {folder.name: folder.lessons for folder in sorting.folders if folder.lessons}


def learnt_sizes(sorter):
    return sorted(textnb.load(sorter.folder / "folders.textnb").class_count_.tolist())


@both_kinds
def test_a_preview_then_a_run_then_its_undoing(account, textnb_command, fetched):
    account.settle_in(100)
    account.add("Work", 30, folder="Sent", flags="S")
    new = {topic: account.add(topic, 3) for topic in ("Work", "Travel", "家人", "Junk", "INBOX")}
    starred, deleted = account.add("Work", flags="F"), account.add("Work", flags="T")
    before = account.census()

    status, out, _ = textnb_command(*account.command)
    assert status == 0 and "500 learnt, 12 would be moved, 3 left in the inbox" in out
    assert ["家人", "filed", "into", "100", "100", "100.0%"] in [line.split() for line in out.splitlines()]
    assert account.census() == before and "Sent" not in fetched

    assert len(json.loads(textnb_command(*account.command, "--apply", "--json").out)["moves"]) == 12
    assert all(account.folders_of(numbers) == [topic] * 3 for topic, numbers in new.items())
    assert {(starred[0], "INBOX", "F"), (deleted[0], "INBOX", "T"), (new["Work"][0], "Work", "")} <= {*account.census()}

    fetched.clear()
    assert "0 learnt, 0 moved, 0 left" in textnb_command(*account.command, "--apply").out and not fetched

    assert "12 moved back" in textnb_command(*account.command, "--undo").out
    assert "0 moved back" in textnb_command(*account.command, "--undo").out
    assert "0 learnt, 0 moved" in textnb_command(*account.command, "--apply").out
    assert account.census() == before


@both_kinds
def test_only_the_persons_filing_teaches(account, fetched):
    account.settle_in()
    sorter, filed = account.sorter(), account.add("Work", 4)
    sorter.sort(apply=True)
    assert sorter.sort(apply=True).learnt == 0 and learnt_sizes(sorter) == [40] * 4

    account.move(filed[0], "Travel")
    account.move(filed[1], "INBOX")
    account.move(filed[2], "Trash")
    account.move(1, "Travel")  # learnt as Work
    account.move(2, "Junk")
    fetched.clear()
    sorting = sorter.sort(apply=True)
    assert lessons(sorting) == {"INBOX": 41, "Junk": 41, "Travel": 42, "Work": 38, "家人": 40}
    assert learnt_sizes(sorter) == [38, 40, 41, 42] and len(fetched) == 4 and not sorting.moves

    account.move(filed[0], "Work")  # now it is the person's choice
    account.move(2, "INBOX")
    assert not sorter.sort(apply=True).moves and learnt_sizes(sorter) == [39, 40, 41, 42]
    assert len(sorter.undo().moves) == 1
    assert account.folders_of(filed) == ["Work", "INBOX", "Trash", "INBOX"]


def test_undo_goes_back_a_run_at_a_time(account):
    account.settle_in()
    earlier = account.add("Work", 2)
    account.sorter().sort(apply=True)
    later = account.add("Travel", 2)
    for _ in range(2):
        account.sorter().sort(apply=True)
    account.sorter().undo()
    assert account.folders_of(earlier + later) == ["Work", "Work", "INBOX", "INBOX"]
    account.sorter().undo()
    assert account.folders_of(earlier) == ["INBOX"] * 2


@both_kinds
def test_a_renamed_folder_keeps_its_lessons_and_a_removed_one_loses_them(account, fetched):
    account.settle_in()
    sorter, filed = account.sorter(), account.add("Work", 3)
    sorter.sort(apply=True)
    account.path("Work").rename(account.path("工作/旧"))
    fetched.clear()
    assert sorter.sort(apply=True).learnt == 0 and set(fetched) == {"工作/旧"}
    assert len(sorter.undo().moves) == 3 and account.folders_of(filed) == ["INBOX"] * 3

    shutil.rmtree(account.path("Travel"))
    work, travel = account.add("Work"), account.add("Travel", 5)
    sorter.sort(apply=True)
    assert account.folders_of(work + travel) == ["工作/旧"] + ["INBOX"] * 5 and learnt_sizes(sorter) == [40] * 3


def test_a_new_folder_is_filed_into_once_it_can_be_measured(account):
    account.settle_in()
    account.sorter().sort(apply=True)
    account.add("Garden", 4, folder="Garden")
    waiting = account.add("Garden", 3)
    assert not account.sorter().sort(apply=True).moves
    account.add("Garden", 26, folder="Garden")
    account.sorter().sort(apply=True)
    assert account.folders_of(waiting) == ["Garden"] * 3


def test_mail_unlike_any_folders_stays(account):
    for topic in "Work", "Travel":
        account.add(topic, 60, folder=topic)
    strange = account.add("Garden", 20) + account.add("INBOX", 20)
    assert account.sorter().sort(apply=True).left == 40 and set(account.folders_of(strange)) == {"INBOX"}


def test_folders_that_cannot_be_told_apart_get_nothing(account):
    account.settle_in()
    account.add("Work", 40, folder="Office")
    account.add("Work", 20)
    sorting = account.sorter().sort()
    assert not sorting.moves and {each.name for each in sorting.folders if each.in_use} == {"Junk", "Travel", "家人"}
    assert len(account.sorter(skip=["Office"]).sort().moves) == 20
    with pytest.raises(TextnbError, match="no folder 'office' to skip"):
        account.sorter(skip=["office"]).sort()


def test_mail_that_was_read_and_left_for_a_week_stays(account):
    account.settle_in()
    kept, unread, recent = (
        account.add("Work", flags=flags, age=age) for flags, age in [("S", MONTH), ("", MONTH), ("S", 0)]
    )
    assert lessons(account.sorter().sort(apply=True))["INBOX"] == 41
    assert account.folders_of(kept + unread + recent) == ["INBOX", "Work", "Work"]


def test_copies(account):
    account.settle_in()
    twins, copied = account.add("Work"), account.add("Work")
    files = {number: file for number, _, _, file in account.messages()}
    for number, folder in (twins[0], "INBOX"), (copied[0], "Travel"), (1, "Travel"):
        account.put(files[number].read_bytes(), folder)
    sizes = lessons(account.sorter().sort(apply=True))
    assert account.folders_of(twins + copied) == ["Work", "Work", "INBOX", "Travel"]
    assert (sizes["Work"], sizes["Travel"]) == (39, 41)
    assert len(account.sorter().undo().moves) == 2


def test_an_empty_mailbox_grows(account):
    assert account.sorter().sort(apply=True).moves == []
    account.add("Work", 30, folder="Work")
    account.put(b"Message-ID: <0@\xff\0", "INBOX")
    waiting = account.add("Work")
    assert account.sorter().sort(apply=True).left == 2
    account.add("Travel", 30, folder="Travel")
    account.sorter().sort(apply=True)
    assert account.folders_of(waiting) == ["Work"]


@both_kinds
def test_names_cannot_drive_the_terminal_and_the_state_is_private(account, textnb_command):
    account.settle_in()
    account.path("Work").rename(account.path('W\x1b[2J"\\%'))
    account.add("Work", subject="=?utf-8?q?budget=1B]0;zebra_crossing=07=E2=80=AE?=")
    _, out, err = textnb_command(*account.command, "--apply")
    assert r'W\x1b[2J"\%  <-' in out and r"\x1b]0;zebra crossing" in out and not {*"\x1b\x07\u202e"} & {*out, *err}
    for path in [account.store, *account.store.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600)
        assert path.is_dir() or not (b"zebra" in path.read_bytes() or "pä55".encode() in path.read_bytes())


@pytest.mark.parametrize("account", ["imap"], indirect=True)
def test_a_servers_odd_folders(account):
    Person(account.root / "team", account.server.hand_over).add("Work", 3, folder="Plans")
    for folder in "2024", "Lists/R&D", "Outgoing/Old":
        account.add("Travel", 2, folder=folder)
    found = {folder.name: (folder.role, folder.lessons) for folder in account.sorter().sort().folders}
    assert found == {
        "INBOX": ("inbox", 0),
        "2024": ("filing", 2),
        "Lists/R&D": ("filing", 2),
        "Outgoing/Old": ("left alone", 0),
    }


@pytest.mark.parametrize("account", ["imap"], indirect=True)
def test_a_move_on_disk_keeps_the_keywords_that_dovecot_shows(account):
    def keywords_in(folder, *added):
        with contextlib.closing(account.sorter().mailbox) as mailbox:
            mailbox.folders()
            newest = max(int(key.partition(":")[2]) for key in mailbox.keys(folder))
            mailbox._client.select_folder(folder)
            for keyword in added:
                mailbox._client.add_flags([newest], [keyword])
            return {flag for flag in mailbox._client.get_flags([newest])[newest] if not flag.startswith(b"\\")}

    account.settle_in()
    keywords_in("Work", "Paid", "$Label1")
    keywords_in("INBOX")
    account.add("Work")
    assert keywords_in("INBOX", "Urgent", "$Label1") == {b"Urgent", b"$Label1"}
    sorter = Sorter(Maildir(account.root), account.store)
    assert len(sorter.sort(apply=True).moves) == 1 and keywords_in("Work") == {b"Urgent", b"$Label1"}
    assert len(sorter.undo().moves) == 1 and keywords_in("INBOX") == {b"Urgent", b"$Label1"}


def test_a_folder_with_no_letter_for_a_keyword_takes_no_such_mail(account):
    account.settle_in()
    tagged = account.add("Work", flags="a")
    (account.root / "dovecot-keywords").write_text("0 Urgent\n")
    (account.path("Work") / "dovecot-keywords").write_text("".join(f"{number} k{number}\n" for number in range(26)))
    assert account.sorter().sort(apply=True).refused == ["Work"] and account.folders_of(tagged) == ["INBOX"]


def test_compressed_mail_is_read_or_refused(account):
    account.settle_in()
    account.add("Travel")
    for number, _, _, file in list(account.messages()):
        status = file.stat()
        file.write_bytes([gzip, bz2, lzma][number % 3].compress(file.read_bytes()))
        os.utime(file, (status.st_atime, status.st_mtime))
    assert [move.folder for move in account.sorter().sort(apply=True).moves] == ["Travel"]
    account.put(b"CRYPTED\x03\x07\x02", "INBOX")
    with pytest.raises(TextnbError, match="over IMAP"):
        account.sorter().sort()


def test_nested_maildirs_as_mbsync_keeps_them(account, tmp_path):
    account.settle_in()
    account.add("Work")
    (new,) = account.root.glob("new/*")
    new.rename(new.with_name("1.host,U=7:2,"))
    root = tmp_path / "nested"
    (root / "Lists").mkdir(parents=True)
    for folder, place in ("Work", "Lists/工作"), ("Travel", "Travel"), ("INBOX", "Inbox"):
        account.path(folder).rename(root / place)
    (root / "Trips").symlink_to("Travel")
    sorting = Sorter(Maildir(root), account.store).sort(apply=True)
    assert [move.folder for move in sorting.moves] == ["Lists/工作"] and "Trips" not in lessons(sorting)
    assert [",U=" in file.name for file in root.glob("Lists/工作/new/*")] == [False]
    with pytest.raises(TextnbError, match="is not a Maildir"):
        Maildir(tmp_path)


@pytest.mark.parametrize(
    ("path", "role"),
    [
        ("Inbox", Role.INBOX),
        ("INBOX/Receipts", Role.FILING),
        ("INBOX/SENT items", Role.LEFT_ALONE),
        ("已发送", Role.LEFT_ALONE),
        ("Trash/Work", Role.LEFT_ALONE),
        ("Kuka/Work", Role.LEFT_ALONE),
        ("[Gmail]/Spam", Role.JUNK),
        ("垃圾邮件", Role.JUNK),
        ("Research/Spam", Role.LEFT_ALONE),
        ("Sentiment", Role.FILING),
    ],
)
def test_roles(path, role):
    parts = tuple(path.split("/"))
    assert roles_of({parts: [], ("Kuka",): [r"\Trash"]})[parts] is role


def test_names_that_are_not_utf_7_or_not_even_text(account):
    names = ["&W7ZOug-", "R&D", "Q&A-old", "家", "\udcff"]
    for name in names:
        account.add("Work", folder="Work")
        (file,) = account.path("Work").glob("new/*")
        file.rename(file.with_name(name))
        account.path("Work").rename(account.root / f".{name}")
    assert lessons(account.sorter().sort()) == dict.fromkeys(["家人", "R&D", "Q&A-old", "家", r"\udcff"], 1)
    assert account.sorter().sort().learnt == 0


def test_a_message_is_known_however_a_program_stores_it():
    message = b"From: a@example.test\nSubject: two\n lines\n\n" + b"attachment\n" * 20_000
    assert identity_of(b"X-TUID: 7\r\n" + message.replace(b"\n", b"\r\n")) == identity_of(message)
    others = [message.replace(b"lines", b"words"), message.replace(b"attachment", b"another", 1), b"", b"no headers"]
    assert len(set(map(identity_of, [message, *others]))) == 5


def test_the_bar_rises_until_the_precision_is_reached():
    sure = [(0.999, True)] * 20
    assert Bar.of([*sure, (0.96, False), (0.6, False)], 0.95) == (0.95, 21, 20)
    assert Bar.of(sure + [(0.96, True), (0.96, False)] * 3, 0.95) == (0.999, 20, 20)
    assert Bar.of(sure[:9], 0.95).confidence is None
