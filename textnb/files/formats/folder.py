"""A file a document: a folder per label, a plain folder, or a single page. The documents may be mail."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from textnb.errors import TextnbError
from textnb.files import decoding
from textnb.files.formats import mail
from textnb.files.mail.limits import HTML_CHARACTERS
from textnb.files.mail.mailboxes import is_mail
from textnb.files.source import BLOCK_BYTES, COMPRESSED_SUFFIXES, MAX_ROW_BYTES, Records, Source
from textnb.support.arrow import batch_of, strings

_NOT_DOCUMENTS = ("__MACOSX", "Thumbs.db", "desktop.ini")
_SPLITS = {"train", "test", "dev", "val", "valid", "validation"}


def is_visible(name: str) -> bool:
    return not name.startswith(".") and name not in _NOT_DOCUMENTS


def visible_files(folder: Path, above: Sequence[str] = ()) -> Iterator[Path]:
    """In sorted order. Links are followed, except in a circle."""
    if (real := os.path.realpath(folder)) not in above:
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if is_visible(entry.name) and entry.is_dir():
                yield from visible_files(folder / entry.name, (*above, real))
            elif is_visible(entry.name):
                yield folder / entry.name


def read(source: Source) -> Iterator[Records]:
    if not source.path.is_dir():
        text = b"".join(block.data for block in source.blocks()).decode()
        yield Records(
            batch_of({"path": strings([source.name]), "text": strings([_visible_text(text, source.plain_path)])}),
            lambda _: source.name,
        )
        return
    files = list(visible_files(source.path))
    depth = len(source.path.parts)
    labels = [file.parts[depth] if len(file.parts) > depth + 1 else "" for file in files]
    if (
        {"train"} < (names := {label.lower() for label in labels})
        and names & _SPLITS != {"train"}
        and any(len(file.parts) > depth + 2 for file in files)
    ):
        raise TextnbError(f"{source.name} holds parts of a corpus; give one, such as {Path(source.name, 'train')}")
    sample = files[:: len(files) // 20 + 1]
    if source.format == "mail" or (
        source.format is None and (is_mail(source.path) or 2 * sum(map(is_mail, sample)) > len(sample))
    ):
        yield from mail.read_folder(source, len(files), labelled=any(labels))
        return
    labelled, done = any(labels), 0
    for batch in _batches(zip(files, labels, strict=True), source):
        done += len(batch)
        source.share_read = done / max(len(files), 1)
        yield _chunk(batch, labelled, source)


def _batches(files: Iterable[tuple[Path, str]], source: Source) -> Iterator[list[tuple[Path, str, bytes]]]:
    batch, size = [], 0
    for path, label in files:
        if not path.is_file():
            source.irregularities.add("broken links and special files skipped", 1, [source.name_of(path)])
            continue
        batch.append((path, label, _content(path, source)))
        size += len(batch[-1][2]) + 500
        if size >= BLOCK_BYTES:
            yield batch
            batch, size = [], 0
    yield batch


def _content(path: Path, source: Source) -> bytes:
    if not path.name.lower().endswith(COMPRESSED_SUFFIXES):
        with path.open("rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size <= MAX_ROW_BYTES:
                return file.readall()
    else:
        pieces = Source(path, source.name_of(path)).pieces()
        if len(data := b"".join(islice(pieces, MAX_ROW_BYTES // BLOCK_BYTES + 1))) <= MAX_ROW_BYTES:
            return data
    raise TextnbError(f"{source.name_of(path)} is longer than the limit of {MAX_ROW_BYTES >> 20} MB; split it")


def _chunk(batch: list[tuple[Path, str, bytes]], labelled: bool, source: Source) -> Records:
    guesses = [
        decoding.Guess(source.encoding, True)
        if source.encoding and not decoding.has_byte_order_mark(data)
        else decoding.guess_encoding(data)
        for _, _, data in batch
    ]
    # A file that is too short to be sure of may agree with its neighbours.
    sure = {guess.encoding for guess in guesses if guess.sure}
    names, labels, texts = [], [], []
    for (path, label, data), guess in zip(batch, guesses, strict=True):
        name = source.name_of(path)
        if decoding.is_binary(data) and not path.name.lower().endswith(".txt"):
            source.irregularities.add("files skipped for not being text", 1, [name])
            continue
        if guess.encoding is None or guess.encoding not in sure:
            raise decoding.unsure_of_encoding(name, guess)
        try:
            text = data.decode(guess.encoding)
        except UnicodeError:
            if source.encoding is None:
                raise decoding.unsure_of_encoding(name, guess) from None
            text = data.decode(guess.encoding, "replace")
            source.irregularities.add("files with bytes that were replaced", 1, [name])
        names.append(name)
        labels.append(label)
        texts.append(_visible_text(text.removeprefix("\ufeff"), path))
    columns = {"path": names, "label": labels, "text": texts} if labelled else {"path": names, "text": texts}
    return Records(batch_of({name: strings(cells) for name, cells in columns.items()}), names.__getitem__)


def _visible_text(text: str, path: Path) -> str:
    if not (
        path.name.lower().endswith((".html", ".htm", ".xhtml"))
        or text[:200].lstrip().lower().startswith(("<!doctype html", "<html"))
    ):
        return text
    from textnb.files.mail.html import read_html, skim_html

    return (read_html if len(text) <= HTML_CHARACTERS else skim_html)(text).text
