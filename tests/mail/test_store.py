"""Nothing that was acknowledged is lost: to kill -9, a full disk, or others at work on the same store."""

import contextlib
import multiprocessing
import random
import resource
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from tests.mail.samples import HAM, NEW_HAM, NEW_SPAM, SPAM, message, read, trained, varied
from textnb.errors import TextnbError
from textnb.mail.spam_filter import SpamFilter

PROBES = read([NEW_SPAM, NEW_HAM])
FORKING = multiprocessing.get_context("fork")


def numbered(*numbers):
    return read(message(f"offer {number} " * 50, number=number) for number in numbers)


def sound_totals(folder):
    with SpamFilter(folder).store.reading() as messages:
        totals = messages.totals()
    with contextlib.closing(sqlite3.connect(folder / "messages.sqlite")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert database.execute("SELECT sum(is_spam), sum(1 - is_spam) FROM messages").fetchone() == totals
    return totals


@contextlib.contextmanager
def files_limited_to(size):
    """Writes past this size fail as they do on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_kill_9_loses_nothing_that_was_acknowledged(tmp_path):
    def work(first, acknowledgements):
        spam_filter = SpamFilter(tmp_path)
        for number in count(first):
            spam_filter.learn(numbered(number, -number), spam=False)
            spam_filter.learn(numbered(number), spam=True)
            spam_filter.forget(numbered(-number))
            acknowledgements.send(number)
            spam_filter.check(PROBES)

    trained(tmp_path, varied(SPAM, 300), varied(HAM, 300)).check(PROBES)
    chance, acknowledged = random.Random(0), []
    for first in range(1000, 13_000, 1000):
        receiver, sender = FORKING.Pipe(duplex=False)
        worker = FORKING.Process(target=work, args=[first, sender])
        worker.start()
        sender.close()
        acknowledged.append(receiver.recv())
        time.sleep(chance.uniform(0, 0.04))
        worker.kill()
        worker.join()
        with contextlib.suppress(EOFError):
            while True:
                acknowledged.append(receiver.recv())
        assert sound_totals(tmp_path).spam >= 300 + len(acknowledged)
        assert set(SpamFilter(tmp_path).learn(numbered(*acknowledged), spam=True)) == {"known"}
    answers = SpamFilter(tmp_path).check(PROBES)
    (tmp_path / "model.cache").unlink()
    assert SpamFilter(tmp_path).check(PROBES) == answers


@pytest.mark.parametrize("share", [0, 0.5, 1, 1.1])
def test_a_full_disk_leaves_the_store_as_it_was(store, share):
    spam_filter = SpamFilter(store)
    before, mails = spam_filter.check(PROBES), read(HAM[:9]) + numbered(*range(500))
    with (
        files_limited_to(int(share * spam_filter.store.path.stat().st_size)),
        pytest.raises(TextnbError, match="space"),
    ):
        spam_filter.learn(mails, spam=True)
    assert sound_totals(store) == (len(SPAM), len(HAM))
    assert SpamFilter(store).check(PROBES) == before


def test_checking_needs_no_room_and_no_sound_cache(tmp_path):
    spam_filter = trained(tmp_path, varied(SPAM, 300), varied(HAM, 300))
    trained(tmp_path / "warm").check(PROBES)  # so that the kernels are compiled and saved
    with files_limited_to(0):
        answers = spam_filter.check(PROBES)
    assert SpamFilter(tmp_path).check(PROBES) == answers
    cache = tmp_path / "model.cache"
    cache.write_bytes(cache.read_bytes()[:-99] + b"\1" * 99)
    assert SpamFilter(tmp_path).check(PROBES) == answers


def test_learners_and_readers_in_several_processes_and_threads(tmp_path):
    def work(first):
        spam_filter = SpamFilter(tmp_path / "new")

        def learn_and_check(number):
            spam_filter.learn(numbered(number, 0), spam=True)
            return spam_filter.check(PROBES)

        with ThreadPoolExecutor(3) as threads:
            list(threads.map(learn_and_check, range(first, first + 15)))

    trained(tmp_path / "warm").check(PROBES)
    workers = [FORKING.Process(target=work, args=[first]) for first in (100, 200, 300)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0, 0, 0]
    assert sound_totals(tmp_path / "new") == (46, 0)


@pytest.mark.parametrize(
    ("statement", "complaint"),
    [
        ("PRAGMA user_version = 3", "later textnb"),
        ("PRAGMA application_id = 1", "not a textnb mail store"),
        ("UPDATE messages SET features = x'010203'", "damaged"),
        ("DELETE FROM totals", "damaged"),
    ],
)
def test_a_foreign_or_damaged_store_is_refused(store, statement, complaint):
    with contextlib.closing(sqlite3.connect(store / "messages.sqlite", isolation_level=None)) as database:
        database.execute(statement)
    with pytest.raises(TextnbError, match=complaint):
        SpamFilter(store).check(PROBES)


def test_another_file_is_never_overwritten(tmp_path):
    (tmp_path / "messages.sqlite").write_bytes(notes := b"my notes\n" * 99)
    with pytest.raises(TextnbError, match="damaged"):
        SpamFilter(tmp_path).learn(PROBES, spam=True)
    assert (tmp_path / "messages.sqlite").read_bytes() == notes
