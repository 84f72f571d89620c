"""Mail as rows of fields: a message, an mbox, a Maildir, or a folder per label that holds any of them."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from textnb.files.mail.mailboxes import RawMessage, in_stream, is_mail, messages
from textnb.files.source import Records, Source


def read(source: Source) -> Iterator[Records]:
    return _as_records(in_stream(source.narrow_pieces(), source.name), None)


def read_folder(source: Source, file_count: int, *, labelled: bool) -> Iterator[Records]:
    def named() -> Iterator[RawMessage]:
        for done, (path, content) in enumerate(messages([source.path]), 1):
            source.share_read = min(1.0, done / max(file_count, 1))
            yield RawMessage(source.name_of(path), content)

    return _as_records(named(), source.name if labelled and not is_mail(source.path) else None)


def _as_records(raw: Iterable[RawMessage], labels_under: str | None) -> Iterator[Records]:
    from textnb.files.mail.fields import FIELDS
    from textnb.files.mail.workers import read_batches

    for batch in read_batches(raw):
        paths = [path for path, _ in batch]
        columns = {"path": paths}
        if labels_under is not None:
            folders = (Path(path).relative_to(labels_under).parts[:-1] for path in paths)
            columns["label"] = [parts[0] if parts else "" for parts in folders]
        columns |= {name: [mail.fields[name] for _, mail in batch] for name in FIELDS}
        yield Records.of(columns, paths)._replace(fields=FIELDS)
