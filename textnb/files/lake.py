"""Tables that keep a log beside their files, in which rows that were removed or overwritten still lie."""

import json
from pathlib import Path
from urllib.parse import unquote

from textnb.errors import TextnbError


def live_files(folder: Path, name: str) -> list[Path] | None:
    """The files of a Delta table's latest version, relative to it. None if the folder is no such table."""
    if (folder / ".hoodie").is_dir():
        raise _refusal(name, "a Hudi table")
    if any((folder / "metadata").glob("*.metadata.json")):
        raise _refusal(name, "an Iceberg table")
    if not (log := folder / "_delta_log").is_dir():
        return None
    commits = sorted(file for file in log.glob("*.json") if file.stem.isdecimal())
    if not commits or int(commits[-1].stem) != len(commits) - 1:
        raise _refusal(name, "a Delta table whose early log is gone")
    try:
        files = _replayed(commits)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise _refusal(name, "a Delta table with a damaged log") from None
    if files is None or any(file.anchor or ".." in file.parts or ":" in file.parts[0][-1:] for file in files):
        raise _refusal(name, "a Delta table with deletion vectors, renamed columns or files elsewhere")
    if not files:
        raise TextnbError(f"{name} is a Delta table with no rows")
    return files


def _replayed(commits: list[Path]) -> list[Path] | None:
    """None if the files alone do not give the rows."""
    has_deletions: dict[str, bool] = {}
    for commit in commits:
        actions = [json.loads(line) for line in commit.read_bytes().splitlines() if line.strip()]
        for action in actions:
            if "remove" in action:
                has_deletions.pop(unquote(action["remove"]["path"]), None)
            if action.get("metaData", {}).get("configuration", {}).get("delta.columnMapping.mode", "none") != "none":
                return None
        added = (action["add"] for action in actions if "add" in action)
        has_deletions |= {unquote(file["path"]): bool(file.get("deletionVector")) for file in added}
    return None if any(has_deletions.values()) else [Path(file) for file in has_deletions if Path(file).parts]


def _refusal(name: str, kind: str) -> TextnbError:
    return TextnbError(f"{name} is {kind}, whose files may hold removed rows; export its rows as Parquet or CSV")
