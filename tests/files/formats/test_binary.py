"""Parquet and Excel."""

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from textnb.errors import TextnbError
from textnb.files.corpus import Corpus, read


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "kind", [pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.dictionary(pa.int8(), pa.string())]
)
def test_parquet_strings_of_any_type(tmp_path, kind):
    table = pa.table({"body": pa.array(["win", None, "lunch"], kind), "label": pa.array(["a", "a", None], kind)})
    pq.write_table(table, tmp_path / "a", row_group_size=2)
    assert read(tmp_path / "a") == (["win", ""], ["a", "a"])


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_parquet_in_any_encoding_with_a_repeated_name(tmp_path, encoding):
    nested = pa.array([[("k", {"a": ["b"]})]] * 2, pa.map_(pa.string(), pa.struct({"a": pa.list_(pa.string())})))
    table = pa.table([["win", "lunch"], [1, 0], [5, 6], nested], ["text", "label", "label", "id"])
    pq.write_table(table, tmp_path / "a", use_dictionary=False, column_encoding={"text": encoding})
    assert read(tmp_path / "a") == (["win", "lunch"], ["1", "0"])


def test_parquet_text_that_is_not_utf8_is_refused(tmp_path):
    pq.write_table(pa.table({"text": [b"caf\xe9"], "label": ["a"]}), tmp_path / "a")
    with pytest.raises(TextnbError, match="not UTF-8"):
        read(tmp_path / "a")


def test_parquet_float_labels(tmp_path):
    pq.write_table(pa.table({"text": ["a", "b", "c"], "label": [1.0, float("nan"), 0.5]}), tmp_path / "a")
    assert read(tmp_path / "a")[1] == ["1", "0.5"]


def test_parquet_of_one_long_text_repeated_comes_in_small_batches(tmp_path):
    pq.write_table(pa.table({"text": ["win " * 25_000] * 400}), tmp_path / "a")
    assert max(batch.rows.nbytes for batch in Corpus(tmp_path / "a", labelled=False)) < 10 << 20


def test_a_sheet_with_a_title_numbers_and_errors(tmp_path, caplog):
    rows = [["Report"], [], ["Review", "Class"], ["good", 1.0], [], [645, 0], ["#N/A", "007"], ["lost", None]]
    assert read(workbook(tmp_path / "a.xlsx", data=rows)) == (["good", "645", "#N/A"], ["1", "0", "007"])
    assert "no label: 1 (row 8)" in caplog.text and "empty rows skipped: 1 (row 5)" in caplog.text


def test_other_sheets_are_named_and_can_be_asked_for(tmp_path, caplog):
    sheets = {name: [["text", "label"], [name, "a"]] for name in ("train", "test")}
    path = workbook(tmp_path / "a.xlsx", notes=[["About this file"]], **sheets)
    assert read(path)[0] == ["train", "test"]
    assert "1 (notes)" in caplog.text
    assert read(f"{path}#test")[0] == ["test"]
    with pytest.raises(TextnbError, match="train, test"):
        read(f"{path}#other")


def test_text_that_is_called_a_workbook(save):
    assert read(save("a.xls", "text\tlabel\nwin\tspam\n")) == (["win"], ["spam"])
    with pytest.raises(TextnbError, match="web page"):
        read(save("a.xls", "<html><table><tr><td>text</td></tr></table></html>"))


def test_files_that_are_cut_short(tmp_path):
    pq.write_table(pa.table({"text": ["a"]}), tmp_path / "a.parquet")
    for path in tmp_path / "a.parquet", workbook(tmp_path / "a.xlsx", data=[["text"]]):
        path.write_bytes(path.read_bytes()[:-100])
        with pytest.raises(TextnbError, match="damaged"):
            read(path)
