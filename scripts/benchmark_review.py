"""How soon is the review usable, how soon does the next document follow a key, and in how much memory?

It drives the real command in Chromium. The corpus repeats a public one, with each copy made a different text.

scripts/run python scripts/benchmark_review.py DATA/text/20news --rows 100000
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from corpus_folder import read_part
from playwright.sync_api import Page, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
# In the page: from the key going down to the frame that shows another document.
TIMER = """() => {
  window.waits = [];
  let pressed = null;
  document.addEventListener("keydown", (event) => (pressed = event.timeStamp), true);
  const shown = () => requestAnimationFrame(() => window.waits.push(performance.now() - pressed));
  new MutationObserver(shown).observe(document.getElementById("card"), { attributes: true });
}"""


def peak_megabytes(process: subprocess.Popen) -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1e3


def key_waits(page: Page, labels: list[str], answers: int, pause: float) -> list[float]:
    page.evaluate(TIMER)
    for _ in range(answers):
        row = int(page.get_attribute("#card", "data-row"))
        page.fill("#typed", labels[row % len(labels)])
        page.keyboard.press("Enter")
        page.wait_for_selector(f'#card:not([data-row="{row}"])')
        time.sleep(pause)
    return page.evaluate("window.waits")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--answers", type=int, default=200)
    parser.add_argument("--pause", type=float, default=0.1, help="seconds between a document and the next key")
    arguments = parser.parse_args()
    texts, labels = read_part(arguments.folder, "train")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        data = Path(folder, "data.jsonl")
        with data.open("w", encoding="utf-8") as file:
            for row in range(arguments.rows):
                print(json.dumps({"text": f"{texts[row % len(texts)]} {row}"}, ensure_ascii=False), file=file)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page()
        page.set_default_timeout(600_000)
        command = [sys.executable, "-m", "textnb", "review", data, "-o", Path(folder, "answers.csv")]
        began = time.perf_counter()
        with subprocess.Popen([*command, "--label-names", ",".join(set(labels))], stdout=subprocess.PIPE) as process:
            try:
                page.goto(process.stdout.readline().decode().strip())
                page.wait_for_selector(".text")
                figures = {"rows": f"{arguments.rows:,}", "size, MB": f"{data.stat().st_size / 1e6:.0f}"}
                figures["seconds until usable"] = f"{time.perf_counter() - began:.1f}"
                median, slow = np.percentile(key_waits(page, labels, arguments.answers, arguments.pause), [50, 95])
                figures["next document, median ms"] = f"{median:.0f}"
                figures["next document, 95th percentile ms"] = f"{slow:.0f}"
                figures["memory, MB"] = f"{peak_megabytes(process):.0f}"
                page.keyboard.press("F")
                began = time.perf_counter()
                page.click("#go")
                page.wait_for_selector("#finished pre")
                figures["Finish, seconds"] = f"{time.perf_counter() - began:.0f}"
                figures["memory at Finish, MB"] = f"{peak_megabytes(process):.0f}"
                print("|", " | ".join(figures), "|\n" + "|--:" * len(figures) + "|")
                print("|", " | ".join(figures.values()), "|")
            finally:
                process.kill()


if __name__ == "__main__":
    main()
