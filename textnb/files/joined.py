"""Several labels joined in one cell, as in `billing|urgent`: telling that they are, and what joins them."""

import re
from collections.abc import Collection

from textnb.label_sets import LABEL_JOINER
from textnb.labels import plain_name

_USUAL = (
    re.escape(LABEL_JOINER),
    r"[\r\n]",
    "[;；]",
    r"(?<=\S)#(?=[^\s#])",
    "[,，、]",
)  # the least likely to be part of a name first
_ALSO_IN_NAMES = (r"\s", "/", r"\+", "&")
_PLAIN_SHARE = 0.15  # of the cells that have the joiner; names of several words reach half of this by chance


def parts_of(cell: str, joiner: str) -> tuple[str, ...]:
    return tuple(filter(None, (part.strip() for part in re.split(joiner, cell))))


def joiner_of(cells: Collection[str], labels: Collection[str]) -> str | None:
    """The pattern that joins labels in cells that are meant to hold several. `labels` are known to be whole."""
    usual = (joiner for joiner in _USUAL if _splits(cells, joiner))
    unusual = (joiner for joiner in _ALSO_IN_NAMES if _joined_by(joiner, cells, labels)[1])
    return next(usual, None) or next(unusual, None)


def joined_labels(cells: Collection[str], labels: Collection[str]) -> tuple[str | None, bool]:
    """A cell that looks like several labels, and whether enough do to leave no doubt."""
    found = [_joined_by(joiner, cells, labels) for joiner in (*_USUAL, *_ALSO_IN_NAMES)]
    return max(found, key=lambda each: (each[1], each[0] is not None))


def _joined_by(joiner: str, cells: Collection[str], labels: Collection[str]) -> tuple[str | None, bool]:
    splits = _splits(cells, joiner)
    if not (found := _made_of_labels(splits, [*cells, *labels])):
        return None, False
    return min(found), joiner == _USUAL[0] or len(found) >= _PLAIN_SHARE * len(splits)


def _splits(cells: Collection[str], joiner: str) -> dict[str, list[str]]:
    splits = {cell: parts_of(cell, joiner) for cell in filter(re.compile(joiner).search, cells)}
    return {cell: list(map(plain_name, parts)) for cell, parts in splits.items() if len(parts) > 1}


def _made_of_labels(splits: dict[str, list[str]], whole: Collection[str]) -> list[str]:
    """A part is a label if it also stands alone, or comes first in one cell and later in another. Numbers do that
    by chance, as in `1,5` and `5,1`."""
    if not splits:
        return []
    firsts = {parts[0] for parts in splits.values() if not parts[0].isdecimal()}
    labels = set(map(plain_name, whole)) | firsts.intersection(part for each in splits.values() for part in each[1:])
    return [cell for cell, parts in splits.items() if labels.issuperset(parts) and len(set(parts)) > 1]
