"""Every command that writes is killed, and runs out of disk: what was there before is intact."""

import io
import os
import random
import resource
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import pytest

from textnb.cli.main import run

TRIES = 2
COMMANDS = {
    "train": "train in.csv --model multinomial --force -o target",
    "learn": "learn target in.csv",
    "forget": "forget target few.csv",
    "merge": "merge target model --force -o target",
    "calibrate": "calibrate target new.csv",
    "report": "compare few.csv --report target.html",
    **{name: f"label model in.csv --force -o target --to {name}" for name in ("csv", "jsonl", "parquet", "xlsx")},
    "gzip": "label model in.csv --force -o target.csv.gz",
}


@pytest.fixture(params=COMMANDS)
def job(request, apart, corpora, tmp_path_factory, monkeypatch):
    """The command, its target, and what that holds before and after."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.mktemp("scratch")))  # which a kill leaves behind
    shutil.copy(corpora / "spam_en.csv", "in.csv")
    Path("new.csv").write_text("text,label\n" + "".join(f"win {n},spam\nlunch {n},ham\n" for n in range(60)))
    Path("few.csv").write_text("text,label\n" + "win cash,spam\nwin prize,spam\nteam lunch,ham\nat noon,ham\n" * 5)
    arguments = COMMANDS[request.param].split()
    target = Path(next(argument for argument in arguments if argument.startswith("target")))
    model = "auto" if request.param == "calibrate" else "multinomial"
    earlier = "compare in.csv --report" if request.param == "report" else f"train in.csv few.csv --model {model} -o"
    assert run([*earlier.split(), str(target)]) == 0
    before = target.read_bytes()
    assert run(arguments) == 0  # here, so that the children import and compile nothing
    after = target.read_bytes()
    assert after != before
    target.write_bytes(before)
    return arguments, target, before, after


def kill_at(step):
    """At that call to the system or to a file, counted from when the command has begun to write."""
    seen = None

    def watch(frame, event, function):
        nonlocal seen
        if seen is None and event == "call" and frame.f_code.co_name == "atomic_write":
            seen = 0
        owner = getattr(function, "__self__", None) if seen is not None and event == "c_call" else None
        if isinstance(owner, io.BufferedWriter) or (owner is os.stat.__self__ and function is not os.fspath):
            seen += 1
            if seen >= step:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(watch)


def test_a_kill_leaves_the_old_file_or_the_new(apart, job):
    arguments, target, before, after = job
    statuses = []
    for step in random.Random(" ".join(arguments)).sample(range(1, 28), TRIES):
        target.write_bytes(before)
        statuses.append(apart(*arguments, prepare=lambda step=step: kill_at(step)).status)
        # A report holds timings, and a workbook its date, so their bytes differ from run to run.
        ends_well = target.read_bytes().rstrip().endswith(b"</html>") or target.read_bytes()[-22:-18] == b"PK\5\6"
        assert target.read_bytes() in (before, after) or ends_well
    assert -signal.SIGKILL in statuses


def test_a_full_disk_is_one_line_and_leaves_the_old_file(apart, job):
    arguments, target, before, after = job
    files = set(Path().iterdir())
    for room in random.Random(" ".join(arguments)).sample(range(len(after) * 9 // 10), TRIES):
        ending = apart(*arguments, prepare=lambda room=room: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
        assert ending.status == 1 and ending.err.splitlines()[-1] == f"error: {target}: File too large", ending.err
        assert "Traceback" not in ending.err
        assert target.read_bytes() == before and set(Path().iterdir()) == files
