import gzip
import mailbox
import sys
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.mail.samples import HAM, MULTIPART, SEPARATOR, SPAM, mbox, message, read
from textnb.files.mail import limits, workers
from textnb.files.mail.mailboxes import RawMessage, in_stream, messages


def fields_at(*paths):
    return [mail.fields for mail in read(content for _, content in messages(paths))]


def fields_of(raws):
    return [mail.fields for mail in read(raws)]


@pytest.mark.parametrize("paragraph", ["From noon we are closed", "From here\nNote: turn left"])
def test_from_in_a_body_starts_no_message(tmp_path, paragraph):
    raws = [message(f"Dear all,\n\n{paragraph}"), message("second")]
    (tmp_path / "box").write_bytes(mbox(raws))
    assert fields_at(tmp_path / "box") == fields_of(raws)


@pytest.mark.parametrize(
    "separator", ["From 张三@例子.test Mon Jan  5 10:00:00 2026", "From - Mon Jan 05 10:00:00 2026", "From a@b.test"]
)
def test_separators(tmp_path, separator):
    (tmp_path / "box").write_bytes(mbox(HAM[:3]).replace(SEPARATOR, f"{separator}\n".encode()))
    assert fields_at(tmp_path / "box") == fields_of(HAM[:3])


@pytest.mark.parametrize("space", [b"\xc2\xa0", b"\xa0"])
@pytest.mark.parametrize("count", [1, -1])
def test_no_break_spaces_in_a_separator(tmp_path, space, count):
    separator = SEPARATOR.replace(b" ", space, count)
    deleted = b"From - Mon Jan 05 10:00:00 2026\n".replace(b" ", space, count) + b"X-Mozilla-Status: 0008\n" + SPAM[0]
    (tmp_path / "box").write_bytes(mbox(HAM[:3]).replace(SEPARATOR, separator) + deleted)
    assert fields_at(tmp_path / "box") == fields_of(HAM[:3])
    assert fields_of([separator + HAM[0]]) == fields_of(HAM[:1])


@pytest.mark.parametrize(
    "saved",
    [
        gzip.compress,
        lambda box: box.replace(b"\n", b"\r"),
        lambda box: box.replace(b"\n", b"\r\n"),
        lambda box: box.decode().encode("utf-16"),
    ],
    ids=["gzip", "CR", "CRLF", "UTF-16"],
)
def test_an_mbox_saved_another_way(tmp_path, saved):
    (tmp_path / "box").write_bytes(saved(mbox(HAM[:3])))
    assert fields_at(tmp_path / "box") == fields_of(HAM[:3])


@given(st.integers(1, 700))
def test_blocks_may_end_anywhere(size):
    box = mbox([*HAM[:3], MULTIPART])
    found = list(in_stream((box[start : start + size] for start in range(0, len(box), size)), "box"))
    assert [path for path, _ in found] == ["box#1", "box#2", "box#3", "box#4"]
    assert b"".join(content for _, content in found) == box


def test_an_oversized_message_does_not_swallow_the_next(monkeypatch):
    monkeypatch.setattr(limits, "MESSAGE_BYTES", 3000)
    first, second = in_stream(mbox([message("padding\n" * 5000), HAM[0]]).splitlines(keepends=True), "box")
    assert 3000 < len(first.content) < 5000 and second.content == mbox(HAM[:1])


@pytest.mark.parametrize("kind", [mailbox.mbox, mailbox.Maildir])
def test_reads_what_the_standard_library_writes(tmp_path, kind):
    raws = [*HAM[:5], MULTIPART, message("Dear all,\n\nFrom noon we are closed")]
    box = kind(tmp_path / "box")
    for raw in raws:
        box.add(raw)
    box.close()
    assert sorted(map(str, fields_at(tmp_path / "box"))) == sorted(map(str, fields_of(raws)))


def test_a_maildir_is_read_without_its_subfolders_or_indexes(tmp_path):
    inbox = mailbox.Maildir(tmp_path / "Maildir")
    inbox.add(HAM[0])
    inbox.add_folder("Junk").add(SPAM[0])
    (tmp_path / "Maildir/tmp/unfinished").write_bytes(HAM[1])
    (tmp_path / "Maildir/dovecot-uidlist").write_text("3 V1")
    assert fields_at(tmp_path / "Maildir") == fields_of(HAM[:1])
    assert fields_at(tmp_path / "Maildir/.Junk") == fields_of(SPAM[:1])


def test_links_are_followed_but_not_in_a_circle(tmp_path):
    mailbox.Maildir(tmp_path / "elsewhere").add(HAM[0])
    (tmp_path / "sorted").mkdir()
    (tmp_path / "sorted/work").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "sorted/again").symlink_to(tmp_path / "sorted")
    assert fields_at(tmp_path / "sorted") == fields_of(HAM[:1])


def test_what_is_not_mail_is_named_and_stops_nothing(tmp_path, caplog):
    contents = [b"\x89PNG" + bytes(99), gzip.compress(HAM[0])[:30], b"a note", b"a stray line\n" + HAM[1], HAM[2]]
    for number, content in enumerate(contents):
        (tmp_path / str(number)).write_bytes(content)
    assert [content for _, content in messages([tmp_path])] == contents[3:]
    assert [warning.split()[0] for warning in caplog.messages] == [str(tmp_path / name) for name in "012"]


def test_processes_read_as_this_one_does(monkeypatch):
    monkeypatch.setenv("TEXTNB_THREADS", "2")
    monkeypatch.setattr(workers, "_BATCH_BYTES", 20_000)
    monkeypatch.setattr(workers, "_AHEAD_BYTES", 80_000)
    batches = list(workers.read_batches(RawMessage(str(number), raw) for number, raw in enumerate(HAM)))
    assert len(batches) > 5
    assert [each for batch in batches for each in batch] == [(str(n), mail) for n, mail in enumerate(read(HAM))]


def test_the_whole_public_corpus_is_read(shared_data, tmp_path):
    with tarfile.open(shared_data / "mail/spamassassin.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    mails = [mail for batch in workers.read_batches(messages([tmp_path])) for _, mail in batch]
    assert len(mails) == 6046
    assert all(mail.complete and any(mail.fields.values()) for mail in mails)


def thunderbird(*marked):
    return b"".join(b"From - Mon Jan  5 10:00:00 2026\n%b\n%b\n" % pair for pair in marked)


def emlx(raw, flags):
    return b"%d\n%b<?xml?><plist><dict><key>flags</key>\n<integer>%d</integer></dict></plist>" % (len(raw), raw, flags)


def test_deleted_messages_are_left_out(tmp_path):
    marks = [b"X-Mozilla-Status: 0001", b"X-Mozilla-Status: 000d", b"X-Mozilla-Status2: 00200000"]
    (tmp_path / "a").write_bytes(thunderbird(*zip(marks, [HAM[0], *SPAM[:2]], strict=True)))
    mailbox.Maildir(tmp_path / "b")
    (tmp_path / "b/cur/1.T,S=9:2,RS").write_bytes(HAM[1])
    (tmp_path / "b/cur/2.host:2,STa").write_bytes(SPAM[2])
    (tmp_path / "c.emlx").write_bytes(emlx(HAM[2], 1))
    (tmp_path / "d.emlx").write_bytes(emlx(SPAM[3], 3))
    (tmp_path / "e").write_bytes(b"From 1@xxx Mon Jan 05 10:00:00 +0000 2026\nX-Gmail-Labels: Trash,Opened\n" + SPAM[4])
    assert fields_at(tmp_path) == fields_of(HAM[:3])
    assert len(list(messages([tmp_path], with_deleted=True))) == 8
    assert fields_at(tmp_path / "b/cur/2.host:2,STa", tmp_path / "d.emlx") == fields_of(SPAM[2:4])


def test_a_sender_cannot_mark_a_message_as_deleted(tmp_path):
    (tmp_path / "box").write_bytes(mbox([b"X-Mozilla-Status: 0009\nX-Gmail-Labels: Trash\n" + SPAM[0], HAM[0]]))
    assert len(fields_at(tmp_path / "box")) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux sets the size of a pipe")
def test_processes_work_without_wide_pipes(monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setenv("TEXTNB_THREADS", "2")
    monkeypatch.setattr(workers, "_BATCH_BYTES", 20_000)
    monkeypatch.setattr("fcntl.fcntl", refuse)
    assert sum(map(len, workers.read_batches(RawMessage("", raw) for raw in HAM))) == len(HAM)
