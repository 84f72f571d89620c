"""Column types, and cells as people type them."""

import datetime
import logging
import math

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import textnb
from textnb import TableClassifier, TextnbError
from textnb.support.stacks import Stack
from textnb.tables import encoder
from textnb.tables.binning import bin_edges
from textnb.tables.numbers import numbers_of

LABELS = ["a", "b"] * 15


def table(**columns):
    return {"kind": ["x", "y", "z"] * 10} | {name: (list(cells) * 30)[:30] for name, cells in columns.items()}


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("x", [0.5, 1.25, None], "number"),
        ("x", ["0,5", "1,25", "?", "n/a"], "number"),
        ("x", ["$1,200.50", "$3"], "number"),
        ("x", [1, 2, 3, 4, 5], "number"),
        ("x", [0, 1], "category"),
        ("x", [True, False], "category"),
        ("x", ["2", "3", "4", "5more"], "category"),
        ("x", ["01067", "10115", "80331"], "category"),
        ("x", ["new york", "los angeles"], "category"),
        ("x", [None], "category"),
        ("x", [f"see you at {hour} sharp" for hour in range(30)], "text"),
        ("x", range(1, 31), "ignore"),
        ("x", [f"k{number}f" for number in range(30)], "ignore"),
        ("PassengerId", range(500, 800, 7), "ignore"),
        ("编号", range(500, 800, 7), "ignore"),
        ("shop_id", [101, 205, 309], "category"),
    ],
)
def test_a_columns_type_is_found(name, cells, kind):
    assert TableClassifier().fit(table(**{name: cells}), LABELS).types_[name] == kind


def test_an_identifier_is_left_out_with_a_note_unless_given_a_type(caplog):
    rows = table(id=range(30))
    with caplog.at_level(logging.INFO, "textnb"):
        classifier = TableClassifier().fit(rows, LABELS)
    assert "identifier" in caplog.text and "'id'" in caplog.text
    assert len(classifier.predict({"kind": ["x"]})) == 1
    assert TableClassifier(types={"ID": "number"}).fit(rows, LABELS).types_["id"] == "number"


@pytest.mark.parametrize(
    ("cells", "decimal", "numbers"),
    [
        (["1,5", "1.234,5", "1.234"], None, [1.5, 1234.5, 1234]),
        (["1.5", "1,234.5", "1,234", "12,34,567"], None, [1.5, 1234.5, 1234, 1234567]),
        (["1,234"], ",", [1.234]),
        (["1,234"], ".", [1234]),
        (["1\u202f234,5", "−2", "１２", " 3 ", "1,5e3"], None, [1234.5, -2, 12, 3, 1500]),
        (["(1.5)", "2-", "-$3", "($4.50)", "(5%)", "-"], None, [-1.5, -2, -3, -4.5, -0.05, math.nan]),
        (["12%", "€ 3", "4 €", "", "?", "NA"], None, [0.12, 3, 4, math.nan, math.nan, math.nan]),
    ],
)
def test_numbers_are_read_as_typed(cells, decimal, numbers):
    assert numbers_of(Stack([0], pa.array(cells)), decimal)[0].tolist() == pytest.approx(numbers, nan_ok=True)


def test_a_tables_decimal_mark_settles_later_rows():
    classifier = TableClassifier().fit(table(x=["1,5", "2,25", "1,125", "2,5"]), LABELS)
    assert (classifier.predict_proba([{"x": "1,125"}]) == classifier.predict_proba([{"x": 1.125}])).all()


def test_a_later_table_may_have_the_other_decimal_mark():
    english, german = {"x": ["1.5", "2.25"], "y": ["1,200", "3,400"]}, {"x": ["1,5", "2,25"], "y": ["1.200", "3.400"]}
    for one, other in (english, german), (german, english):
        classifier = textnb.GaussianNB().fit(one, ["a", "b"])
        assert classifier.theta_.tolist() == [[1.5, 1200], [2.25, 3400]]
        assert (classifier.predict_joint_log_proba(other) == classifier.predict_joint_log_proba(one)).all()


def test_a_given_decimal_mark_outranks_that_of_other_columns():
    classifier = TableClassifier("gaussian", decimal=",").fit(
        {"x": ["0.5", "2.5"], "y": ["1,250", "3,500"]}, ["a", "b"]
    )
    assert classifier.trained_.model.normals.means.tolist() == [[0.5, 1.25], [2.5, 3.5]]


def test_a_column_that_is_spelt_in_another_way_is_named_once(caplog):
    classifier = TableClassifier().fit(table(day=["2024-01-15", "2024-02-03"]), LABELS)
    for _ in range(2):
        classifier.predict(table(day=["15/01/2024", "03/02/2024"]))
    assert caplog.text.count("column 'day' is skipped: it has values like '15/01/2024'") == 1


@pytest.mark.parametrize(
    ("options", "cells", "message"),
    [
        ({}, ["1,234", "2,500", "3,125"], "row 1, column 'x': '1,234' may have a decimal comma"),
        ({}, [*map(str, range(5, 34)), "many"], "row 30, column 'x': 'many' is not a number"),
        ({}, [0.5, math.inf], "row 2, column 'x': 'inf' is infinite"),
        ({"types": {"y": "number"}}, [1], "there is no column 'y'"),
        ({"types": {"x": "date"}}, [1], "choose from category, number"),
        ({"values": {"x": "ab"}}, [1], "give a list"),
        ({"values": {"x": [1]}, "types": {"x": "number"}}, [1], "not a column of categories"),
        ({"model": "gaussian"}, ["one"], "finds no column of numbers"),
        ({"model": "forest"}, [1], "there is no table model 'forest'"),
        ({"bins": 1}, [1], "give a whole number from 2"),
        ({"alpha": -1}, [1], "give a number from 0"),
    ],
)
def test_a_mistake_is_named(options, cells, message):
    with pytest.raises(TextnbError, match=message):
        TableClassifier(**options).fit(table(x=cells), LABELS)


def test_a_value_is_the_same_however_it_is_stored():
    classifier = textnb.CategoricalNB().fit(
        {"x": ["1", "café", "Yes", "2024-01-02", "0.1", "New York"]}, list("abbbbb")
    )
    for typed, *others in [
        ("1", 1, 1.0, "1.0", " 1 "),
        ("café", "cafe\u0301"),
        ("Yes", "YES"),
        ("New York", "New\u00a0York", "New  York\0"),
        ("2024-01-02", datetime.date(2024, 1, 2), datetime.datetime(2024, 1, 2), "2024-01-02T00:00:00.000"),
    ]:
        expected = classifier.predict_proba([{"x": typed}])
        assert all((classifier.predict_proba([{"x": other}]) == expected).all() for other in others)
    assert not classifier.classify(pd.DataFrame({"x": pd.to_datetime(["2024-01-02"])})).unsure[0]
    assert not classifier.classify({"x": np.array([0.1], np.float32)}).unsure[0]


def test_odd_characters_are_values_like_any_other(tmp_path):
    values = ["a\0b", "\ud800", "x=y", "\x1f0=a", "{y}", "😀"]
    textnb.CategoricalNB().fit({"odd={}": values}, range(6)).save(tmp_path / "model")
    classifier = textnb.load(tmp_path / "model")
    assert classifier.predict({"odd={}": values}).tolist() == list(range(6))
    assert classifier.steps({"odd={}": "{y}"}).factors[0].name_for("4") == "P(odd={}={y} | 4)"


def test_an_empty_text_column_of_pandas_has_no_words():
    classifier = TableClassifier(types={"note": "text"}).fit({"note": ["nan bread", "rice"]}, ["a", "b"])
    assert classifier.classify(pd.DataFrame({"note": [math.nan]})).unsure[0]


@given(st.lists(st.integers(0, 30), min_size=1), st.integers(2, 8))
def test_no_bin_is_empty(numbers, bins):
    edges = bin_edges(np.array(numbers, float), np.ones(len(numbers)), bins)
    assert len(edges) < bins and np.bincount(np.searchsorted(edges, numbers, "right"), minlength=len(edges) + 1).all()


def test_bins_hold_equal_shares():
    assert bin_edges(np.arange(100.0) ** 3, np.ones(100), 4) == (25**3, 50**3, 75**3)


def test_bins_fit_the_whole_of_a_sorted_stream(monkeypatch):
    monkeypatch.setattr(encoder, "_CELLS_JUDGED", 1)
    batches = (({"x": np.arange(start, start + 30) + 0.5}, LABELS) for start in (0, 30, 60))
    assert textnb.TAN(bins=3).fit_batches(batches).summary()["columns"]["x"]["bins"][1] == "[30.5, 60.5)"


def test_a_type_that_later_rows_belie_gets_a_warning(monkeypatch, caplog):
    monkeypatch.setattr(encoder, "_CELLS_JUDGED", 1)
    TableClassifier().fit_batches([({"x": [0, 1] * 15}, LABELS), ({"x": np.arange(300) / 7}, LABELS * 10)])
    assert "'x' is taken as categories, but has many different numbers" in caplog.text


def test_two_spellings_get_a_warning(caplog):
    TableClassifier().fit(table(x=["Yes", "yes", "no"]), LABELS)
    assert "has both 'Yes' and 'yes'" in caplog.text


@pytest.mark.parametrize("model", ["aode", "tan"])
def test_a_model_with_bins_refuses_to_change(model, made_up):
    classifier = TableClassifier(model).fit(*made_up)
    for change in classifier.partial_fit, classifier.forget, lambda *_: classifier.merge(classifier):
        with pytest.raises(TextnbError, match="bins of 'weight', 'price'"):
            change(*made_up)


def test_models_that_differ_are_not_merged():
    ours = TableClassifier().fit(table(x=[1.5, 2.5]), LABELS)
    for other, message in [
        (TableClassifier().fit(table(x="pq"), LABELS), "type of 'x'"),
        (TableClassifier(alpha=2).fit(table(x=[1.5]), LABELS), "differ in alpha"),
        (textnb.Classifier("multinomial").fit(["one", "two"], LABELS[:2]), "cannot be merged"),
    ]:
        with pytest.raises(TextnbError, match=message):
            ours.merge(other)


def test_too_many_pairs_are_refused_and_left_out_of_a_comparison(caplog):
    rows, labels = {"x": np.arange(6000) % 3000, "y": np.arange(6000) // 2}, np.arange(6000) % 2
    types = dict.fromkeys(rows, "category")
    with pytest.raises(TextnbError, match="pairs of values times 2 labels pass the limit"):
        textnb.TAN(types=types).fit(rows, labels)
    comparison = textnb.compare(rows, labels, types=types, alphas=[1], test=(rows, labels))
    assert [result.candidate.model for result in comparison.results] == ["categorical"]
    assert "aode is not tried" in caplog.text
