"""Measure `textnb mail sort` on real mail: how much of the new mail it files, how rightly, and how fast.

    python scripts/benchmark_sorting.py DATA [lists] [news] [strangers]

DATA holds mail/spamassassin.tar.xz and text/20news. Each case is made as a Maildir, and sorted by the command.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tarfile
import tempfile
import time
from collections import Counter, defaultdict
from email.parser import BytesHeaderParser
from email.utils import mktime_tz, parsedate_tz
from pathlib import Path

from benchmark_mail import print_cells, print_heading
from corpus_folder import read_part

Filed = list[tuple[str, bytes]]  # each message, with the folder that it belongs in

OLD_SHARE = 0.8
LEAST_LIST = 50  # messages, for a mailing list to have a folder
MONTH = 30 * 86400
NUMBER = re.compile(rb"X-Number: (\d+)")
FIGURES = ["old messages", "new messages", "folders in use", "moved", "precision %", "held-out precision %", "recall %"]
FIGURES += ["good messages to Junk", "first run, s", "--apply, s", "nothing new, s"]


def lists(data: Path) -> tuple[Filed, Filed]:
    """A folder for each mailing list, spam in Junk, and the rest in the inbox. The newest fifth of each is new."""
    dated = []
    with tarfile.open(data / "mail/spamassassin.tar.xz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            content = re.sub(rb"\AFrom .*\n", b"", archive.extractfile(member).read())
            headers = BytesHeaderParser().parsebytes(content)
            arrival = parsedate_tz(str(headers.get("received", "")).rpartition(";")[2])
            named = re.search(r"<([\w-]+)", str(headers.get("list-id", "")))
            folder = "Junk" if Path(member.name).parent.name == "spam" else named[1] if named else "INBOX"
            dated.append((mktime_tz(arrival) if arrival else 0, folder, content))
    sizes, folders = Counter(folder for _, folder, _ in dated), defaultdict(list)
    for _, folder, content in sorted(dated):
        folders[folder if sizes[folder] >= LEAST_LIST else "INBOX"].append(content)
    old, new = [], []
    for folder, contents in folders.items():
        cut = int(OLD_SHARE * len(contents))
        old += [(folder, content) for content in contents[:cut]]
        new += [(folder, content) for content in contents[cut:]]
    return old, new


def news(data: Path) -> tuple[Filed, Filed]:
    """A folder for each newsgroup. The test part, which is later, is new."""
    old, new = (
        [
            (label.replace(".", "-"), text.encode())
            for text, label in zip(*read_part(data / "text/20news", part), strict=True)
        ]
        for part in ("train", "test")
    )
    return old, new


def strangers(data: Path) -> tuple[Filed, Filed]:
    """The same, but the four sci groups have no folder, and nothing shows that such mail stays in the inbox."""
    old, new = news(data)
    known = [(folder, content) for folder, content in old if not folder.startswith("sci")]
    return known, [("INBOX" if folder.startswith("sci") else folder, content) for folder, content in new]


def place(root: Path, folder: str) -> Path:
    return root if folder == "INBOX" else root / f".{folder}"


def write_maildir(root: Path, old: Filed, new: Filed) -> None:
    for folder in {"INBOX", *(folder for folder, _ in old)}:
        for part in "cur", "new", "tmp":
            (place(root, folder) / part).mkdir(parents=True, exist_ok=True)
    for number, (folder, content) in enumerate(old):
        (file := place(root, folder) / "cur" / f"{number}.old:2,S").write_bytes(content)
        os.utime(file, (time.time() - MONTH,) * 2)
    for number, (_, content) in enumerate(new):
        (root / "new" / f"{number}.new").write_bytes(b"X-Number: %d\n%b" % (number, content))


def processor_seconds() -> float:
    spent = os.times()
    return spent.children_user + spent.children_system


def timed(root: Path, *options: str) -> tuple[dict, float]:
    command = [sys.executable, "-m", "textnb", "mail", "sort", root, "--store", root.parent / "store", "--json"]
    start = processor_seconds()
    done = subprocess.run([*command, *options], stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout), processor_seconds() - start


def measure(case: str, old: Filed, new: Filed) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        write_maildir(root := Path(scratch) / "Maildir", old, new)
        (preview, first), (_, applying), (_, idle) = timed(root), timed(root, "--apply"), timed(root, "--apply")
        moved = [
            (file.parent.parent.name[1:], new[int(NUMBER.match(file.read_bytes())[1])][0])
            for file in root.glob(".*/new/*")
        ]
    used = [folder for folder in preview["folders"] if folder["in_use"]]
    promised = sum(folder["precision"] * folder["held_out"] for folder in used) / sum(f["held_out"] for f in used)
    right = sum(folder == truth for folder, truth in moved)
    to_file = sum(folder != "INBOX" for folder, _ in new)
    counts = [f"{len(each):,}" for each in (old, new, used, moved)]
    shares = [f"{100 * share:.1f}" for share in (right / len(moved), promised, right / to_file)]
    lost = sum(folder == "Junk" != truth for folder, truth in moved)
    print_cells(case, *counts, *shares, lost, *(f"{seconds:.1f}" for seconds in (first, applying, idle)))


def main() -> None:
    cases = {case.__name__: case for case in (lists, news, strangers)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", nargs="*")
    arguments = parser.parse_args()
    print_heading("Sorting a Maildir; times are processor seconds", ["case"], FIGURES)
    for name in arguments.cases or cases:
        measure(name, *cases[name](arguments.data))


if __name__ == "__main__":
    main()
