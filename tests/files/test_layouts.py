"""Tables as people and other programs lay them out."""

import codecs
import csv
import io
import json
import sys
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import textnb
from textnb.cli.output import say_json
from textnb.errors import TextnbError
from textnb.files.corpus import Corpus, read
from textnb.labelling.batch import label

TEXTS, LABELS = ["rain; then sun", "the vote is in", "snow all day", "a new law"], ["sky", "law", "sky", "law"]


def rows(form):
    return "".join(
        form.format(text, name, n + 1) + "\n" for n, (text, name) in enumerate(zip(TEXTS, LABELS, strict=True))
    )


@pytest.mark.parametrize(
    ("form", "option", "value"),
    [
        ("{0}_!_{1}", "separator", "_!_"),
        ("{1} {0}", "separator", " "),
        ("{0} {1}", "separator", " "),
        ("{1};'{0}'", "quote", "'"),
    ],
)
def test_the_error_shows_the_first_row_and_the_option_that_reads_it(save, form, option, value):
    path = save("a.csv", rows(form))
    with pytest.raises(TextnbError, match=f"first row was read as .*rain.*give {option}={value!r}"):
        read(path)
    assert read(path, **{option: value}) == (TEXTS, LABELS)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.text("ab '\"~:,\n", min_size=1), min_size=1, max_size=4),
    st.sampled_from(":,¦"),
    st.sampled_from("'\"~"),
)
def test_any_separator_and_quote_agree_with_pythons_csv(tmp_path_factory, texts, separator, quote):
    path = tmp_path_factory.mktemp("csv") / "a.txt"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator, quotechar=quote).writerows(
            [("label", "text"), *(("x", it) for it in texts)]
        )
    expected = [text.strip() for text in texts]
    assert [text.strip() for text in read(path, separator=separator, quote=quote, labelled=False)[0]] == expected


def test_quotes_can_be_plain_text(save):
    assert read(save("a.csv", 'text,label\n"so" it is,a\n"open,b\n'), quote="none")[0] == ['"so" it is', '"open']


@pytest.mark.parametrize("separator", [" ", "\t", ","])
def test_a_table_from_r_has_a_header_one_cell_short(save, separator):
    content = f'"v1"{separator}"v2"\n' + rows(separator.join(['"{2}"', '"{0}"', '"{1}"']))
    assert read(save("a.txt", content)) == (TEXTS, LABELS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", rows("__label__{1},{0}")),
        ("a.csv", rows("__label__{1},{0}")),
        ("a.txt", rows("__label__{1};{0}")),
        ("a.csv", "text,seen,Label ID\n" + rows("{0},yes,{1}")),
        ("a.tsv", rows("__label__{1}\t{0}")),
        (
            "a.csv",
            'Q1,Q2\nWhat is new?,Which desk?\n"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"\n' + rows("{0},{1}"),
        ),
        ("a.csv", "id,text,topic_id\n" + rows("{2},{0},{1}")),
        ("a.csv", "text,desk\n" + rows("{0},{1}") + "not read yet,\n" * 9),
    ],
)
def test_the_labels_are_found(save, name, content):
    assert read(save(name, content)) == (TEXTS, LABELS)


def test_a_fasttext_label_may_have_a_comma(save):
    assert read(save("a.txt", "__label__a,b one text\n__label__c two\n")) == (["one text", "two"], ["a,b", "c"])


def test_ids_and_labels_alone_are_refused(save):
    for content in "id,label\n1,a\n2,b\n3,a\n", "id,kind\n1,a\n2,b\n3,a\n":
        with pytest.raises(TextnbError, match="add the texts"):
            read(save("a.csv", content))


def test_a_header_alone_and_a_trailing_comma_add_nothing(save):
    with pytest.raises(TextnbError, match="no rows"):
        read(save("a.csv", "colour,size,ripe\n"))
    assert read(save("b.csv", "colour,size,ripe,\nred,1,yes,\nred,2,no,\n"))[0][0] == {"colour": "red", "size": "1"}


def test_versions_are_different_labels(save):
    assert read(save("a.csv", "text,label\na,v1\nb,v1.0\nc,1\nd,1.0\n"))[1] == ["v1", "v1.0", "1", "1"]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, cells in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in cells:
            sheet.append(row)
        if name == "merged":
            sheet.merge_cells("B3:B4")
    book.save(path)
    return path


def test_merged_labels_and_sheets_alike_are_all_read(tmp_path):
    path, header = tmp_path / "a.xlsx", ["text", "label"]
    merged = [[], [None, "label", "text"], [None, "sky", "so wet"], [None, None, "so dry"], [None, None, "not done"]]
    assert read(workbook(path, merged=merged)) == (["so wet", "so dry"], ["sky", "sky"])
    months = {"Jan": [header, ["so wet", "a"]], "Feb": [["Label", "Text"], ["b", "so dry"]]}
    assert read(workbook(path, **months, hidden=[header, ["old", "c"]], notes=[["x"]])) == (
        ["so wet", "so dry"],
        ["a", "b"],
    )
    assert read(f"{path}#Feb")[1] == ["b"]
    assert read(workbook(path, sky=[["text"], ["so wet"]], law=[["text"], ["a vote"]]))[1] == ["sky", "law"]


@pytest.fixture(scope="module")
def classifier():
    return textnb.Classifier("multinomial").fit(TEXTS, ["@sky", "law", "@sky", "law"])


def test_csv_keeps_what_excel_needs_and_reads_back(classifier, save, tmp_path):
    content = "text\nsnow in Köln, Zürich und Münster\n".replace(",", "")
    inputs = {
        save("plain.csv", content): False,
        save("marked.csv", content.encode("utf-8-sig")): True,
        save("old.csv", content.encode("cp1252")): True,
        workbook(tmp_path / "a.xlsx", one=[["text"], ["snow"]]): True,
    }
    for path, is_marked in inputs.items():
        label(classifier, path, output := tmp_path / "out.csv", force=True)
        assert output.read_bytes().startswith(codecs.BOM_UTF8) == is_marked
        assert b"'@sky" in output.read_bytes() and read(output, label="predicted")[1] == ["@sky"]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_infinite_dates_are_copied(classifier, tmp_path, suffix):
    days, times = (
        pa.array([2**31 - 1, 1 - 2**31, 0], pa.date32()),
        pa.array([2**63 - 1, 1 - 2**63, 0], pa.timestamp("us")),
    )
    columns = {"day": days, "at": times, "zoned": times.cast(pa.timestamp("us", "UTC"))}
    table = pa.table({"text": TEXTS[:3], **columns, "days": pa.ListArray.from_arrays([0, 1, 2, 3], days)})
    pq.write_table(table, tmp_path / "a.parquet")
    label(classifier, tmp_path / "a.parquet", output := tmp_path / f"out.{suffix}")
    if suffix == "parquet":
        assert all(pq.read_table(output)[name].equals(table[name]) for name in columns)
        return
    (batch,) = Corpus(output, labelled=False)
    for name in columns:
        assert [cell[:10] for cell in batch.column(name).to_pylist()] == ["infinity", "-infinity", "1970-01-01"]
    assert "-infinity" in str(batch.column("days")[1])


def test_json_is_valid_on_any_standard_output(monkeypatch):
    monkeypatch.setattr(sys, "stdout", out := io.TextIOWrapper(io.BytesIO(), "ascii", "backslashreplace"))
    say_json(["café 😀"])
    out.flush()
    assert json.loads(out.buffer.getvalue()) == ["café 😀"]


def test_a_merged_cell_of_an_open_document_belongs_to_each_row(tmp_path):
    def cell(text, more=""):
        return f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'

    covered, merged = "<table:covered-table-cell/>", 'table:number-rows-spanned="2"'
    rows = [cell("text") + cell("label"), cell("win cash") + cell("spam", merged), cell("a prize") + covered]
    rows.append(cell("team lunch") + cell("ham"))
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    kinds = " ".join(
        f'xmlns:{it}="urn:oasis:names:tc:opendocument:xmlns:{it}:1.0"' for it in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "book.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f'<office:document-content {kinds}><office:body><office:spreadsheet><table:table table:name="A">{body}'
            "</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    assert read(tmp_path / "book.ods") == (["win cash", "a prize", "team lunch"], ["spam", "spam", "ham"])


@pytest.mark.parametrize("text", ["Price: 5€ only", "© 2020 Acme®", "we paid £3 for it"])
def test_a_few_western_characters_do_not_pass_for_a_rare_encoding(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(f"label,text\nham,{text}\nspam,win cash now\n".encode("cp1252"))
    assert read(tmp_path / "a.csv")[0][0] == text
