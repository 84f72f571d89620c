"""Labelling a corpus of any size: every input row, in order, with the prediction added."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from textnb.classifier.base import BaseClassifier
from textnb.classifier.predictions import Predictions
from textnb.errors import TextnbError
from textnb.files import columns
from textnb.files.atomic import StrPath, require_folder_of
from textnb.files.batch import Batch
from textnb.files.corpus import Corpus, Paths, as_corpus
from textnb.files.schemas import ColumnsChangedError, widest_schema
from textnb.files.writers.output import Output, check_output, is_stream, open_writer, writer_for
from textnb.labelling.picking import margins_of
from textnb.labelling.review import Review
from textnb.labels import plain_name
from textnb.support.arrow import from_numpy, strings
from textnb.support.threads import cached, in_order

_PROBABILITIES_A_BATCH = 1 << 19


class Summary(NamedTuple):
    labels: dict[str, int]  # the rows given each label
    unsure: int
    guarded_cells: int
    for_review: int = 0

    @classmethod
    def total(cls, parts: Sequence["Summary"]) -> "Summary":
        labels, *amounts = zip(*parts, strict=True)
        return cls({name: sum(part[name] for part in labels) for name in labels[0]}, *map(sum, amounts))

    @property
    def rows(self) -> int:
        return sum(self.labels.values())


@dataclass(frozen=True)
class Labeller:
    """A model, and what is to be added to each row."""

    classifier: BaseClassifier
    probabilities: bool = False
    words: int = 0
    min_confidence: float = 0.0
    prefix: str = ""

    @classmethod
    def of(
        cls,
        classifier: BaseClassifier,
        probabilities: bool = False,
        words: int = 0,
        min_confidence: float = 0.0,
        precision: float | None = None,
        prefix: str = "",
    ) -> "Labeller":
        if precision is not None:
            from textnb.labelling.precision import threshold_for  # SciPy's special functions are slow to import

            threshold = threshold_for(classifier, precision)
            logging.getLogger(__name__).info(threshold)
            min_confidence = max(min_confidence, threshold.confidence)
        return cls(classifier, probabilities, words, min_confidence, prefix)

    def predict(self, batch: Batch, *, probabilities: bool) -> Predictions:
        found = self.classifier.classify(
            batch.documents, probabilities=self.probabilities or probabilities, words=self.words
        )
        return replace(found, unsure=found.unsure | (found.confidence < self.min_confidence))

    @cached
    def schema(self) -> pa.Schema:
        """The columns that are added."""
        kinds = {columns.PREDICTED: pa.string(), columns.CONFIDENCE: pa.float64(), columns.UNSURE: pa.bool_()}
        if self.probabilities:
            kinds |= {columns.PROBABILITY + name: pa.float64() for name in self.classifier.labels.names}
        if self.words:
            kinds[columns.WORDS] = pa.string()
        return pa.schema({self.prefix + name: kind for name, kind in kinds.items()})

    def added(self, found: Predictions) -> pa.RecordBatch:
        predicted = strings(self.classifier.labels.names).take(from_numpy(found.best))
        numbers = [found.confidence, found.unsure]
        if self.probabilities and found.probabilities is not None:
            numbers.extend(found.probabilities.T)
        words = [] if found.words is None else [strings(found.words)]
        return pa.RecordBatch.from_arrays([predicted, *map(from_numpy, numbers), *words], schema=self.schema)

    def check_names(self, batch: Batch) -> None:
        taken = set(map(plain_name, self.schema.names))
        if clash := next((name for name in batch.rows.schema.names if plain_name(name) in taken), None):
            raise TextnbError(
                f"{batch.columns.input_name} already has a column {clash!r}; "
                f"name the new columns with --prefix, such as --prefix new_{self.prefix}"
            )

    def batches(self, corpus: Corpus, *, small: bool) -> Iterator[Batch]:
        """With many labels, the probabilities would outweigh the rows, so batches are made smaller."""
        most = max(1, _PROBABILITIES_A_BATCH // len(self.classifier.labels))
        for batch in corpus:
            self.check_names(batch)
            yield from batch.split(most) if self.probabilities or small else [batch]

    def write(
        self,
        corpus: Corpus,
        output: Output,
        *,
        to: str | None = None,
        verbatim: bool = False,
        review: Review | None = None,
    ) -> Summary:
        kind, names = writer_for(output, to), self.classifier.labels.names

        def attempt(schema: pa.Schema) -> Summary:
            assigned, unsure = np.zeros(len(names), np.int64), 0
            with open_writer(output, kind, schema, self.schema, verbatim=verbatim) as writer:

                def work(batch: Batch) -> tuple[Batch, Predictions, pa.RecordBatch, Any]:
                    found = self.predict(batch, probabilities=review is not None)
                    added = self.added(found)
                    return batch, found, added, writer.encode(batch, added)

                batches = self.batches(corpus, small=review is not None)
                for batch, found, added, encoded in in_order(work, batches, weight=_weight):
                    writer.write(encoded)
                    assigned += np.bincount(found.best, minlength=len(names))
                    unsure += int(np.count_nonzero(found.unsure))
                    if review and found.probabilities is not None:
                        review.consider(batch, added, margins_of(found.probabilities), np.zeros(len(found), np.bool_))
            return Summary(dict(zip(names, assigned.tolist(), strict=True)), unsure, writer.guarded_cells)

        try:
            return attempt(widest_schema([corpus.columns.schema]))
        except ColumnsChangedError:
            if is_stream(output) or not corpus.can_repeat:
                raise
        # This is rare enough that it is cheaper to begin again than to read every corpus twice.
        return attempt(widest_schema(batch.rows.schema for batch in corpus))


def _weight(batch: Batch) -> int:
    """A batch with a giant text counts for many, so that few are in memory at once."""
    return 1 + int(batch.rows.nbytes) // (8 << 20)


def label(
    classifier: BaseClassifier,
    data: Corpus | Paths,
    output: Output,
    *,
    to: str | None = None,
    probabilities: bool = False,
    words: int = 0,
    min_confidence: float = 0.0,
    precision: float | None = None,
    review: StrPath | None = None,
    review_rows: int = 300,
    prefix: str = "",
    verbatim: bool = False,
    force: bool = False,
) -> Summary:
    """Label files into a file, or into an open binary stream.

    Parameters
    ----------
    classifier : any trained classifier
    data : paths, or a `Corpus` made with `labelled=False`
    output : a path or a stream, which gets every input row with `predicted`, `confidence` and `unsure` added
    to : "csv", "tsv", "jsonl", "parquet" or "xlsx", where the output's name does not tell
    probabilities : add the probability of every label
    words : add so many of the words that decided
    min_confidence : rows below it are unsure
    precision : choose that confidence so that this share of the other rows is right
    review : also write to this file the rows that are most worth checking
    review_rows : how many
    prefix : put this before the names of the new columns
    verbatim : in CSV and TSV, do not guard cells that a spreadsheet would run
    force : replace the output if it exists
    """
    corpus = as_corpus(data, labelled=False).matching(classifier.hints)
    check_output(output, corpus, force=force)
    sheet = None
    if review is not None:
        if not is_stream(output) and Path(review).resolve() == Path(str(output)).resolve():
            raise TextnbError(f"{review} is the output too; give the review sheet another name")
        require_folder_of(review)
        check_output(review, corpus, force=force)
        sheet = Review(review, review_rows, classifier.hints.label)
    labeller = Labeller.of(classifier, probabilities, words, min_confidence, precision, prefix)
    summary = labeller.write(corpus, output, to=to, verbatim=verbatim, review=sheet)
    return summary._replace(for_review=sheet.write(verbatim=verbatim)) if sheet else summary
