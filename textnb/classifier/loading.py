"""Opening a saved model, and changing it in turn with other processes."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from textnb.classifier.base import BaseClassifier
from textnb.classifier.text import Classifier
from textnb.errors import TextnbError
from textnb.files.atomic import StrPath, is_among, locked
from textnb.files.model_file import check_replaceable, read_model
from textnb.support.heap import give_back
from textnb.text.tokenizer import Cut

_LARGE = 100_000_000  # bytes of a model


def load(path: StrPath, *, tokenizer: Cut | None = None) -> BaseClassifier:
    """Open a model file, and return a classifier of the class and with the options that it was saved with.

    Parameters
    ----------
    path : a file that `save` or `textnb train` wrote
    tokenizer : your own function, if the model was trained with one; a file holds no code
    """
    header, arrays = read_model(path)
    try:
        kind: type[BaseClassifier] = Classifier
        if header["kind"] == "table":
            from textnb.classifier import table  # text models start without Arrow

            kind = table.CLASSES.get(header["class"], table.TableClassifier)
        classifier = kind.from_saved(header, arrays, Path(path).absolute(), tokenizer)
    except TextnbError as error:
        raise TextnbError(f"{path}: {error.for_command}") from None
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        raise TextnbError(f"{path} is damaged ({error}); restore it from a copy, or train it again") from error
    size = sum(array.nbytes for array in arrays.values())
    del arrays
    if size > _LARGE:
        give_back()
    return classifier


@contextlib.contextmanager
def updating(path: StrPath, *, tokenizer: Cut | None = None) -> Iterator[BaseClassifier]:
    """Open a model as `load` does, and save it if the block ends well. Other processes that update it wait.

    Parameters
    ----------
    path, tokenizer : as for `load`
    """
    with locked(path):
        classifier = load(path, tokenizer=tokenizer)
        yield classifier
        classifier.save(path)


def merge(paths: Sequence[StrPath], output: StrPath, *, force: bool = False) -> BaseClassifier:
    """Join model files into one, and return that model.

    Parameters
    ----------
    paths : the models, which have the same settings
    output : the file to write; it may be one of them
    force : replace a file that training again would not restore
    """
    with locked(output):
        check_replaceable(output, force=force or is_among(output, paths))  # an input lives on in the result
        merged = load(paths[0])
        for path in paths[1:]:
            other = load(path)
            try:
                merged.merge(other)
            except TextnbError as error:
                raise TextnbError(f"{path} cannot be merged with {paths[0]}: {error.for_command}") from None
        merged.save(output)
    return merged
