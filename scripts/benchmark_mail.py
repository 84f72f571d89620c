"""Measure the mail filter beside bogofilter: how well each ranks spam, and how fast.

    python scripts/benchmark_mail.py STREAMS [accuracy] [lopsided] [foreign] [bulk] [single] [years]

STREAMS is a folder of tar files, each with a message in each file. The names sort in order of arrival and end in
`ham.eml` or `spam.eml`. spamassassin.tar.xz has the folders `ham` and `spam` instead, and is shuffled.
`bulk` and `single` read it alone.
The area is that above the ROC curve. It needs the programs bogofilter and spamc.
"""

import argparse
import contextlib
import random
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from email.parser import BytesHeaderParser
from email.utils import mktime_tz, parsedate_tz
from itertools import chain, pairwise, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from textnb.files.mail.fields import read_message
from textnb.mail.spam_filter import SpamFilter

UNORDERED = "spamassassin"
BY_ARRIVAL = "spamassassin by arrival"
WRONG_SHARE = 0.03
SCARCE_MESSAGES = 100
STORE_MESSAGES = 20_000
CHANGES = 10
FOREIGN_PAIRS = [("enron1", "zh_ccert"), ("spamassassin", "zh_ccert"), ("enron5", "spamassassin")]
BULK_MESSAGES = 30_000
SINGLE_MESSAGES = 500
TURN = 50
TEXTNB = [sys.executable, "-m", "textnb", "mail"]
ACCURACY_COLUMNS = (
    ["mail", "filter"],
    ["good messages lost", "good mail lost %", "spam not caught %", "spam called ham %", "unsure %", "area %", "ECE"],
)
RATE_COLUMNS = ["job"], ["textnb, messages/s", "bogofilter, messages/s", "ratio"]

Lessons = list[tuple[Path, bool]]  # each message, and whether it is taught as spam
Judged = Iterator[tuple[float, float, str]]  # a score to rank by, the probability of spam, and s, h or u


class Answers(NamedTuple):
    score: np.ndarray
    probability: np.ndarray
    verdict: np.ndarray
    is_spam: np.ndarray


def is_spam(path: Path) -> bool:
    return path.name.endswith("spam.eml") or path.parent.name == "spam"


def lessons_of(paths: list[Path], wrong_share: float = 0) -> Lessons:
    chance = random.Random(0)
    return [(path, is_spam(path) != (chance.random() < wrong_share)) for path in paths]


def bogofilter(folder: Path, flags: str, paths: list[Path]) -> list[str]:
    names = "".join(f"{path}\n" for path in paths)
    done = subprocess.run(["bogofilter", "-C", "-d", folder, "-b", flags], input=names, text=True, capture_output=True)
    if done.returncode > 2:
        sys.exit(done.stderr)
    return done.stdout.splitlines()


def teach_bogofilter(folder: Path, lessons: Lessons) -> None:
    for flag, label in ("-s", True), ("-n", False):
        if chosen := [path for path, spam in lessons if spam == label]:
            bogofilter(folder, flag, chosen)


def teach_textnb(folder: Path, lessons: Lessons) -> None:
    for label in True, False:
        SpamFilter(folder).learn(
            [read_message(path.read_bytes()) for path, spam in lessons if spam == label], spam=label
        )


def ask_bogofilter(folder: Path, paths: list[Path]) -> Judged:
    for line in bogofilter(folder, "-TT", paths):
        score = float(line.split()[-1])
        yield score, score, "s" if score >= 0.99 else "h" if score <= 0.45 else "u"  # its default cut-offs


def ask_textnb(folder: Path, paths: list[Path]) -> Judged:
    for verdict in SpamFilter(folder).check([read_message(path.read_bytes()) for path in paths]):
        yield verdict.score, verdict.probability, verdict.label[0]


FILTERS = {"textnb": (teach_textnb, ask_textnb), "bogofilter": (teach_bogofilter, ask_bogofilter)}


def replayed(name: str, blocks: list[Lessons], *, first_is_measured: bool = True) -> Answers:
    """Score each block, then learn it. The first is scored as unsure."""
    teach, ask = FILTERS[name]
    judged = [(0.0 if name == "textnb" else 0.5, 0.5, "u")] * len(blocks[0]) if first_is_measured else []
    with tempfile.TemporaryDirectory() as folder:
        for earlier, block in pairwise(blocks):
            teach(Path(folder), earlier)
            judged += ask(Path(folder), [path for path, _ in block])
    truth = [is_spam(path) for block in blocks for path, _ in block][-len(judged) :]
    return Answers(*map(np.array, zip(*judged, strict=True)), np.array(truth))


def in_growing_blocks(lessons: Lessons) -> list[Lessons]:
    starts = [*range(0, 100, 5), *range(100, 500, 20), *range(500, 2000, 50), *range(2000, len(lessons), 500)]
    return [lessons[start:end] for start, end in pairwise([*starts, len(lessons)]) if start < len(lessons)]


def print_row(stream: str, name: str, parts: list[Answers]) -> None:
    """The area is the mean of the parts' own; the rest counts all their messages together."""
    _, probability, verdict, spam = map(np.concatenate, zip(*parts, strict=True))
    tenths = np.minimum(10 * probability, 9).astype(int)
    error = np.abs(np.bincount(tenths, probability - spam)).sum() / len(spam)
    lost, area = verdict[~spam] == "s", np.mean([area_above_curve(part) for part in parts])
    shares = [f"{100 * share.mean():.1f}" for share in (verdict[spam] != "s", verdict[spam] == "h", verdict == "u")]
    print_cells(stream, name, lost.sum(), f"{100 * lost.mean():.2f}", *shares, f"{100 * area:.3f}", f"{error:.3f}")


def print_cells(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(title: str, names: Sequence[str], figures: Sequence[str]) -> None:
    print(f"\n{title}\n")
    print_cells(*names, *figures)
    print("|" + "---|" * len(names) + "--:|" * len(figures))


def area_above_curve(answers: Answers) -> float:
    spam = answers.is_spam
    outranked = rankdata(answers.score)[spam].sum() - spam.sum() * (spam.sum() + 1) / 2
    return float(1 - outranked / spam.sum() / (~spam).sum())


def arrival(path: Path) -> float:
    """When the last server received the message, or else when it says that it was written."""
    with path.open("rb") as file:
        headers = BytesHeaderParser().parse(file)
    for value in (*headers.get_all("received", ()), headers.get("date")):
        if date := parsedate_tz(str(value).rpartition(";")[2]):
            return mktime_tz(date)
    return 0


def accuracy(streams: dict[str, list[Path]]) -> None:
    for wrong_share in 0, WRONG_SHARE:
        print_heading(f"{wrong_share:.0%} of the lessons wrong", *ACCURACY_COLUMNS)
        for name in FILTERS:
            parts = []
            for stream, paths in streams.items():
                parts.append(replayed(name, in_growing_blocks(lessons_of(paths, wrong_share))))
                print_row(stream, name, parts[-1:])
            print_row("all", name, parts)
            print_row("all, messages 101 to 300", name, [Answers(*(each[100:300] for each in part)) for part in parts])
            if UNORDERED in streams and not wrong_share:
                by_arrival = lessons_of(sorted(streams[UNORDERED], key=lambda path: (arrival(path), path)))
                print_row(BY_ARRIVAL, name, [replayed(name, in_growing_blocks(by_arrival))])


def lopsided(streams: dict[str, list[Path]]) -> None:
    """Learn the first two thirds of each stream, with only a few of one label, and score the rest."""
    print_heading(f"only {SCARCE_MESSAGES} lessons of one label", *ACCURACY_COLUMNS)
    for (scarce, label), name in product([("spam", True), ("ham", False)], FILTERS):
        parts = []
        for paths in streams.values():
            lessons, cut = lessons_of(paths), 2 * len(paths) // 3
            few = [lesson for lesson in lessons[:cut] if lesson[1] == label]
            taught = random.Random(0).sample(few, min(len(few), SCARCE_MESSAGES))
            taught += [lesson for lesson in lessons[:cut] if lesson[1] != label]
            parts.append(replayed(name, [taught, lessons[cut:]], first_is_measured=False))
        print_row(f"all, little {scarce}", name, parts)


def foreign(streams: dict[str, list[Path]]) -> None:
    """Learn one stream and score another, with no lesson on it."""
    print_heading("2,500 messages of one stream learnt, and 600 of another scored", *ACCURACY_COLUMNS)
    for (known, new), name in product(FOREIGN_PAIRS, FILTERS):
        blocks = [lessons_of(streams[known][:2500]), lessons_of(streams[new][:600])]
        print_row(f"{known}, then {new}", name, [replayed(name, blocks, first_is_measured=False)])


def race(job: str, count: int, ours: Callable[[], object], theirs: Callable[[], object]) -> None:
    """Each side's median of three turns, after one to warm up."""
    seconds: tuple[list[float], list[float]] = [], []
    for _ in range(4):
        for side, times in zip((ours, theirs), seconds, strict=True):
            start = time.perf_counter()
            side()
            times.append(time.perf_counter() - start)
    textnb, peer = (count / statistics.median(times[1:]) for times in seconds)
    print_rates(job, textnb, peer)


def print_rates(job: str, textnb: float, peer: float) -> None:
    print_cells(job, f"{textnb:,.0f}", f"{peer:,.0f}", f"{textnb / peer:.2f}")


def bulk(paths: list[Path], work: Path) -> None:
    (work / "bulk").mkdir()
    copies = [work / "bulk" / str(number) for number in range(BULK_MESSAGES)]
    for number, copy in enumerate(copies):
        shutil.copyfile(paths[number % len(paths)], copy)
    check = [*TEXTNB, "check", "--store", work / "store", work / "bulk"]
    print_heading("Many messages, as a whole process", *RATE_COLUMNS)
    race(
        f"check {BULK_MESSAGES:,} messages",
        BULK_MESSAGES,
        lambda: subprocess.run(check, check=True, capture_output=True),
        lambda: bogofilter(work, "-T", copies),
    )


@contextlib.contextmanager
def server(work: Path, *address: str) -> Iterator[str]:
    """Gives the port or the socket that it listens on."""
    serve = [*TEXTNB, "serve", "--store", work / "store", *address]
    with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        try:
            line = next(line for line in process.stderr if line.startswith("listening on "))
            threading.Thread(target=process.stderr.read, daemon=True).start()  # or the log would fill the pipe
            yield line.strip().removeprefix("listening on ").removeprefix("127.0.0.1:")
        finally:
            process.terminate()


def single(paths: list[Path], work: Path) -> None:
    """The sides take turns of a few messages, so that a busy moment slows all alike. The first round warms up."""
    sample = random.Random(0).sample(paths, min(SINGLE_MESSAGES, len(paths)))
    with server(work, "--port", "0") as port, server(work, "--socket", str(work / "socket")) as socket:
        commands = {
            "bogofilter": ["bogofilter", "-C", "-d", str(work), "-T"],
            "spamc over TCP": ["spamc", "-x", "-c", "-d", "127.0.0.1", "-p", port],
            "spamc over a Unix socket": ["spamc", "-x", "-c", "-U", socket],
        }
        seconds = {side: [0.0] * 4 for side in commands}
        for number, first, side in product(range(4), range(0, len(sample), TURN), commands):
            start = time.perf_counter()
            for path in sample[first : first + TURN]:
                with path.open("rb") as message:
                    done = subprocess.run(commands[side], stdin=message, stdout=subprocess.DEVNULL)
                assert done.returncode <= 2, side
            seconds[side][number] += time.perf_counter() - start
    rates = {side: len(sample) / statistics.median(times[1:]) for side, times in seconds.items()}
    peer = rates.pop("bogofilter")
    print_heading("A process for each message", *RATE_COLUMNS)
    for side, rate in rates.items():
        print_rates(side, rate, peer)


def years(paths: list[Path], work: Path) -> None:
    """On a large store: its size, and spamc just after each change, while the server fits its model again."""

    def spamc(path: Path, *flags: str) -> float:
        start = time.perf_counter()
        with path.open("rb") as message:
            done = subprocess.run(["spamc", "-x", "-U", socket, *flags], stdin=message, stdout=subprocess.DEVNULL)
        assert done.returncode <= 1
        return time.perf_counter() - start

    probes = paths[:TURN]
    with server(work, "--socket", str(work / "socket"), "--allow-tell") as socket:
        ours, theirs = (
            sum(file.stat().st_size for file in (work / "store").iterdir()),
            (work / "wordlist.db").stat().st_size,
        )
        held = sum(SpamFilter(work / "store").store.totals())
        print_heading("A large store on disk", [], ["messages", "textnb, MB", "bogofilter, MB", "ratio"])
        print_cells(f"{held:,}", f"{ours / 1e6:.1f}", f"{theirs / 1e6:.1f}", f"{ours / theirs:.2f}")
        figures = ["warm, ms", "first call, ms", "ratio", f"next {len(probes)} calls, ms", "slowest call, ms"]
        print_heading("spamc on that store", ["after a"], figures)
        warm = [spamc(path, "-c") for path in probes * 3][len(probes) :]
        for change in "relabel", "forget":
            first, later = [], []
            for path in paths[-CHANGES:]:
                spamc(path, "-L", "forget" if change == "forget" else "ham" if is_spam(path) else "spam")
                first.append(spamc(probes[len(first)], "-c"))
                later += [spamc(probe, "-c") for probe in probes]
            usual, at_once, meanwhile = (1000 * statistics.median(times) for times in (warm, first, later))
            cells = f"{usual:.1f}", f"{at_once:.1f}", f"{at_once / usual:.2f}", f"{meanwhile:.1f}"
            print_cells(change, *cells, f"{1000 * max(first + later):.0f}")


def extracted(folder: Path, work: Path) -> dict[str, list[Path]]:
    streams = {}
    for file in sorted(folder.glob("*.tar*")):
        name = file.name.partition(".")[0]
        with tarfile.open(file) as archive:
            archive.extractall(work / name, filter="data")
        streams[name] = sorted(path for path in (work / name).rglob("*") if path.is_file())
        if name == UNORDERED:
            random.Random(0).shuffle(streams[name])
    return streams


def taught(paths: list[Path], work: Path) -> Path:
    work.mkdir()
    teach_bogofilter(work, lessons_of(paths))
    teach_textnb(work / "store", lessons_of(paths))
    return work


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("streams", type=Path)
    parser.add_argument("jobs", nargs="*", default=["accuracy", "lopsided", "foreign", "bulk", "single", "years"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        streams = extracted(options.streams, work)
        for measure in accuracy, lopsided, foreign:
            if measure.__name__ in options.jobs:
                measure(streams)
        for job in bulk, single:
            if job.__name__ in options.jobs:
                paths = sorted(streams[UNORDERED])
                job(paths, taught(paths, work / job.__name__))
        if "years" in options.jobs:
            every = list(
                {read_message(path.read_bytes()).identity(): path for path in chain(*streams.values())}.values()
            )
            paths = random.Random(0).sample(every, min(STORE_MESSAGES, len(every)))
            years(paths, taught(paths, work / "years"))


if __name__ == "__main__":
    main()
