"""The bounded sample of unlabelled documents, and what else every way of learning from it starts with."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from textnb.classifier.base import BaseClassifier
from textnb.classifier.trained import Trained
from textnb.errors import TextnbError
from textnb.support.frames import Documents
from textnb.text.documents import chunks
from textnb.text.features import TOKEN_OPTIONS, Extractor
from textnb.text.fields import matched
from textnb.text.sampling import DocumentSample, sizes_of
from textnb.text.tokenizer import Tokenizer

Progress: TypeAlias = Callable[[str, float], None]  # is told what is being done, and the share of that which is done

MOST_DOCUMENTS, MOST_BYTES = 50_000, 50_000_000


def sampled(batches: Iterable[Documents], fields: Collection[str]) -> list[object]:
    """The different documents with the smallest hashes, so that their order does not matter."""
    sample = DocumentSample(MOST_DOCUMENTS, MOST_BYTES)
    for chunk in (matched(chunk, fields) for batch in batches for chunk in chunks(batch)):
        sample.offer(chunk, among=sizes_of(chunk) > 0)
    if not len(documents := sample.documents()):
        raise TextnbError("there are no unlabelled documents")
    return [documents[row] for row in np.argsort(sample.keys()).tolist()]


def word_extractor(options: Mapping[str, Any]) -> Extractor:
    """Of single words, cut as a classifier with these options cuts them."""
    return Extractor(Tokenizer.from_options(**{name: options[name] for name in TOKEN_OPTIONS}))


def learnable_blank(classifier: BaseClassifier) -> Trained:
    if classifier.kind != "text":
        raise TextnbError("only a model of text can learn from unlabelled documents; name a text column with --text")
    if (blank := classifier.blank()).model.why_fixed:
        raise TextnbError(f"a {classifier.model} model cannot learn from unlabelled documents; use auto")
    return blank
