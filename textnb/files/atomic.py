"""Files that appear whole or not at all, and that two processes can update in turn."""

import contextlib
import errno
import os
import secrets
import stat
import sys
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

StrPath = str | os.PathLike[str]

_OWNER, _OWNER_AND_GROUP, _EVERYONE = 0o600, 0o660, 0o666

_holders: set[tuple[int, int, str]] = set()


@contextlib.contextmanager
def atomic_write(path: StrPath, *, mode: int | None = None) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only when the block ends well and the bytes are on disk.

    A new file never has more permission bits than `mode`. One that is replaced keeps its owner and permissions.
    """
    if not can_replace(path):
        with Path(path).open("ab") as file:
            yield file
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".textnb-{secrets.token_hex(8)}.tmp")
    mode = _EVERYONE if mode is None else mode & _EVERYONE
    try:
        if target.exists():
            mode = _OWNER  # until it has the access of the file that it replaces
            if not os.access(target, os.W_OK):
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        with _open_nameless(target.parent, mode) or _open_new(draft, mode) as file:
            if target.exists():
                _copy_access(target, file.name)
            yield file
            file.flush()
            os.fsync(file.fileno())
            if isinstance(file.name, int):
                # Giving a folder descriptor makes Python call linkat, which follows the link in /proc.
                os.link(f"/proc/self/fd/{file.name}", draft, src_dir_fd=file.name)
        draft.replace(target)
        _sync_folder(target.parent)
    except OSError as error:
        if error.errno and str(error.filename) in ("None", str(draft)):
            raise OSError(error.errno, os.strerror(error.errno), os.fspath(path)) from error
        raise
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def mode_allowed_by(inputs: Iterable[StrPath], output: StrPath) -> int:
    """The `mode` at which a new file `output` can be read by nobody who cannot read every one of `inputs`.

    An input is a file, or a folder and all that is in it. A pipe, or a path that cannot be examined, is private.
    """
    if sys.platform == "win32":  # where access is inherited from the folder
        return _EVERYONE
    mode, seen = _EVERYONE, set[Path]()
    try:
        folder = Path(output).resolve().parent.stat()
        inherits_group = folder.st_mode & stat.S_ISGID or sys.platform != "linux"
        group = folder.st_gid if inherits_group else os.getegid()
        for given in inputs:
            for path in _on_the_way_to(Path(given), seen):
                mode &= _readers_of(path, group)
                if mode == _OWNER:
                    return mode
    except OSError:
        return _OWNER
    return mode


def require_folder_of(path: StrPath) -> None:
    """A mistyped folder should fail before the work, not after it."""
    Path(path).absolute().parent.stat()


def can_replace(path: StrPath) -> bool:
    """A pipe, a device or an open descriptor can only be written to."""
    if os.fspath(path).startswith(("/dev/std", "/dev/fd/")):
        return False
    return Path(path).is_file() or not Path(path).exists()


@contextlib.contextmanager
def locked(path: StrPath) -> Iterator[None]:
    """Wait until nobody else is updating `path`. Replace it as the block's last step. Readers need no lock."""
    holder = os.getpid(), threading.get_ident(), os.path.realpath(path)
    if holder in _holders:  # this thread would wait for itself
        yield
        return
    with _exclusively(path):
        _holders.add(holder)
        try:
            yield
        finally:
            _holders.remove(holder)


@contextlib.contextmanager
def _exclusively(path: StrPath) -> Iterator[None]:
    """The lock is on the file itself, so nothing is left behind that could shut another user out."""
    if sys.platform == "win32":  # where an open file cannot be replaced
        from filelock import FileLock

        with FileLock(f"{os.path.realpath(path)}.lock"):
            yield
        return
    import fcntl

    while Path(path).is_file():
        with Path(path).open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            try:
                # Whoever had the lock may have put a new file in this one's place.
                if os.path.samestat(os.fstat(file.fileno()), Path(path).stat()):
                    yield
                    return
            finally:
                fcntl.flock(file, fcntl.LOCK_UN)  # closing is not enough if a forked child shares the file
    yield


def _on_the_way_to(path: Path, seen: set[Path]) -> Iterator[Path]:
    """The folders above `path`, itself and all that it holds: whatever a reader of it must get past."""
    real = path.resolve()
    yield from real.parents
    yield real
    if real.is_dir() and real not in seen:
        seen.add(real)
        for entry in os.scandir(real):
            if entry.is_file(follow_symlinks=False):
                yield real / entry.name
            else:
                yield from _on_the_way_to(real / entry.name, seen)


def _readers_of(path: Path, group: int) -> int:
    """Who can read this file, or pass through this folder, as the mode of a file that belongs to `group`."""
    status = path.stat()
    by_group, by_others = (stat.S_IXGRP, stat.S_IXOTH) if stat.S_ISDIR(status.st_mode) else (stat.S_IRGRP, stat.S_IROTH)
    if not status.st_mode & by_group or not (stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode)):
        return _OWNER
    if status.st_mode & by_others:
        return _EVERYONE
    # With an access control list, the group's bits are only the most that anyone on the list may do.
    has_list = hasattr(os, "listxattr") and "system.posix_acl_access" in os.listxattr(path)
    return _OWNER_AND_GROUP if status.st_gid == group and not has_list else _OWNER


def _open_new(path: Path, mode: int) -> BinaryIO:
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode))


def _open_nameless(folder: Path, mode: int) -> BinaryIO | None:
    """A file that vanishes with the process, even after kill -9, where the system has such files."""
    if hasattr(os, "O_TMPFILE") and Path("/proc/self/fd").is_dir():
        with contextlib.suppress(OSError):
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, mode), "wb")
    return None


def _copy_access(original: Path, draft: int | str) -> None:
    status = original.stat()
    if hasattr(os, "chown"):
        for owner, group in (-1, status.st_gid), (status.st_uid, -1):
            with contextlib.suppress(OSError):  # only root may give a file away
                os.chown(draft, owner, group)
    os.chmod(draft, stat.S_IMODE(status.st_mode))  # noqa: PTH101


def _sync_folder(folder: Path) -> None:
    with contextlib.suppress(OSError):  # not every system can open or sync a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def is_among(output: StrPath, paths: Iterable[StrPath]) -> bool:
    return Path(output).exists() and any(Path(path).exists() and Path(output).samefile(path) for path in paths)
