"""A random sample of the corpus that is being labelled, and what a calibrated model makes of it."""

import pickle
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from textnb.classifier.base import BaseClassifier
from textnb.classifier.predictions import Predictions
from textnb.files.batch import Batch
from textnb.files.corpus import Corpus
from textnb.labelling.answers import Known
from textnb.labelling.shares import Mix, estimated_mix, has_mix
from textnb.support.arrays import Flags
from textnb.support.frames import Documents
from textnb.text.documents import chunks, size_of
from textnb.text.sampling import DocumentSample

MOST_DOCUMENTS, _MOST_BYTES = 4_000, 32 << 20
_REPLAY_BYTES = 64 << 20


class Findings(NamedTuple):
    predictions: Predictions
    mix: Mix | None  # if the model has held-out scores, and its labels are not too many


class Survey:
    """Every row has the same chance, wherever it stands, and whether one machine reads the inputs or many."""

    def __init__(self) -> None:
        self.begin_again()

    def begin_again(self) -> None:
        self.sample, self._rows_seen = DocumentSample(MOST_DOCUMENTS, _MOST_BYTES), Counter[str]()

    @classmethod
    def of(cls, batches: Iterable[Batch], known: Known | None = None) -> "Survey":
        """Rows that a person labelled are left out."""
        survey = cls()
        for batch in batches:
            survey.add(batch, among=known.places(batch) < 0 if known else None)
        return survey

    def add(self, batch: Batch, *, among: Flags | None = None) -> None:
        self.add_documents(batch.documents, batch.columns.input_name, among)

    def add_documents(self, documents: Documents, input_name: str = "", among: Flags | None = None) -> None:
        start = 0
        for chunk in chunks(documents):
            marks = None if among is None else among[start : start + size_of(chunk)]
            self.sample.offer(chunk, start=self._rows_seen[input_name] + start, among=marks)
            start += size_of(chunk)
        self._rows_seen[input_name] += start

    def findings(self, classifier: BaseClassifier) -> Findings | None:
        """None if it met no row."""
        if not len(documents := self.sample.documents()):
            return None
        with_mix = has_mix(classifier)
        found = classifier.classify(documents, probabilities=with_mix)
        found = found.take(np.argsort(self.sample.keys()))  # so that sums are the same however the rows arrived
        return Findings(found, estimated_mix(classifier, found) if with_mix else None)


class Replay:
    """A corpus's batches, any number of times.

    A small corpus is kept in memory, and a large one is read again. A pipe cannot be, so it is kept in a temporary
    file, which has no name and goes with the process.
    """

    def __init__(self, corpus: Corpus) -> None:
        self._corpus, self._is_kept = corpus, False
        self._file = tempfile.SpooledTemporaryFile(2 * _REPLAY_BYTES)  # noqa: SIM115 - `close` does it
        self._shells: list[Batch] = []

    def __iter__(self) -> Iterator[Batch]:
        return self._kept() if self._is_kept else self._read()

    def close(self) -> None:
        self._file.close()

    def _read(self) -> Iterator[Batch]:
        keeping = not self._shells
        for batch in self._corpus:
            fits = self._file.tell() + batch.rows.nbytes < _REPLAY_BYTES
            if keeping := keeping and (fits or not self._corpus.can_repeat):
                pickle.dump((batch.rows, batch.records.json_lines), self._file, pickle.HIGHEST_PROTOCOL)
                shell = batch.records._replace(rows=None, json_lines=None, place=str)
                self._shells.append(replace(batch, records=shell))
            yield batch
        self._is_kept = keeping

    def _kept(self) -> Iterator[Batch]:
        self._file.seek(0)
        start = 1
        for shell in self._shells:
            rows, json_lines = pickle.load(self._file)
            numbers = range(start, start + len(rows))
            start = numbers.stop
            records = shell.records._replace(rows=rows, json_lines=json_lines, place=_by_number(numbers))
            yield replace(shell, records=records)


def _by_number(numbers: range) -> Callable[[int], str]:
    return lambda row: f"row {numbers[row]:,} of the corpus"
