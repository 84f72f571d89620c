"""How mail programs lay their folders out on disk, and what each is called."""

import contextlib
import re
from itertools import takewhile
from pathlib import Path

INBOX = "INBOX"

_INDEX_SUFFIXES = (".msf", ".dat", ".plist", ".emlxpart")
_INDEX_NAMES = ("table_of_contents", "filterlog.html", "junklog.html")
_PLACE_IN_FILE = re.compile(r"#\d+\Z")
_SHIFTED = re.compile(r"&([A-Za-z0-9+,]*)-")


def is_maildir(folder: Path) -> bool:
    return (folder / "cur").is_dir() or ((folder / "new").is_dir() and (folder / "tmp").is_dir())


def maildir_subfolders(folder: Path) -> list[Path]:
    return sorted(filter(is_maildir, folder.iterdir())) if is_maildir(folder) else []


def is_index(path: Path) -> bool:
    """Whether Thunderbird or Apple Mail may keep a file of this name beside its mail."""
    return path.suffix in _INDEX_SUFFIXES or path.name in _INDEX_NAMES


def folder_name(root: Path, place: Path) -> str:
    """What a person calls the folder of the message at `root / place`. A loose message has none."""
    *folders, last = place.parts
    file = _PLACE_IN_FILE.sub("", last)
    if not folders:
        is_mailbox = file.endswith((".mbox", ".mbx")) or (root / f"{file}.msf").exists()
        return file.removesuffix(".mbox").removesuffix(".mbx") if is_mailbox else ""
    top = folders[0]
    if top.endswith(".sbd"):  # Thunderbird keeps the subfolders of Work in Work.sbd
        parents = list(takewhile(lambda name: name.endswith(".sbd"), folders))
        return "/".join([*(name.removesuffix(".sbd") for name in parents), [*folders, file][len(parents)]])
    if top.endswith(".mbox"):  # Apple Mail
        return "/".join(name.removesuffix(".mbox") for name in folders if name.endswith(".mbox"))
    if top in ("cur", "new") and len(folders) == 1:
        return INBOX
    return from_imap_utf7(top[1:]) if top.startswith(".") else top


def from_imap_utf7(name: str) -> str:
    """Servers name folders, a Maildir's too, in IMAP's form of UTF-7. What is not in that form stays as it is."""
    return _SHIFTED.sub(_unshifted, name)


def _unshifted(run: re.Match[str]) -> str:
    with contextlib.suppress(UnicodeError):
        return f"+{run[1].replace(',', '/')}-".encode().decode("utf-7").encode().decode() if run[1] else "&"
    return run[0]
