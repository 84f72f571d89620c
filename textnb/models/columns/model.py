"""A table's model: one prior, and a likelihood each for its categories, its numbers and its words."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from textnb.encoded import Encoded, Terms, Wording
from textnb.examples import Targets
from textnb.models.columns.aode import Averaged
from textnb.models.columns.categorical import Categorical, ValueCounts
from textnb.models.columns.gaussian import Normals
from textnb.models.columns.pairs import one_hot, pair_counts, tallied_pairs
from textnb.models.columns.tan import TreeAugmented
from textnb.models.counts import Increments
from textnb.models.events.model import Events
from textnb.models.events.multinomial import MultinomialNB
from textnb.models.memory import Memory, Tally
from textnb.models.moments import Moments
from textnb.models.probability import impossible, odds
from textnb.models.protocol import Change, Model, Odds
from textnb.models.telling import telling
from textnb.support.arrays import Array, Flags, Floats, bounds_of
from textnb.support.sparse import divided, positions, with_columns
from textnb.support.threads import cached
from textnb.tables.limits import check_size
from textnb.tables.schema import Schema
from textnb.tables.values import feature_names, is_value, values_in
from textnb.text.vocabulary import NGRAM

if TYPE_CHECKING:
    from textnb.models.derivation import Derivation

_TERMS_AT_ONCE = 1 << 20
_FAR = 0.5  # standard deviations between a label's mean and the others', from which a number is telling


@dataclass(frozen=True, eq=False, kw_only=True)
class TableModel(Model):
    alpha: float
    schema: Schema

    @property
    def counting(self) -> Hashable:
        return self._category_model.counts_pairs

    def tally(self, encoded: Encoded, targets: Targets) -> Tally:
        events = Increments(one_hot(encoded.values, encoded.words), targets)
        pairs = tallied_pairs(encoded, targets, self.schema) if self._category_model.counts_pairs else None
        return Tally(events, Moments.tally(encoded.numbers, self.schema.numbers, targets), pairs)

    def fitted(self, memory: Memory, change: Change) -> Self:
        model = super().fitted(memory, change)
        if memory.moments.by_label and list(memory.moments.columns) != self.schema.numbers:
            raise ValueError("its sums are of other columns")
        check_size(
            self.schema, list(map(len, model.values)), len(model.labels), pairs=self._category_model.counts_pairs
        )
        return model

    def from_saved(self, memory: Memory, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        model = super().from_saved(memory, header, arrays)
        if len(model.labels):
            _ = model.categories  # which finds damaged pairs
        return model

    @cached
    def values(self) -> list[dict[str, int]]:
        return values_in(self.memory.vocabulary, self.schema)

    @cached
    def categories(self) -> Categorical:
        counts, (slots, bounds) = self.memory.counts, self._slots
        singles = counts.renumbered(slots[:-1], bounds[-1]).cells.T.toarray() / counts.unit
        first, second = self.memory.vocabulary.ngram_parts(self._pairs)
        both = pair_counts(divided(counts.cells[self._pairs], counts.unit), slots[first], slots[second], bounds[-1])
        return self._category_model(ValueCounts(bounds, singles, both), self.alpha)

    @cached
    def normals(self) -> Normals:
        return Normals.of(self.memory.moments, self.labels, len(self.schema.numbers))

    @cached
    def is_word(self) -> Flags:
        marks = ~is_value(self.memory.vocabulary)
        marks[self._pairs] = False
        return marks

    @cached
    def word_model(self) -> Events:
        """It has the words alone, or values would share in their smoothing."""
        counts = self.memory.counts.renumbered(self._word_columns, int(self.is_word.sum()))
        blank = Events.of("multinomial", MultinomialNB(self.alpha, priors="uniform"))
        return blank.fitted(Memory(counts=counts), Change())

    def words_of(self, encoded: Encoded) -> Encoded:
        """As `word_model` reads them."""
        return Encoded.of(with_columns(encoded.words, self._word_columns, self.word_model.memory.counts.feature_count))

    def slots_of(self, encoded: Encoded) -> Array:
        """Columns of categories by rows, as `categories` reads them."""
        slots, bounds = self._slots
        found: Array = slots.take(encoded.values, mode="wrap")  # so an unknown value takes the last, which is -1
        return np.maximum(found, bounds[:-1, None], out=found)

    def scores(self, encoded: Encoded) -> Floats:
        """log P(label) + log P(row | label)."""
        scores = self.normals.scores(encoded.numbers)
        if self.schema.categories:
            scores += self.categories.scores(self.slots_of(encoded))
        if self.schema.texts:
            scores += (self.word_model.scores(self.words_of(encoded)) - self.word_model.log_priors).T
        scores += self.log_priors[:, None]
        return scores.T

    def unsure(self, encoded: Encoded, scores: Floats) -> Flags:
        informed = (encoded.values >= 0).any(axis=0) | (np.diff(encoded.words.indptr) > 0)
        if isinstance(encoded.numbers, np.ndarray):
            informed |= self.normals.used(encoded.numbers).any(axis=0)
        else:
            informed |= self.normals.varies.any()
        unsure: Flags = impossible(scores) | ~informed
        return unsure

    def rows_at_once(self, *, with_terms: bool) -> int:
        width, label_count = len(self.schema.types), len(self.labels)
        by_column = with_terms or self._category_model is Averaged
        return _TERMS_AT_ONCE // (width * label_count if by_column else width + label_count) + 100

    def terms(self, encoded: Encoded, labels: Array, against: Array) -> Odds:
        numbers, parts = encoded.dense_numbers(), []
        number_features = len(self.memory.vocabulary) + np.arange(numbers.size).reshape(numbers.shape)
        for terms, used, features in (
            (self.categories.terms(self.slots_of(encoded)), encoded.values >= 0, encoded.values),
            (self.normals.terms(numbers), self.normals.used(numbers), number_features),
        ):
            columns, rows = np.nonzero(used)
            weights = odds(terms[labels[rows], columns, rows], terms[against[rows], columns, rows])
            parts.append(Terms(rows, features[used], np.ones(len(rows), int), weights))
        if self.schema.texts:
            words = self.word_model.terms(self.words_of(encoded), labels, against).terms
            parts.append(words._replace(features=encoded.words.indices))
        priors = odds(self.log_priors[labels], self.log_priors[against])
        return Odds(priors, Terms(*map(np.concatenate, zip(*parts, strict=True))))

    def derivation(self, encoded: Encoded, wording: Wording, most: int) -> "Derivation":
        from textnb.models.columns.derivation import row_derivation

        return row_derivation(self, encoded, wording, most)

    def telling_features(self, most: int) -> dict[str, list[str]]:
        """The numbers that lie far from the other labels' come first."""
        counts, vocabulary = self.memory.counts, self.memory.vocabulary
        singles = np.delete(np.arange(len(vocabulary)), self._pairs)
        cells = divided(counts.cells[singles], counts.unit)
        found = telling(cells, self.labels, lambda rows: feature_names(vocabulary, self.schema, singles[rows]), most)
        if len(self.labels) < 2:
            return found
        return {name: [*self._far_numbers(place), *found[name]][:most] for place, name in enumerate(self.labels.names)}

    def facts(self) -> dict[str, Any]:
        """Each column's type, and its values, its bins or the column that it depends on."""
        schema = self.schema
        columns: dict[str, dict[str, Any]] = {name: {"type": kind} for name, kind in schema.types.items()}
        for name, values in zip(schema.categories, self.values, strict=True):
            columns[name] |= {"bins": [*schema.bin_names[name]]} if name in schema.edges else {"values": [*values]}
        for family in self.categories.families if len(self.labels) else ():
            if family.parent is not None:
                for child in family.children.tolist():
                    columns[schema.categories[child]]["parent"] = schema.categories[family.parent]
        return {"features": len(schema.used), "columns": columns}

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"alpha": self.alpha}

    @property
    def _category_model(self) -> type[Categorical]:
        return {"aode": Averaged, "tan": TreeAugmented}.get(self.name, Categorical)

    @cached
    def _slots(self) -> tuple[Array, Array]:
        """The slot of each feature or -1, then one more -1; and the bounds of the columns' slots."""
        bounds = bounds_of([len(column) + 1 for column in self.values])
        slots = np.full(len(self.memory.vocabulary) + 1, -1, np.intp)
        for start, column in zip(bounds, self.values, strict=False):
            slots[list(column.values())] = start + 1 + np.arange(len(column))
        return slots, bounds

    @cached
    def _pairs(self) -> Array:
        """The n-grams that are pairs of values, not of words."""
        vocabulary = self.memory.vocabulary
        ngrams = np.flatnonzero(vocabulary.kinds() == NGRAM)
        pairs: Array = ngrams[is_value(vocabulary)[vocabulary.ngram_parts(ngrams)[0]]]
        return pairs

    @cached
    def _word_columns(self) -> Array:
        return positions(self.is_word)

    def _far_numbers(self, label: int) -> Sequence[str]:
        means, shares = self.normals.means, self.memory.counts.documents / self.memory.counts.documents.sum()
        others = np.average(np.delete(means, label, axis=0), axis=0, weights=np.delete(shares, label))
        gaps = (means[label] - others) / np.where(self.normals.varies, shares @ self.normals.deviations, np.inf)
        far = [column for column in np.argsort(-np.abs(gaps), kind="stable") if abs(gaps[column]) > _FAR]
        return [f"{self.schema.numbers[column]}={'high' if gaps[column] > 0 else 'low'}" for column in far]
