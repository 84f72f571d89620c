"""Whole-process `train` and `label` on large files, against the same work in memory.

    scripts/run python scripts/benchmark_scale.py [--megabytes 1000] [--only long tiny growth default-train]

The text is made up: words drawn by Zipf's law from a vocabulary of a million. At the full size the files take
about 7 GB of the temporary folder.
"""

import argparse
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

WORDS_A_TEXT = {"long": 300, "tiny": 8}
JOBS = (*WORDS_A_TEXT, "growth", "default-train")
FIGURES = "seconds", "CPU seconds", "MB a second", "peak MB"
VOCABULARY, LABELS = 1_000_000, tuple(f"topic{number}" for number in range(20))


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def made_up_rows(length: str) -> Iterator[Any]:
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc

    random = np.random.default_rng(0)
    ranks = np.arange(VOCABULARY)
    bounds = np.append(0, np.cumsum(random.integers(1, 5, VOCABULARY) + np.log10(ranks + 1).astype(int)))
    letters = random.integers(ord("a"), ord("z") + 1, bounds[-1], np.uint8).tobytes().decode()
    words = pa.array([letters[bounds[rank] : bounds[rank + 1]] for rank in ranks])
    tail = -0.15  # the odds of a rank are (rank + 3) ** (tail - 1)
    while True:
        sizes = random.integers(1, 2 * WORDS_A_TEXT[length], 2_000_000 // WORDS_A_TEXT[length])
        labels = random.integers(len(LABELS), size=len(sizes))
        drawn = random.uniform((VOCABULARY + 2.0) ** tail, 3.0**tail, sizes.sum()) ** (1 / tail) - 3
        chosen = drawn.astype(np.int32) ^ np.repeat(labels, sizes)
        texts = pc.binary_join(pa.ListArray.from_arrays(np.append(0, sizes.cumsum()), words.take(chosen)), " ")
        yield pa.record_batch({"text": texts, "label": pa.array(LABELS).take(labels)})


def write_corpus(stem: Path, megabytes: int) -> None:
    """The same rows as JSON Lines, of this size, and as Parquet."""
    import pyarrow as pa
    import pyarrow.parquet

    from textnb.support.arrow import content, joined

    schema = pa.schema({"text": pa.string(), "label": pa.string()})
    with (
        stem.with_suffix(".jsonl").open("wb") as lines,
        pyarrow.parquet.ParquetWriter(stem.with_suffix(".parquet"), schema) as parquet,
    ):
        for rows in made_up_rows(stem.name):
            lines.write(content(joined('{"text":"', rows["text"], '","label":"', rows["label"], '"}\n')))
            parquet.write(rows)
            if lines.tell() >= megabytes * 1e6:
                break
    os.sync()


def seconds_in_memory(path: Path) -> tuple[float, float]:
    from textnb.classifier.text import Classifier
    from textnb.files.corpus import Corpus

    texts, labels = Corpus(path).whole()
    Classifier("multinomial").fit(texts[:1000], labels[:1000]).classify(texts[:1000])
    started = time.perf_counter()
    classifier = Classifier("multinomial").fit(texts, labels)
    trained = time.perf_counter()
    classifier.classify(texts)
    return trained - started, time.perf_counter() - trained


def elsewhere(work: Callable[..., Any], *arguments: Any) -> Any:
    """A child's peak memory starts from its parent's, so this process must stay small."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def textnb(*arguments: object) -> Run:
    started = time.perf_counter()
    command = [sys.executable, "-m", "textnb", *map(str, arguments), "--force"]
    with tempfile.TemporaryFile() as said:
        process = subprocess.Popen(command, stdout=said, stderr=said)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            said.seek(0)
            sys.exit(said.read().decode())
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Run(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak)


def corpus(folder: Path, length: str, megabytes: int) -> Path:
    if not (path := folder / f"{length}.jsonl").exists():
        elsewhere(write_corpus, folder / length, megabytes)
    return path


def labelled(data: Path) -> Run:
    output = data.with_stem("out")
    run = textnb("label", data.with_name("model"), data, "-o", output)
    output.unlink()
    return run


def trained(data: Path) -> Run:
    return textnb("train", data, "-o", data.with_name("model"), "--model", "multinomial")


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print("|", " | ".join(header), "|\n|---" + "|--:" * (len(header) - 1) + "|")
    for row in rows:
        print("|", " | ".join(row), "|")
    print(flush=True)


def figures(run: Run, megabytes: float) -> list[str]:
    return [
        f"{run.seconds:.1f}",
        f"{run.cpu_seconds:.1f}",
        f"{megabytes / run.seconds:.0f}",
        f"{run.peak_megabytes:,.0f}",
    ]


def rates(lines: Path) -> None:
    rows = []
    in_memory, megabytes = elsewhere(seconds_in_memory, lines), lines.stat().st_size / 1e6
    for data in lines, lines.with_suffix(".parquet"):
        for name, run, seconds in zip(("train", "label"), (trained(data), labelled(data)), in_memory, strict=True):
            rows.append(
                [f"`{name}` {data.name}", *figures(run, megabytes), f"{seconds:.1f}", f"{seconds / run.seconds:.2f}"]
            )
    print_table(["multinomial", *FIGURES, "seconds in memory", "share of that rate"], rows)


def growth(lines: Path) -> None:
    """The first fifth of the corpus, against that ten times over."""
    small, large = lines.with_stem("small"), lines.with_stem("large")
    with lines.open("rb") as source, small.open("wb") as file:
        while file.tell() < lines.stat().st_size // 5:
            file.writelines(source.readlines(1 << 20))
    with large.open("wb") as file:
        for _ in range(10):
            with small.open("rb") as source:
                shutil.copyfileobj(source, file)
    os.sync()
    trained(small)
    rows = []
    for data in small, large:
        megabytes = data.stat().st_size / 1e6
        rows.append([f"`label` {megabytes:,.0f} MB", *figures(labelled(data), megabytes)])
        data.unlink()
    print_table(["multinomial", *FIGURES], rows)


def default_training(lines: Path) -> None:
    megabytes, plain = lines.stat().st_size / 1e6, (trained(lines), labelled(lines))
    blended = textnb("train", lines, "-o", lines.with_name("model")), labelled(lines)
    rows = [
        [f"`{name}`, {model}", *figures(run, megabytes), f"{peer.seconds / run.seconds:.2f}"]
        for name, peer, ours in zip(("train", "label"), plain, blended, strict=True)
        for model, run in (("multinomial", peer), ("`auto`", ours))
    ]
    print_table([f"{megabytes:,.0f} MB", *FIGURES, "share of multinomial's rate"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--only", nargs="+", choices=JOBS, default=JOBS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="textnb-") as folder:
        for name in options.only:
            job = {"growth": growth, "default-train": default_training}.get(name, rates)
            job(corpus(Path(folder), name if name in WORDS_A_TEXT else "long", options.megabytes))


if __name__ == "__main__":
    main()
