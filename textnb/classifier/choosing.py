"""Whether a corpus is read as texts or as a table."""

from typing import Any

from textnb.classifier.base import BaseClassifier
from textnb.classifier.text import Classifier
from textnb.errors import TextnbError
from textnb.files.corpus import Corpus
from textnb.tables.catalogue import TABLE_MODELS, TEXT

_TABLE_OPTIONS = {"types": "--type", "values": "--values", "bins": "--bins", "decimal": "--decimal"}
_TEXT_OPTIONS = {"pieces": "--pieces", "min_count": "--min-count", "max_features": "--max-features"}


def table_options(corpus: Corpus, options: dict[str, Any]) -> dict[str, Any] | None:
    """The given options as `TableClassifier` takes them, or None if the corpus is to be read as texts.

    It is a table, and is read as one from now on, if the model or an option is for tables, or no column holds text.
    """
    model, asked = options.get("model"), [flag for name, flag in _TABLE_OPTIONS.items() if name in options]
    if model not in (None, *TABLE_MODELS):
        if asked:
            raise TextnbError(
                f"the option {asked[0]} is for tables; leave it out, or choose from {', '.join(TABLE_MODELS)}"
            )
        return None
    if not (model or asked or (corpus.is_table and corpus.columns.has_label)):
        return None
    if unsuited := [flag for name, flag in _TEXT_OPTIONS.items() if name in options]:
        raise TextnbError(f"the option {unsuited[0]} is not for tables; leave it out, or choose a text model")
    corpus.read_as_table()
    by_column = {
        "types": dict.fromkeys(corpus.asked_text, TEXT) | options.get("types", {}),
        "values": options.get("values", {}),
    }
    return options | {
        name: {corpus.columns.find(column): setting for column, setting in given.items()}
        for name, given in by_column.items()
        if given
    }


def classifier_for(corpus: Corpus, options: dict[str, Any], *, text_model: str = "auto") -> BaseClassifier:
    """`options` holds only those that were given, and `text_model` is the default for texts."""
    if (settings := table_options(corpus, options)) is None:
        return Classifier(text_model).set_params(**options)
    from textnb.classifier.table import TableClassifier

    return TableClassifier().set_params(**settings)
