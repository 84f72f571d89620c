"""Time textnb and its peers side by side on corpora, and print how many times as fast textnb is.

    TEXTNB_EXTRAS=test,peers scripts/run python scripts/benchmark.py DATA/text [--only REGEX] [--corpora REGEX]

DATA/text has a folder for each corpus, as corpus_folder.py describes. Each time is the best of several runs, and
goes to standard error. fastText and Vowpal Wabbit need words with spaces between. Making those is timed for
Chinese, where it is rjieba's work, but not for other languages.
"""

import argparse
import functools
import pickle
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import fasttext
import peers
import vowpalwabbit
from corpus_folder import read_part
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import textnb

Run = Callable[[], object]

SECONDS_FOR_REPEATS = 1.5
SINGLE_TEXTS = 200
TEXTNB = Path(sys.executable).with_name("textnb")


class Race(NamedTuple):
    job: str
    ours: Run
    theirs: Run
    prepare: Run = lambda: None  # what is not to be timed


@functools.cache
def best_time(run: Run) -> float:
    """The first run warms up. It counts only where it is so slow that warming up cannot matter."""
    times: list[float] = []
    while len(times) < 20 and (sum(times[1:]) < SECONDS_FOR_REPEATS and sum(times) < 4 * SECONDS_FOR_REPEATS):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return min(times)


def process(*arguments: object) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(list(map(str, arguments)), check=True, capture_output=True)


class Bench:
    """What the races on one corpus need, each thing made when first used."""

    def __init__(self, folder: Path, scratch: Path) -> None:
        self.train, self.test, self.scratch = read_part(folder, "train"), read_part(folder, "test"), scratch
        self.chinese = self.train.is_chinese
        self.texts = self.train.texts + self.test.texts  # for the races that need no labels
        self.model = functools.cache(self.fit)
        self.fasttext = functools.cache(
            lambda ngrams: fasttext.train_supervised(str(self.fasttext_file), wordNgrams=ngrams, dim=50, verbose=0)
        )

    def fit(self, model: str) -> Any:
        return textnb.Classifier(model).fit(*self.train)

    @functools.cached_property
    def spaced_texts(self) -> list[str]:
        return peers.spaced(self.texts, chinese=self.chinese)

    @functools.cached_property
    def fasttext_file(self) -> Path:
        peers.write_fasttext_file(self.train, self.scratch / "train.txt")
        return self.scratch / "train.txt"

    @functools.cached_property
    def vowpal_wabbit_arguments(self) -> list[str]:
        lines = re.sub("[|:]", " ", self.fasttext_file.read_text("utf-8"))
        numbered = re.sub(r"^__label__(\d+)", lambda found: f"{int(found[1]) + 1} |", lines, flags=re.M)
        (self.scratch / "train.vw").write_text(numbered, "utf-8")
        return ["-d", str(self.scratch / "train.vw"), "--oaa", str(len(set(self.train.labels))), "--quiet"]

    @functools.cached_property
    def pipeline(self) -> Any:
        return make_pipeline(CountVectorizer(**peers.tokens(self.train)), MultinomialNB()).fit(*self.train)

    @functools.cached_property
    def saved(self) -> tuple[Path, Path]:
        """Our model and a pickled pipeline. For Chinese that does not even cut words, so it starts sooner."""
        self.model("auto").save(ours := self.scratch / "model")
        pipeline = make_pipeline(CountVectorizer(), MultinomialNB()).fit(*self.train)
        (theirs := self.scratch / "pipeline").write_bytes(pickle.dumps(pipeline))
        return ours, theirs

    def with_cutting(self, run: Run, texts: list[str]) -> Run:
        return (lambda: (peers.cut_only(texts), run())) if self.chinese else run

    def races(self) -> Iterator[Race]:
        yield from self.training_races()
        yield from self.bulk_races()
        yield from self.single_races()

    def training_races(self) -> Iterator[Race]:
        auto, hybrid, multinomial = (functools.partial(self.fit, name) for name in ("auto", "hybrid", "multinomial"))
        svm = functools.partial(peers.fit_svm, self.train)
        by_fasttext = self.with_cutting(lambda: peers.train_fasttext(self.fasttext_file), self.train.texts)
        by_vowpal_wabbit = self.with_cutting(
            lambda: vowpalwabbit.Workspace(arg_list=self.vowpal_wabbit_arguments).finish(), self.train.texts
        )
        yield Race("train `auto`, against the SVM", auto, svm)
        yield Race("train `auto`, against fastText", auto, by_fasttext, lambda: self.fasttext_file)
        yield Race("train `hybrid`, against the SVM", hybrid, svm)
        yield Race("train `multinomial`", multinomial, by_vowpal_wabbit, lambda: self.vowpal_wabbit_arguments)

    def bulk_races(self) -> Iterator[Race]:
        for job, ngrams in ("words to a matrix", 1), ("words and pairs to a matrix", 2):
            ours = textnb.Vectorizer(ngrams=ngrams)
            theirs = CountVectorizer(ngram_range=(1, ngrams), **peers.tokens(self.train))
            yield Race(job, *(functools.partial(side.fit_transform, self.texts) for side in (ours, theirs)))
        for model, ngrams in ("auto", 2), ("multinomial", 1):
            yield Race(
                f"predict in bulk, `{model}`",
                lambda model=model: self.model(model).predict(self.texts),
                self.with_cutting(lambda ngrams=ngrams: self.fasttext(ngrams).predict(self.spaced_texts), self.texts),
                lambda model=model, ngrams=ngrams: (self.model(model), self.fasttext(ngrams), self.spaced_texts),
            )

    def single_races(self) -> Iterator[Race]:
        texts = self.test.texts[:SINGLE_TEXTS]
        yield Race(
            "one text a call",
            lambda: [self.model("auto").predict([text]) for text in texts],
            lambda: [self.pipeline.predict([text]) for text in texts],
            lambda: (self.model("auto"), self.pipeline),
        )
        script = "import pickle, sys; pickle.load(open(sys.argv[1], 'rb')).predict(sys.argv[2:])"
        yield Race(
            "one text a process",
            lambda: process(TEXTNB, "classify", self.saved[0], "--", texts[0][:1000]),
            lambda: process(sys.executable, "-c", script, self.saved[1], texts[0][:1000]),
            lambda: self.saved,
        )


def ratio_of(race: Race, corpus: str) -> float:
    race.prepare()
    ours, theirs = best_time(race.ours), best_time(race.theirs)
    print(f"{corpus}, {race.job}: {ours:.4f} s against {theirs:.4f} s", file=sys.stderr, flush=True)
    return theirs / ours


def print_table(ratios: dict[str, dict[str, float]], megabytes: dict[str, float]) -> None:
    """`ratios` are by job, and then by corpus."""
    print("| corpus | MB |", " | ".join(ratios), "|\n|---|--:|" + "--:|" * len(ratios))
    for corpus, size in megabytes.items():
        print(f"| {corpus} | {size:.1f} |", " | ".join(f"{row[corpus]:.1f}" for row in ratios.values()), "|")
    for name, summary in ("lowest", min), ("geometric mean", statistics.geometric_mean), ("highest", max):
        print(f"| **{name}** | |", " | ".join(f"{summary(row.values()):.1f}" for row in ratios.values()), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", metavar="REGEX", help="run only the jobs whose names match")
    parser.add_argument("--corpora", default="", metavar="REGEX", help="run only on the corpora whose names match")
    arguments = parser.parse_args()
    folders = sorted(path.parent for path in arguments.folder.glob("*/train.jsonl.gz"))
    if not (folders := [folder for folder in folders if re.search(arguments.corpora, folder.name)]):
        parser.error(f"no such corpus in {arguments.folder} holds a train.jsonl.gz")
    ratios: dict[str, dict[str, float]] = {}
    megabytes = {}
    for folder in folders:
        with tempfile.TemporaryDirectory() as scratch:
            bench = Bench(folder, Path(scratch))
            megabytes[folder.name] = bench.train.megabytes + bench.test.megabytes
            for race in bench.races():
                if re.search(arguments.only, race.job):
                    ratios.setdefault(race.job, {})[folder.name] = ratio_of(race, folder.name)
        best_time.cache_clear()  # which would keep every corpus's models
    print_table(ratios, megabytes)


if __name__ == "__main__":
    main()
