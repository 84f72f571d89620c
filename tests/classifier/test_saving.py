import numpy as np
import pytest
from sklearn.base import clone

import textnb
from textnb import Classifier, TextnbError
from textnb.files.model_file import read_model, write_model
from textnb.models.catalogue import EVENT_MODELS

MUTATIONS = 250
TEXTS = ["Win a T恤 now", "辦理藍狐卡 win", "the team lunch", "lunch in New York"]


@pytest.mark.parametrize("model", EVENT_MODELS)
@pytest.mark.parametrize(
    "labels", [["007", "007", "7", "7"], [10, 10, 2, 2], [0.5, 0.5, 1.0, 1.0], [True, True, False, False]]
)
def test_a_saved_model_gives_the_same_answers(tmp_path, model, labels):
    options = {"simplify": True, "user_words": ["T恤", "蓝狐卡 90", "New York"], "stop_words": "english"}
    priors = {labels[0]: 0.3, labels[2]: 0.7}
    original = Classifier(model, alpha=0.5, ngrams=3, pieces=True, priors=priors, **options)
    original.fit(TEXTS, labels, [1, 0.25, 2, 1]).save(tmp_path / "m")
    loaded = textnb.load(tmp_path / "m")
    assert np.array_equal(loaded.predict_log_proba(TEXTS), original.predict_log_proba(TEXTS))
    assert [(type(label), label) for label in loaded.predict(TEXTS).tolist()] == [
        (type(label), label) for label in labels
    ]
    assert clone(loaded).fit(TEXTS, labels).trained_.settings() == original.trained_.settings()


def test_a_tokenizer_function_must_be_given_again(tmp_path):
    Classifier("multinomial", tokenizer=str.split).fit(["WIN", "win"], ["spam", "ham"]).save(tmp_path / "m")
    with pytest.raises(TextnbError, match="tokenizer="):
        textnb.load(tmp_path / "m")
    assert textnb.load(tmp_path / "m", tokenizer=str.split).predict(["WIN", "win"]).tolist() == ["spam", "ham"]


def mutated(value, chance, *, depth=0):
    """The value with one number, entry or type changed, at least `depth` levels down."""
    if isinstance(value, np.ndarray):
        value = value.copy()
        if value.size and value.dtype.kind in "iu" and chance.random() < 0.8:
            value.flat[chance.integers(value.size)] = np.array(chance.choice([0, 1, 7, 255, -1, 2**30])).astype(
                value.dtype
            )
            return value
        return [value[:-1], value.astype(float), np.tile(value, 2), value[None]][chance.integers(4)]
    if isinstance(value, dict | list) and value and (depth > 0 or chance.random() < 0.9):
        value = value.copy()
        key = list(value)[chance.integers(len(value))] if isinstance(value, dict) else chance.integers(len(value))
        value[key] = mutated(value[key], chance, depth=depth - 1)
        return value
    return [None, -1, 0, 10**30, "x", [], {}, [[1]], 0.5][chance.integers(9)]


@pytest.mark.parametrize(
    "options", [{"model": "bernoulli", "ngrams": 2, "user_words": ["T恤", "蓝狐卡"]}, {"model": "hybrid"}, {}]
)
def test_a_file_that_lies_under_a_good_checksum_is_refused_or_harmless(tmp_path, options):
    Classifier(**options).fit(TEXTS, ["a", "a", "b", "b"]).save(tmp_path / "m")
    (header, arrays), chance, refused = read_model(tmp_path / "m"), np.random.default_rng(0), 0
    for _ in range(MUTATIONS):
        write_model(tmp_path / "lie", *mutated([header, arrays], chance, depth=2))
        try:
            classifier = textnb.load(tmp_path / "lie")
            assert len(classifier.classify(TEXTS, words=2).words) == len(TEXTS)
            assert len(classifier.telling_words()) == len(classifier.classes_)
            assert not np.isnan(classifier.explain(TEXTS[0]).probability)
            classifier.partial_fit(["more to learn"], ["a"]).save(tmp_path / "again")
        except TextnbError as error:
            assert "\n" not in str(error)
            refused += 1
    assert refused > MUTATIONS / 4
