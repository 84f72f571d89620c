"""Print a table of docs/benchmarks.md.

    python scripts/study_labelling.py STUDY CORPUS... [--cache FOLDER]

Each CORPUS is a folder, as corpus_folder.py describes. `audit` needs `pip install '.[peers]'`.
"""

import argparse
import json
import pickle
import tempfile
import time
import timeit
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import peers
from corpus_folder import Part, read_part
from xxhash import xxh3_64_hexdigest

import textnb
from textnb import Examples, Origin
from textnb.labelling import picking, statistics, survey
from textnb.labelling.drift import MOST_LOST_CONFIDENCE, lost_confidence, seems_rarer
from textnb.labelling.labeller import Labeller
from textnb.labelling.precision import held_out_probabilities, held_out_threshold, sought_for
from textnb.labelling.rule import Rule
from textnb.labelling.shares import estimated_mix, intervals
from textnb.labelling.survey import Findings
from textnb.support.arrays import Array

TARGETS, RECALL = (0.9, 0.95), 0.9
LOPSIDED_RUNS, CHECKED = 20, 300
RESPLITS, SEEDS = 10, range(3)
FIRST_LABELS, REVIEWED = 300, 300
FLIPPED_SHARE = 0.1

cache: Path | None = None


def rows_of(part: Part, rows: Sequence[int]) -> Part:
    return Part([part.texts[row] for row in rows], [part.labels[row] for row in rows])


class Scored(NamedTuple):
    """A model and its predictions for a test part, from which the studies draw corpora without scoring them again."""

    classifier: textnb.BaseClassifier
    found: textnb.Predictions
    truth: Array

    @classmethod
    def of(cls, train: Part, test: Part) -> "Scored":
        """With --cache, a model and its predictions are made once."""
        path = cache and cache / xxh3_64_hexdigest(repr([train, test]).encode(errors="replace"))
        if path and path.exists():
            return cls(textnb.load(path), *pickle.loads(path.with_suffix(".found").read_bytes()))
        classifier = textnb.Classifier().fit(*train)
        scored = cls(classifier, classifier.classify(test.texts, probabilities=True), np.array(test.labels, object))
        if path:
            path.with_suffix(".found").write_bytes(pickle.dumps(scored[1:]))
            classifier.save(path)
        return scored

    @property
    def right(self) -> Array:
        return self.found.predicted == self.truth

    def take(self, rows: Array) -> "Scored":
        return Scored(self.classifier, self.found.take(rows), self.truth[rows])

    def lopsided(self, chance: np.random.Generator) -> Iterator[tuple[str, "Scored"]]:
        """Corpora drawn with replacement, in each of which one of the model's labels has 90%."""
        present = np.intersect1d(self.truth, np.array(self.found.labels.names, object))
        for label in np.resize(chance.permutation(present), LOPSIDED_RUNS):
            own, others = np.flatnonzero(self.truth == label), np.flatnonzero(self.truth != label)
            yield label, self.take(np.append(chance.choice(own, 1800), chance.choice(others, 200)))

    def findings(self, chance: np.random.Generator) -> Findings:
        """As a survey would give them."""
        sample = self.found.take(chance.permutation(len(self.truth))[: survey.MOST_DOCUMENTS])
        return Findings(sample, estimated_mix(self.classifier, sample))

    def threshold(self, target: float, findings: Findings) -> float | str:
        """Or why there is none."""
        try:
            return held_out_threshold(self.classifier, target, findings, Rule(), []).confidence
        except textnb.TextnbError as error:
            return "stops" if "differs" in str(error) else "too few"

    def accepting(self, threshold: float | str | None) -> tuple[float, float]:
        """The precision, and the share that is accepted."""
        if not isinstance(threshold, float):
            return np.nan, 0
        kept = ~self.found.unsure & (self.found.confidence >= threshold)
        return self.right[kept].mean() if kept.any() else np.nan, kept.mean()

    def hindsight(self, target: float) -> float:
        """The largest share that any threshold would accept."""
        so_far = np.cumsum(self.right[np.argsort(-self.found.confidence)]) / np.arange(1, len(self.truth) + 1)
        return (np.flatnonzero(so_far >= target).max(initial=-1) + 1) / len(so_far)


def percent(shares: Sequence[float], digits: int = 1, summary: Callable[..., float] = np.mean) -> str:
    known = [share for share in shares if not np.isnan(share)]
    return f"{100 * summary(known):.{digits}f}" if known else ""


def precision(train: Part, test: Part) -> Iterator[str]:
    """Both parts are pooled and split again at random, in their own sizes."""
    pooled, runs, stops = Part(train.texts + test.texts, train.labels + test.labels), [], 0
    for seed in range(RESPLITS):
        chance = np.random.default_rng(seed)
        parts = np.split(chance.permutation(len(pooled.texts)), [len(train.texts)])
        scored = Scored.of(*(rows_of(pooled, rows) for rows in parts))
        findings = scored.findings(chance)
        thresholds = [scored.threshold(target, findings) for target in TARGETS]
        stops += "stops" in thresholds
        runs.append([(*scored.accepting(it), scored.hindsight(at)) for it, at in zip(thresholds, TARGETS, strict=True)])
    for reached, share, hindsight in np.transpose(runs, (1, 2, 0)):
        yield from (percent(reached, summary=min), percent(share, 0), percent(hindsight, 0))
    yield str(stops)


def drift(train: Part, test: Part) -> Iterator[str]:
    scored, chance = Scored.of(train, test), np.random.default_rng(0)
    findings = scored.findings(chance)
    for target in TARGETS:
        threshold = scored.threshold(target, findings)
        yield threshold if isinstance(threshold, str) else percent(scored.accepting(threshold)[:1])
    reached = []
    for _, corpus in scored.lopsided(chance):
        findings = corpus.findings(chance)
        reached += [corpus.accepting(corpus.threshold(target, findings))[0] - target for target in TARGETS]
    yield from (str(np.isnan(reached).sum()), str(np.sum(np.array(reached) < -0.01)))


def checked(train: Part, test: Part) -> Iterator[str]:
    """Half of the runs are on the test part, and half on lopsided corpora."""
    scored, chance, runs, covered = Scored.of(train, test), np.random.default_rng(0), [], []
    corpora = [scored] * LOPSIDED_RUNS + [corpus for _, corpus in scored.lopsided(chance)]
    for corpus in corpora * 5:
        sample = corpus.take(chance.choice(len(corpus.truth), CHECKED, replace=False))
        found = sample.found
        thresholds = (statistics.least_confidence(found.confidence, sample.right, found.unsure, it) for it in TARGETS)
        runs.append(list(map(corpus.accepting, thresholds)))
        estimates, real = (
            statistics.shares(sample.truth, found.predicted, Counter(corpus.found.predicted)),
            Counter(corpus.truth),
        )
        covered += [it.low <= real[name] / len(corpus.truth) <= it.high for name, it in estimates.items()]
    for target, (reached, share) in zip(TARGETS, np.transpose(runs, (1, 2, 0)), strict=True):
        yield from (percent(np.isnan(reached), 0), percent(reached < target), percent(share, 0))
    yield percent(covered)


def shares(train: Part, test: Part) -> Iterator[str]:
    """Of the label that has 90%."""
    scored, chance, runs = Scored.of(train, test), np.random.default_rng(0), []
    for label, corpus in scored.lopsided(chance):
        findings, (place,) = corpus.findings(chance), scored.found.labels.places([label])
        counted = np.bincount(corpus.found.best, minlength=len(corpus.found.labels)) / len(corpus.truth)
        lost = lost_confidence(scored.classifier.calibration, findings)
        estimate, low, high = intervals(findings.mix, counted, counted, lost)[place]
        guided = corpus._replace(found=Rule(factors=tuple(findings.mix.factors)).applied(corpus.found))
        errors = abs(counted[place] - 0.9), abs(estimate - 0.9)
        runs.append([*errors, high - low, guided.right.mean() - corpus.right.mean(), low <= 0.9 <= high])
    *means, covered = np.transpose(runs)
    yield from (percent(scored.right), *map(percent, means), percent(covered, 0))


def recall(train: Part, test: Part) -> Iterator[str]:
    """For every label that has enough held-out documents."""
    scored, runs = Scored.of(train, test), []
    findings, held_out = scored.findings(np.random.default_rng(0)), scored.classifier.calibration
    if lost_confidence(held_out, findings) > MOST_LOST_CONFIDENCE:
        yield from ("stops", "", "", "")
        return
    for place, name in enumerate(scored.found.labels.names):
        if statistics.least_probability(known := held_out_probabilities(held_out, name), RECALL):
            wary = seems_rarer(findings, place)
            sought = Rule(sought=sought_for(place, name, RECALL, known, "", wary=wary)).applied(scored.found)
            runs.append([np.mean(found.best[scored.truth == name] == place) for found in (scored.found, sought)])
    without, with_it = np.transpose(runs)
    yield from (str(len(runs)), percent(without, summary=min), percent(with_it), percent(with_it, summary=min))


def speed(train: Part, test: Part) -> Iterator[str]:
    """Seconds to label the test part, repeated to 100 MB: with counts alone, with shares, and to a precision too."""
    classifier = Scored.of(train, test).classifier
    with tempfile.TemporaryDirectory() as folder:
        data, output = Path(folder, "in.jsonl"), Path(folder, "out.csv")
        data.write_text("".join(json.dumps({"text": text}) + "\n" for text in test.texts) * round(100 / test.megabytes))
        jobs = (
            lambda: Labeller(classifier).write(textnb.Corpus(data, labelled=False), output),
            lambda: textnb.label(classifier, data, output, force=True),
            lambda: textnb.label(classifier, data, output, force=True, precision=TARGETS[0]),
        )
        seconds = np.min([[timeit.timeit(job, number=1) for job in jobs] for _ in range(3)], axis=0)
    yield from (*(f"{each:.2f}" for each in seconds), f"{seconds[2] / seconds[0]:.2f}")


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
    yield from (f"{seconds[0]:.1f}", f"{seconds[1]:.2f}", f"{seconds[0] / seconds[1]:.1f}")


STUDIES: dict[Callable[[Part, Part], Iterator[str]], list[str]] = {
    precision: [*(f"{it:.2f}: {what}" for it in TARGETS for what in ("least", "accepted", "hindsight")), "stops"],
    drift: [*(f"{target:.2f}" for target in TARGETS), "lopsided: refused", "lopsided: short"],
    checked: [*(f"{it:.2f}: {what}" for it in TARGETS for what in ("refused", "short", "accepted")), "shares covered"],
    shares: ["accuracy", "error of count", "error of estimate", "width", "gain by `--priors`", "covered"],
    recall: ["labels", "least without", "mean with", "least with"],
    speed: ["counts, s", "shares, s", "precision, s", "ratio"],
    review: [f"{FIRST_LABELS} labels", f"+{REVIEWED} at random", f"+{REVIEWED} reviewed"],
    audit: ["cleanlab", "textnb", "cleanlab, s", "textnb, s", "ratio"],
}


def main() -> None:
    global cache
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=[study.__name__ for study in STUDIES])
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--cache", type=Path, help="a folder of your own, to keep models and predictions in")
    options = parser.parse_args()
    if cache := options.cache:
        cache.mkdir(exist_ok=True)
    study = next(study for study in STUDIES if study.__name__ == options.study)
    print("| corpus |", " | ".join(STUDIES[study]), "|\n|---" + "|--:" * len(STUDIES[study]) + "|")
    for folder in options.corpora:
        cells = study(read_part(folder, "train"), read_part(folder, "test"))
        print("|", " | ".join([folder.name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
