"""Opening, replacing and updating the model files that commands are given."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from textnb.errors import TextnbError

if TYPE_CHECKING:
    from textnb.classifier.loading import AnyClassifier

model_argument = click.argument("model", type=click.Path(dir_okay=False))


def check_replaceable(output: str, *, force: bool) -> None:
    """Refuse to lose a file that training again could not bring back."""
    from textnb.files.atomic import require_folder_of
    from textnb.files.model_file import read_header

    path = Path(output)
    require_folder_of(path)
    if not path.is_file() or not path.stat().st_size:
        return
    try:
        updated = read_header(path).get("updated")
    except (TextnbError, PermissionError):
        from textnb.files.answers import refuse_answered_sheet

        refuse_answered_sheet(path)
        if force:
            return
        raise TextnbError(f"{output} exists and is not a model that can be read; give --force to replace it") from None
    if updated and not force:
        raise TextnbError(f"{output} has learnt more since it was trained; give --force to lose that")


def save_as(classifier: "AnyClassifier", output: str, *, force: bool) -> None:
    from textnb.files.atomic import locked

    with locked(output) if Path(output).is_file() else contextlib.nullcontext():  # another may be learning into it
        check_replaceable(output, force=force)
        classifier.save(output)


@contextlib.contextmanager
def updating(path: str) -> Iterator["AnyClassifier"]:
    """The model, saved again if the block ends well. Another process that updates it waits its turn."""
    from textnb.classifier.loading import load
    from textnb.files.atomic import locked

    Path(path).stat()
    with locked(path):
        classifier = load(path)
        yield classifier
        classifier.save(path)


def is_among(output: str, paths: Iterable[str | Path]) -> bool:
    return Path(output).exists() and any(Path(path).exists() and Path(output).samefile(path) for path in paths)


def documents_by_label(classifier: "AnyClassifier") -> dict[str, float]:
    counts = classifier.knowledge_.counts
    sizes = (
        size // counts.unit if size % counts.unit == 0 else size / counts.unit for size in counts.documents.tolist()
    )
    return dict(zip(counts.labels.names, sizes, strict=True))


def feature_count(classifier: "AnyClassifier") -> int:
    """For a table, the columns that are used."""
    types = getattr(classifier, "types_", None)
    return sum(kind != "ignore" for kind in types.values()) if types else len(classifier.knowledge_.vocabulary)


def described(classifier: "AnyClassifier") -> str:
    sizes = documents_by_label(classifier)
    unit, feature = ("row", "column") if hasattr(classifier, "types_") else ("document", "feature")
    amounts = (sum(sizes.values()), unit), (len(sizes), "label"), (feature_count(classifier), feature)
    return ", ".join([classifier.model, *(f"{count:,} {noun}{'s' * (count != 1)}" for count, noun in amounts)])
