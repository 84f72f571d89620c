import contextlib
import csv
import os
import subprocess
import sys
from pathlib import Path

import pytest

import textnb
from textnb.review.session import Session

ROOT = Path(__file__).parents[2]


@pytest.fixture
def write_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(texts):
        with Path("data.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("id", "text"), *((f"n{row}", text) for row, text in enumerate(texts))])

    return write


@pytest.fixture
def truth(write_data, topical):
    """Writes data.csv, and gives its rows' true labels."""
    texts, labels = topical(600, labels=["red", "green", "blue"], signal=0.6)
    write_data(texts)
    return labels


@pytest.fixture
def topics(write_data, corpora):
    texts, labels = textnb.read(corpora / "topics_en.jsonl")
    write_data(texts)
    return labels


@pytest.fixture
def open_review():
    def opened(answers="answers.csv", **options):
        options = {"label_names": ["red", "green", "blue"], "seed": 0, "background": False} | options
        return Session("data.csv", answers, **options)

    return opened


@pytest.fixture
def start_command():
    """Runs `textnb review` on data.csv, and gives the process and its address."""
    with contextlib.ExitStack() as stack:

        def start(*options):
            command = [sys.executable, "-m", "textnb", "review", "data.csv", "-o", "answers.csv", *options]
            environment = os.environ | {"PYTHONPATH": str(ROOT)}
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment))
            stack.callback(process.kill)
            return process, process.stdout.readline().strip()

        yield start
