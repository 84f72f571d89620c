"""Table models in files: those of format version 1, and those that lie."""

import copy
import json
import random
from pathlib import Path

import numpy as np
import pytest

import textnb
from textnb import TextnbError
from textnb.files.model_file import read_model, write_model
from textnb.tables.catalogue import TABLE_MODELS

FIXTURES = Path(__file__).parent.parent / "fixtures" / "format1"
ANSWERS = json.loads((FIXTURES / "table_answers.json").read_text("utf-8"))


@pytest.mark.parametrize("model", TABLE_MODELS)
def test_a_model_of_format_1_gives_the_same_answers(model):
    classifier = textnb.load(FIXTURES / f"{model}.textnb")
    assert (classifier.model, classifier.classes_.tolist()) == (model, ANSWERS["labels"])
    assert np.allclose(classifier.predict_proba(ANSWERS["rows"]), ANSWERS["probabilities"][model], 0, 1e-9)


@pytest.mark.parametrize("model", ["mixed", "categorical", "gaussian"])
def test_a_model_of_format_1_knows_the_rows_that_it_learnt(model):
    classifier, learnt = textnb.load(FIXTURES / f"{model}.textnb"), ([ANSWERS["learnt"]], [ANSWERS["learnt_label"]])
    classifier.forget(*learnt).partial_fit(*learnt)
    assert np.allclose(classifier.predict_proba(ANSWERS["rows"]), ANSWERS["probabilities"][model], 0, 1e-9)


def many_labels_and_columns(header, arrays):
    header["counts"] |= {"labels": list(range(20_000)), "documents": [1] * 20_000}
    header["schema"]["types"] |= {f"x{place}": "number" for place in range(20_000)}
    header["moments"] = {}


@pytest.mark.parametrize(
    "lie",
    [
        many_labels_and_columns,
        lambda header, arrays: header["schema"]["types"].pop("sky"),
        lambda header, arrays: header["schema"]["types"].update(more="number"),
        lambda header, arrays: header["schema"].update(edges={"wind": [2, 1]}),
        lambda header, arrays: header["counts"]["labels"].pop(),
        lambda header, arrays: header["counts"].update(documents=[0, 0]),
        lambda header, arrays: header["moments"]["sums"]["walk"].pop(),
        lambda header, arrays: header["moments"]["sums"]["walk"].__setitem__(0, "1p99999999999"),
        lambda header, arrays: header["moments"]["sums"]["walk"].__setitem__(-1, "0p0"),
        lambda header, arrays: arrays.update(row_lengths=arrays["row_lengths"].astype(np.int64) << 40),
        lambda header, arrays: arrays.update(cell_labels=arrays["cell_labels"] + 2),
    ],
)
def test_a_file_with_lying_sizes_is_refused(lie, tmp_path):
    header, arrays = read_model(FIXTURES / "mixed.textnb")
    lie(header, arrays)
    write_model(tmp_path / "lying", header, arrays)
    with pytest.raises(TextnbError, match="lying") as refusal:
        textnb.load(tmp_path / "lying")
    assert "\n" not in str(refusal.value)


def spoil(header, arrays, chance):
    """Change one entry of the header, at any depth, or of an array."""
    if chance.random() < 0.3:
        array = arrays[chance.choice([name for name in sorted(arrays) if arrays[name].size])].ravel()
        array[chance.randrange(len(array))] = chance.choice([0, 1, 2, 31, 48, 100])
        return
    holder, key = header, chance.choice(sorted(header))
    while isinstance(holder[key], dict | list) and holder[key] and chance.random() < 0.85:
        holder = holder[key]
        key = chance.choice(sorted(holder) if isinstance(holder, dict) else range(len(holder)))
    holder[key] = chance.choice([None, 0, -1, 2**70, 1e308, "", "text", "number", "ignore", "1p0", [], [[]], {}])


@pytest.mark.parametrize("model", ["mixed", "aode", "tan"])
def test_a_spoilt_file_is_refused_or_still_gives_probabilities(model, tmp_path):
    chance, refused, whole = random.Random(0), 0, read_model(FIXTURES / f"{model}.textnb")
    for _ in range(100):
        header, arrays = copy.deepcopy(whole)
        spoil(header, arrays, chance)
        write_model(tmp_path / "model", header, arrays)
        try:
            classifier = textnb.load(tmp_path / "model")
            assert np.allclose(classifier.predict_proba(ANSWERS["rows"]).sum(axis=1), 1)
            assert classifier.summary() and classifier.telling_words() and classifier.steps(ANSWERS["learnt"])
        except TextnbError:
            refused += 1
    assert refused > 20
