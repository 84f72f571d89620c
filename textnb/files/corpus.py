"""Any number of inputs, in any format, as one stream of batches."""

import copy
import logging
import os
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, groupby
from pathlib import Path
from typing import Any, TypeGuard

import pyarrow as pa

from textnb.errors import TextnbError
from textnb.examples import Examples, Origin, Provenance
from textnb.files import decoding
from textnb.files.atomic import StrPath
from textnb.files.batch import Batch
from textnb.files.column_names import listed
from textnb.files.columns import Columns
from textnb.files.documents import kinds
from textnb.files.formats.detect import READERS
from textnb.files.formats.separators import checked_quote, checked_separator
from textnb.files.held import Held
from textnb.files.hints import Hints
from textnb.files.inputs import Input, expand
from textnb.files.joined import joined_labels
from textnb.files.labels import LabelNames
from textnb.files.reading import Reading
from textnb.files.source import Source, can_reopen
from textnb.labels import plain_name
from textnb.support.threads import cached, in_order

log = logging.getLogger(__name__)

_DOCUMENTS_AHEAD = 32

Paths = StrPath | Iterable[StrPath]


class Corpus:
    """Documents in files, which are read a few megabytes at a time.

    Iterating over it gives those batches, and can be repeated unless an input is a pipe.

    Any classifier's `fit`, `partial_fit`, `forget` and `calibrate` take one.

    Parameters
    ----------
    paths : files, folders and archives, or "-" for standard input
    text : the text columns, by name or by number from 1; found if not given
    label : the label column; found if not given
    encoding : any of Python's; found if not given
    format : "csv", "jsonl", "parquet" and so on; found if not given
    header : whether a row names the columns; found if not given
    separator : what stands between two cells, such as " " or "::"; a comma, semicolon, tab or bar is found
    quote : the sign around cells, if not the double quote; "none" if quotes are plain text
    multi_label : whether a document may have several labels, as lists show by themselves. True also reads labels that
        are joined in a cell, and columns of flags. False takes a joined cell as one label, and the first of a list.
    labelled : whether to read labels, and leave out the rows that have none
    hints : a classifier's `hints`, to read the columns and spell the labels as it does
    """

    def __init__(
        self,
        paths: Paths,
        *,
        text: str | Sequence[str] = (),
        label: str | None = None,
        encoding: str | None = None,
        format: str | None = None,
        header: bool | None = None,
        separator: str | None = None,
        quote: str | None = None,
        multi_label: bool | None = None,
        labelled: bool = True,
        hints: Hints | None = None,
    ) -> None:
        if format is not None and format not in READERS:
            raise TextnbError(f"there is no format {format!r}; choose from {', '.join(READERS)}")
        self.paths = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
        self.labelled = labelled
        self.asked_text, self._label = [text] if isinstance(text, str) else list(text), label
        self._encoding, self._format, self._header = encoding and decoding.codec_name(encoding), format, header
        self._separator = None if separator is None else checked_separator(separator)
        self._quote = None if quote is None else checked_quote(quote)
        self._multi_label, self._hints = multi_label, hints or Hints()
        self._scratch: list[tempfile.TemporaryDirectory[str]] = []
        self.inputs = [each for path in self.paths for each in expand(path, self._scratch_folder)]
        self.can_repeat = all(can_reopen(each.path) for each in self.inputs)
        self._needs_rows = labelled
        self._begin()

    def _begin(self) -> None:
        self.rows_read = 0  # in this pass
        self._label_names = LabelNames(self._hints.labels)
        self._sizes = [each.path.stat().st_size + 1 if can_reopen(each.path) else 1 for each in self.inputs]
        self.has_mail = False  # among the inputs read so far
        self._current: tuple[int, Source] | None = None
        self._said = ""
        self._reported: set[str] = set()

    @property
    def columns(self) -> Columns:
        """The names of the columns of the first input that has rows."""
        return self._first[1].columns

    @property
    def is_table(self) -> bool:
        """Whether there is no text column."""
        return self.columns.is_table

    @property
    def is_from_excel(self) -> bool:
        """Whether the first input is a workbook, or a text file as Excel saves one."""
        return self._first[1].source.is_from_excel

    @cached
    def is_multi_label(self) -> bool:
        """Whether the labels come as a list for each document."""
        if self._multi_label or self._hints.multi_label:
            return True
        return self._multi_label is None and self.labelled and self._lists_several()

    def _lists_several(self) -> bool:
        """Lists may hold one label each for any number of rows, so files of them are read ahead.

        Where that cannot be done, or the first rows hold no lists, a later row with several labels is an error.
        """
        start, first = self._first
        if not (first.has_rows and first.columns.has_label and (reader := first.label_reader(None)).has_lists):
            return False
        if reader.lists_several(first.first_batches):
            return True
        unseen = (each for each in self.inputs[start + first.is_short :] if can_reopen(each.path))
        return any(self._open(each, self._hints).lists_several_labels() for each in unseen)

    def matching(self, hints: Hints) -> "Corpus":
        """This corpus, read from now on as a model or another corpus was, unless it has hints or has begun."""
        has_begun = "_first" in vars(self)
        if self._hints == Hints() and hints != Hints() and (self.can_repeat or not has_begun):
            vars(self).pop("_first", None)
            vars(self).pop("is_multi_label", None)
            self._hints = hints
            self._begin()
        return self

    def read_as_table(self) -> None:
        """From now on, a batch's `documents` are all its columns but the label."""
        self._hints = self._hints._replace(text=(), table=True)
        self.columns.read_as_table = True

    @property
    def label_column(self) -> str | None:
        """None where the labels are the names of files, or of columns of flags that were not asked for."""
        return self.columns.label_name

    @property
    def hints(self) -> Hints:
        """For reading another corpus to match this one, once this has been read."""
        text, label = self._hints.text or self.columns.plain_text, self._hints.label or self.label_column
        labels = tuple(self._label_names)
        return self._hints._replace(text=text, label=label, labels=labels, multi_label=self.is_multi_label)

    @cached
    def provenance(self) -> Provenance:
        text = () if self.columns.read_as_table else self.columns.text
        return Provenance(text, self.label_column, tuple(path.absolute() for path in self.paths))

    @property
    def options(self) -> tuple[object, ...]:
        """All that was asked for in reading. Equal options and hints read an input alike."""
        return (
            tuple(self.asked_text),
            self._label,
            self._encoding,
            self._format,
            self._header,
            self._separator,
            self._quote,
        )

    @property
    def share_read(self) -> float | None:
        """How far this pass has come, from 0 to 1, if that can be known."""
        if not self.can_repeat or self._current is None:
            return None
        number, source = self._current
        return (sum(self._sizes[:number]) + source.share_read * self._sizes[number]) / sum(self._sizes)

    def __iter__(self) -> Iterator[Batch]:
        again = self._current is not None
        if again and not self.can_repeat:
            raise TextnbError("this reads its input twice, which a pipe does not allow; save it as a file first")
        (start, first), hints, self.rows_read = self._first, self.hints, 0
        given = 0
        first = self._open(self.inputs[start], self._hints) if again else first
        for number, reading in enumerate(chain([first], self._opened(self.inputs[start + 1 :], hints)), start):
            self._current = number, reading.source
            for batch in self._batches(reading, hints.text):
                if not given:
                    self._check_for_joined_labels(warn=False)  # before the work, as well as after it
                given += 1
                yield batch
            self._report(reading)
        if self._needs_rows and not given:
            problem = "no row has both a text and a label" if self.rows_read else "there are no rows"
            raise TextnbError(f"{', '.join(each.name for each in self.inputs[:3])}: {problem}")
        self._check_for_joined_labels(warn=not again)

    def _opened(self, inputs: Sequence[Input], hints: Hints) -> Iterator[Reading]:
        """In turn, as each is read by the labels so far. But to open a document is to parse it, so those go ahead."""
        for are_documents, run in groupby(inputs, _is_document):
            if are_documents:
                yield from in_order(lambda each: self._open(each, hints), run, most_waiting=_DOCUMENTS_AHEAD)
            else:
                yield from (self._open(each, hints._replace(labels=tuple(self._label_names))) for each in run)

    def _check_for_joined_labels(self, *, warn: bool) -> None:
        if self._multi_label is False:
            return
        known = self._label_names.known
        joined, is_plain = joined_labels(set(self._label_names) - known, known)
        if is_plain and not self.is_multi_label:
            raise TextnbError(
                f"{', '.join(each.name for each in self.inputs[:3])}: {joined!r:.80} is several labels in one cell; "
                "read them with --multi-label, or keep such cells whole with --no-multi-label"
            )
        if joined and warn:
            log.warning(f"{joined!r} looks like several labels on one document, but is taken as one label")

    def learning_batches(self) -> Iterator[Examples]:
        """Yield the documents as `Examples`, a batch at a time, with their labels and where those came from."""
        for batch in self:
            if not batch.columns.picking:
                yield Examples(
                    batch.documents, batch.labels, batch.records.weights, batch.columns.origin, self.provenance
                )
                continue
            origins = batch.origins()
            for origin in Origin:
                if (marks := origins == origin).any():
                    part = batch.only(marks)
                    yield Examples(part.documents, part.labels, part.records.weights, origin, self.provenance)

    def whole(self) -> tuple[pa.ChunkedArray | pa.Table, pa.ChunkedArray]:
        """All the documents (a chunked array, or a table of fields) and all the labels, in memory."""
        held = Held(self)
        return held.documents, held.labels

    def shards(self, *, labels: Collection[str] = ()) -> list["Corpus"]:
        """A corpus for each input, which reads it as this one would, in any process. `labels` are spellings to keep."""
        if self._scratch or not self.can_repeat:
            raise TextnbError("other processes cannot read a pipe or an archive; give plain files or folders")
        hints, shards = self.hints._replace(labels=tuple(labels) or self._hints.labels), []
        for each in self.inputs:
            shard = copy.copy(self)
            vars(shard).pop("_first", None)
            shard.inputs, shard._hints, shard._needs_rows = [each._replace(path=each.path.absolute())], hints, False
            shard._begin()
            shards.append(shard)
        return shards

    @cached
    def _first(self) -> tuple[int, Reading]:
        for number, each in enumerate(self.inputs):
            reading = self._open(each, self._hints)
            if reading.has_rows or (each is self.inputs[-1] and not self._needs_rows):
                return number, reading
            if each is not self.inputs[-1]:
                self._report(reading)
        raise TextnbError(_has_no_rows(reading.source) if self.inputs else "no input was given")

    def _open(self, given: Input, hints: Hints) -> Reading:
        asked = [*self.asked_text, self._label or "", *hints.text, hints.label or ""]
        known = {plain_name(name) for name in asked if name and not name.isdecimal()}
        source = Source(given.path, given.name, self._encoding, self._format, self._header, known, given.sheet)
        source.separator, source.quote = self._separator, self._quote
        name_is_label = len(self.paths) > 1 or (given.title is not None and given.title in self._label_names)
        source.labels_are_inside = self.labelled and not name_is_label
        hints = hints._replace(multi_label=hints.multi_label or bool(self._multi_label))
        return Reading(source, given, text=self.asked_text, label=self._label, hints=hints)

    def _batches(self, reading: Reading, fields: Sequence[str]) -> Iterator[Batch]:
        if not reading.has_rows:
            return
        self.has_mail |= reading.is_mail
        own_label = reading.name_as_label if self.labelled else None
        if len(self.paths) == 1 and own_label and own_label not in self._label_names:
            own_label = None  # one name alone is a label only if the model knows it
        self._say_choice(reading, own_label)
        reader, names = reading.label_reader(own_label) if self.labelled else None, self._label_names
        for batch in reading.batches(fields):
            self.rows_read += len(batch.rows)
            if reader and self.is_multi_label:
                batch = reader.with_label_lists(batch, names)
            elif reader:
                batch = reader.with_one_label(batch, names, first_of_several=self._multi_label is False)
            if len(batch.rows):
                yield batch

    def _say_choice(self, reading: Reading, own_label: str | None) -> None:
        columns = reading.columns
        parts = [f"text from {', '.join(map(repr, columns.plain_text))}"] if columns.plain_text else []
        if self.labelled and own_label:
            parts.append(f"all labelled {own_label!r}")
        elif self.labelled:
            named = listed(columns.flags) if columns.flags else repr(columns.label)
            parts.append(f"labels from {named}, several a document" if self.is_multi_label else f"labels from {named}")
        if (
            choice := "; ".join([*parts, *reading.source.assumptions])
        ) != self._said and columns.input_name not in self._reported:
            self._said = choice
            log.info(f"{columns.input_name}: {choice}")

    def _report(self, reading: Reading) -> None:
        """Once, however many passes there are."""
        if (name := reading.source.name) not in self._reported:
            self._reported.add(name)
            reading.source.irregularities.report(name)
            if not reading.has_rows:
                log.warning(_has_no_rows(reading.source))

    def _scratch_folder(self) -> Path:
        self._scratch.append(tempfile.TemporaryDirectory(prefix="textnb-"))
        return Path(self._scratch[-1].name)


def _is_document(given: Input) -> bool:
    return given.path.name.lower().endswith(kinds.SUFFIXES) and given.path.is_file()


def _has_no_rows(source: Source) -> str:
    return "; ".join([f"{source.name} has no rows", *source.assumptions])


def names_files(data: object) -> TypeGuard[Corpus | StrPath]:
    """Whether this is a corpus or a path, rather than documents."""
    return isinstance(data, Corpus | str | os.PathLike)


def as_corpus(data: Corpus | Paths, *, labelled: bool = True) -> Corpus:
    if not isinstance(data, Corpus):
        return Corpus(data, labelled=labelled)
    if data.labelled and not labelled:
        raise TextnbError("a labelled corpus leaves out rows that have no label; make it with labelled=False")
    return data


def read(paths: Paths, **options: Any) -> tuple[list[Any], list[Any]]:
    """Read a whole corpus, and return its texts and its labels as two lists.

    With several text columns, or none, each text is a dict. With several labels a document, each label is a list.

    Parameters
    ----------
    paths, **options : as for `Corpus`. With `labelled=False` every row is read, and the labels are an empty list.
    """
    corpus = Corpus(paths, **options)
    if corpus.is_table and len(corpus.columns.features) > 1:
        corpus.read_as_table()
    documents, labels = corpus.whole()
    return documents.to_pylist(), labels.to_pylist()
