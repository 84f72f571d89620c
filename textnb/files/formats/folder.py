"""A file a document: a folder per label, a plain folder, or a single document. The documents may be mail."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from textnb.errors import TextnbError
from textnb.files import decoding
from textnb.files.documents import kinds, workers
from textnb.files.documents.extract import Extract
from textnb.files.formats import mail
from textnb.files.mail.folders import is_index
from textnb.files.mail.limits import HTML_CHARACTERS
from textnb.files.mail.mailboxes import is_mail
from textnb.files.source import BLOCK_BYTES, COMPRESSED_SUFFIXES, MAX_ROW_BYTES, Records, Source, without_compression
from textnb.support.threads import in_groups, in_order, thread_count

_NOT_DOCUMENTS = ("__MACOSX", "Thumbs.db", "desktop.ini")
_SPLITS = {"train", "test", "dev", "val", "valid", "validation"}
_LEAST_FILE_BYTES = 500  # what even an empty file is reckoned to cost
_DOCUMENT_BYTES = BLOCK_BYTES // 8  # what parsing one is reckoned to cost
_AHEAD_BYTES = 16 << 20  # enough to keep the parsers busy while the caller loads its kernels
_PROBLEM = "problem_with_file"  # a name that ends in "file" is never taken for the text or the label


class _File(NamedTuple):
    path: Path
    data: bytes = b""  # of a file that needs no parser
    document: Path | bytes | None = None  # what to give a parser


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
        yield _read_one(source)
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
    has_documents = any(path.name.lower().endswith(kinds.SUFFIXES) for path in labels)
    for group in in_groups(_extracts(list(labels), source), _text_bytes, BLOCK_BYTES):
        columns = {"path": [source.name_of(path) for path, _ in group]}
        if labelled:
            columns["label"] = [labels[path] for path, _ in group]
        yield _records(columns, [extract for _, extract in group], source, has_documents=has_documents)


def _read_one(source: Source) -> Records:
    if is_document := kinds.is_document(source.plain_path.name, source.head):
        in_place = source.can_reopen and not source.compression
        content = source.path.resolve() if in_place else _whole(source)
        (extract,) = workers.extracts(workers.lasting_parser(), [content])
    else:
        text = b"".join(block.data for block in source.blocks()).decode()
        extract = Extract(_visible_text(text, source.plain_path))
    return _records({"path": [source.name]}, [extract], source, has_documents=is_document)


def _records(columns: dict[str, list[str]], extracts: list[Extract], source: Source, *, has_documents: bool) -> Records:
    names, problems = columns["path"], [extract.problem for extract in extracts]
    for name, (text, problem) in zip(names, extracts, strict=True):
        if problem:
            source.irregularities.add(f"documents {'read in part' if text else 'not read'} ({problem})", 1, [name])
    columns = columns | {"text": [extract.text for extract in extracts]}
    if has_documents or any(problems):
        columns[_PROBLEM] = problems
    return Records.of(columns, names)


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
    files = [file for file in files if not is_index(file)]
    sample = files[:: len(files) // 20 + 1]
    return is_mail(source.path) or 2 * sum(map(is_mail, sample)) > len(sample)


def _extracts(paths: list[Path], source: Source) -> Iterator[tuple[Path, Extract]]:
    """In order, without the files that are neither text nor documents."""

    def parse(task: list[_File]) -> tuple[list[_File], Iterator[Extract]]:
        return task, iter(workers.extracts(pool, [file.document for file in task if file.document is not None]))

    tasks = in_groups((_opened(path, source) for path in paths), _cost, BLOCK_BYTES)
    ahead = _AHEAD_BYTES + thread_count() * _DOCUMENT_BYTES
    with contextlib.closing(workers.parsers(thread_count())) as pool:
        done = 0
        for task, parsed in in_order(parse, tasks, most_waiting=ahead, weight=_held_bytes):
            done += len(task)
            source.share_read = done / max(len(paths), 1)
            for path, data, document in task:
                if document is not None:
                    yield path, next(parsed)
                elif _is_not_text(path, data):
                    source.irregularities.add("files skipped for not being text", 1, [source.name_of(path)])
                else:
                    yield path, Extract(_visible_text(_decoded(data, path, source), path))


def _is_not_text(path: Path, data: bytes) -> bool:
    return decoding.is_binary(data) and not path.name.lower().endswith(".txt")


def _cost(file: _File) -> int:
    return len(file.data) + _LEAST_FILE_BYTES if file.document is None else _DOCUMENT_BYTES


def _held_bytes(task: Iterable[_File]) -> int:
    held = (file.document if isinstance(file.document, bytes) else file.data for file in task)
    return _DOCUMENT_BYTES + sum(map(len, held))


def _text_bytes(read: tuple[Path, Extract]) -> int:
    return len(read[1].text) + _LEAST_FILE_BYTES


def _opened(path: Path, source: Source) -> _File:
    if path.name.lower().endswith(COMPRESSED_SUFFIXES):
        return _decompressed(path, source)
    with path.open("rb", buffering=0) as file:
        size, head = os.fstat(file.fileno()).st_size, file.read(kinds.HEAD_BYTES)
        if kinds.is_document(path.name, head):
            return _File(path, document=path.absolute())
        if size <= MAX_ROW_BYTES:
            return _File(path, head if len(head) == size else head + file.readall())
    if _is_not_text(path, head):  # such as a film, which will be skipped
        return _File(path, head)
    raise _too_long(source.name_of(path))


def _decompressed(path: Path, source: Source) -> _File:
    name = without_compression(path).name
    try:
        data = _whole(Source(path, source.name_of(path)))
    except TextnbError:
        if not kinds.is_document(name, b""):
            raise
        return _File(path, document=path.absolute())  # the parser will call it damaged
    return _File(path, document=data) if kinds.is_document(name, data[: kinds.HEAD_BYTES]) else _File(path, data)


def _whole(source: Source) -> bytes:
    if len(data := b"".join(islice(source.pieces(), MAX_ROW_BYTES // BLOCK_BYTES + 1))) > MAX_ROW_BYTES:
        raise _too_long(source.name)
    return data


def _too_long(name: str) -> TextnbError:
    return TextnbError(f"{name} is longer than the limit of {MAX_ROW_BYTES >> 20} MB; split it")


def _decoded(data: bytes, path: Path, source: Source) -> str:
    named = None if decoding.has_byte_order_mark(data) else source.encoding
    encoding = named or decoding.encoding_of(data)
    if encoding is None:
        raise decoding.not_text(source.name_of(path))
    try:
        text = data.decode(encoding)
    except UnicodeError:
        text = data.decode(encoding, "replace")
        source.irregularities.add("files with bytes that were replaced", 1, [source.name_of(path)])
    if not named and not encoding.startswith("utf"):
        place = f"{decoding.first_affected_word(text)} in {source.name_of(path)}"
        source.irregularities.add(f"files read as {encoding}", 1, [place])
    return text.removeprefix("\ufeff")


def _visible_text(text: str, path: Path) -> str:
    begins_as_page = text[:200].lstrip().lower().startswith(("<!doctype html", "<html"))
    if begins_as_page or path.name.lower().endswith((".html", ".htm", ".xhtml")):
        from textnb.files.mail.html import read_html  # slow to import

        return read_html(text, room=HTML_CHARACTERS)[0]
    return text
