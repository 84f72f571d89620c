"""From a command's data and options to a classifier, for text or for a table."""

from typing import TYPE_CHECKING, Any, cast

from textnb.cli.data import Data
from textnb.cli.output import note
from textnb.cli.progress import progress
from textnb.errors import TextnbError
from textnb.tables.catalogue import TABLE_MODELS, TEXT, TYPES

if TYPE_CHECKING:
    from textnb.classifier.loading import AnyClassifier
    from textnb.files.corpus import Corpus

_TABLE_OPTIONS = {"types": "--type", "values": "--values", "bins": "--bins", "decimal": "--decimal"}
_TEXT_OPTIONS = ("pieces", "min_count", "max_features")
_COLUMNS_SHOWN = 30


def table_settings(corpus: "Corpus", data: Data, options: dict[str, Any]) -> dict[str, Any] | None:
    """The given options as `TableClassifier` takes them, or None if the corpus is to be read as text.

    It is a table, and is read as one from now on, if the model or an option is for tables, or no column holds text.
    """
    model, asked = options.get("model"), [flag for name, flag in _TABLE_OPTIONS.items() if name in options]
    if model not in (None, *TABLE_MODELS):
        if asked:
            raise TextnbError(f"{asked[0]} is for tables; leave it out, or choose from {', '.join(TABLE_MODELS)}")
        return None
    if not (model or asked or (corpus.is_table and corpus.columns.has_label)):
        return None
    if unsuited := [name for name in _TEXT_OPTIONS if name in options]:
        raise TextnbError(f"--{unsuited[0].replace('_', '-')} is not for tables; leave it out, or choose a text model")
    corpus.read_as_table()
    by_column = {
        "types": dict.fromkeys(data.text, TEXT) | options.get("types", {}),
        "values": options.get("values", {}),
    }
    found = {
        name: {corpus.columns.find(column): it for column, it in given.items()} for name, given in by_column.items()
    }
    return options | {name: given for name, given in found.items() if given}


def trained(
    data: Data,
    options: dict[str, Any],
    *,
    text_model: str | None = None,
    unlabelled: tuple[str, ...] = (),
    scheduler: str | None = None,
) -> "AnyClassifier":
    """`options` holds only those that were given. `text_model` is the default for texts."""
    from textnb.classifier.teaching import batches_of

    corpus = data.corpus()
    classifier: Any
    if (settings := table_settings(corpus, data, options)) is None:
        from textnb.classifier.text import Classifier

        classifier = Classifier(text_model or "auto").set_params(**options)
    else:
        from textnb.classifier.tables.classifier import TableClassifier

        classifier = TableClassifier(**settings)
    if scheduler:
        from textnb.labelling.cluster import fit_on_cluster

        fit_on_cluster(classifier, corpus, scheduler)
    elif unlabelled:
        from textnb.training.unlabelled import fit_batches_with_unlabelled

        others = Data(unlabelled, (), None, data.encoding, None, None).corpus(labelled=False, hints=corpus.hints)
        with progress(others, "trying the unlabelled documents"):
            verdict = fit_batches_with_unlabelled(classifier, batches_of(corpus), (it.documents for it in others))
        note(str(verdict))
    else:
        with progress(corpus, "training"):
            classifier.fit_batches(batches_of(corpus))
    classifier.columns = {"text": list(corpus.columns.text) if settings is None else [], "label": corpus.label_column}
    note_types(getattr(classifier, "types_", {}))
    return cast("AnyClassifier", classifier)


def note_types(types: dict[str, str]) -> None:
    for kind in TYPES:
        if names := [name for name in types if types[name] == kind]:
            more = f" and {len(names) - _COLUMNS_SHOWN:,} more" * (len(names) > _COLUMNS_SHOWN)
            note(f"{kind}: {', '.join(names[:_COLUMNS_SHOWN])}{more}")
