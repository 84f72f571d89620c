"""A store over the years: backups, expiry, its size, and the move from format 1."""

import json
import os
import shutil
import signal
import stat
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.mail.samples import HAM, MULTIPART, SPAM, read, trained, varied
from tests.mail.test_store import FORKING, PROBES, files_limited_to, numbered, sound_totals
from textnb.errors import TextnbError
from textnb.mail import store as store_module
from textnb.mail.packing import packed, unpacked
from textnb.mail.spam_filter import SpamFilter

FORMAT_1 = Path(__file__).parents[1] / "fixtures/format1/mail"


def kill_self():
    os.kill(os.getpid(), signal.SIGKILL)


def run_until_killed(work):
    worker = FORKING.Process(target=work)
    worker.start()
    worker.join()
    assert worker.exitcode == -signal.SIGKILL


@given(st.lists(st.lists(st.integers(0, 2**28 - 1)), min_size=1, max_size=4))
def test_keys_are_packed_into_21_bits_each_and_come_back(messages):
    rows = [packed(np.array(keys, np.uint32)) for keys in messages]
    keys, bounds = unpacked(rows)
    assert [each.tolist() for each in np.split(keys, bounds[1:-1])] == [sorted(each) for each in messages]
    assert all(len(row) <= 21 * len(each) / 8 + 33 for row, each in zip(rows, messages, strict=True))


def test_a_backup_after_a_killed_learn_is_sound_and_private(store, tmp_path):
    def work():
        with SpamFilter(store).store.writing() as messages:
            for number in range(300):  # more than SQLite keeps in memory, so the file itself is half written
                messages.add(number.to_bytes(16), bytes(20_000), is_spam=True)
            kill_self()

    answers, size = SpamFilter(store).check(PROBES), (store / "messages.sqlite").stat().st_size
    run_until_killed(work)
    assert (store / "messages.sqlite").stat().st_size > size
    copy = tmp_path / "messages.sqlite"
    for _ in range(2):
        assert SpamFilter(store).backup(copy) == sound_totals(tmp_path) == (len(SPAM), len(HAM))
    assert SpamFilter(tmp_path).check(PROBES) == answers
    assert stat.S_IMODE(copy.stat().st_mode) == 0o600


def test_a_backup_loses_no_file(store, tmp_path):
    spam_filter, copy, notes = SpamFilter(store), tmp_path / "copy", tmp_path / "notes"
    notes.write_text("my notes")
    spam_filter.backup(copy)
    sound = copy.read_bytes()
    for source, target, complaint in [
        (spam_filter, notes, "not a copy"),
        (spam_filter, spam_filter.store.path, "store itself"),
        (SpamFilter(tmp_path / "mistyped"), copy, "nothing to back up"),
    ]:
        with pytest.raises(TextnbError, match=complaint):
            source.backup(target)
    spam_filter.store.path.write_bytes(spam_filter.store.path.read_bytes()[:-9000] + bytes(9000))
    with pytest.raises(TextnbError, match="damaged"):
        spam_filter.backup(copy)
    assert (notes.read_text(), copy.read_bytes()) == ("my notes", sound)


def test_a_restored_store_does_not_use_the_later_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("textnb.mail.upkeep._ALWAYS_FITTED", 600)
    spam_filter = trained(tmp_path / "store", varied(SPAM, 300), varied(HAM, 300))
    answers = spam_filter.check(PROBES)
    spam_filter.backup(tmp_path / "copy")
    spam_filter.learn(read(varied(SPAM, 9)), spam=False)
    assert spam_filter.check(PROBES) != answers
    shutil.copyfile(tmp_path / "copy", spam_filter.store.path)
    assert SpamFilter(tmp_path / "store").check(PROBES) == spam_filter.check(PROBES) == answers


def test_expiry_keeps_the_newest_and_some_of_each_label(tmp_path):
    spam, ham = varied(SPAM, 300), varied(HAM, 300)
    spam_filter = trained(tmp_path / "a", spam, ham)
    spam_filter.check(PROBES)
    size = spam_filter.store.path.stat().st_size
    assert [spam_filter.expire(keep=keep) for keep in (900, 500, 200)] == [0, 100, 300]
    assert spam_filter.check(PROBES) == trained(tmp_path / "b", spam[-50:], ham[-150:]).check(PROBES)
    assert spam_filter.store.path.stat().st_size < size / 2 and not spam_filter.store.cache.exists()
    with pytest.raises(TextnbError, match="keep"):
        spam_filter.expire(keep=0)


@pytest.fixture
def old(tmp_path):
    return SpamFilter(shutil.copytree(FORMAT_1, tmp_path / "old"))


def test_a_store_of_format_1_opens_with_every_message(old):
    checked = json.loads((FORMAT_1 / "answers.json").read_text("utf-8"))["checked"]
    mails = read(answer["message"].encode() for answer in checked)
    verdicts = old.check(mails)
    assert [verdict.score > 0 for verdict in verdicts] == [answer["score"] > 0 for answer in checked]
    assert old.store.path.read_bytes() == (FORMAT_1 / "messages.sqlite").read_bytes()
    assert old.learn(read([*SPAM[:23], MULTIPART]), spam=True) == ["known"] * 24
    assert old.store.path.stat().st_size < (FORMAT_1 / "messages.sqlite").stat().st_size / 2
    assert SpamFilter(old.store.folder).check(mails) == verdicts and sound_totals(old.store.folder) == (24, 24)
    assert old.forget(read(HAM[:23])) == ["forgotten"] * 23


@pytest.mark.parametrize("step", ["_from_format_1", "_migrate", "Transaction.add", "Store._shrink"])
def test_a_kill_during_the_move_from_format_1_loses_nothing(old, step):
    def work():
        owner, _, name = step.rpartition(".")
        holder = getattr(store_module, owner) if owner else store_module
        original = getattr(holder, name)
        setattr(holder, name, lambda *given, **named: (original(*given, **named), kill_self()))
        old.learn(read(SPAM[:1]), spam=True)

    answers = old.check(PROBES)
    run_until_killed(work)
    assert SpamFilter(old.store.folder).check(PROBES) == answers
    assert old.learn(numbered(1), spam=True) == ["learnt"] and sound_totals(old.store.folder) == (25, 24)


def test_a_full_disk_leaves_a_store_of_format_1_as_it_was(old):
    with files_limited_to(9000), pytest.raises(TextnbError, match="space"):
        old.learn(numbered(1), spam=True)
    assert old.store.totals() == (24, 24)
    assert old.store.path.read_bytes() == (FORMAT_1 / "messages.sqlite").read_bytes()
