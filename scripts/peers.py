"""The other classifiers that textnb is measured against, each with one setting for every corpus.

Each `fit_` function trains on a `Part`, and gives a function from texts to predicted labels.
"""

import random
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from corpus_folder import Part

Predict = Callable[[list[str]], list[str]]

_TOKEN = re.compile(r"\w+|[^\w\s]")


def cut_chinese(text: str) -> list[str]:
    import rjieba

    return [word for word in rjieba.cut(text) if not word.isspace()]


def cut_only(texts: list[str]) -> list[str]:
    """The least that a peer must do to Chinese texts before it can read them."""
    import rjieba

    return [" ".join(rjieba.cut(text)) for text in texts]


def spaced(texts: list[str], *, chinese: bool) -> list[str]:
    """Lower-case tokens with spaces between, as fastText needs them."""
    cut = cut_chinese if chinese else _TOKEN.findall
    return [" ".join(cut(text.lower())) for text in texts]


def write_fasttext_file(train: Part, path: Path) -> list[str]:
    """Gives the labels, which the file numbers. fastText reads in order, so the lines are shuffled."""
    labels = sorted(set(train.labels))
    numbers = {label: number for number, label in enumerate(labels)}
    texts = spaced(train.texts, chinese=train.is_chinese)
    lines = [f"__label__{numbers[label]} {text}\n" for text, label in zip(texts, train.labels, strict=True)]
    random.Random(0).shuffle(lines)
    path.write_text("".join(lines), encoding="utf-8")
    return labels


def train_fasttext(path: Path) -> Any:
    """Word pairs, 50 dimensions, rate 1 and 25 epochs, on every core."""
    import fasttext

    from textnb.support.threads import thread_count

    return fasttext.train_supervised(
        str(path), wordNgrams=2, dim=50, lr=1.0, epoch=25, thread=thread_count(), verbose=0
    )


def fit_fasttext(train: Part) -> Predict:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "train.txt")
        labels = write_fasttext_file(train, path)
        model = train_fasttext(path)

    def predict(texts: list[str]) -> list[str]:
        best, _ = model.predict(spaced(texts, chinese=train.is_chinese))
        return [labels[int(found[0].removeprefix("__label__"))] for found in best]

    return predict


def fit_multinomial(train: Part) -> Predict:
    """scikit-learn's, with a default CountVectorizer."""
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB

    return _fit_pipeline(train, CountVectorizer(**tokens(train)), MultinomialNB())


def fit_svm(train: Part) -> Predict:
    """LinearSVC on sublinear TF-IDF of words and pairs."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.svm import LinearSVC

    vectorizer = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, **tokens(train))
    return _fit_pipeline(train, vectorizer, LinearSVC(random_state=0))


def fit_svm_with_pieces(train: Part) -> Predict:
    """The same on textnb's own words, pairs and pieces of words."""
    from sklearn.feature_extraction.text import TfidfTransformer
    from sklearn.svm import LinearSVC

    from textnb import Vectorizer

    steps = Vectorizer(ngrams=2, pieces=True), TfidfTransformer(sublinear_tf=True), LinearSVC(random_state=0)
    return _fit_pipeline(train, *steps)


def fit_svm_against_the_rest(train: Part) -> Callable[[list[str]], list[tuple[str, ...]]]:
    """`fit_svm` for each label, on every core."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.preprocessing import MultiLabelBinarizer
    from sklearn.svm import LinearSVC

    from textnb.support.threads import thread_count

    vectorizer = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, **tokens(train))
    binarizer, svms = MultiLabelBinarizer(), OneVsRestClassifier(LinearSVC(random_state=0), n_jobs=thread_count())
    svms.fit(vectorizer.fit_transform(train.texts), binarizer.fit_transform(train.labels))
    return lambda texts: binarizer.inverse_transform(svms.predict(vectorizer.transform(texts)))


def fit_fasttext_against_the_rest(train: Part) -> Callable[[list[str]], list[list[str]]]:
    """With its loss for several labels a document, and five epochs, since only its speed in predicting is wanted."""
    import fasttext

    texts = spaced(train.texts, chinese=train.is_chinese)
    lines = [" ".join([*(f"__label__{it}" for it in own), text]) for text, own in zip(texts, train.labels, strict=True)]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "train.txt")).write_text("\n".join(lines), encoding="utf-8")
        model = fasttext.train_supervised(str(path), wordNgrams=2, dim=50, lr=0.5, loss="ova", thread=1, verbose=0)
    return lambda texts: model.predict(spaced(texts, chinese=train.is_chinese), k=-1, threshold=0.5)[0]


def cleanlab_scores(train: Part) -> Any:
    """How likely cleanlab finds each label, from five-fold logistic regression on TF-IDF. Labels count from 0."""
    from cleanlab.rank import get_label_quality_scores
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    matrix = TfidfVectorizer(sublinear_tf=True, **tokens(train)).fit_transform(train.texts)
    regression = LogisticRegression(max_iter=1000)
    probabilities = cross_val_predict(regression, matrix, train.labels, method="predict_proba", n_jobs=-1)
    return get_label_quality_scores(np.array(train.labels), probabilities)


def tokens(train: Part) -> dict[str, Any]:
    """Options for scikit-learn's vectorizers."""
    if train.is_chinese:
        return {"tokenizer": cut_chinese, "token_pattern": None}
    return {}


def _fit_pipeline(train: Part, *steps: Any) -> Predict:
    from sklearn.pipeline import make_pipeline

    pipeline = make_pipeline(*steps).fit(train.texts, train.labels)
    return lambda texts: pipeline.predict(texts).tolist()
