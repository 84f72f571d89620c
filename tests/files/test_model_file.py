import json
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra import numpy as arrays_of
from xxhash import xxh3_64_intdigest

from textnb.errors import TextnbError
from textnb.files.model_file import NotAModelError, read_header, read_model, write_model

numbers = arrays_of.integer_dtypes() | arrays_of.unsigned_integer_dtypes() | arrays_of.floating_dtypes()
shapes = arrays_of.array_shapes(min_dims=0, min_side=0)


@given(array=arrays_of.arrays(numbers | arrays_of.boolean_dtypes(), shapes))
def test_any_array_comes_back_as_it_was(tmp_path, array):
    write_model(tmp_path / "m", {"labels": ["垃圾", "\ud800"]}, {"odd": np.ones(3, "u1"), "array": array.T})
    header, arrays = read_model(tmp_path / "m")
    assert header == read_header(tmp_path / "m") == {"labels": ["垃圾", "\ud800"]}
    np.testing.assert_array_equal(arrays["array"], array.T.astype(array.dtype.newbyteorder("<")), strict=True)
    assert arrays["array"].flags.writeable and arrays["array"].flags.aligned


def test_small_integers_are_stored_small(tmp_path):
    write_model(tmp_path / "m", {}, {"counts": np.arange(10_000) % 200})
    assert (tmp_path / "m").stat().st_size < 10_200


def test_every_cut_and_every_changed_byte_is_noticed(tmp_path):
    path = tmp_path / "m"
    write_model(path, {"alpha": 1}, {"counts": np.arange(5), "weights": np.ones(2)})
    whole = path.read_bytes()
    changed = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(len(whole))]
    for content in [whole + b"\0", *changed, *(whole[:at] for at in range(len(whole)))]:
        path.write_bytes(content)
        with pytest.raises(TextnbError, match=r"damaged|not a textnb model|newer"):
            read_model(path)


@pytest.mark.parametrize(
    "entry",
    [
        ["a", [2**40], "<i8", "|u1", 0],
        ["a", [-1, -8], "<i8", "|u1", 0],
        ["a", [0, 2**70], "<i8", "|u1", 0],
        ["a", [8.0], "<i8", "|u1", 0],
        ["a", [1], "|O", "|O", 0],
        [[], [8], "<i8", "|u1", 0],
        ["a"],
    ],
)
def test_a_lying_index_with_a_right_checksum_is_refused(tmp_path, entry):
    index = json.dumps({"header": {}, "arrays": [entry]}).encode()
    preamble = b"\x89textnb\n" + struct.pack("<IQQ", 1, len(index), xxh3_64_intdigest(index))
    (tmp_path / "m").write_bytes(preamble + index + bytes(8))
    with pytest.raises(TextnbError, match="damaged"):
        read_header(tmp_path / "m")


def test_foreign_and_newer_files_are_told_apart(tmp_path):
    (tmp_path / "data.csv").write_text("text,label\n")
    with pytest.raises(NotAModelError):
        read_header(tmp_path / "data.csv")
    (tmp_path / "m").write_bytes(b"\x89textnb\n" + struct.pack("<IQQ", 3, 0, 0))
    with pytest.raises(TextnbError, match=r"version 3.*upgrade"):
        read_header(tmp_path / "m")
