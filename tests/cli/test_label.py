import json
import signal
import subprocess
import sys

import pytest

from textnb.classifier.text import Classifier
from textnb.cli import progress


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Classifier("multinomial").fit(["win cash", "win prize", "team lunch"], ["spam", "spam", "ham"]).save("model")
    (tmp_path / "in.csv").write_text("text\nwin\nlunch\n=win\n")


def start(*arguments):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-m", "textnb", "label", "model", *arguments], **pipes)


def test_it_ends_with_a_summary(textnb_command):
    status, out, _ = textnb_command("label", "model", "in.csv", "-o", "out.csv")
    assert status == 0 and "spam      2\n" in out and "formulas: 1" in out
    _, out, _ = textnb_command("label", "model", "in.csv", "-o", "out.jsonl", "--json")
    assert json.loads(out).items() >= {"rows": 3, "unsure": 0, "guarded_cells": 0}.items()
    assert json.loads(out)["labels"] == {"ham": 1, "spam": 2}


def test_standard_output_has_only_rows(textnb_command):
    _, out, err = textnb_command("label", "model", "in.csv", "-o", "-", "--to", "jsonl")
    assert [json.loads(line)["predicted"] for line in out.splitlines()] == ["spam", "ham", "spam"]
    assert "rows labelled: 3" in err


@pytest.mark.parametrize("output", ["in.csv", "link.csv", "model"])
def test_an_input_is_never_replaced(textnb_command, tmp_path, output):
    (tmp_path / "link.csv").symlink_to("in.csv")
    before = (tmp_path / output).read_bytes()
    status, _, err = textnb_command("label", "model", "in.csv", "-o", output, "--force")
    assert status == 1 and "never replaced" in err and (tmp_path / output).read_bytes() == before


def test_another_file_is_replaced_only_by_force(textnb_command, tmp_path):
    (tmp_path / "out.csv").write_text("precious")
    assert "--force" in textnb_command("label", "model", "in.csv", "-o", "out.csv").err
    assert textnb_command("label", "model", "in.csv", "-o", "out.csv", "--force").status == 0


def test_a_closed_pipe_ends_quietly(tmp_path):
    (tmp_path / "in.csv").write_text("text\n" + "win\n" * 100_000)
    process = start("in.csv", "-o", "-")
    process.stdout.readline()
    process.stdout.close()
    errors = process.communicate()[1]
    assert process.returncode == 141 and b"rror" not in errors


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a kill leaves the draft")
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_nothing(tmp_path, ending):
    process = start("-", "-o", "out.csv")
    process.stdin.write(b"win some cash today\n" * 1_000_000)  # returns only once most of it has been read
    process.send_signal(ending)
    errors = process.communicate()[1]
    assert process.returncode != 0 and b"Traceback" not in errors
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "model"]


def test_progress_has_the_rate_and_the_time_left():
    assert progress.describe("labelling", 5000, 0.25, 10) == "labelling: 5,000 rows, 500 rows/s, 25%, 0:00:30 left"
    assert progress.describe("labelling", 5000, None, 10) == "labelling: 5,000 rows, 500 rows/s"
