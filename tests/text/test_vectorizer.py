import pickle
import random
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer

from textnb import TextnbError, Vectorizer, tokenize
from textnb.text import documents
from textnb.text.features import Extractor
from textnb.text.rows import Joined, Rows
from textnb.text.strings import Strings
from textnb.text.table import StringTable
from textnb.text.vocabulary import Vocabulary


def counted(vectorizer, matrix):
    names = vectorizer.get_feature_names_out()
    return [{names[column]: count for column, count in zip(row.indices, row.data, strict=True)} for row in matrix]


def features(texts, **options):
    vectorizer = Vectorizer(**options)
    return counted(vectorizer, vectorizer.fit_transform(texts))


def random_texts(count, seed=0):
    chance = random.Random(seed)
    words = ["".join(chance.choices("abcé猫鱼!", k=chance.randint(1, 12))) for _ in range(3000)]
    return [" ".join(chance.choices(words, k=chance.randint(0, 20))) for _ in range(count)]


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(documents, "_CHUNK_BYTES", 2000)


@pytest.mark.parametrize("ngrams", [1, 2, 4])
def test_agrees_with_scikit_learn(small_chunks, ngrams):
    known, new = random_texts(300), random_texts(100) + random_texts(100, seed=1)
    ours = Vectorizer(ngrams=ngrams)
    theirs = CountVectorizer(tokenizer=tokenize, token_pattern=None, ngram_range=(1, ngrams))
    assert counted(ours, ours.fit_transform(known)) == counted(theirs, theirs.fit_transform(known))
    assert counted(ours, ours.transform(new)) == counted(theirs, theirs.transform(new))


@pytest.mark.parametrize("options", [{}, {"pieces": True}, {"pieces": True, "pairs": True, "ngrams": 2}])
@pytest.mark.parametrize("count", [1, 3, 200])
def test_counting_against_a_vocabulary_gives_the_known_part_of_counting_afresh(options, count):
    extractor = Extractor(**options)
    vocabulary = extractor.extract(next(documents.chunks(random_texts(300)))).vocabulary
    texts = [f"{old} {new} {old}" for old, new in zip(random_texts(count), random_texts(count, 1), strict=True)]
    chunk = next(documents.chunks(texts))
    afresh = extractor.extract(chunk)
    expected = afresh.rows.renumbered(vocabulary.columns_of(afresh.vocabulary))
    assert [part.tolist() for part in extractor.known(chunk, vocabulary)] == [part.tolist() for part in expected]


def test_features_that_want_the_same_slot_are_counted_apart():
    chance = random.Random(0)
    texts = [[chance.choice([-1, 255, 7 + 4096 * chance.randrange(9)]) for _ in range(12)] for _ in range(50)]
    rows = Rows.of(Joined(np.array(texts, np.int32).ravel(), np.arange(0, 601, 12)[None]), 1 << 20)
    found = [dict(zip(row.indices, row.data, strict=True)) for row in rows.matrix(1 << 20)]
    assert found == [Counter(column for column in text if column >= 0) for text in texts]


def test_the_matrix_is_just_as_scipy_would_make_it():
    matrix = Vectorizer().fit_transform(["b a b", "", "a c"])
    checked = csr_array((matrix.data, matrix.indices, matrix.indptr), shape=(3, 3))
    assert vars(matrix).keys() == vars(checked).keys()
    assert matrix.toarray().tolist() == [[2, 1, 0], [0, 0, 0], [0, 1, 1]]


@pytest.mark.parametrize("given_as", [list, iter])
@pytest.mark.parametrize("lengths", [[5] * 31, [5] * 32, [5] * 33, [5] * 4000, [0] * 40 + [900] * 60, [3000] * 40])
def test_chunks_have_every_document_once_and_in_order(monkeypatch, given_as, lengths):
    monkeypatch.setattr(documents, "_CHUNK_BYTES", 20_000)
    texts = [str(number).ljust(length) for number, length in enumerate(lengths)]
    assert [text for chunk in documents.chunks(given_as(texts)) for text in chunk[""].decode()] == texts


def test_the_matrix_does_not_depend_on_the_threads(small_chunks, monkeypatch):
    results = []
    for threads in "1", "5":
        monkeypatch.setenv("TEXTNB_THREADS", threads)
        vectorizer = Vectorizer(ngrams=2, pieces=True)
        matrix = vectorizer.fit_transform(random_texts(400))
        results.append((vectorizer.vocabulary_, matrix.indices.tolist(), matrix.data.tolist()))
    assert results[0] == results[1]


@given(st.lists(st.lists(st.text("a\0é", min_size=1, max_size=20), max_size=60), max_size=5))
def test_the_table_numbers_strings_as_a_dict_would(batches):
    table, numbers = StringTable(), {}
    for batch in batches:
        assert table.find(Strings.encode(batch)).tolist() == [numbers.get(word, -1) for word in batch]
        assert table.add(Strings.encode(batch)).tolist() == [numbers.setdefault(word, len(numbers)) for word in batch]
    assert pickle.loads(pickle.dumps(table)).strings().decode() == list(numbers)


def test_pieces():
    (row,) = features(["cash 北京 win cash"], pieces=True)
    assert {name: count for name, count in row.items() if name[0] == "~"} == {
        **dict.fromkeys(["~<cas", "~cash", "~ash>"], 2),
        **dict.fromkeys(["~北", "~京"], 1),
    }


def test_stop_words_leave_no_gap_in_an_ngram():
    assert features(["win the cash"], ngrams=2, stop_words=["the"]) == [{"win": 1, "cash": 1, "win cash": 1}]


def test_min_count():
    assert features(["a b a b", "c a"], ngrams=2, min_count=2) == [{"a": 2, "b": 2, "a b": 2}, {"a": 1}]


def test_max_features_breaks_ties_alike_in_any_order():
    texts = random_texts(50)
    kept = [set(Vectorizer(ngrams=3, max_features=700).fit(order).vocabulary_) for order in (texts, texts[::-1])]
    totals = sum(map(Counter, features(texts, ngrams=3)), Counter())
    assert kept[0] == kept[1] == set(sorted(totals, key=lambda name: (-totals[name], name.count(" "), name))[:700])


def test_the_vocabulary_is_open():
    vectorizer = Vectorizer().fit(["win cash"]).partial_fit(["cash prize"])
    assert vectorizer.vocabulary_ == {"win": 0, "cash": 1, "prize": 2}


TEXTS = ["Win win", None, "", "猫吃鱼"]


@pytest.mark.parametrize(
    "make",
    [
        tuple, iter, pd.Series, pl.Series, pa.array,
        lambda texts: np.array(texts, object),
        lambda texts: pd.Series(texts, dtype=object),
        lambda texts: pd.Series(texts, dtype="category"),
        lambda texts: pl.Series(texts, dtype=pl.Categorical),
        lambda texts: pa.array(["before", *texts], pa.large_string())[1:],
        lambda texts: pa.chunked_array([texts[:1], [], texts[1:]], pa.string()),
        lambda texts: pa.array(texts).dictionary_encode(),
    ],
)  # fmt: skip
def test_any_container_of_texts(make):
    assert features(make(TEXTS)) == [{"win": 2}, {}, {}, {"猫": 1, "吃": 1, "鱼": 1}]


def test_a_large_arrow_column(small_chunks):
    texts = random_texts(500)
    assert features(pa.array(texts)) == features(texts)


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pa.table, lambda c: pa.table(c).to_pylist()])
def test_fields_prefix_their_features_and_keep_ngrams_apart(make):
    rows = features(make({"subject": ["Win", None], "body": ["win cash", "ok"]}), ngrams=2)
    assert rows == [{"subject:win": 1, "body:win": 1, "body:cash": 1, "body:win body:cash": 1}, {"body:ok": 1}]


def test_a_lone_column_stands_for_the_lone_field():
    assert Vectorizer().fit(pd.DataFrame({"text": ["win"]})).transform(["win"]).sum() == 1
    assert Vectorizer().fit(["win"]).transform(pd.DataFrame({"text": ["win"]})).sum() == 1
    with pytest.raises(TextnbError, match="fields body, subject"):
        Vectorizer().fit([{"subject": "win", "body": "cash"}]).transform(["win"])


@pytest.mark.parametrize(
    "bad",
    [
        "one text",
        None,
        [b"bytes"],
        [["a", "list"]],
        ["text", {"a": "b"}],
        {"a": "b"},
        pa.array([b"\xff"]).view(pa.string()),
    ],
)
def test_what_is_not_documents_is_refused(bad):
    with pytest.raises(TextnbError):
        Vectorizer().fit(bad)


def test_no_documents():
    assert Vectorizer().fit(["win"]).transform([]).shape == (0, 1)


@pytest.mark.parametrize("options", [{}, {"ngrams": 3, "pieces": True}])
def test_saved_features_show_nothing_of_the_order_of_arrival(options):
    texts = random_texts(60)
    vocabulary, reverse = (Vectorizer(**options).fit(each).features_ for each in (texts, texts[::-1]))
    assert vocabulary.names() != reverse.names()
    arrays, order = vocabulary.to_saved(np.ones(len(vocabulary)))
    np.testing.assert_equal(arrays, reverse.to_saved(np.ones(len(reverse)))[0])
    assert Vocabulary.from_arrays(arrays).names() == vocabulary.names(order)
    assert len(Vocabulary.from_arrays(Vocabulary().to_saved(np.ones(0))[0])) == 0
