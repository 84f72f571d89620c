"""Measure the mail filter beside bogofilter: how well each ranks spam, and how fast.

    python scripts/benchmark_mail.py CORPUS [accuracy] [bulk] [single]

CORPUS is a folder, or a tar file of one, with a message in each file of `ham/` and `spam/`.
It needs the programs bogofilter and spamc.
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
from collections.abc import Callable, Iterator
from email.parser import BytesHeaderParser
from email.utils import mktime_tz, parsedate_tz
from itertools import product
from pathlib import Path

import numpy as np
from scipy.stats import rankdata

from textnb.files.mail.fields import read_message
from textnb.mail.spam_filter import SpamFilter

BLOCK = 200
ORDERS = ["0", "10", "11", "12", "13", "time"]
BULK_MESSAGES = 30_000
SINGLE_MESSAGES = 500
TURN = 50
TEXTNB = [sys.executable, "-m", "textnb", "mail"]

Judged = Iterator[tuple[float, str]]  # a score, and s, h or u


def is_spam(path: Path) -> bool:
    return path.parent.name == "spam"


def bogofilter(folder: Path, flags: str, paths: list[Path]) -> list[str]:
    names = "".join(f"{path}\n" for path in paths)
    done = subprocess.run(["bogofilter", "-C", "-d", folder, "-b", flags], input=names, text=True, capture_output=True)
    if done.returncode > 2:
        sys.exit(done.stderr)
    return done.stdout.splitlines()


def teach_bogofilter(folder: Path, paths: list[Path]) -> None:
    for flag, spam in ("-s", True), ("-n", False):
        if chosen := [path for path in paths if is_spam(path) == spam]:
            bogofilter(folder, flag, chosen)


def replay_bogofilter(folder: Path, blocks: list[list[Path]]) -> Judged:
    for number, block in enumerate(blocks):
        for line in bogofilter(folder, "-TT", block) if number else ():
            score = float(line.split()[-1])
            yield score, "s" if score >= 0.99 else "h" if score <= 0.45 else "u"  # its default cut-offs
        teach_bogofilter(folder, block)


def replay_textnb(folder: Path, blocks: list[list[Path]]) -> Judged:
    spam_filter = SpamFilter(folder)
    for number, block in enumerate(blocks):
        mails = {path: read_message(path.read_bytes()) for path in block}
        if number:
            yield from ((verdict.score, verdict.label[0]) for verdict in spam_filter.check(list(mails.values())))
        for spam in True, False:
            spam_filter.learn([mail for path, mail in mails.items() if is_spam(path) == spam], spam=spam)


def measures(judged: Judged, spam: np.ndarray) -> list[float]:
    """The area above the ROC curve, good mail lost, spam called ham, spam not called spam, and unsure, in percent."""
    scores, verdicts = map(np.array, zip(*judged, strict=True))
    outranked = rankdata(scores)[spam].sum() - spam.sum() * (spam.sum() + 1) / 2
    shares = verdicts[~spam] == "s", verdicts[spam] == "h", verdicts[spam] != "s", verdicts == "u"
    return [100 * (1 - outranked / spam.sum() / (~spam).sum()), *(100 * share.mean() for share in shares)]


def arrival(path: Path) -> float:
    """When the last server received the message, or else when it says that it was written."""
    with path.open("rb") as file:
        headers = BytesHeaderParser().parse(file)
    for value in (*headers.get_all("received", ()), headers.get("date")):
        if date := parsedate_tz(str(value).rpartition(";")[2]):
            return mktime_tz(date)
    return 0


def ordered(paths: list[Path], order: str) -> list[Path]:
    if order == "time":
        return sorted(paths, key=arrival)
    shuffled = paths.copy()
    random.Random(int(order)).shuffle(shuffled)
    return shuffled


def accuracy(paths: list[Path], orders: list[str]) -> None:
    print("| filter | order | 1-AUC % | ham lost % | spam called ham % | spam not caught % | unsure % |")
    for name, replay in ("textnb", replay_textnb), ("bogofilter", replay_bogofilter):
        rows = {}
        for label in orders:
            order = ordered(paths, label)
            blocks = [order[start : start + BLOCK] for start in range(0, len(order), BLOCK)]
            with tempfile.TemporaryDirectory() as folder:
                rows[label] = measures(replay(Path(folder), blocks), np.array(list(map(is_spam, order[BLOCK:]))))
        if len(shuffles := [row for label, row in rows.items() if label != "time"]) > 1:
            rows["mean of shuffles"] = np.mean(shuffles, axis=0).tolist()
        for label, row in rows.items():
            print(f"| {name} | {label} | {row[0]:.4f} | {row[1]:.3f} |", *(f"{cell:.1f} |" for cell in row[2:]))


def race(job: str, count: int, ours: Callable[[], object], theirs: Callable[[], object]) -> None:
    """Each side's median of three turns, after one to warm up."""
    seconds: tuple[list[float], list[float]] = [], []
    for _ in range(4):
        for side, times in zip((ours, theirs), seconds, strict=True):
            start = time.perf_counter()
            side()
            times.append(time.perf_counter() - start)
    textnb, peer = (count / statistics.median(times[1:]) for times in seconds)
    print(f"{job}: textnb {textnb:,.0f} messages/s, bogofilter {peer:,.0f}, ratio {textnb / peer:.2f}")


def bulk(paths: list[Path], work: Path) -> None:
    (work / "bulk").mkdir()
    copies = [work / "bulk" / str(number) for number in range(BULK_MESSAGES)]
    for number, copy in enumerate(copies):
        shutil.copyfile(paths[number % len(paths)], copy)
    check = [*TEXTNB, "check", "--store", work / "store", work / "bulk"]
    race(
        f"{BULK_MESSAGES:,} messages, whole process",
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
    for side, rate in rates.items():
        print(f"a process for each message, {side}: {rate:,.0f} messages/s, ratio {rate / rates['bogofilter']:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("jobs", nargs="*", default=["accuracy", "bulk", "single"])
    parser.add_argument("--orders", nargs="+", default=ORDERS, help="seeds of shuffles, or `time` for order of arrival")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work, corpus = Path(folder), options.corpus
        if corpus.is_file():
            with tarfile.open(corpus) as archive:
                archive.extractall(corpus := work / "corpus", filter="data")
        paths = sorted([*corpus.rglob("ham/*"), *corpus.rglob("spam/*")])
        if "accuracy" in options.jobs:
            accuracy(paths, options.orders)
        if timed := [job for job in (bulk, single) if job.__name__ in options.jobs]:
            teach_bogofilter(work, paths)
            for label in sorted({path.parent for path in paths}):
                learn = [*TEXTNB, "learn", "--store", work / "store", f"--{label.name}", label]
                subprocess.run(learn, check=True, capture_output=True)
            for job in timed:
                job(paths, work)


if __name__ == "__main__":
    main()
