"""Short columns are read many at a time, which must give what reading each alone does."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import textnb
from textnb import TableClassifier, TextnbError
from textnb.files import source
from textnb.support import stacks

LABELS = ["a", "b"] * 20


def varied_columns():
    random = np.random.default_rng(0)
    makers = {
        "point": lambda: [f"{number:.2f}" for number in random.normal(size=40)],
        "comma": lambda: [f"{number:.2f}".replace(".", ",") for number in random.normal(size=40)],
        "word": lambda: random.choice(["red", "blue", "?"], 40).tolist(),
        "postal": lambda: random.choice(["01234", "56789", "00001"], 40).tolist(),
        "flag": lambda: random.integers(0, 2, 40),
        "float": lambda: np.where(random.random(40) < 0.1, np.nan, random.normal(size=40)),
        "declared": lambda: pa.array(random.choice([3, 4, 5], 40)).dictionary_encode(),
        "counter": lambda: np.arange(40),
    }
    return pa.table({f"{name} {copy}": make() for copy in range(3) for name, make in makers.items()})


@pytest.mark.parametrize("model", ["mixed", "categorical", "tan"])
def test_stacked_columns_are_read_as_lone_ones(model, monkeypatch):
    table = varied_columns()
    stacked = TableClassifier(model).fit(table, LABELS)
    scores = stacked.predict_joint_log_proba(table)
    monkeypatch.setattr(stacks, "MOST_CELLS", 1)
    lone = TableClassifier(model).fit(table, LABELS)
    assert lone.digest() == stacked.digest()
    assert lone.predict_joint_log_proba(table) == pytest.approx(scores)


def test_a_bad_cell_among_many_columns_is_named():
    columns = {f"n{column}": [str(row * 1.5 + column) for row in range(40)] for column in range(30)}
    columns["n17"][23] = "oops"
    with pytest.raises(TextnbError, match="row 24, column 'n17': 'oops'"):
        TableClassifier().fit(columns, LABELS)


def test_a_frame_of_numbers_alone_is_matched_by_name():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 4)), columns=list("wxyz"))
    classifier = TableClassifier().fit(frame[["x", "y", "z"]], LABELS)
    expected = classifier.predict_proba(frame.to_dict("records"))
    assert classifier.predict_proba(frame[["z", "w", "x", "y"]]) == pytest.approx(expected)
    with pytest.raises(TextnbError, match=r"column 'y'.*infinite"):
        classifier.predict(frame.assign(y=np.inf))


@pytest.mark.parametrize("model", ["aode", "tan"])
def test_too_many_pairs_are_refused_before_the_rest_is_read(model):
    def batches():
        yield np.random.default_rng(0).normal(size=(4200, 1000)), [0, 1] * 2100
        raise AssertionError("it read on")

    with pytest.raises(TextnbError, match="use fewer than these 1,000 columns, or use the mixed model"):
        TableClassifier(model).fit_batches(batches())


def test_compare_leaves_out_the_pairs_of_a_wide_table():
    rows = np.random.default_rng(0).integers(0, 2, (40, 301))
    assert {record["model"] for record in textnb.compare(rows, LABELS, alphas=[1]).records()} == {"categorical"}
    with pytest.raises(TextnbError, match="at most 300 columns"):
        textnb.compare(rows, LABELS, models=["tan"])


def test_a_wide_file_is_labelled_with_its_cells_in_place(tmp_path):
    width = source.BLOCK_BYTES // 4000 + 100
    frame = pd.DataFrame({f"c{at}": [f"v,{(row + at) % 2}" for row in range(1500)] for at in range(width)})
    frame.assign(label=["a", "b"] * 750).to_csv(tmp_path / "wide.csv", index=False)
    textnb.label(textnb.train(tmp_path / "wide.csv"), tmp_path / "wide.csv", tmp_path / "out.csv")
    written = pd.read_csv(tmp_path / "out.csv")
    assert written[frame.columns].equals(frame)
    assert written["predicted"].equals(written["label"])
