"""A document as the page shows it."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from textnb.classifier.base import BaseClassifier
from textnb.evaluation.side_by_side import words_in_order
from textnb.labels import label_name
from textnb.report.samples import weights_by_word
from textnb.review.learner import CHARACTERS_JUDGED
from textnb.review.rows import Cells, Rows
from textnb.support.frames import Documents
from textnb.text.spans import spans

Json = dict[str, Any]

_CHARACTERS_SHOWN = 3_000  # of each field at first; the page asks for the rest
_MOST_COLUMNS, _CHARACTERS_A_COLUMN = 40, 300
_GUESSES = 10


def card(rows: Rows, cells: Cells, classifier: BaseClassifier | None) -> Json:
    """Each field is a list of stretches of text, each with its evidence from -1 to 1. With no model, that is 0."""
    others = [(name, cell) for name, cell in cells.items() if cell and name not in rows.text_columns]
    shown = {name: cells[name][:_CHARACTERS_SHOWN] for name in rows.text_columns}
    stretches: Sequence[list[tuple[str, float]]] = [[(text, 0.0)] for text in shown.values()]
    guess = None
    if classifier:
        documents = rows.documents_of([{name: cells[name][:CHARACTERS_JUDGED] for name in rows.text_columns}])
        guess, weights = _guess(classifier, documents)
        tokenizer, fields = classifier.reading(documents.to_pylist()[0])
        prefixes = [f"{field}:" if field else "" for field in fields]
        if len(prefixes) != len(shown):  # the model reads several columns as one text
            prefixes = prefixes[:1] * len(shown)
        stretches = [
            [(written, _share(weights, prefix, tokens)) for written, tokens in spans(text, tokenizer)]
            for prefix, text in zip(prefixes, shown.values(), strict=True)
        ]
    return {
        "columns": [(name, cell[:_CHARACTERS_A_COLUMN]) for name, cell in others[:_MOST_COLUMNS]],
        "fields": [
            {"name": name, "stretches": own, "shown": len(shown[name]), "length": len(cells[name])}
            for name, own in zip(shown, stretches, strict=True)
            if shown[name]
        ],
        "guess": guess,
    }


def predicted_names(classifier: BaseClassifier, documents: Documents) -> list[frozenset[str]]:
    """The names of each document's labels, whether it has one or several."""
    predicted = (each if isinstance(each, list) else [each] for each in classifier.predict(documents))
    return [frozenset(map(label_name, labels)) for labels in predicted]


def _guess(classifier: BaseClassifier, documents: pa.Array | pa.RecordBatch) -> tuple[Json | None, dict[str, float]]:
    """There is no guess where no word is known. The weights are shares of the strongest."""
    document = documents.to_pylist()[0]
    if (explanation := classifier.explain(document)).unsure:
        return None, {}
    found = classifier.classify(documents, probabilities=True)
    assert found.probabilities is not None
    names, chances = found.labels.names, found.probabilities[0]
    weights = weights_by_word(explanation, words_in_order(classifier, document))
    weights = {word: weight for word, weight in weights.items() if math.isfinite(weight)}
    strongest = max(map(abs, weights.values()), default=0) or 1
    guess = {
        "labels": [names[place] for place in found.given],
        "likeliest": [(names[place], float(chances[place])) for place in np.argsort(-chances)[:_GUESSES]],
        "sides": explanation.sides,
    }
    return guess, {word: weight / strongest for word, weight in weights.items()}


def _share(weights: Mapping[str, float], prefix: str, tokens: Sequence[str]) -> float:
    return round(sum(weights.get(prefix + token, 0.0) for token in tokens) / len(tokens), 2) if tokens else 0.0
