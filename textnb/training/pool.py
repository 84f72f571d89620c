"""The bounded sample of unlabelled documents, and what else every way of learning from it starts with."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from textnb.classifier.base import BaseClassifier
from textnb.classifier.trained import Trained
from textnb.errors import TextnbError
from textnb.support.frames import Documents
from textnb.text.documents import Shelf, chunks
from textnb.text.features import TOKEN_OPTIONS, Extractor
from textnb.text.fields import matched
from textnb.text.hashing import hashes
from textnb.text.tokenizer import Tokenizer

Progress: TypeAlias = Callable[[str, float], None]  # is told what is being done, and the share of that which is done

MOST_DOCUMENTS, MOST_BYTES = 50_000, 50_000_000


def sampled(batches: Iterable[Documents], fields: Collection[str]) -> list[object]:
    """The different documents with the smallest hashes, so that their order does not matter."""
    kept: dict[int, tuple[int, object]] = {}
    highest, spent = 2**64 - 1, 0
    for chunk in (matched(chunk, fields) for batch in batches for chunk in chunks(batch)):
        shelf, keys = Shelf([chunk]), np.add.reduce([hashes(texts) for texts in chunk.values()])
        sizes = np.add.reduce([texts.lengths() for texts in chunk.values()])
        rows = np.flatnonzero((keys <= highest) & (sizes > 0))
        kept |= {int(keys[row]): (int(sizes[row]), shelf[row]) for row in rows.tolist()}
        spent += int(sizes[rows].sum())
        if len(kept) > 2 * MOST_DOCUMENTS or spent > 2 * MOST_BYTES:
            smaller = dict(_affordable(kept))
            highest = max(smaller) if len(smaller) < len(kept) else highest
            kept, spent = smaller, sum(size for size, _ in smaller.values())
    if not kept:
        raise TextnbError("there are no unlabelled documents")
    return [document for _, (_, document) in _affordable(kept)]


def word_extractor(options: Mapping[str, Any]) -> Extractor:
    """Of single words, cut as a classifier with these options cuts them."""
    return Extractor(Tokenizer.from_options(**{name: options[name] for name in TOKEN_OPTIONS}))


def learnable_blank(classifier: BaseClassifier) -> Trained:
    if classifier.kind != "text":
        raise TextnbError("only a model of text can learn from unlabelled documents; name a text column with --text")
    if (blank := classifier.blank()).model.why_fixed:
        raise TextnbError(f"a {classifier.model} model cannot learn from unlabelled documents; use auto")
    return blank


def _affordable(kept: dict[int, tuple[int, object]]) -> Iterator[tuple[int, tuple[int, object]]]:
    spent = 0
    for key in sorted(kept)[:MOST_DOCUMENTS]:
        yield key, kept[key]
        if (spent := spent + kept[key][0]) > MOST_BYTES:
            return
