import os
import signal
import subprocess
import sys
import zipfile


def test_a_killed_command_leaves_no_unpacked_documents(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    with zipfile.ZipFile(tmp_path / "private.zip", "w") as archive:
        archive.writestr("rows.csv", "text,label\nwin cash,spam\nteam lunch,ham\n")
    command = [sys.executable, "-m", "textnb", "sample", tmp_path / "private.zip", "-", "-o", tmp_path / "s.csv"]
    settings = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, env=settings) as process:
        assert b"text from" in process.stderr.readline()  # and then it waits for standard input
        assert list(scratch.iterdir())
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM
    assert not list(scratch.iterdir())
