"""No message is lost, marked read, doubled or moved twice, wherever a run is cut short."""

import contextlib
import io
import signal
import socket
import subprocess
import sys
import time
from collections import Counter

import pytest
from imapclient import IMAPClient

from textnb import Classifier, Maildir, TextnbError, load

# Kills its own process just after the Nth call of a method.
KILLED = """
import os, sys, imapclient, textnb
from textnb.cli.main import run
owner, name, calls = sys.argv[1:4]
owner, calls = getattr(textnb, owner, imapclient.IMAPClient), int(calls)
method = getattr(owner, name)
def last(*arguments, **options):
    global calls
    result, calls = method(*arguments, **options), calls - 1
    return result if calls else os.kill(os.getpid(), 9)
setattr(owner, name, last)
run(sys.argv[4:])
"""
STEPS = {
    "imap": ["move"],
    "no MOVE": ["copy", "add_flags", "uid_expunge"],
    "no UIDPLUS": ["copy", "add_flags"],
}


def kill_after(owner, method, calls, *command):
    assert subprocess.run([sys.executable, "-c", KILLED, owner, method, str(calls), *command]).returncode == -9


def drop_connection(run, step, *, after):
    method = getattr(IMAPClient, step)

    def dropping(client, *arguments, **options):
        if after:
            method(client, *arguments, **options)
        client.socket().shutdown(socket.SHUT_RDWR)
        client.noop()

    with pytest.MonkeyPatch.context() as patch, pytest.raises(TextnbError, match="no connection"):
        patch.setattr(IMAPClient, step, dropping)
        run()


def wait_until(condition):
    deadline = time.monotonic() + 50
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.mark.parametrize(("account", "steps"), STEPS.items(), indirect=["account"], ids=list(STEPS))
def test_a_connection_dropped_at_each_step(account, steps):
    account.settle_in()
    (deleted,) = account.add("Work", flags="ST")
    sorter = account.sorter()
    sorter.sort(apply=True)
    for step in steps:
        for after, renumbered in (False, False), (True, False), (True, True):
            new = account.add("Work", 2)
            drop_connection(lambda: sorter.sort(apply=True), step, after=after)
            if renumbered:
                account.renumber()
            before = account.census()
            assert sorter.sort().learnt == 0 and account.census() == before
            assert sorter.sort(apply=True).learnt == 0 and account.folders_of(new) == ["Work"] * 2

            undone = account.add("Travel", 2)
            sorter.sort(apply=True)
            drop_connection(sorter.undo, step, after=after)
            sorter.undo()
            assert sorter.sort(apply=True).learnt == 0 and account.folders_of(undone) == ["INBOX"] * 2
    assert account.census()[deleted, "INBOX", "ST"] == 1
    assert not any("S" in flags for number, _, flags in account.census() if number > deleted)


@pytest.mark.parametrize("account", ["no MOVE"], indirect=True)
def test_a_twin_is_not_taken_for_the_copy(account):
    account.settle_in()
    twins = account.add("Work")
    account.put(next(account.root.glob("new/*")).read_bytes(), "INBOX")
    drop_connection(lambda: account.sorter().sort(apply=True), "uid_expunge", after=True)
    account.renumber()
    account.sorter().sort(apply=True)
    assert account.folders_of(twins) == ["INBOX", "Work"]


@pytest.mark.parametrize("account", ["no MOVE"], indirect=True)
def test_5000_messages_across_a_kill_and_a_new_uidvalidity(account, fetched, monkeypatch):
    monkeypatch.setattr("textnb.mail.sorting.imap._SEARCHED_AT_ONCE", 300)
    monkeypatch.setattr("textnb.mail.sorting.imap._SEARCH_OVERLAP", 10)
    account.settle_in(960, junk="Rubbish")  # which only its flag gives away
    account.add("Work", 40, folder="Outgoing")
    new = {topic: account.add(topic, 40) for topic in ("Work", "Travel", "家人", "Junk")}
    before = account.census()
    assert before.total() == 5000

    kill_after("IMAPClient", "copy", 70, *account.command, "--apply")
    assert account.census().total() == 5001
    account.renumber()
    sorting = account.sorter().sort(apply=True)
    assert (sorting.learnt, len(sorting.moves)) == (0, 90)
    filed = {number: topic.replace("Junk", "Rubbish") for topic, numbers in new.items() for number in numbers}
    assert account.census() == Counter((number, filed.get(number, folder), flags) for number, folder, flags in before)

    fetched.clear()
    account.add("Work", 2)
    assert len(account.sorter().sort(apply=True).moves) == 2 and fetched == ["INBOX"] * 2


def test_a_kill_after_a_rename_and_a_message_put_back(account):
    account.settle_in()
    new = account.add("Work", 3)
    kill_after("Maildir", "move", 1, *account.command, "--apply")
    (moved,) = account.path("Work").glob("new/*")
    moved.rename(account.root / "new" / moved.name)
    account.sorter().sort(apply=True)
    assert account.folders_of(new) == ["INBOX", "Work", "Work"]


def test_a_stop_between_the_model_and_the_state(account, monkeypatch):
    account.settle_in()
    account.sorter().sort()
    account.move(1, "Travel")
    save = Classifier.save
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Classifier, "save", lambda *arguments: sys.exit(save(*arguments)))
        account.sorter().sort()
    account.sorter().sort()
    assert sorted(load(account.sorter().folder / "folders.textnb").class_count_) == [39, 40, 40, 41]


def test_the_person_gets_there_first(account, monkeypatch):
    account.settle_in()
    taken, read, move = *account.add("Work", 2), Maildir.move

    def overtaken(*arguments):
        if account.folders_of([taken]) == ["INBOX"]:
            account.move(taken, "Travel")
            (file,) = account.root.glob("new/*")
            file.rename(account.root / "cur" / f"{file.name}:2,RS")
        return move(*arguments)

    monkeypatch.setattr(Maildir, "move", overtaken)
    assert len(account.sorter().sort(apply=True).moves) == 1
    assert {(taken, "Travel", "S"), (read, "Work", "RS")} <= {*account.census()}
    assert account.sorter().sort().learnt == 1


@pytest.mark.parametrize("account", ["imap"], indirect=True)
def test_a_folder_that_takes_no_mail_holds_up_no_other(account, textnb_command):
    account.settle_in()
    new = account.add("Work", 2) + account.add("Travel")
    (account.path("Work") / "tmp").chmod(0o500)
    status, _, err = textnb_command(*account.command, "--apply")
    assert status == 1 and err.count("cannot move mail from INBOX to Work") == 1
    assert account.folders_of(new) == ["INBOX", "INBOX", "Travel"]
    (account.path("Work") / "tmp").chmod(0o700)
    assert textnb_command(*account.command, "--apply").status == 0
    assert account.folders_of(new) == ["Work", "Work", "Travel"]


@pytest.mark.parametrize("account", ["maildir", "imap"], indirect=True)
def test_watching(account):
    account.settle_in()
    command = [sys.executable, "-m", "textnb", *account.command, "--apply", "--watch"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as watcher:
        try:
            assert any("200 learnt" in line for line in watcher.stdout)
            for topic in "Work", "Travel":
                account.add(topic)
                wait_until(lambda: len(list(account.path(topic).glob("[cn][ue][rw]/*"))) == 41)  # noqa: B023
                assert f"{topic}  <-" in watcher.stdout.readline()
                if account.server and topic == "Work":
                    account.server.kick(account.user)
        finally:
            watcher.send_signal(signal.SIGTERM)
        assert watcher.wait() == 0 and ("trying again" in watcher.stderr.read()) == bool(account.server)


@pytest.mark.parametrize("account", ["maildir", "imap"], indirect=True)
def test_mail_that_came_since_the_listing_ends_the_wait(account, monkeypatch):
    account.add("Work")
    with contextlib.closing(account.sorter().mailbox) as mailbox:
        mailbox.keys("INBOX")
        account.add("Work")
        monkeypatch.setattr(time, "time", lambda now=time.time: now() + 60)  # as after a long run
        assert seconds_waited(mailbox, 30) < 15


@pytest.mark.parametrize("account", ["imap"], indirect=True)
@pytest.mark.parametrize("told", ["with another answer", "with the start of IDLE", "never"])
def test_word_of_new_mail_is_not_overlooked(account, monkeypatch, told):
    def idle_late(client, idle=IMAPClient.idle):
        """The server's first two lines are read in one piece, as when they share a packet."""
        idle(client)
        client._imap.file = io.BufferedReader(io.BytesIO(b"* 2 EXISTS\r\n"))
        client.idle_done = lambda: None

    account.add("Work")
    with contextlib.closing(account.sorter().mailbox) as mailbox:
        mailbox.keys("INBOX")
        if told == "never":
            assert seconds_waited(mailbox, 0.3) >= 0.3 and len(mailbox.keys("INBOX")) == 1
            return
        if told == "with another answer":
            account.add("Work")
            wait_until(lambda: mailbox._client.search(["2:*"]) == [2])
        else:
            monkeypatch.setattr(IMAPClient, "idle", idle_late)
        assert seconds_waited(mailbox, 30) < 15


def seconds_waited(mailbox, most):
    start = time.monotonic()
    mailbox.wait(most)
    return time.monotonic() - start
