"""The steps of Bayes' rule for a row."""

from collections.abc import Iterator

import numpy as np

from textnb.encoded import Encoded, Wording
from textnb.labels import label_name
from textnb.models.columns.categorical import Family
from textnb.models.columns.model import TableModel
from textnb.models.derivation import Amount, Derivation, Step, conditional, prior_step, smoothed
from textnb.models.events.derivation import word_steps
from textnb.support.arrays import Array, Floats

_DENSITIES = "p is the height of a normal curve, not a probability, so it may be above 1."


def row_derivation(model: TableModel, encoded: Encoded, wording: Wording, most: int) -> Derivation:
    """Of the one row, with its cells in the order of the training table."""
    slots, known = model.slots_of(encoded), np.flatnonzero(encoded.values[:, 0] >= 0)
    cell_names = dict(zip(known.tolist(), wording.names(encoded.values[known, 0]), strict=True))
    products = [
        sorted(cell for family in families for cell in _category_steps(model, family, slots, cell_names))
        for families in model.categories.products(slots)
    ]
    numbers = list(_number_steps(model, encoded.dense_numbers()))
    factors = [step for _, step in sorted(numbers + (products.pop() if len(products) == 1 else []))]
    if model.schema.texts:
        features, words = np.flatnonzero(model.is_word), model.words_of(encoded).words
        factors += word_steps(model.word_model, lambda columns: wording.names(features[columns]), words, most)
    return Derivation(
        model.labels.names,
        prior_step(model.priors, model.memory.counts.sizes, model.log_priors),
        tuple(factors),
        tuple(tuple(step for _, step in product) for product in products),
        wording.unknown(),
        _DENSITIES if numbers else "",
    )


def _category_steps(
    model: TableModel, family: Family, slots: Array, cell_names: dict[int, str]
) -> Iterator[tuple[int, Step]]:
    """Each with its column's position. `cell_names` has the columns whose values are known."""
    (together, rows), ((given,), values) = family.seen(), family.places(slots)
    parent = "" if family.parent is None else cell_names.get(family.parent, "")
    for place, child in enumerate(family.children.tolist()):
        if child in cell_names:
            counts = zip(together[:, given, values[place, 0]], rows[:, given, place], strict=True)
            worked = (smoothed(count, total, family.alpha, family.value_counts[place]) for count, total in counts)
            step = Step.of(conditional(cell_names[child], parent), worked)
            yield model.schema.positions[model.schema.categories[child]], step


def _number_steps(model: TableModel, numbers: Floats) -> Iterator[tuple[int, Step]]:
    normals, logs = model.normals, model.normals.terms(numbers)[:, :, 0]
    for column in normals.used(numbers).nonzero()[0]:
        name = model.schema.numbers[column]
        curves = zip(normals.means[:, column], normals.deviations[:, column], logs[:, column].tolist(), strict=True)
        worked = ((f"normal(mean {mean:.6g}, sd {deviation:.4g})", Amount(log)) for mean, deviation, log in curves)
        event = f"{name}={label_name(numbers[column, 0])}"
        yield model.schema.positions[name], Step.of(conditional(event, letter="p"), worked)
