"""Print a table of docs/labelling.md.

    python scripts/study_labelling.py precision|drift|review|unlabelled|audit CORPUS...

Each CORPUS is a folder, as corpus_folder.py describes. `audit` needs `pip install '.[peers]'`.
"""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import peers
from corpus_folder import Part, read_part

import textnb
from textnb import Examples, Origin
from textnb.labelling import picking

TARGETS = 0.9, 0.95, 0.99
RESPLITS, SEEDS = 10, range(3)
FIRST_LABELS, REVIEWED, LABELS_EACH = 300, 300, 15
FLIPPED_SHARE = 0.1


def rows_of(part: Part, rows: Sequence[int]) -> Part:
    return Part([part.texts[row] for row in rows], [part.labels[row] for row in rows])


def accepted(train: Part, test: Part) -> Iterator[tuple[float, float, float]]:
    """For each target: the precision, the share accepted, and the largest share that any threshold would allow."""
    classifier = textnb.Classifier().fit(*train)
    found = classifier.classify(test.texts)
    right = found.predicted == np.array(test.labels)
    so_far = np.cumsum(right[np.argsort(-found.confidence)]) / np.arange(1, len(right) + 1)
    for target in TARGETS:
        hindsight = (np.flatnonzero(so_far >= target).max(initial=-1) + 1) / len(right)
        try:
            kept = ~found.unsure & (found.confidence >= textnb.threshold_for(classifier, target).confidence)
        except textnb.TextnbError:
            kept = np.zeros(len(right), bool)
        yield right[kept].mean() if kept.any() else np.nan, kept.mean(), hindsight


def precision(train: Part, test: Part) -> Iterator[str]:
    """Both parts are pooled and split again at random, in their own sizes."""
    pooled, runs = Part(train.texts + test.texts, train.labels + test.labels), []
    for seed in range(RESPLITS):
        order = np.random.default_rng(seed).permutation(len(pooled.texts))
        runs.append(list(accepted(*(rows_of(pooled, rows) for rows in np.split(order, [len(train.texts)])))))
    for target, (reached, share, hindsight) in zip(TARGETS, np.transpose(runs, (1, 2, 0)), strict=True):
        ran = ~np.isnan(reached)
        outcome = (
            f"{100 * reached[ran].mean():.1f}, {np.sum(reached >= target)}/{ran.sum()}" if ran.any() else "refused"
        )
        yield f"{outcome}, {100 * share.mean():.0f} of {100 * hindsight.mean():.0f}"


def drift(train: Part, test: Part) -> Iterator[str]:
    for reached, share, hindsight in accepted(train, test):
        yield f"{f'{100 * reached:.1f}' if share else 'refused'}, {100 * share:.0f} of {100 * hindsight:.0f}"


def review(train: Part, test: Part) -> Iterator[str]:
    runs = []
    for seed in SEEDS:
        order = np.random.default_rng(seed).permutation(len(train.texts))
        first, rest = rows_of(train, order[:FIRST_LABELS]), rows_of(train, order[FIRST_LABELS:])
        classifier = textnb.Classifier().fit(*first)
        margins = picking.margins_of(classifier.predict_proba(rest.texts))
        candidates = picking.least_sure(margins, picking.candidate_count(REVIEWED))
        picks = candidates[picking.picked(rows_of(rest, candidates).texts, margins[candidates], REVIEWED)]
        more = Examples(*rows_of(rest, range(len(picks)))), Examples(*rows_of(rest, picks), origin=Origin.PICKED)
        models = classifier, *(textnb.Classifier().fit_batches([first, batch]) for batch in more)
        runs.append([model.score(*test) for model in models])
    return (f"{100 * accuracy:.1f}" for accuracy in np.mean(runs, axis=0))


def unlabelled(train: Part, test: Part) -> Iterator[str]:
    labels = np.array(train.labels)
    for model in "multinomial", "auto":
        runs = []
        for seed in SEEDS:
            order = np.random.default_rng(seed).permutation(len(labels))
            known = np.concatenate([order[labels[order] == label][:LABELS_EACH] for label in np.unique(labels)])
            few, rest, taught = rows_of(train, known), np.setdiff1d(order, known), textnb.Classifier(model)
            used = textnb.fit_with_unlabelled(taught, *few, rows_of(train, rest).texts).used
            runs.append([100 * textnb.Classifier(model).fit(*few).score(*test), 100 * taught.score(*test), used])
        without, with_them, used = np.transpose(runs)
        yield from (f"{without.mean():.1f}", f"{with_them.mean():.1f}", f"{used.sum():.0f}/{len(runs)}")
        yield f"{(with_them - without).min():+.1f}"


def audit(train: Part, test: Part) -> Iterator[str]:
    from sklearn.metrics import average_precision_score

    textnb.tokenize("字")  # loads the dictionary, as the warm-up below may not

    chance, (names, codes) = np.random.default_rng(0), np.unique(train.labels, return_inverse=True)
    flipped = chance.random(len(codes)) < FLIPPED_SHARE
    codes = (codes + flipped * chance.integers(1, len(names), len(codes))) % len(names)
    judges = peers.cleanlab_scores, lambda part: np.nan_to_num(textnb.audit(*part).label_probabilities, nan=1)
    qualities, seconds = [], []
    for judge in judges:
        judge(Part(train.texts[::9], np.arange(len(codes[::9])) % 2))  # a warm-up
        start = time.perf_counter()
        scores = judge(Part(train.texts, codes))
        seconds.append(time.perf_counter() - start)
        qualities.append(average_precision_score(flipped, -scores))
    yield from (f"{quality:.3f}" for quality in qualities)
    yield from (f"{seconds[0]:.1f}", f"{seconds[1]:.2f}", f"{seconds[0] / seconds[1]:.1f}×")


STUDIES: dict[Callable[[Part, Part], Iterator[str]], list[str]] = {
    precision: [f"{target:.2f}" for target in TARGETS],
    drift: [f"{target:.2f}" for target in TARGETS],
    review: [f"{FIRST_LABELS} labels", f"+{REVIEWED} at random", f"+{REVIEWED} reviewed"],
    unlabelled: ["multinomial", "with", "used", "worst", "`auto`", "with", "used", "worst"],
    audit: ["cleanlab", "textnb", "cleanlab, s", "textnb, s", "ratio"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=[study.__name__ for study in STUDIES])
    parser.add_argument("corpora", nargs="+", type=Path)
    options = parser.parse_args()
    study = next(study for study in STUDIES if study.__name__ == options.study)
    print("| corpus |", " | ".join(STUDIES[study]), "|\n|---" + "|--:" * len(STUDIES[study]) + "|")
    for folder in options.corpora:
        cells = study(read_part(folder, "train"), read_part(folder, "test"))
        print("|", " | ".join([folder.name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
