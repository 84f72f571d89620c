"""Print the tables of docs/benchmarks.md for several labels a document.

    python scripts/benchmark_multi_label.py FOLDER {accuracy,speed,changes}

FOLDER holds a folder for each corpus, as corpus_folder.py describes. The peers need `pip install '.[peers]'`. The
SVM's accuracy is kept in a cache file, so delete that to measure it again; speeds are always measured side by side.
`changes` reads only the training parts.
"""

import argparse
import gc
import json
import random
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import peers
import platformdirs
from corpus_folder import Part, read_part
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

import textnb
from textnb import Classifier

CACHE = platformdirs.user_cache_path("textnb") / "peer_multi_label.json"
LEARNT, TESTED = 6_000, 1_500

Rows = list[tuple[str, list[str]]]


def f1_scores(train: Part, test: Part, predicted: Sequence[Iterable[str]]) -> list[float]:
    """Micro-F1 and macro-F1 in percent. A label that the test part lacks scores 0."""
    binarizer = MultiLabelBinarizer(sparse_output=True).fit([*train.labels, *test.labels])
    marks = binarizer.transform(test.labels), binarizer.transform(predicted)
    return [100 * f1_score(*marks, average=average, zero_division=0) for average in ("micro", "macro")]


def accuracy(folder: Path) -> dict[str, float]:
    train, test = read_part(folder, "train"), read_part(folder, "test")
    known = json.loads(CACHE.read_text()) if CACHE.exists() else {}
    if (key := f"SVM on {folder.name} ({len(train.texts)} + {len(test.texts)} documents)") not in known:
        known[key] = f1_scores(train, test, peers.fit_svm_against_the_rest(train)(test.texts))
        CACHE.parent.mkdir(parents=True, exist_ok=True)
        CACHE.write_text(json.dumps(known, indent=1))
    found = {"SVM": known[key]}
    for model in "auto", "hybrid":
        found[f"`{model}`"] = f1_scores(train, test, Classifier(model).fit(*train).predict(test.texts))
    kinds = enumerate(["micro", "macro"])
    return {f"{name} {kind}": scores[place] for place, kind in kinds for name, scores in found.items()}


def speed(folder: Path) -> dict[str, float]:
    train = read_part(folder, "train")
    ours, fasttext = Classifier().fit(*train), peers.fit_fasttext_against_the_rest(train)
    training = best_times(lambda: Classifier().fit(*train), lambda: peers.fit_svm_against_the_rest(train), runs=2)
    predicting = best_times(lambda: ours.predict(train.texts), lambda: fasttext(train.texts), runs=5)
    return {
        "train, seconds": training[0],
        "times the SVM's speed": training[1] / training[0],
        "predict, thousand documents a second": len(train.texts) / predicting[0] / 1000,
        "times fastText's speed": predicting[1] / predicting[0],
    }


def best_times(*jobs: Callable[[], object], runs: int) -> list[float]:
    """The jobs take turns, so that they meet the same noise."""
    seconds = np.empty((runs, len(jobs)))
    for run, place in np.ndindex(seconds.shape):
        gc.collect()  # or a full collection falls on the same job in every run
        start = time.perf_counter()
        jobs[place]()
        seconds[run, place] = time.perf_counter() - start
    return list(seconds.min(axis=0))


def changes(folder: Path) -> dict[str, float]:
    """Points of micro-F1 gained over training afresh on the same rows."""
    rows = list(zip(*read_part(folder, "train"), strict=True))
    random.Random(0).shuffle(rows)
    rows, test = rows[:LEARNT], as_part(rows[LEARNT : LEARNT + TESTED])
    sizes = Counter(label for _, labels in rows for label in labels)
    common = sizes.most_common(2)[1][0]
    having, lacking = ([row for row in rows if (common in row[1]) == has] for has in (True, False))
    by_label = sorted(rows, key=lambda row: row[1])

    def fitted(part: Rows) -> Classifier:
        return Classifier().fit(*as_part(part))

    def learnt(first: Rows, *later: Rows) -> Classifier:
        classifier = fitted(first)
        for part in later:
            classifier.partial_fit(*as_part(part))
        return classifier

    def merged(first: Rows, *others: Rows) -> Classifier:
        classifier = fitted(first)
        for part in others:
            classifier.merge(fitted(part))
        return classifier

    def gain(classifier: Classifier, afresh: Classifier) -> float:
        return 100 * (textnb.evaluate(classifier, *test).micro_f1 - textnb.evaluate(afresh, *test).micro_f1)

    def in_parts(ordered: Rows, count: int) -> list[Rows]:
        return [ordered[start : start + LEARNT // count] for start in range(0, LEARNT, LEARNT // count)]

    whole = fitted(rows)
    return {
        "100 rows, then the rest": gain(learnt(rows[:100], rows[100:]), whole),
        "20 batches": gain(learnt(*in_parts(rows, 20)), whole),
        "a new common label": gain(learnt(lacking, having), whole),
        "six batches in order of label": gain(learnt(*in_parts(by_label, 6)), whole),
        "four random shards merged": gain(merged(*in_parts(rows, 4)), whole),
        "four shards by label merged": gain(merged(*in_parts(by_label, 4)), whole),
        "four fifths forgotten": gain(fitted(rows).forget(*as_part(rows[LEARNT // 5 :])), fitted(rows[: LEARNT // 5])),
    }


def as_part(rows: Rows) -> Part:
    return Part([text for text, _ in rows], [labels for _, labels in rows])


def main() -> None:
    tables = {"accuracy": accuracy, "speed": speed, "changes": changes}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("table", choices=tables)
    options = parser.parse_args()
    corpora = sorted(path.parent for path in options.folder.glob("*/train.jsonl.gz"))
    if not corpora:
        parser.error(f"no folder in {options.folder} holds a train.jsonl.gz")
    rows = {folder.name: tables[options.table](folder) for folder in corpora}
    header = list(rows[corpora[0].name])
    rows["mean"] = {name: float(np.mean([row[name] for row in rows.values()])) for name in header}
    print("|", " | ".join(["corpus", *header]), "|\n|---" + "|--:" * len(header) + "|")
    for name, row in rows.items():
        print("|", " | ".join([name, *(f"{figure:.1f}" for figure in row.values())]), "|")


if __name__ == "__main__":
    main()
