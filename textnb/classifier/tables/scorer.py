"""From a table model's counts to scores: one prior, and a likelihood each for categories, numbers and words."""

import functools
import logging
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from textnb.classifier.tables.tally import VALUE_MARK, check_size
from textnb.files.columns import fold
from textnb.models.columns.aode import Averaged
from textnb.models.columns.categorical import ValueCounts
from textnb.models.columns.gaussian import Normals
from textnb.models.counts import Counts
from textnb.models.events.multinomial import MultinomialNB
from textnb.models.moments import Moments
from textnb.models.probability import impossible, log_normalised, log_priors
from textnb.support.arrays import Array, Flags, Floats, Matrix, bounds_of
from textnb.support.threads import in_order
from textnb.tables.cells import MISSING, Cells
from textnb.tables.frames import frame_of
from textnb.tables.schema import Schema
from textnb.tables.settings import Settings
from textnb.text.documents import chunks
from textnb.text.rows import Rows
from textnb.text.vocabulary import NGRAM, Vocabulary

Result = TypeVar("Result")

_TERMS_AT_ONCE = 1 << 20
_FEWEST_TO_DOUBT = 10

log = logging.getLogger(__name__)


class Evidence(NamedTuple):
    """Some rows, in the model's terms."""

    cells: Cells
    slots: Array  # columns of categories by rows
    words: Matrix | None  # rows by the model's words


class Scorer:
    def __init__(
        self, settings: Settings, schema: Schema, vocabulary: Vocabulary, counts: Counts, moments: Moments
    ) -> None:
        self.schema, self.labels, self.extractor = schema, counts.labels, settings.extractor
        self.documents = counts.documents / counts.unit
        self.priors, self._doubted = settings.priors, set[str]()
        self.log_priors = log_priors(settings.priors, counts.labels, counts.documents)

        strings = vocabulary.table.strings()
        is_value, ngrams = strings.data[strings.starts] == ord(VALUE_MARK), np.flatnonzero(vocabulary.kinds() == NGRAM)
        pairs = ngrams[is_value[vocabulary.ngram_parts(ngrams)[0]]]
        self.values, slots, bounds = _slots(vocabulary, np.flatnonzero(is_value), len(schema.categories))
        self._slot_of = [
            {value: slot for slot, value in enumerate([MISSING, *values], start)}
            for start, values in zip(bounds.tolist(), self.values, strict=False)
        ]
        check_size(schema, list(map(len, self.values)), len(self.labels), pairs=settings.category_model.counts_pairs)
        singles = counts.renumbered(slots, bounds[-1]).cells.T.toarray() / counts.unit
        first, second = vocabulary.ngram_parts(pairs)
        both = _pair_counts(counts, pairs, slots[first], slots[second], bounds[-1])
        self.categories = settings.category_model(ValueCounts(bounds, singles, both), settings.alpha)

        self.normals = Normals.of(moments, counts.labels, len(schema.numbers))

        is_word = ~is_value
        is_word[pairs] = False
        self.vocabulary, rows = vocabulary.keep(is_word)
        word_counts = counts.renumbered(rows, len(self.vocabulary))
        self.word_model = MultinomialNB(settings.alpha, priors="uniform").with_counts(word_counts)

    def each(self, rows: Any, work: Callable[[Evidence], Result], *, by_column: bool = False) -> Iterator[Result]:
        """The work on each slice of the rows, on threads. There is at least one.

        Slices are shorter for work that holds a term for each column and label.
        """
        frame = frame_of(rows)
        places = self.schema.places_in(frame)
        width = frame.matrix.nnz // max(frame.length, 1) + 1 if frame.is_sparse else len(places)
        by_column |= frame.is_sparse or isinstance(self.categories, Averaged)
        terms = width * len(self.labels) if by_column else width + len(self.labels)
        most_rows = _TERMS_AT_ONCE // terms + (10_000 if frame.is_sparse else 100)
        parts = (part for _, part in frame.slices(most_rows))
        return in_order(lambda part: work(self._evidence(Cells.of(part, self.schema, places))), parts)

    def log_likelihoods(self, evidence: Evidence) -> Floats:
        """Rows by labels."""
        scores = self.normals.scores(evidence.cells.numbers)
        if self.schema.categories:
            scores += self.categories.scores(evidence.slots)
        if evidence.words is not None:
            scores += (self.word_model.scores(evidence.words) - self.word_model.class_log_prior_).T
        return scores.T

    def joint(self, evidence: Evidence) -> tuple[Floats, Flags]:
        """Log prior plus log likelihood, and the rows that no label could give, which get the priors instead."""
        scores = self.log_likelihoods(evidence)
        scores += self.log_priors
        scores[ruled_out := impossible(scores)] = self.log_priors
        return scores, ruled_out

    def posterior(self, evidence: Evidence) -> tuple[Floats, Flags]:
        """Log probabilities, and the rows that are unsure."""
        scores, unsure = self.joint(evidence)
        numbers, informed = evidence.cells.numbers, self.is_known(evidence.slots).any(axis=0)
        informed |= self.normals.varies.any() if sparse.issparse(numbers) else self.normals.used(numbers).any(axis=0)
        if evidence.words is not None:
            informed |= np.diff(evidence.words.indptr) > 0
        return log_normalised(scores), unsure | ~informed

    def note_unknown_columns(self, evidence: Evidence) -> None:
        """A column with no known value is probably spelt in another way, as dates often are. It is named once."""
        if evidence.cells.length < _FEWEST_TO_DOUBT:
            return
        for column in np.flatnonzero(~self.is_known(evidence.slots).any(axis=1)):
            name, values = self.schema.categories[column], evidence.cells.categories[column].values
            unknown = [value for value in values if value != MISSING]
            if len(unknown) > 1 and self.values[column] and name not in {*self._doubted, *self.schema.edges}:
                self._doubted.add(name)
                examples = unknown[0][:40], self.values[column][0][:40]
                log.warning("column %r is skipped: it has values like %r, and the model knows %r", name, *examples)

    def is_known(self, slots: Array) -> Flags:
        known: Flags = slots != self.categories.counts.bounds[:-1, None]
        return known

    @functools.cached_property
    def slot_names(self) -> list[str]:
        columns = zip(self.schema.categories, self.values, strict=True)
        return [f"{column}={value}" for column, values in columns for value in ["?", *values]]

    def _evidence(self, cells: Cells) -> Evidence:
        slots = np.empty((len(cells.categories), cells.length), np.intp)
        for column, coded in enumerate(cells.categories):
            exact = self._slot_of[column]
            found = [exact.get(value) or self._slot_in_other_case(column, value) for value in coded.values]
            np.array(found, np.intp).take(coded.codes, out=slots[column], mode="clip")
        if not cells.texts:
            return Evidence(cells, slots, None)
        words = Rows.stack([self.extractor.known(chunk, self.vocabulary) for chunk in chunks(cells.texts)])
        return Evidence(cells, slots, words.matrix(len(self.vocabulary)))

    def _slot_in_other_case(self, column: int, value: str) -> int:
        """`Yes` stands for `yes` if the model knows no other spelling. Anything else is skipped."""
        return (value != MISSING and self._folded[column].get(fold(value))) or self._slot_of[column][MISSING]

    @functools.cached_property
    def _folded(self) -> list[dict[str, int | None]]:
        folded: list[dict[str, int | None]] = [{} for _ in self._slot_of]
        for spellings, exact in zip(folded, self._slot_of, strict=True):
            for value, slot in exact.items():
                folded_value = fold(value)
                spellings[folded_value] = None if folded_value in spellings else slot
        return folded


def _slots(vocabulary: Vocabulary, features: Array, column_count: int) -> tuple[list[list[str]], Array, Array]:
    """Each column's sorted values, each feature's slot or -1, and the bounds of the columns' slots."""
    columns: list[dict[str, int]] = [{} for _ in range(column_count)]
    for feature, name in zip(features.tolist(), vocabulary.names(features), strict=True):
        column, _, value = name[1:].partition("=")
        columns[int(column)][value] = feature
    values, slots = [sorted(column) for column in columns], np.full(len(vocabulary), -1)
    bounds = bounds_of([len(column) + 1 for column in columns])
    for start, names, by_name in zip(bounds, values, columns, strict=False):
        slots[[by_name[name] for name in names]] = start + 1 + np.arange(len(names))
    return values, slots, bounds


def _pair_counts(counts: Counts, pairs: Array, first: Array, second: Array, slot_count: int) -> Matrix:
    cells = counts.cells[pairs].tocoo()
    first, second, shift = first[cells.row], second[cells.row], cells.col * slot_count
    places = np.concatenate([first, second]), np.concatenate([second + shift, first + shift])
    shape = slot_count, slot_count * len(counts.labels)
    return sparse.csr_array((np.tile(cells.data / counts.unit, 2), places), shape)
