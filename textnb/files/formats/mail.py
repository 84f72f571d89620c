"""Mail as rows of fields: a message, an mbox, a Maildir, or a folder per label that holds any of them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from textnb.files.mail.folders import folder_name, maildir_subfolders
from textnb.files.mail.mailboxes import RawMessage, in_stream, is_mail, messages
from textnb.files.mail.marks import GMAIL_HEADER, gmail_filing, gmail_labels
from textnb.files.source import Records, Source, peek
from textnb.labels import plain_name

_LabelColumn = tuple[str, Callable[[RawMessage], str]]  # its name, and how to find a message's cell


def read(source: Source) -> Iterator[Records]:
    first, raw = peek(in_stream(source.narrow_pieces(), source.name))
    is_takeout = first is not None and gmail_labels(first.content) is not None
    is_wanted = source.labels_are_inside or plain_name(GMAIL_HEADER) in source.known_names
    return _as_records(raw, (GMAIL_HEADER, _gmail_cell) if is_takeout and is_wanted else None)


def read_folder(source: Source, file_count: int, *, labelled: bool) -> Iterator[Records]:
    """`labelled` is whether it has files in folders."""
    subfolders = maildir_subfolders(source.path) if source.labels_are_inside else []

    def named() -> Iterator[RawMessage]:
        for done, (path, content) in enumerate(messages([source.path, *subfolders]), 1):
            source.share_read = min(1.0, done / max(file_count, 1))
            yield RawMessage(source.name_of(path), content)

    def folder_of(message: RawMessage) -> str:
        return folder_name(source.path, Path(message.path).relative_to(source.name))

    first, raw = peek(named())
    has_mailbox_files = source.labels_are_inside and first is not None and folder_of(first)
    has_labels = subfolders or ((labelled or has_mailbox_files) and not is_mail(source.path))
    return _as_records(raw, ("label", folder_of) if has_labels else None)


def _gmail_cell(message: RawMessage) -> str:
    return ",".join(gmail_filing(gmail_labels(message.content) or []))


def _as_records(raw: Iterable[RawMessage], label_column: _LabelColumn | None) -> Iterator[Records]:
    from textnb.files.mail.fields import FIELDS
    from textnb.files.mail.workers import read_batches

    labels: deque[str] = deque()  # of the messages that are being read

    def noted() -> Iterator[RawMessage]:
        for message in raw:
            if label_column:
                labels.append(label_column[1](message))
            yield message

    for batch in read_batches(noted()):
        paths = [path for path, _ in batch]
        columns = {"path": paths}
        if label_column:
            columns[label_column[0]] = [labels.popleft() for _ in batch]
        columns |= {name: [mail.fields[name] for _, mail in batch] for name in FIELDS}
        yield Records.of(columns, paths)._replace(fields=FIELDS)
