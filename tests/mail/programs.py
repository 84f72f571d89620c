"""Running real mail programs on the manual's recipes, as instances of the test's own."""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/mail.md").read_text("utf-8")


def program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or pytest.skip(f"{name} is not installed")


def run(*command, content=b"", **options):
    return subprocess.run(list(map(str, command)), input=content, capture_output=True, timeout=120, **options)


def recipe(name, changes=None):
    """The block whose fence ends in this name. Each change must apply, or the test could reach a real service."""
    (text,) = re.findall(rf"```(?:\w+ )?{re.escape(name)}\n(.*?)```", MANUAL, re.DOTALL)
    for old in changes or ():
        assert old in text
    return re.sub("|".join(map(re.escape, changes)), lambda old: str(changes[old[0]]), text) if changes else text


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for_port(port, process):
    def is_listening():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    eventually(is_listening)


@contextlib.contextmanager
def open_folder():
    """For a daemon that gives up root, and so could not enter pytest's own folders."""
    if os.geteuid() != 0:
        pytest.skip("this daemon must be started by root")
    with tempfile.TemporaryDirectory(prefix="textnb-") as name:
        Path(name).chmod(0o755)
        try:
            yield Path(name)
        finally:
            for log in Path(name).glob("*.log"):
                sys.stderr.write(log.read_text())  # shown if the test fails


@contextlib.contextmanager
def daemon(*command, **options):
    with subprocess.Popen(list(map(str, command)), start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
