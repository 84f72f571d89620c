import csv
import gzip
import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from textnb.classifier.text import Classifier
from textnb.errors import TextnbError
from textnb.files import source
from textnb.files.writers import excel
from textnb.labelling.batch import label

MODEL = Classifier("multinomial").fit(["win cash", "win prize", "team lunch"], ["spam", "spam", "ham"])


def rows_of(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    if path.suffix == ".xlsx":
        header, *rows = openpyxl.load_workbook(path).active.values
        return [dict(zip(header, row, strict=True)) for row in rows]
    with path.open(newline="" if path.suffix != ".jsonl" else "\n", encoding="utf-8") as file:
        if path.suffix == ".jsonl":
            return [json.loads(line) for line in file]
        return list(csv.DictReader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


@pytest.fixture
def labelled(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 200)

    def run(content, suffix, **options):
        if isinstance(content, pa.Table):
            pq.write_table(content, tmp_path / "in", row_group_size=3)
        else:
            (tmp_path / "in").write_bytes(content.encode())
        run.path = tmp_path / f"out.{suffix}"
        run.summary = label(MODEL, tmp_path / "in", run.path, force=True, **options)
        return rows_of(run.path)

    return run


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet", "xlsx"])
def test_one_row_out_for_each_row_in(labelled, suffix):
    rows = labelled('id,text\n007,win\n8,\n9,"win\nlunch"', suffix, probabilities=True, words=2, min_confidence=0.7)
    assert [(row["id"], row["text"] or "") for row in rows] == [("007", "win"), ("8", ""), ("9", "win\nlunch")]
    assert [float(row["confidence"]) for row in rows] == pytest.approx([14 / 17, 2 / 3, 49 / 76])
    assert [str(row["unsure"]).lower() for row in rows] == ["false", "true", "true"]
    assert list(rows[0])[2:] == [
        *("predicted", "confidence", "unsure", "probability_ham", "probability_spam", "deciding_words")
    ]
    assert (rows[0]["predicted"], rows[0]["deciding_words"]) == ("spam", "win")
    assert labelled.summary[:3] == ({"ham": 0, "spam": 3}, 2, 0)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet", "xlsx"])
def test_no_rows_in_is_no_rows_out(labelled, suffix):
    assert labelled("id,text\n", suffix) == labelled("", suffix) == []


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet"])
@given(texts=st.lists(st.text('a猫 =,;\t"\\\r\n\0\x1f', max_size=20), min_size=1, max_size=12))
def test_any_text_comes_back_unchanged(labelled, suffix, texts):
    assert [row["text"] for row in labelled(pa.table({"text": texts}), suffix, verbatim=True)] == texts


def test_json_records_are_copied_as_they_were_written(labelled):
    lines = ['{"text": "win", "n": 1.10, "id": 123456789012345678901, "at": "2024-01-02"}', "{ }", '{"n": "x"} ']
    rows = labelled("\r\n".join(lines), "jsonl")
    assert [{key: row[key] for key in list(row)[:-3]} for row in rows] == [json.loads(line) for line in lines]
    assert labelled.path.read_text().startswith(lines[0][:-1])


def test_typed_columns_keep_their_values(labelled):
    table = pa.table({"text": ["win", None], "n": [2**62 + 1, None], "x": [float("inf"), -0.5], "tags": [["a"], None]})
    assert [{key: row[key] for key in table.column_names} for row in labelled(table, "parquet")] == table.to_pylist()
    assert [list(row.values())[:4] for row in labelled(table, "jsonl")] == [
        ["win", 2**62 + 1, None, ["a"]],
        [None, None, -0.5, None],
    ]
    assert list(labelled(table, "xlsx")[0].values())[:4] == ["win", str(2**62 + 1), "inf", "a"]


def test_nested_values_are_strict_json(labelled):
    views = pa.array([["a"]], pa.list_(pa.string_view()))
    (row,) = labelled(pa.table({"text": ["win"], "x": [[float("nan")]], "tags": views}), "jsonl")
    assert (row["x"], row["tags"]) == ([None], ["a"])


def test_blank_and_repeated_column_names_stay(labelled):
    labelled("text,a,a,\nwin,1,2,3\n", "csv")
    assert labelled.path.read_text().startswith("text,a,a,,predicted,confidence,unsure\nwin,1,2,3,spam,")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_key_or_a_type_that_comes_late_is_not_lost(labelled, suffix):
    rows = labelled('{"text": "win", "n": 1}\n' * 100 + '{"text": "lunch", "n": "x", "late": "y"}', suffix)
    assert len(rows) == labelled.summary.rows == 101
    assert (rows[0]["n"], rows[-1]["n"], rows[-1]["late"]) == ("1", "x", "y")
    with pytest.raises(TextnbError, match="'late' is new"):
        label(MODEL, labelled.path.with_name("in"), io.BytesIO())


def test_formulas_are_guarded_and_numbers_are_not(labelled):
    formulas, plain = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =cmd|x"], ["-5", "+1.5e3", "-", "-1.234,5"]
    rows = labelled(pa.table({"text": formulas + plain, "=name": [-1] * 10}), "csv")
    assert [row["text"] for row in rows] == [f"'{cell}" for cell in formulas] + plain
    assert rows[0]["'=name"] == "-1" and labelled.summary.guarded_cells == 7


def test_text_stays_text_in_excel(labelled):
    texts = ["=1+1", "{=A1}", "http://example.test", "007", "<r><t>a & b</t></r>"]
    assert [row["text"] for row in labelled(pa.table({"text": texts}), "xlsx")] == texts
    assert {cell.data_type for cell in openpyxl.load_workbook(labelled.path).active["A"]} == {"s"}


def test_what_excel_would_cut_is_refused(labelled, monkeypatch):
    with pytest.raises(TextnbError, match="row 2: 'text' is longer"):
        labelled(pa.table({"text": ["猫" * 32_767, "😀" * 16_384]}), "xlsx")
    monkeypatch.setattr(excel, "MAX_ROWS", 3)
    with pytest.raises(TextnbError, match="more than the 2 rows"):
        labelled("a\nb\nc\n", "xlsx")
    assert not labelled.path.exists()


def test_taken_names_ask_for_a_prefix(labelled):
    with pytest.raises(TextnbError, match="prefix='new_'"):
        labelled("text,Confidence\nwin,1\n", "csv")
    assert labelled("text,Confidence\nwin,1\n", "csv", prefix="nb_")[0]["nb_predicted"] == "spam"


def test_compressed_output(tmp_path):
    (tmp_path / "in.txt").write_text("win\n")
    label(MODEL, tmp_path / "in.txt", tmp_path / "out.jsonl.gz")
    assert json.loads(gzip.decompress((tmp_path / "out.jsonl.gz").read_bytes()))["predicted"] == "spam"


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx", "csv.gz"])
def test_a_late_mistake_leaves_the_old_output(labelled, tmp_path, suffix):
    (tmp_path / f"out.{suffix}").write_text("old")
    with pytest.raises(TextnbError, match="line 501"):
        labelled('{"text": "win"}\n' * 500 + "{oops", suffix)
    assert labelled.path.read_text() == "old" and len(list(tmp_path.iterdir())) == 2
