import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from textnb.files import atomic
from textnb.files.atomic import atomic_write, locked, mode_allowed_by

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@pytest.fixture
def old(tmp_path):
    (tmp_path / "out").write_bytes(b"old")
    return tmp_path / "out"


@pytest.fixture(params=["nameless", "named"])
def either_draft(request, monkeypatch):
    if request.param == "named":
        monkeypatch.setattr(atomic, "_open_nameless", lambda folder, mode: None)


def start(script, path):
    script = f"import os, sys; from textnb.files.atomic import *; path = sys.argv[1]\n{script}"
    return subprocess.Popen([sys.executable, "-c", script, path], stderr=subprocess.PIPE, text=True)


def assert_untouched(old):
    assert list(old.parent.iterdir()) == [old]
    assert old.read_bytes() == b"old"


def test_replacing_keeps_the_mode_and_the_link(old, either_draft):
    old.chmod(0o640)
    link = old.with_name("link")
    link.symlink_to(old)
    with atomic_write(link) as file:
        file.write(b"new")
    assert link.is_symlink() and old.read_bytes() == b"new" and old.stat().st_mode & 0o777 == 0o640
    assert len(list(old.parent.iterdir())) == 2


def test_an_interruption_leaves_the_old_file(old, either_draft):
    with pytest.raises(KeyboardInterrupt), atomic_write(old) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert_untouched(old)


@linux_only
def test_a_kill_leaves_no_litter(old):
    process = start("with atomic_write(path) as f: f.write(bytes(99999)); os.kill(os.getpid(), 9)", old)
    process.communicate()
    assert process.returncode == -9
    assert_untouched(old)


@linux_only
def test_a_failed_write_names_the_file(old):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))\n"
    _, errors = start(limit + "with atomic_write(path) as f: f.write(bytes(2000))", old).communicate()
    assert f"File too large: '{old}'" in errors
    assert_untouched(old)


def test_a_missing_folder_is_reported_by_the_name_given(tmp_path):
    with pytest.raises(FileNotFoundError) as caught, atomic_write(tmp_path / "no" / "out"):
        pass
    assert caught.value.filename == str(tmp_path / "no" / "out")


@linux_only
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    process = start("with atomic_write(path) as f: f.write(b'new')", tmp_path / "pipe")
    assert (tmp_path / "pipe").read_bytes() == b"new"
    process.communicate()
    assert (tmp_path / "pipe").is_fifo()


def test_locked_updates_are_not_lost(old):
    script = """
for _ in range(20):
    with locked(path), atomic_write(path) as file:
        file.write(Path(path).read_bytes() + b"+")
"""
    for process in [start(script, old) for _ in range(3)]:
        process.communicate()
    assert old.read_bytes() == b"old" + b"+" * 60
    assert list(old.parent.iterdir()) == [old]


@pytest.fixture
def public():
    """A folder that anyone can reach, which pytest's own are not."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid(), reason="needs root, to act as two users")
@pytest.mark.parametrize("ending", ["pass", "os.kill(os.getpid(), 9)"])
def test_an_update_by_root_does_not_shut_the_owner_out(public, ending):
    model = public / "model"
    model.write_bytes(b"old")
    for path in public, model:
        os.chown(path, 4321, 4321)
    update = "with locked(path):\n with atomic_write(path) as file: file.write(Path(path).read_bytes() + b'+')\n "
    start(update + ending, model).communicate()
    _, errors = start(f"import fcntl; os.setgid(4321); os.setuid(4321)\n{update}pass", model).communicate()
    assert (errors, model.read_bytes(), list(public.iterdir())) == ("", b"old++", [model])


def test_a_file_that_is_yet_to_be_made_needs_no_lock(tmp_path):
    with locked(tmp_path / "new"):
        assert not list(tmp_path.iterdir())


def test_a_mode_holds_from_the_start_but_only_for_a_new_file(old, either_draft):
    with atomic_write(old.with_name("new"), mode=0o600) as file:
        assert os.fstat(file.fileno()).st_mode & 0o777 == 0o600
    old.chmod(0o644)
    with atomic_write(old, mode=0o600):
        pass
    assert [path.stat().st_mode & 0o777 for path in (old.with_name("new"), old)] == [0o600, 0o644]


@linux_only
@pytest.mark.parametrize("given", ["folder", "folder/inner/data", "link"])
@pytest.mark.parametrize(
    ("folder", "file", "allowed"),
    [
        (0o755, 0o644, 0o666),
        (0o711, 0o644, 0o666),
        (0o755, 0o640, 0o660),
        (0o750, 0o644, 0o660),
        (0o700, 0o644, 0o600),
        (0o755, 0o600, 0o600),
        (0o755, 0o604, 0o600),
    ],
)
def test_an_output_is_as_private_as_its_most_private_input(public, given, folder, file, allowed):
    data = public / "folder/inner/data"
    data.parent.mkdir(parents=True)
    data.touch()
    (public / "link").symlink_to(data)
    (data.parent / "circle").symlink_to(data.parent)
    (public / "open").touch()
    for path, mode in (public / "open", 0o644), (public / "folder", folder), (data.parent, 0o755), (data, file):
        path.chmod(mode)
    assert mode_allowed_by([public / "open", public / given], public / "out") == allowed


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid(), reason="needs root, to give files to a group")
def test_a_group_may_read_only_if_the_output_will_be_in_it(public):
    data, shared = public / "data", public / "shared"
    data.touch()
    shared.mkdir()
    for path, mode in (data, 0o640), (shared, 0o2775):
        os.chown(path, -1, 4321)
        path.chmod(mode)
    assert [mode_allowed_by([data], folder / "out") for folder in (public, shared)] == [0o600, 0o660]


@linux_only
def test_what_comes_through_a_pipe_is_private(public):
    os.mkfifo(public / "pipe", 0o644)
    assert [mode_allowed_by([path], public / "out") for path in ("-", public / "pipe")] == [0o600, 0o600]
