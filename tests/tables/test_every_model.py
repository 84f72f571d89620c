"""What holds for every table model."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import textnb
from textnb import TableClassifier, TextnbError
from textnb.models.columns import model as table_model
from textnb.tables import encoder
from textnb.tables.catalogue import TABLE_MODELS

pytestmark = pytest.mark.parametrize("model", TABLE_MODELS)


def alike(one, other, rows):
    return np.allclose(one.predict_joint_log_proba(rows), other.predict_joint_log_proba(rows), 0, 1e-12)


def test_learning_forgetting_and_merging_are_exact(model, suited):
    rows, labels = suited(model)
    whole, first = TableClassifier(model).fit(rows, labels), labels != "c"
    types = whole.types_

    def trained(chosen):
        return TableClassifier(model, types=types).fit(rows[chosen], labels[chosen])

    reversed_columns = rows[rows.columns[::-1]]
    assert alike(trained(first).partial_fit(reversed_columns[~first], labels[~first]), whole, rows)
    other = TableClassifier(model, types=types).fit(reversed_columns[~first], labels[~first])
    assert alike(trained(first).merge(other), whole, rows)
    assert alike(whole.forget(rows[~first], labels[~first]), trained(first), rows)


def test_a_row_that_was_never_learnt_cannot_be_forgotten(model, suited):
    rows, labels = suited(model)
    classifier = TableClassifier(model).fit(rows, labels)
    before = classifier.trained_
    with pytest.raises(TextnbError, match="never learnt"):
        classifier.forget(rows[:1].assign(**{rows.columns[0]: "7"}), labels[:1])
    assert classifier.trained_ is before


def test_batches_and_slices_change_nothing(model, suited, monkeypatch):
    rows, labels = suited(model)
    types = TableClassifier(model).fit(rows, labels).types_
    rows, labels = rows.iloc[np.tile(np.arange(len(rows)), 20)], np.tile(labels, 20)
    expected = TableClassifier(model, types=types).fit(rows, labels).predict_joint_log_proba(rows)
    monkeypatch.setattr(encoder, "_CELLS_AT_ONCE", 1)
    monkeypatch.setattr(table_model, "_TERMS_AT_ONCE", 1)
    batches = [(rows[start:end], labels[start:end]) for start, end in ((0, 1), (1, 1), (1, 2300), (2300, None))]
    found = TableClassifier(model, types=types).fit_batches(batches).predict_joint_log_proba(rows)
    assert np.allclose(found, expected, 0, 1e-12)


def test_a_weight_is_that_many_copies(model, suited):
    rows, labels = suited(model)
    weights = np.arange(len(rows)) % 3
    weighted, copies = TableClassifier(model).fit(rows, labels, weights), np.repeat(np.arange(len(rows)), weights)
    assert alike(weighted, TableClassifier(model, types=weighted.types_).fit(rows.iloc[copies], labels[copies]), rows)


@pytest.mark.parametrize(
    "form",
    [
        lambda rows: rows.to_dict("records"),
        lambda rows: iter(rows.to_dict("records")),
        lambda rows: rows.to_dict("list"),
        lambda rows: rows.astype(object),
        lambda rows: rows.convert_dtypes(),
        lambda rows: rows.astype({name: "category" for name in ("colour", "size") if name in rows}),
        lambda rows: pa.Table.from_pandas(rows),
        lambda rows: pl.from_pandas(rows),
        lambda rows: pl.from_pandas(rows).with_columns(pl.col("^(colour|size)$").cast(pl.Categorical)),
    ],
)
def test_any_form_of_table_gives_the_same_model(model, form, suited):
    rows, labels = suited(model)
    expected = TableClassifier(model).fit(rows, labels).predict_proba(rows)
    assert np.allclose(TableClassifier(model).fit(form(rows), labels).predict_proba(form(rows)), expected)


def test_columns_are_matched_by_name(model, suited):
    rows, labels = suited(model)
    classifier = TableClassifier(model).fit(rows, labels)
    other = rows[rows.columns[::-1]].rename(columns=str.upper).assign(extra=1)
    assert (classifier.predict_proba(other) == classifier.predict_proba(rows)).all()
    with pytest.raises(TextnbError, match=f"needs the column '{rows.columns[0]}'"):
        classifier.predict(rows.iloc[:, 1:])


def test_the_explanation_and_the_steps_reach_the_prediction(model, made_up):
    rows, labels = made_up
    classifier = TableClassifier(model, alpha=0.5, priors={"a": 0.5, "b": 0.3, "c": 0.2}).fit(rows, labels)
    odd = [{}, {"colour": "new", "size": "S", "price": 1e5}, {"note": "win zzz"}]
    for row in rows[:12].to_dict("records") + odd:
        logs, explanation = classifier.predict_log_proba([row])[0], classifier.explain(row, label="a", against="c")
        assert explanation.prior + sum(part.weight for part in explanation.words) == pytest.approx(logs[0] - logs[2])
        assert [posterior.log for posterior in classifier.steps(row).posteriors] == pytest.approx(logs, abs=1e-9)
    found = classifier.classify(rows[:5], words=1)
    for row, word in zip(rows[:5].to_dict("records"), found.words, strict=True):
        assert word == max(classifier.explain(row).words, key=lambda part: part.weight).feature


def test_a_row_may_come_from_a_frame(model, suited):
    rows, labels = suited(model)
    classifier = TableClassifier(model).fit(rows, labels)
    assert classifier.explain(rows[:1]) == classifier.explain(rows.iloc[0]) == classifier.explain(dict(rows.iloc[0]))
    with pytest.raises(TextnbError, match="one at a time"):
        classifier.explain(rows)


def test_no_rows_give_no_labels(model, suited):
    rows, labels = suited(model)
    classifier = TableClassifier(model).fit(rows, labels)
    assert classifier.predict_proba(rows[:0]).shape == classifier.predict_proba([]).shape == (0, 3)


def test_saving_and_pickling_keep_the_answers(model, made_up, tmp_path):
    rows, labels = made_up
    classifier = TableClassifier(model, alpha=0.5, bins=3).fit(rows, labels)
    classifier.save(tmp_path / "model")
    for copy in textnb.load(tmp_path / "model"), pickle.loads(pickle.dumps(classifier)):
        assert alike(copy, classifier, rows) and (copy.model, copy.alpha, copy.bins) == (model, 0.5, 3)


def test_threads_may_learn_and_predict_at_once(model, suited):
    rows, labels = suited(model)
    whole = TableClassifier(model).fit(rows, labels)
    shared = TableClassifier(model, types=whole.types_).fit(rows[:60], labels[:60])

    def work(start):
        return shared.partial_fit(rows[start : start + 10], labels[start : start + 10]).predict_proba(rows).sum()

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, range(60, 120, 10))) == pytest.approx([len(rows)] * 6)
    assert alike(shared, whole, rows)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system has no fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_use_threads_too(model, suited, monkeypatch):
    monkeypatch.setattr(table_model, "_TERMS_AT_ONCE", 1)
    rows, labels = suited(model)
    classifier, context = TableClassifier(model).fit(rows, labels), multiprocessing.get_context("fork")
    expected, (ours, theirs) = classifier.predict(rows).tolist(), context.Pipe()
    child = context.Process(target=lambda: theirs.send(classifier.predict(rows).tolist()), daemon=True)
    child.start()
    assert ours.poll(60) and ours.recv() == expected
    child.join()
