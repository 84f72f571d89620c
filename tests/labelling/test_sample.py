import numpy as np
import pytest

import textnb
from textnb import Corpus, Origin, TextnbError


def test_rows_come_from_all_over_in_random_order(write_csv, read_csv, textnb_command, topical, tmp_path):
    texts, labels = topical(5000)
    data = write_csv("in.csv", id=range(5000), text=texts, label=labels, predicted=labels, confidence=[1] * 5000)
    assert textnb_command("sample", data, "-o", tmp_path / "s.csv", "--seed", 0).status == 0
    rows = read_csv(tmp_path / "s.csv")
    numbers = [int(row["id"]) for row in rows]
    assert list(rows[0]) == ["id", "text", "label", "picked_for_review"] and len(set(numbers)) == 300
    assert {(row["label"], row["picked_for_review"]) for row in rows} == {("", "random")}
    assert np.histogram(numbers[:150], 3, (0, 5000))[0].min() > 30
    assert [row["text"] for row in rows] == [texts[number] for number in numbers]


def test_each_draw_is_new_unless_seeded_and_copies_count(write_csv, read_csv, topical, tmp_path):
    data, sheet = write_csv("in.csv", text=topical(1000)[0] + ["the same again"] * 1000), tmp_path / "s.csv"

    def drawn(**options):
        assert textnb.sample(data, sheet, force=True, **options) == 300
        return [row["text"] for row in read_csv(sheet)]

    assert drawn() != drawn() and drawn(seed=0) == drawn(seed=0)
    assert 120 < drawn(seed=0).count("the same again") < 180


def test_known_texts_are_left_out_and_answers_are_never_replaced(write_csv, read_csv, tmp_path):
    data = write_csv("in.csv", text=["=one two", "three\r\nfour", "five six"])
    known = write_csv("k.csv", text=["'=one two", "three\nfour "], label="ab", picked_for_review=["random"] * 2)
    assert textnb.sample(data, tmp_path / "s.csv", known=known) == 1
    assert read_csv(tmp_path / "s.csv")[0]["text"] == "five six"
    with pytest.raises(TextnbError, match="never replaced"):
        textnb.sample(data, known, force=True)


def test_a_sheet_gives_each_row_its_origin_and_its_own_labels(write_csv):
    columns = {
        "text": ["a b", "c d", "e f"],
        "topic": "xxx",
        "label": "aba",
        "picked_for_review": ["random", 1, "search"],
    }
    corpus = Corpus(write_csv("s.csv", **columns))
    corpus.matching(corpus.hints._replace(label="topic"))
    found = [(part.origin, part.labels.to_pylist()) for part in corpus.learning_batches()]
    assert found == [(Origin.GIVEN, ["a"]), (Origin.PICKED, ["b", "a"])]
