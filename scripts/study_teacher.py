"""Print a table of docs/benchmarks.md.

    python scripts/study_teacher.py few|names VECTORS CORPUS...

Each CORPUS is a folder, as corpus_folder.py describes. VECTORS is a folder in which the default encoder's vectors are
kept, so that each text is encoded once. Filling it needs `pip install '.[teacher]'`.
"""

import argparse
import functools
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from corpus_folder import read_part
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

import textnb
from textnb.training import pretrained
from textnb.training.names import in_words
from textnb.training.teacher import MOST_CHARACTERS

ROWS = {"train": 2_500, "test": 1_000}
LABELS_EACH, SEEDS = 10, range(3)
SPELT_OUT = {"neg": "negative", "pos": "positive"}


class Embedded(NamedTuple):
    texts: np.ndarray
    labels: np.ndarray
    vectors: np.ndarray


@functools.cache
def default_embedder() -> pretrained.Embedder:
    return pretrained.load_embedder(pretrained.DEFAULT)


def embedded(texts: list[str], labels: list[str], kept: Path) -> Embedded:
    if not kept.exists():
        np.save(kept, default_embedder()([text[:MOST_CHARACTERS] for text in texts]))
    return Embedded(np.array(texts, object), np.array(labels, object), normalize(np.load(kept)))


def sample_of(corpus: Path, part: str, vectors: Path) -> Embedded:
    texts, labels = read_part(corpus, part)
    rows = np.random.default_rng(0).permutation(len(texts))[: ROWS[part]]
    labels = [SPELT_OUT.get(labels[row], labels[row]) for row in rows]
    return embedded([texts[row] for row in rows], labels, vectors / f"{corpus.name}.{part}.npy")


def looking_up(*parts: Embedded) -> pretrained.Embedder:
    known = {text[:MOST_CHARACTERS]: row for part in parts for text, row in zip(part.texts, part.vectors, strict=True)}
    return lambda texts: [known[text] for text in texts]


def few(corpus: Path, vectors: Path) -> list[float]:
    train, test, runs = sample_of(corpus, "train", vectors), sample_of(corpus, "test", vectors), []
    for seed in SEEDS:
        order = np.random.default_rng(seed).permutation(len(train.texts))
        known = np.concatenate([order[train.labels[order] == label][:LABELS_EACH] for label in np.unique(train.labels)])
        texts, labels, rest = train.texts[known], train.labels[known], np.delete(train.texts, known)
        plain, untaught, taught = textnb.Classifier().fit(texts, labels), textnb.Classifier(), textnb.Classifier()
        textnb.fit_with_unlabelled(untaught, texts, labels, rest)
        result = textnb.fit_with_unlabelled(taught, texts, labels, rest, teacher=True, encoder=looking_up(train))
        regression = LogisticRegression(C=10, max_iter=1000).fit(train.vectors[known], labels)
        runs.append(
            [
                plain.score(test.texts, test.labels),
                untaught.score(test.texts, test.labels),
                regression.score(test.vectors, test.labels),
                taught.score(test.texts, test.labels),
                result.accuracy_with if result.used else result.accuracy_without,
            ]
        )
    return np.mean(runs, axis=0).tolist()


def names(corpus: Path, vectors: Path) -> list[float]:
    train, test, taught = sample_of(corpus, "train", vectors), sample_of(corpus, "test", vectors), textnb.Classifier()
    labels = sorted(set(train.labels))
    named = embedded([in_words(label) for label in labels], labels, vectors / f"{corpus.name}.names.npy")
    encoder = looking_up(train, named)
    textnb.fit_with_unlabelled(taught, None, None, train.texts, teacher=True, encoder=encoder, label_names=labels)
    nearest = named.labels[(test.vectors @ named.vectors.T).argmax(axis=1)]
    return [np.mean(nearest == test.labels), taught.score(test.texts, test.labels)]


STUDIES: dict[Callable[[Path, Path], list[float]], list[str]] = {
    few: ["`auto`", "`--unlabelled`", "encoder and regression", "`--teacher`", "its own estimate"],
    names: ["nearest name", "`--label-names`"],
}


def print_row(name: str, accuracies: list[float]) -> None:
    print("|", " | ".join([name, *(f"{100 * accuracy:.1f}" for accuracy in accuracies)]), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=[study.__name__ for study in STUDIES])
    parser.add_argument("vectors", type=Path)
    parser.add_argument("corpora", nargs="+", type=Path)
    options = parser.parse_args()
    options.vectors.mkdir(exist_ok=True)
    study, rows = next(study for study in STUDIES if study.__name__ == options.study), []
    print("| corpus |", " | ".join(STUDIES[study]), "|\n|---" + "|--:" * len(STUDIES[study]) + "|")
    for corpus in options.corpora:
        rows.append(study(corpus, options.vectors))
        print_row(corpus.name, rows[-1])
    print_row("mean", np.mean(rows, axis=0))


if __name__ == "__main__":
    main()
