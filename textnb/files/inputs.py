"""From the paths that a user gives to the inputs that they stand for: sheets, shards, and unpacked archives."""

import errno
import logging
import os
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from textnb.errors import TextnbError
from textnb.files import decoding
from textnb.files.formats.detect import suffix_format
from textnb.files.formats.folder import is_visible, visible_files
from textnb.files.lake import live_files
from textnb.files.source import Source, Stream

log = logging.getLogger(__name__)

_ARCHIVE = re.compile(r"\.(zip|tgz|tar(\.(gz|bz2|xz|zst))?)$", re.IGNORECASE)
_OF_ROWS = ("csv", "jsonl", "json", "parquet", "excel", "arff", "spacy", "fasttext")
_PART = re.compile(r"part-([mr]-)?\d{5}")
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_MOST_ARCHIVED_FILES = 2_000_000


class Input(NamedTuple):
    path: Path
    name: str  # as the user knows it
    sheet: str | None = None
    title: str | None = None  # the bare name of the file or folder, which may be a label
    partition: tuple[tuple[str, str], ...] = ()  # the columns that its folders stand for, as in `label=spam`


def expand(path: Path, scratch: Callable[[], Path]) -> list[Input]:
    """`scratch` makes an empty folder that lasts as long as the inputs are needed."""
    name = str(path)
    if name == "-":
        return [Input(path, "standard input")]
    book, _, sheet = name.rpartition("#")
    if not path.exists() and suffix_format(Path(book)) in ("excel", "json"):
        return [Input(Path(book), name, sheet)]
    path.stat()  # a mistyped path is reported before any work is done
    title = Path(os.path.abspath(path)).name.lstrip(".")  # noqa: PTH100
    title = title if path.is_dir() else title.partition(".")[0]
    if path.is_file() and _ARCHIVE.search(name):
        path = _unpacked(Source(path, name), scratch())
    return (_shards(path, name) if path.is_dir() else []) or [Input(path, name, title=title)]


def _shards(folder: Path, name: str) -> list[Input]:
    """The files of rows in a folder that holds little else, as Spark and pandas write one."""
    if live := live_files(folder, name):
        log.info(f"{name}: a Delta table; files in its latest version: {len(live):,}")
        return [Input(folder / file, str(name / file), partition=_partition(file)) for file in live]
    found = (file.relative_to(folder) for file in visible_files(folder))
    files = [file for file in found if not any(part.startswith("_") for part in file.parts)]  # such as _SUCCESS
    shards = [file for file in files if suffix_format(file) in _OF_ROWS or _PART.match(file.name)]
    if 2 * len(shards) < len(files) or not shards:
        return []
    listed = ", ".join(map(str, shards[:3])) + (", ..." if len(shards) > 3 else "")
    log.info(f"{name}: data files: {len(shards):,} ({listed})")
    if others := sorted(set(files) - set(shards)):
        log.warning(f"{name}: files left out beside the data files: {len(others):,} (such as {others[0]})")
    return [Input(folder / file, str(name / file), partition=_partition(file)) for file in shards]


def _partition(file: Path) -> tuple[tuple[str, str], ...]:
    pairs = (unquote(part).partition("=") for part in file.parts[:-1])
    return tuple((key, "" if value == _NO_PARTITION else value) for key, equals, value in pairs if key and equals)


def _unpacked(source: Source, folder: Path) -> Path:
    """The folder, or the only file, in an archive. Links are left out, so that none can lead elsewhere."""
    total = 0
    try:
        for count, (name, size, open_member) in enumerate(_members(source)):
            total += max(size, 512)
            source.check_expansion(source.path.stat().st_size, total)
            parts = [part for part in re.split(r"[/\\]", name) if part not in ("", ".")]
            if ".." in parts or Path(name).drive or count >= _MOST_ARCHIVED_FILES:
                raise TextnbError(f"{source.name}: will not unpack {name!r}; unpack the archive yourself")
            target = folder.joinpath(*parts)
            target.parent.mkdir(parents=True, exist_ok=True)
            with open_member() as member, target.open("wb") as file:
                shutil.copyfileobj(member, file)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError) as error:
        raise source.damaged(error) from error
    except OSError as error:  # a full disk is no fault of the archive
        raise source.damaged(error) if error.errno in (None, errno.EINVAL) else error from None
    while folder.is_dir() and len(top := [entry for entry in folder.iterdir() if is_visible(entry.name)]) == 1:
        folder = top[0]
    return folder


def _members(source: Source) -> Iterator[tuple[str, int, Callable[[], Any]]]:
    if source.path.suffix.lower() != ".zip":
        with tarfile.open(fileobj=Stream(source.pieces()), mode="r|", bufsize=1 << 16) as tar:
            yield from ((each.name, each.size, partial(tar.extractfile, each)) for each in tar if each.isfile())
        return
    with zipfile.ZipFile(source.path) as archive:
        files = [each for each in archive.infolist() if each.filename and not each.is_dir()]
        # Without this flag a name is in the encoding of the computer that made the archive.
        local = {each: each.filename.encode("cp437") for each in files if not each.flag_bits & 0x800}
        names = b"\n".join(local.values())
        encoding = decoding.encoding_of(names) or "cp437"
        if encoding != "utf-8":
            word = decoding.first_affected_word(names.decode(encoding, "replace"))
            log.info(f"{source.name}: names read as {encoding}, as in {word}; if that is wrong, unpack it yourself")
        for each in files:
            name = local[each].decode(encoding, "replace") if each in local else each.filename
            yield name, each.file_size, partial(archive.open, each)
