"""The model file: a JSON header and named arrays, with no pickle.

It is little-endian: the magic bytes, the version (4 bytes), the length and the XXH3 checksum of the
index (8 each), the index, and each array's bytes in turn. The index is JSON: the header, and for each array
its name, shape, type, stored type and checksum.
"""

import json
import math
import os
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest as checksum

from textnb.errors import TextnbError
from textnb.files.atomic import StrPath, atomic_write, require_folder_of
from textnb.support.arrays import Array

VERSION = 2
_MAGIC = b"\x89textnb\n"
_PREAMBLE = struct.Struct("<8sIQQ")
_INTEGERS = ("|u1", "|i1", "<u2", "<i2", "<u4", "<i4", "<u8", "<i8")  # narrowest first
_TYPES = (*_INTEGERS, "|b1", "<f2", "<f4", "<f8")


class NotAModelError(TextnbError):
    """The file is something other than a model, as opposed to a damaged or newer one."""


class _Entry(NamedTuple):
    name: str
    shape: list[int]
    type: str
    stored_type: str
    checksum: int

    @property
    def size(self) -> int:
        return math.prod(self.shape) * np.dtype(self.stored_type).itemsize


def write_model(
    path: StrPath, header: Mapping[str, Any], arrays: Mapping[str, Array], *, mode: int | None = None
) -> None:
    """Write a model whole or not at all. Equal models give equal bytes."""
    entries, contents = [], []
    for name, array in arrays.items():
        own_type = array.dtype.newbyteorder("<").str
        if own_type not in _TYPES:
            raise TypeError(f"a model file holds only numbers, but {name} is {array.dtype}")
        stored = _as_type(np.ascontiguousarray(array), _narrowest(array) if own_type in _INTEGERS else own_type).ravel()
        entries.append(_Entry(name, list(array.shape), own_type, stored.dtype.str, checksum(stored.data)))
        contents.append(stored.data)
    index = json.dumps({"header": dict(header), "arrays": entries}, separators=(",", ":")).encode()
    with atomic_write(path, mode=mode) as file:
        file.writelines([_PREAMBLE.pack(_MAGIC, VERSION, len(index), checksum(index)), index, *contents])


def read_model(path: StrPath) -> tuple[dict[str, Any], dict[str, Array]]:
    """The header and the arrays, which are writable and have the types that they were given in."""
    arrays = {}
    with Path(path).open("rb") as file:
        version, header, entries = _read_index(file, path)
        for entry in entries:
            stored = np.empty(math.prod(entry.shape), entry.stored_type)
            file.readinto(stored.data)
            if checksum(stored.data) != entry.checksum:
                raise _damaged(path, "its checksum does not match")
            arrays[entry.name] = _as_type(stored, entry.type).reshape(entry.shape)
    try:
        return _from_version_1(header, arrays) if version == 1 else (header, arrays)
    except (KeyError, TypeError, AttributeError) as error:
        raise _damaged(path, "its index makes no sense") from error


def _from_version_1(header: dict[str, Any], arrays: dict[str, Array]) -> tuple[dict[str, Any], dict[str, Array]]:
    """It had separate layouts for texts and tables, and no keys for near-copies."""
    schema = header.get("schema", {"types": {}, "edges": {}})
    numbers = [name for name, kind in schema["types"].items() if kind == "number" and name not in schema["edges"]]
    absent = {"fields": [], "machine_taught": False, "class": None, "defaults": ["pieces"] if "blend" in header else []}
    moments = {"columns": numbers, "sums": header.get("moments", {})}
    arrays["picked"], arrays["likeness"] = arrays.pop("reviewed", np.zeros(0, np.uint64)), np.zeros(0, np.uint32)
    return absent | header | {"moments": moments}, arrays


def read_header(path: StrPath) -> dict[str, Any]:
    """The header alone, without reading the arrays."""
    with Path(path).open("rb") as file:
        return _read_index(file, path)[1]


def check_replaceable(output: StrPath, *, force: bool) -> None:
    """Refuse to lose a file that training again could not bring back."""

    path = Path(output)
    require_folder_of(path)
    if not path.is_file() or not path.stat().st_size:
        return
    try:
        updated = read_header(path).get("updated")
    except (TextnbError, PermissionError):
        from textnb.files.answers import refuse_answered_sheet

        refuse_answered_sheet(path)
        if force:
            return
        raise TextnbError(f"{output} exists and is not a model that can be read; give --force to replace it") from None
    if updated and not force:
        raise TextnbError(
            f"{output} has learnt more or been calibrated since it was trained; give --force to lose that"
        )


def _as_type(array: Array, name: str) -> Array:
    """Whole numbers that keep their width need no copy."""
    if array.dtype.str in _INTEGERS and name in _INTEGERS and array.itemsize == np.dtype(name).itemsize:
        return array.view(name)
    return array.astype(name, copy=False)


def _narrowest(array: Array) -> str:
    low, high = (int(array.min()), int(array.max())) if array.size else (0, 0)
    return next(name for name in _INTEGERS if np.iinfo(name).min <= low and high <= np.iinfo(name).max)


def _read_index(file: BinaryIO, path: StrPath) -> tuple[int, dict[str, Any], list[_Entry]]:
    """Every size is checked against the file's own, so that a lie allocates nothing."""
    preamble = file.read(_PREAMBLE.size)
    if not preamble.startswith(_MAGIC):
        raise NotAModelError(f"{path} is not a textnb model; `textnb train` makes one")
    if len(preamble) < _PREAMBLE.size:
        raise _damaged(path, "it is cut short")
    _, version, index_size, index_checksum = _PREAMBLE.unpack(preamble)
    if version > VERSION:
        raise TextnbError(f"{path} has format version {version}, which is newer than this textnb; upgrade textnb")
    array_bytes = os.fstat(file.fileno()).st_size - _PREAMBLE.size - index_size
    if array_bytes < 0:
        raise _damaged(path, "it is cut short")
    raw_index = file.read(index_size)
    if version < 1 or checksum(raw_index) != index_checksum:
        raise _damaged(path, "its checksum does not match")
    try:
        index = json.loads(raw_index)
        header, entries = dict(index["header"]), [_checked(_Entry(*entry)) for entry in index["arrays"]]
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise _damaged(path, "its index makes no sense") from error
    if (stated := sum(entry.size for entry in entries)) != array_bytes:
        raise _damaged(path, "it is cut short" if stated > array_bytes else "it is too long")
    return version, header, entries


def _checked(entry: _Entry) -> _Entry:
    if not (isinstance(entry.name, str) and entry.type in _TYPES and entry.stored_type in _TYPES):
        raise ValueError(entry)
    # NumPy refuses an impossible shape here, and allocates nothing.
    shape = np.broadcast_to(np.zeros((), entry.type), entry.shape).shape
    return entry._replace(shape=list(shape))


def _damaged(path: StrPath, sign: str) -> TextnbError:
    return TextnbError(f"{path} is damaged ({sign}); restore it from a copy, or train it again")
