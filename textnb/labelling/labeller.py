"""Writing every input row, in order, with its label added."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from textnb.classifier.base import BaseClassifier
from textnb.classifier.predictions import Predictions
from textnb.errors import TextnbError
from textnb.files import column_names
from textnb.files.batch import Batch
from textnb.files.corpus import Corpus
from textnb.files.schemas import ColumnsChangedError, widest_schema
from textnb.files.writers.output import Output, is_stream, open_writer, writer_for
from textnb.labelling.answers import Known
from textnb.labelling.picking import margins_of
from textnb.labelling.review import Review
from textnb.labelling.rule import Rule
from textnb.labelling.several import list_column, nearest_decision, with_answers
from textnb.labelling.survey import Survey
from textnb.labels import plain_name
from textnb.support.arrays import Array, Flags, Floats
from textnb.support.arrow import from_numpy, strings
from textnb.support.threads import cached, in_order

_PROBABILITIES_A_BATCH = 1 << 19


class Written(NamedTuple):
    """Counts of rows, by label. They add up over batches and shards."""

    labels: dict[str, int]  # as the output has them
    accepted: dict[str, int]
    # Each row is in one of the next two. A checked row stands for the rest, so it counts by the model's label.
    by_model: dict[str, int]
    settled: dict[str, int]
    by_person: int = 0
    checked: int = 0  # rows that are in the checked sample
    guarded_cells: int = 0
    rows: int = 0  # with several labels a document, the tables count a row under each
    unsure: int = 0

    @classmethod
    def total(cls, parts: Sequence["Written"]) -> "Written":
        tables: list[Counter[str]] = [Counter() for _ in range(4)]
        for part in parts:
            for table, counts in zip(tables, part[:4], strict=True):
                table.update(counts)
        return cls._make([*map(dict, tables), *(sum(each) for each in zip(*(part[4:] for part in parts), strict=True))])


class _Decided(NamedTuple):
    """What the output says of a batch. A label is a place in the labeller's `names`."""

    found: Predictions  # the model's
    labels: Array
    confidence: Floats
    unsure: Flags
    by_person: Flags
    checked: Flags


@dataclass(frozen=True)
class Labeller:
    """A model, the rule that turns its probabilities into labels, and what is to be added to each row."""

    classifier: BaseClassifier
    rule: Rule = Rule()  # noqa: RUF009 - it is a tuple
    known: Known | None = None
    probabilities: bool = False
    words: int = 0
    top: int = 1
    prefix: str = ""

    @cached
    def names(self) -> list[str]:
        """The model's labels, then any others that a person gave."""
        given = self.known.labels.tolist() if self.known else []
        if self.classifier.multi_label:
            given = [name for names in given for name in names]
        return list(dict.fromkeys([*self.classifier.labels.names, *given]))

    @cached
    def schema(self) -> pa.Schema:
        """The columns that are added."""
        kinds = {
            column_names.PREDICTED: pa.string(),
            column_names.CONFIDENCE: pa.float64(),
            column_names.UNSURE: pa.bool_(),
        }
        if self.classifier.multi_label:
            kinds[column_names.PREDICTED] = pa.list_(pa.string())
        if self.known:
            kinds[column_names.LABELLED_BY] = pa.string()
        for rank in range(2, self.top + 1):
            kinds |= {
                f"{column_names.PREDICTED}_{rank}": pa.string(),
                f"{column_names.CONFIDENCE}_{rank}": pa.float64(),
            }
        if self.probabilities:
            kinds |= {column_names.PROBABILITY + name: pa.float64() for name in self.classifier.labels.names}
        if self.words:
            kinds[column_names.WORDS] = pa.string()
        return pa.schema({self.prefix + name: kind for name, kind in kinds.items()})

    def write(
        self,
        corpus: Corpus,
        output: Output,
        *,
        batches: Iterable[Batch] | None = None,
        to: str | None = None,
        verbatim: bool = False,
        review: Review | None = None,
        survey: Survey | None = None,
    ) -> Written:
        """`batches` are the corpus's, if they are at hand. The review and the survey see each as it passes."""
        kind, source = writer_for(output, to), corpus if batches is None else batches
        with_probabilities = self.probabilities or self.top > 1 or self.rule.needs_probabilities or review is not None

        def attempt(schema: pa.Schema) -> Written:
            written = Written({}, {}, {}, {})
            for_excel = corpus.is_from_excel
            with open_writer(output, kind, schema, self.schema, verbatim=verbatim, for_excel=for_excel) as writer:

                def work(batch: Batch) -> tuple[Batch, _Decided, pa.RecordBatch, Any]:
                    decided = self._decided(batch, probabilities=with_probabilities)
                    added = self._added(decided)
                    return batch, decided, added, writer.encode(batch, added)

                parts = self._parts(source, small=with_probabilities)
                for batch, decided, added, encoded in in_order(work, parts, weight=_weight):
                    writer.write(encoded)
                    written = Written.total([written, self._counted(decided)])
                    if survey:
                        survey.add(batch, among=~decided.by_person)
                    if review and (probabilities := decided.found.probabilities) is not None:
                        margins = nearest_decision if self.classifier.multi_label else margins_of
                        review.consider(batch, added, margins(probabilities), decided.by_person)
            return written._replace(guarded_cells=writer.guarded_cells)

        try:
            return attempt(widest_schema([corpus.columns.schema]))
        except ColumnsChangedError:
            if is_stream(output) or not corpus.can_repeat:
                raise
        # This is rare enough that it is cheaper to begin again than to read every corpus twice.
        if survey:
            survey.begin_again()
        return attempt(widest_schema(batch.rows.schema for batch in source))

    def _decided(self, batch: Batch, *, probabilities: bool) -> _Decided:
        found = self.rule.applied(
            self.classifier.classify(batch.documents, probabilities=probabilities, words=self.words)
        )
        by_person, checked = np.zeros((2, len(found)), np.bool_)
        if not self.known:
            return _Decided(found, found.best, found.confidence, found.unsure, by_person, checked)
        places, labels = self.known.places(batch), found.best.copy()
        by_person = places >= 0
        checked[by_person] = self.known.drawn[places[by_person]]
        if found.chosen is None:
            labels[by_person] = self._known_labels[places[by_person]]
        else:
            lists = self.known.labels[places[by_person]].tolist()
            found = replace(found, chosen=with_answers(found.chosen, by_person, lists, self.names))
        confidence = np.where(by_person, 1.0, found.confidence)
        return _Decided(found, labels, confidence, found.unsure & ~by_person, by_person, checked)

    def _added(self, decided: _Decided) -> pa.RecordBatch:
        found, names = decided.found, strings(self.names)
        added = [names.take(from_numpy(decided.labels)), from_numpy(decided.confidence), from_numpy(decided.unsure)]
        if found.chosen is not None:
            added[0] = list_column(names, found.chosen)
        if self.known:
            added.append(strings(["model", "person"]).take(from_numpy(decided.by_person.view(np.uint8))))
        if found.probabilities is not None:
            for labels, chances in _runners_up(found.probabilities, decided.labels, self.top - 1):
                added += [names.take(from_numpy(labels)), from_numpy(chances)]
            if self.probabilities:
                added += map(from_numpy, found.probabilities.T)
        if found.words is not None:
            kept = (decided.labels == found.best).tolist()
            added.append(strings(line if same else "" for line, same in zip(found.words, kept, strict=True)))
        return pa.RecordBatch.from_arrays(added, schema=self.schema)

    def _counted(self, decided: _Decided) -> Written:
        def counts(labels: Array) -> dict[str, int]:
            places, amounts = np.unique(labels, return_counts=True)
            return {self.names[place]: amount for place, amount in zip(places.tolist(), amounts.tolist(), strict=True)}

        labels, settled = decided.labels, decided.by_person & ~decided.checked
        tables = labels, labels[~decided.unsure], decided.found.best[~settled], labels[settled]
        if (chosen := decided.found.chosen) is not None:
            tables = chosen.indices, chosen[~decided.unsure].indices, chosen[~settled].indices, chosen[settled].indices
        people = int(decided.by_person.sum()), int(decided.checked.sum())
        return Written._make([*map(counts, tables), *people, 0, len(labels), int(decided.unsure.sum())])

    @cached
    def _known_labels(self) -> Array:
        places = {name: place for place, name in enumerate(self.names)}
        return np.array([places[name] for name in (self.known.labels if self.known else ())], np.int64)

    def _parts(self, batches: Iterable[Batch], *, small: bool) -> Iterator[Batch]:
        """With many labels, the probabilities would outweigh the rows, so batches are made smaller."""
        most = max(1, _PROBABILITIES_A_BATCH // len(self.classifier.labels))
        taken = set(map(plain_name, self.schema.names))
        for batch in batches:
            if clash := next((name for name in batch.rows.schema.names if plain_name(name) in taken), None):
                raise TextnbError(
                    f"{batch.columns.input_name} already has a column {clash!r}; "
                    f"name the new columns with --prefix, such as --prefix new_{self.prefix}"
                )
            yield from batch.split(most) if small else [batch]


def _runners_up(probabilities: Floats, chosen: Array, count: int) -> Iterator[tuple[Array, Floats]]:
    """The likeliest labels after the chosen ones, and their probabilities, a rank at a time."""
    if not count:
        return
    rows = np.arange(len(chosen))
    left = np.where(np.arange(probabilities.shape[1]) == chosen[:, None], -1, probabilities)
    for _ in range(count):
        labels = left.argmax(axis=1)
        yield labels, probabilities[rows, labels]
        left[rows, labels] = -1


def _weight(batch: Batch) -> int:
    """A batch with a giant text counts for many, so that few are in memory at once."""
    return 1 + int(batch.rows.nbytes) // (8 << 20)
