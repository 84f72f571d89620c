import io
import json
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from textnb.errors import TextnbError
from textnb.files.corpus import Corpus, read
from textnb.files.hints import Hints
from textnb.files.writers.output import open_writer, writer_for

TEXTS = ["rain all day", "the vote is close", "storm delays the vote"]
LABELS = [["weather"], ["politics"], ["weather", "politics"]]


def records(key, values):
    return "".join(json.dumps({"text": text, key: value}) + "\n" for text, value in zip(TEXTS, values, strict=True))


def cells(values, header="text,tags"):
    return header + "\n" + "".join(f'{text},"{value}"\n' for text, value in zip(TEXTS, values, strict=True))


LISTED = {
    "lists.jsonl": records("labels", LABELS),
    "array.json": json.dumps([{"text": text, "label": each} for text, each in zip(TEXTS, LABELS, strict=True)]),
    "mixed.jsonl": records("label", ["weather", "politics", LABELS[2]]),
    "cats.jsonl": records("cats", [{name: float(name in each) for name in LABELS[2]} for each in LABELS]),
    "python.csv": cells(LABELS),
    "numpy.csv": cells(str(each).replace(",", "") for each in LABELS),
    "marks.txt": "__label__weather rain all day\nthe vote is close __label__politics\n"
    "__label__weather __label__politics storm delays the vote\n",
}


@pytest.mark.parametrize("name", LISTED)
def test_lists_are_several_labels_by_themselves(save, name):
    path = save(name, LISTED[name])
    assert read(path) == (TEXTS, LABELS)
    assert read(path, multi_label=False)[1] == ["weather", "politics", "weather"]


def test_lists_of_one_and_one_hot_rows_are_one_label_each(save):
    assert read(save("a.jsonl", records("label", [["a"], [], ["b", "b"]])))[1] == ["a", "b"]
    assert read(save("b.jsonl", records("label", [[1, 0, 0], [0, 0, 1], [0, 1, 0]])))[1] == ["0", "2", "1"]
    assert read(save("c.jsonl", records("label", [[1, 0, 1], [0, 0, 0], [0, 1, 0]])))[1] == [["0", "2"], [], ["1"]]
    assert read(save("d.jsonl", records("label", [[0, 1], [1], [2, 0]])))[1] == [["0", "1"], ["1"], ["2", "0"]]
    assert read(save("e.csv", "text,sun,rain\nso hot today,1,0\nso wet today,0,1\n"))[1] == ["sun", "rain"]


def test_a_late_row_with_several_labels_decides_for_all(save, small_blocks, monkeypatch):
    early, late = "__label__a one more line\n" * 50, "__label__a __label__b the last\n"
    assert read(save("a.txt", early + late))[1] == [["a"]] * 50 + [["a", "b"]]
    assert Corpus([save("b.txt", early), save("c.txt", late)]).is_multi_label
    assert not Corpus(save("b.txt", early)).is_multi_label
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO((early + late).encode())))
    with pytest.raises(TextnbError, match=r"line 51: .*multi_label=True"):
        read("-")


@pytest.mark.parametrize("joiner", ["|", ";", ", ", " ", "#", "、", " / "])
def test_joined_labels_need_the_option(save, joiner):
    path = save("a.csv", cells(map(joiner.join, LABELS)))
    with pytest.raises(TextnbError, match="multi_label=True"):
        read(path)
    assert read(path, multi_label=True)[1] == read(path, hints=Hints(multi_label=True))[1] == LABELS
    assert read(path, multi_label=False)[1][2] == joiner.join(LABELS[2])


def test_names_with_spaces_and_signs_stay_whole(save):
    names = ["very good", "good", "C#"]
    assert read(save("a.csv", cells(names)))[1] == names
    assert read(save("a.csv", cells(names)), multi_label=True)[1] == [[name] for name in names]
    phrases = ["card", "fee", "card fee", *(f"problem number {n}" for n in range(9))]
    path = save("c.csv", "text,label\n" + "".join(f"some text,{phrase}\n" for phrase in phrases))
    assert read(path, multi_label=True)[1] == [[phrase] for phrase in phrases]
    path = save("b.csv", cells(["Food, drink|Travel", "", "travel"]))
    assert read(path, multi_label=True)[1] == [["Food, drink", "Travel"], [], ["Travel"]]


@pytest.mark.parametrize(("on", "off"), [("1", "0"), ("TRUE", "FALSE"), ("x", "")])
def test_columns_of_flags_need_the_option(save, on, off):
    rows = zip(TEXTS, [f"{on},{off}", f"{off},{on}", f"{on},{on}"], strict=True)
    path = save("a.csv", "id,text,weather,politics\n" + "".join(f"1,{text},{flags}\n" for text, flags in rows))
    with pytest.raises(TextnbError, match=r"line 4: .*multi_label=True"):
        read(path)
    assert read(path, multi_label=True) == read(path, multi_label=True, label="weather,politics") == (TEXTS, LABELS)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
@pytest.mark.parametrize("labels", [[["@home", 'a "b", c'], [], ["@home"]], [["a|b"], ["c", "a|b"], []]])
def test_written_lists_are_read_back(save, tmp_path, suffix, labels):
    (batch,) = Corpus(save("a.txt", "\n".join(TEXTS)), labelled=False)
    added, path = pa.record_batch({"predicted": labels}), tmp_path / f"out.{suffix}"
    with open_writer(path, writer_for(path, None), batch.rows.schema, added.schema, verbatim=False) as writer:
        writer.write(writer.encode(batch, added))
    assert read(path, label="predicted", multi_label=True) == (TEXTS, labels)
    if suffix == "parquet":
        assert pq.read_table(path)["predicted"].to_pylist() == labels


def test_a_blank_on_a_review_sheet_is_no_answer(save):
    path = save(
        "a.csv", "text,label,predicted,confidence,picked_for_review\nso wet,a|b,a,1,1\nso hot,,a,1,2\nhi,[],a,1,3\n"
    )
    assert read(path, multi_label=True) == (["so wet", "hi"], [["a", "b"], []])


def test_a_stray_value_among_flags_is_an_error_rather_than_a_lost_label(save):
    rows = "".join(f"a day like day {n},{n % 2},{n // 2 % 2},1\n" for n in range(30))
    with pytest.raises(TextnbError, match=r"line 32: 'sun' .* holds 'n/a'"):
        read(save("a.csv", f"text,sun,rain,wind\n{rows}some other day,n/a,1,0\n"), multi_label=True)
    with pytest.raises(TextnbError, match=r"line 3: .*zeros and ones"):
        read(save("a.jsonl", records("label", [[1, 0], [0, 1], ["n/a", 1]])))
