import json

import numpy as np
import openpyxl
import pyarrow.parquet as pq
import pytest

import textnb
from textnb import Classifier


@pytest.fixture
def model(topical, tmp_path):
    Classifier().fit(*topical(200, labels="abc")).save(tmp_path / "m")
    return tmp_path / "m"


def test_a_round_through_excel(model, topical, write_csv, textnb_command, tmp_path):
    texts, labels = topical(1500, labels="abc", seed=1)
    data, sheet = write_csv("new.csv", id=range(1500), text=texts), tmp_path / "sheet.xlsx"
    textnb_command("label", model, data, "-o", tmp_path / "o.csv", "--review", sheet, "--review-rows", 40)
    book = openpyxl.load_workbook(sheet)
    header, *rows = book.active.iter_rows()
    assert [cell.value for cell in header] == [
        "id",
        "text",
        "label",
        "predicted",
        "confidence",
        "unsure",
        "picked_for_review",
    ]
    assert len(rows) == 40 and not any(row[2].value for row in rows)
    assert np.mean([row[4].value for row in rows]) < np.quantile(textnb.load(model).classify(texts).confidence, 0.2)
    for row in rows[5:12]:
        row[2].value = labels[int(row[0].value)].upper()
    book.save(sheet)
    assert "skipped for having no label: 33" in textnb_command("learn", model, sheet).err
    sizes = json.loads(textnb_command("info", model, "--json").out)["labels"]
    assert (sorted(sizes), sum(sizes.values())) == (["a", "b", "c"], 207)


def test_near_copies_are_picked_once(model, topical, write_csv, read_csv, tmp_path):
    texts = topical(60, labels="abc", seed=1)[0]
    common = " ".join(topical(1, signal=0, length=30)[0])
    data = write_csv("new.csv", text=texts + texts + [f"{common} code{number}" for number in range(100)] + [""])
    summary = textnb.label(textnb.load(model), data, tmp_path / "o.csv", review=tmp_path / "sheet.csv")
    picked = [row["text"] for row in read_csv(tmp_path / "sheet.csv")]
    assert summary.for_review == len(picked) == len(set(picked)) > 50
    assert sum(text.startswith(common) for text in picked) == 1


def test_the_sheet_does_not_depend_on_how_the_rows_are_split(model, topical, write_csv, tmp_path):
    texts, classifier = topical(900, labels="abc", seed=1)[0], textnb.load(model)
    parts = [write_csv(f"{start}.csv", text=texts[start : start + 100]) for start in range(0, 900, 100)]
    for name, data in ("whole", write_csv("all.csv", text=texts)), ("parts", parts):
        textnb.label(classifier, data, tmp_path / f"{name}.jsonl", review=tmp_path / f"{name}.tsv", review_rows=10)
    assert (tmp_path / "whole.tsv").read_bytes() == (tmp_path / "parts.tsv").read_bytes()


def test_a_text_too_long_for_excel_is_passed_over(model, topical, write_csv, tmp_path):
    data = write_csv("new.csv", text=[*topical(5, seed=1)[0], "long " * 8000])
    assert textnb.label(textnb.load(model), data, tmp_path / "o.csv", review=tmp_path / "sheet.xlsx").for_review == 5


def test_old_labels_are_blanked(model, topical, write_csv, read_csv, tmp_path):
    texts, labels = topical(50, labels="abc", seed=1)
    data = write_csv("new.csv", Label=labels, text=texts)
    textnb.label(textnb.load(model), data, tmp_path / "o.csv", review=tmp_path / "sheet.csv")
    assert {(row["label"], "Label" in row) for row in read_csv(tmp_path / "sheet.csv")} == {("", False)}


@pytest.mark.parametrize("name", ["new.csv", "o.csv", "m", "filled.csv", "missing/sheet.csv", "sheet.doc"])
def test_the_sheet_replaces_nothing(model, write_csv, textnb_command, tmp_path, name):
    data, _ = write_csv("new.csv", text=["some words", "more words"]), write_csv("filled.csv", text=["hours of work"])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert textnb_command("label", model, data, "-o", tmp_path / "o.csv", "--review", tmp_path / name).status == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def answer(sheet):
    if sheet.suffix == ".xlsx":
        book = openpyxl.load_workbook(sheet)
        book.active["B3"] = "a"
        book.save(sheet)
    elif sheet.suffix == ".parquet":
        rows = pq.read_table(sheet)
        pq.write_table(rows.set_column(1, "label", [["a"] + [None] * (len(rows) - 1)]), sheet)
    else:
        blank, filled = {".csv": (",,", ",a,"), ".tsv": ("\t\t", "\ta\t"), ".jsonl": (":null", ':"a"')}[sheet.suffix]
        sheet.write_text(sheet.read_text().replace(blank, filled, 1))


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "xlsx", "parquet"])
def test_answers_are_never_replaced(model, topical, write_csv, textnb_command, tmp_path, suffix):
    texts, labels = topical(60, labels="abc", seed=1)
    data, sheet = write_csv("new.csv", text=texts), tmp_path / f"sheet.{suffix}"
    ask = "label", model, data, "-o", tmp_path / "o.csv", "--review", sheet
    assert [textnb_command(*ask, "--force").status for _ in range(2)] == [0, 0]  # a blank one may be replaced
    answer(sheet)
    answered = sheet.read_bytes()
    train = "train", write_csv("known.csv", text=texts, label=labels), "--model", "multinomial", "-o", sheet
    for command in ask, ("label", model, data, "-o", sheet), train, ("merge", model, model, "-o", sheet):
        status, _, error = textnb_command(*command, "--force")
        assert status == 1 and "review sheet with answers" in error
    assert sheet.read_bytes() == answered


HEADER = "text,topic,new_predicted,new_confidence,new_unsure,picked_for_review"


@pytest.mark.parametrize(
    "content",
    [
        f"{HEADER}\ncafé,été,a,0.5,true,1\n".replace(",", ";").encode("cp1252"),
        f"{HEADER}\nwords,b,a,0.5,true,1\n".replace(",", "\t").encode("utf-16"),
        f"{HEADER},mine\nwords,,a,0.5,true,1,b\n".encode(),
        f"{HEADER}\nwords,b,c,a,0.5,true,1\n".encode(),
        b"text,label,picked_for_review\nwords,b,1\n",
    ],
    ids=["western", "wide", "a column added", "broken", "columns removed"],
)
def test_answers_are_found_however_the_sheet_was_saved(model, write_csv, tmp_path, content):
    (sheet := tmp_path / "sheet.csv").write_bytes(content)
    with pytest.raises(textnb.TextnbError, match="review sheet with answers"):
        textnb.label(textnb.load(model), write_csv("new.csv", text=["some words"]), sheet, force=True)
