"""Time training on a folder of documents, beside a pypdf, python-docx and python-pptx script that feeds scikit-learn.

    scripts/run python scripts/benchmark_documents.py CORPUS FOLDER [--documents N] [--runs N]

CORPUS is an English corpus as `corpus_folder.py` reads it. Unless FOLDER exists, its texts are written there, three to
a document, with a subfolder for each label. Of ten documents, five are PDF, four Word and one PowerPoint.
Each figure is a whole process, and the best of some alternating runs after one that warms up.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import textwrap
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from pathlib import Path

import docx
import pptx
import pypdf
from corpus_folder import read_part

TEXTS_A_DOCUMENT = 3
LINES_A_PAGE, LINES_A_SLIDE = 50, 15


def write_pdf(path: Path, lines: list[str]) -> None:
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(f"{path}.pdf")
    for start in range(0, len(lines), LINES_A_PAGE):
        page = canvas.beginText(40, 800)
        page.textLines(lines[start : start + LINES_A_PAGE])
        canvas.drawText(page)
        canvas.showPage()
    canvas.save()


def write_docx(path: Path, lines: list[str]) -> None:
    document = docx.Document()
    for line in lines:
        document.add_paragraph(line)
    document.save(f"{path}.docx")


def write_pptx(path: Path, lines: list[str]) -> None:
    deck = pptx.Presentation()
    for start in range(0, len(lines), LINES_A_SLIDE):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.placeholders[1].text = "\n".join(lines[start : start + LINES_A_SLIDE])
    deck.save(f"{path}.pptx")


def make_folder(corpus: Path, folder: Path, count: int) -> None:
    by_label = defaultdict(list)
    for text, label in zip(*read_part(corpus, "train"), strict=True):
        by_label[label].append(re.sub("[^!-~]+", " ", text))
    writers = cycle([write_pdf] * 5 + [write_docx] * 4 + [write_pptx])
    for label, texts in by_label.items():
        (folder / label).mkdir(parents=True)
        endless = cycle(texts)
        for number in range(count // len(by_label)):
            lines = textwrap.wrap(" ".join(islice(endless, TEXTS_A_DOCUMENT)), 90)
            next(writers)(folder / label / str(number), lines)


def peer_text(path: Path) -> str:
    if path.suffix == ".pdf":
        return "\n".join(page.extract_text() for page in pypdf.PdfReader(path).pages)
    if path.suffix == ".docx":
        return "\n".join(paragraph.text for paragraph in docx.Document(str(path)).paragraphs)
    slides = pptx.Presentation(str(path)).slides
    return "\n".join(shape.text for slide in slides for shape in slide.shapes if shape.has_text_frame)


def train_peer(folder: Path, processes: int) -> None:
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB

    paths = sorted(folder.glob("*/*"))
    if processes == 1:
        texts = list(map(peer_text, paths))
    else:
        with ProcessPoolExecutor(processes) as pool:
            texts = list(pool.map(peer_text, paths, chunksize=16))
    MultinomialNB().fit(CountVectorizer().fit_transform(texts), [path.parent.name for path in paths])


def timed(command: list[str]) -> tuple[float, float]:
    """Seconds on the clock, and of all the cores together."""
    began, before = time.perf_counter(), os.times()
    subprocess.run(command, check=True, capture_output=True)
    after = os.times()
    used = after.children_user + after.children_system - before.children_user - before.children_system
    return time.perf_counter() - began, used


def report(corpus: Path, folder: Path, runs: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        ours = [sys.executable, "-m", "textnb", "train", str(folder), "-o", f"{scratch}/model.textnb", "--force"]
        peer = [sys.executable, __file__, str(corpus), str(folder), "--peer"]
        commands = {
            "textnb, multinomial": [*ours, "--model", "multinomial"],
            "textnb, auto": ours,
            "the script": [*peer, "1"],
            "the script, on every core": [*peer, str(os.cpu_count())],
        }
        _, *rounds = [{name: timed(command) for name, command in commands.items()} for _ in range(runs + 1)]
    print("| | seconds | CPU seconds |\n|---|--:|--:|")
    for name in commands:
        seconds, used = min(each[name] for each in rounds)
        print(f"| {name} | {seconds:.1f} | {used:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--documents", type=int, default=2000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--peer", type=int, metavar="PROCESSES", help="only run the script, once")
    options = parser.parse_args()
    if not options.folder.exists():
        make_folder(options.corpus, options.folder, options.documents)
    if options.peer:
        train_peer(options.folder, options.peer)
    else:
        report(options.corpus, options.folder, options.runs)


if __name__ == "__main__":
    main()
