"""A file a document: a folder per label, a plain folder, or a single page. The documents may be mail."""

import os
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from textnb.errors import TextnbError
from textnb.files import decoding
from textnb.files.formats import mail
from textnb.files.mail.limits import HTML_CHARACTERS
from textnb.files.mail.mailboxes import is_mail
from textnb.files.source import BLOCK_BYTES, COMPRESSED_SUFFIXES, MAX_ROW_BYTES, Records, Source
from textnb.support.threads import in_groups

_NOT_DOCUMENTS = ("__MACOSX", "Thumbs.db", "desktop.ini")
_SPLITS = {"train", "test", "dev", "val", "valid", "validation"}
_LEAST_FILE_BYTES = 500  # what even an empty file is reckoned to cost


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
        yield Records.of({"path": [source.name], "text": [_visible_text(text, source.plain_path)]}, [source.name])
        return
    files = list(visible_files(source.path))
    labels = _labels(files, source)
    labelled = any(labels.values())
    if _holds_mail(files, source):
        yield from mail.read_folder(source, len(files), labelled=labelled)
        return
    special = [path for path in files if not path.is_file()]
    source.irregularities.add("broken links and special files skipped", len(special), map(source.name_of, special))
    for path in special:
        del labels[path]
    contents, done = ((path, _content(path, source)) for path in labels), 0
    for group in in_groups(contents, lambda file: len(file[1]) + _LEAST_FILE_BYTES, BLOCK_BYTES):
        done += len(group)
        source.share_read = done / max(len(files), 1)
        texts = dict(_texts(dict(group), source))
        names = list(map(source.name_of, texts))
        label_column = {"label": [labels[path] for path in texts]} if labelled else {}
        yield Records.of({"path": names, **label_column, "text": texts.values()}, names)


def _labels(files: list[Path], source: Source) -> dict[Path, str]:
    """The name of the top folder that each file is in, if any."""
    depth = len(source.path.parts)
    labels = {file: file.parts[depth] if len(file.parts) > depth + 1 else "" for file in files}
    splits = _SPLITS.intersection(map(str.lower, labels.values()))
    if "train" in splits and len(splits) > 1 and any(len(file.parts) > depth + 2 for file in files):
        raise TextnbError(f"{source.name} holds parts of a corpus; give one, such as {Path(source.name, 'train')}")
    return labels


def _holds_mail(files: list[Path], source: Source) -> bool:
    if source.format:
        return source.format == "mail"
    sample = files[:: len(files) // 20 + 1]
    return is_mail(source.path) or 2 * sum(map(is_mail, sample)) > len(sample)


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


def _texts(contents: dict[Path, bytes], source: Source) -> Iterator[tuple[Path, str]]:
    for path, data in contents.items():
        name = source.name_of(path)
        if decoding.is_binary(data) and not path.name.lower().endswith(".txt"):
            source.irregularities.add("files skipped for not being text", 1, [name])
        else:
            yield path, _visible_text(_decoded(data, name, source), path)


def _decoded(data: bytes, name: str, source: Source) -> str:
    named = None if decoding.has_byte_order_mark(data) else source.encoding
    encoding = named or decoding.encoding_of(data)
    if encoding is None:
        raise decoding.not_text(name)
    try:
        text = data.decode(encoding)
    except UnicodeError:
        text = data.decode(encoding, "replace")
        source.irregularities.add("files with bytes that were replaced", 1, [name])
    if not named and not encoding.startswith("utf"):
        source.irregularities.add(f"files read as {encoding}", 1, [f"{decoding.first_affected_word(text)} in {name}"])
    return text.removeprefix("\ufeff")


def _visible_text(text: str, path: Path) -> str:
    begins_as_page = text[:200].lstrip().lower().startswith(("<!doctype html", "<html"))
    if begins_as_page or path.name.lower().endswith((".html", ".htm", ".xhtml")):
        from textnb.files.mail.html import read_html  # slow to import

        return read_html(text, room=HTML_CHARACTERS)[0]
    return text
