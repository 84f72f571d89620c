"""Labelling with several labels a document, where a stated precision is that of the labels given, not of the rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from textnb.classifier.predictions import Predictions
from textnb.errors import TextnbError
from textnb.support.arrays import Flags, Floats, Matrix, bounds_of, narrowed
from textnb.support.arrow import from_numpy
from textnb.support.sparse import row_of_each_entry


def refuse_for_several_labels(**options: object) -> None:
    """Each option is true if it was given."""
    if given := next((name for name, value in options.items() if value), None):
        raise TextnbError(f"this model gives several labels a document, so it takes no --{given}; leave that out")


def label_by_label(found: Predictions, chosen: Matrix) -> Predictions:
    """A row for each label that was given, as the model's held-out scores have."""
    return Predictions(found.labels, chosen.indices, chosen.data, found.unsure[row_of_each_entry(chosen)])


def without_doubtful(found: Predictions, chosen: Matrix, least_probability: float) -> Predictions:
    kept = chosen.data >= least_probability
    bounds = narrowed(bounds_of(np.bincount(row_of_each_entry(chosen)[kept], minlength=len(found))))
    return replace(found, chosen=csr_array((chosen.data[kept], chosen.indices[kept], bounds), chosen.shape))


def with_answers(chosen: Matrix, answered: Flags, lists: Sequence[Sequence[str]], names: Sequence[str]) -> Matrix:
    """Each answered row gets a person's list in place of the model's. The columns become those of `names`."""
    places = {name: place for place, name in enumerate(names)}
    codes = np.array([places[name] for labels in lists for name in labels], np.int32)
    bounds = bounds_of([*np.diff(chosen.indptr), *map(len, lists)])
    entries = np.append(chosen.data, np.ones(len(codes))), np.append(chosen.indices, codes), narrowed(bounds)
    both = csr_array(entries, (len(bounds) - 1, len(names)))
    return both[np.where(answered, len(answered) + np.cumsum(answered) - 1, np.arange(len(answered)))]


def list_column(names: pa.Array, chosen: Matrix) -> pa.Array:
    return pa.ListArray.from_arrays(from_numpy(chosen.indptr.astype(np.int32)), names.take(from_numpy(chosen.indices)))


def nearest_decision(probabilities: Floats) -> Floats:
    """For each document, the least lead that any label's presence has over its absence, or the other way round."""
    leads: Floats = np.abs(2 * probabilities - 1).min(axis=1)
    return leads
