"""However documents arrive and leave, the model is the one that training once would give."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import textnb
from textnb import Classifier, TextnbError
from textnb.models.catalogue import EVENT_MODELS
from textnb.text import documents, encoder

WORDS = ["win", "cash", "lunch", "meeting", "猫", "北京", "!"]
texts = st.lists(st.sampled_from(WORDS), max_size=6).map(" ".join)
rows = st.tuples(texts, st.sampled_from(["a", "b", "c", 4]), st.sampled_from([1, 1, 2, 0.1]))
batches = st.lists(st.lists(rows, min_size=1, max_size=6), min_size=1, max_size=4)
options = st.fixed_dictionaries(
    {"model": st.sampled_from(list(EVENT_MODELS)), "ngrams": st.integers(1, 3), "pieces": st.booleans()}
)
BASE = [("win cash", "a", 1), ("lunch", "b", 1)]


def columns(some_rows):
    return map(list, zip(*some_rows, strict=True))


def state(classifier):
    """Counts by name, and answers."""
    memory = classifier.trained_.memory
    counts = memory.counts
    cells = dict(zip(memory.vocabulary.names(), (counts.cells / counts.unit).toarray().tolist(), strict=True))
    answers = classifier.predict_log_proba([" ".join(WORDS), "cash win win", ""]).round(10).tolist()
    return (
        counts.labels.names,
        (counts.documents / counts.unit).tolist(),
        cells,
        memory.fingerprints.tolist(),
        answers,
    )


@given(options, batches, st.randoms())
def test_any_order_batching_or_merge_equals_training_once(options, batches, chance):
    once = Classifier(**options).fit(*columns(BASE + [row for batch in batches for row in batch]))
    stepwise, merged = Classifier(**options), Classifier(**options).fit(*columns(BASE))
    for batch in chance.sample([BASE, *batches], len(batches) + 1):
        some_texts, labels, weights = columns(batch)
        stepwise.partial_fit(some_texts, labels, sample_weight=weights)
    for batch in batches:
        merged = Classifier(**options).fit(*columns(batch)).merge(merged)
    streamed = Classifier(**options).fit_batches(tuple(columns(batch)) for batch in [*batches, BASE])
    assert state(once) == state(stepwise) == state(merged) == state(streamed)


@given(options, batches)
def test_forgetting_restores_the_model(options, batches):
    classifier = Classifier(**options).fit(*columns(BASE))
    before = state(classifier)
    classifier.learn_batches(tuple(columns(batch)) for batch in batches)
    for batch in batches:
        classifier.forget(*columns(batch))
    assert state(classifier) == before


def test_threads_and_chunks_do_not_show(monkeypatch):
    chance = np.random.default_rng(0)
    many = [" ".join(f"w{word}" for word in chance.zipf(1.5, 12)) + " win" for _ in range(600)]
    labels = chance.integers(5, size=600)
    usual = state(Classifier("multinomial", ngrams=2).fit(many, labels))
    monkeypatch.setattr(documents, "_CHUNK_BYTES", 700)
    monkeypatch.setattr(encoder, "_LEAST_ENTRIES", 100)
    for threads in "1", "6":
        monkeypatch.setenv("TEXTNB_THREADS", threads)
        assert state(Classifier("multinomial", ngrams=2).fit(iter(many), iter(labels))) == usual


def trained(**options):
    return Classifier(**{"model": "multinomial", **options}).fit(*columns(BASE))


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda model: model.forget(["win cash"], ["b"]), "never learnt"),
        (lambda model: model.forget(["cash win"], ["a"]), "never learnt"),
        (lambda model: model.forget(["win cash"] * 2, ["a"] * 2), "document 2"),
        (lambda model: model.forget(["win cash"], ["a"], [0.5]), "never learnt"),
        (lambda model: model.partial_fit(["new words", b"bytes"], ["a", "b"]), "decode"),
        (lambda model: model.partial_fit(["new", "words"], ["a"]), "2 documents and 1 labels"),
        (lambda model: model.merge(trained(ngrams=2)), "ngrams"),
        (lambda model: model.merge(trained(model="bernoulli")), "model"),
        (lambda model: model.merge(trained(stop_words=["win"])), "stop_words"),
        (lambda model: model.merge(trained(min_count=2)), "min_count"),
        (lambda model: model.merge(Classifier("multinomial").fit([{"to": "me"}], ["a"])), "fields"),
    ],
)
def test_a_refused_change_changes_nothing(change, complaint):
    classifier = trained()
    before = state(classifier)
    with pytest.raises(TextnbError, match=complaint):
        change(classifier)
    assert state(classifier) == before


@pytest.mark.parametrize("change", [Classifier.partial_fit, Classifier.forget])
def test_a_pruned_model_refuses_to_change(change, tmp_path):
    trained(max_features=2).save(tmp_path / "m")
    with pytest.raises(TextnbError, match="pruned"):
        change(textnb.load(tmp_path / "m"), ["lunch"], ["b"])


def test_threads_learn_and_predict_at_once():
    classifier = trained()

    def work(number):
        classifier.partial_fit([f"word{number} cash"], ["a"])
        return classifier.predict([f"word{number} cash"])[0]

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(work, range(60))) == {"a"}
    assert classifier.trained_.memory.counts.documents.tolist() == [61, 1]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_another_process_gives_the_same_answers(start):
    if start not in multiprocessing.get_all_start_methods():
        pytest.skip(f"this system cannot {start}")
    classifier, many = trained(ngrams=2, user_words=["T恤"]), ["win cash T恤 " * 500, "lunch"] * 300
    expected = classifier.predict_proba(many)
    with multiprocessing.get_context(start).Pool(1) as pool:
        assert np.array_equal(pool.apply(classifier.predict_proba, [many]), expected)
    assert state(pickle.loads(pickle.dumps(classifier))) == state(classifier)
