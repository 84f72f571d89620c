"""The answers file: an ordinary sheet with a line for each row, on disk before any change returns."""

import contextlib
import enum
import io
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from filelock import FileLock, Timeout

from textnb.errors import TextnbError
from textnb.files.atomic import StrPath, atomic_write, can_replace, mode_allowed_by, require_folder_of
from textnb.files.column_names import AT_RANDOM, PICKED
from textnb.files.corpus import Corpus
from textnb.files.label_cells import Cell, LabelCells
from textnb.files.labels import tidy_label
from textnb.files.writers.output import WRITERS
from textnb.label_sets import LABEL_JOINER
from textnb.labels import plain_name
from textnb.review.rows import Cells, Rows
from textnb.support.arrow import as_text, batch_of, from_numpy, string_lists, strings

LABEL = "label"
_FORMATS = ("csv", "tsv", "jsonl")  # those that can grow a line at a time
_NONE_APPLIES = "[]"  # a blank cell is a row that was skipped


class Chosen(enum.StrEnum):
    """How a row came before the person."""

    CHECK = AT_RANDOM
    MODEL = "model"
    EXPLORE = "explore"  # at random too, but shown with a guess, and learnt
    SEARCH = "search"
    WORD = "word"  # no row of the corpus, but a word that was given to a label


class Answer(NamedTuple):
    cells: Cells
    labels: tuple[str, ...] | None  # None if it was skipped
    chosen: str

    @property
    def teaches(self) -> bool:
        """Checked rows stay out of the model that they measure."""
        return self.labels is not None and self.chosen != Chosen.CHECK

    @property
    def measures(self) -> bool:
        return self.labels is not None and self.chosen == Chosen.CHECK


def drawn_so_far(answers: Iterable[Answer]) -> list[Answer]:
    """The rows under Check up to the last that was answered. Any that were skipped before it may have been hard."""
    drawn = [answer for answer in answers if answer.chosen == Chosen.CHECK]
    while drawn and drawn[-1].labels is None:
        drawn.pop()
    return drawn


class Notes(NamedTuple):
    """What a review knows besides its answers. It is kept beside them, as JSON."""

    labels: tuple[str, ...] = ()  # in the order of their keys
    struck: tuple[str, ...] = ()
    confirmed: tuple[int, ...] = ()  # the identities of texts whose doubted labels were looked at again
    multi_label: bool = False


class AnswerFile:
    """`answers` goes by row, in the file's order. One that matches no row of the corpus has a number below 0."""

    def __init__(self, path: StrPath, corpus: Corpus, rows: Rows, *, multi_label: bool) -> None:
        self.path, self._rows = Path(path), rows
        self._format = self.path.suffix[1:].lower()
        if self._format not in _FORMATS or not can_replace(path):
            raise TextnbError(f"{path}: answers are saved a line at a time; give a file ending in .csv, .tsv or .jsonl")
        if any(plain_name(name) == LABEL for name in rows.text_columns):
            raise TextnbError(f"the text is in a column named {LABEL!r}, as the answers will be; rename it")
        require_folder_of(path)
        if any(each.is_dir() and self.path.resolve().is_relative_to(each.resolve()) for each in corpus.paths) or (
            self.path.exists() and any(each.path.samefile(path) for each in corpus.inputs)
        ):
            raise TextnbError(f"{path} is among the inputs; give the answers another name or folder")
        real = self.path.resolve()
        self._notes_path = real.with_name(f"{real.name}.review")
        self._appending = real.with_name(f".{real.name}.appending")
        self._mode = mode_allowed_by(corpus.paths, path)
        self._columns = [name for name in rows.cells(0) if plain_name(name) != LABEL]
        self.answers: Mapping[int, Answer] = {}
        self._lock = FileLock(real.with_name(f".{real.name}.lock"), timeout=0, thread_local=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise TextnbError(
                f"another review is writing {path}; use the address that it printed, or stop it"
            ) from None
        try:
            self._open(multi_label)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._lock.release()

    def put(self, row: int, answer: Answer | None) -> None:
        """Add or change an answer, or with None take it back."""
        old = self.answers.get(row)
        if answer is None:
            self.rewrite(self.without(row))
        elif old or not self._can_append:
            keeps_place = old and old.chosen == answer.chosen  # a skipped row may be drawn for checking later
            self.rewrite({**(self.answers if keeps_place else self.without(row)), row: answer})
        else:
            self._append(self.encoded([answer]).removeprefix(self.encoded([])))
            self.answers = {**self.answers, row: answer}

    def without(self, row: int | None) -> dict[int, Answer]:
        return {other: answer for other, answer in self.answers.items() if other != row}

    def rewrite(self, answers: Mapping[int, Answer]) -> None:
        self._require_untouched()
        self.write(self.path, self.encoded(list(answers.values())))
        self.answers, self._stamp, self._can_append = answers, self._current_stamp(), True

    def note(self, notes: Notes) -> None:
        self.write(self._notes_path, json.dumps(notes._asdict(), ensure_ascii=False).encode())
        self.notes = notes

    def write(self, path: Path, content: bytes) -> None:
        """Whole or not at all, and as private as the corpus."""
        with atomic_write(path, mode=self._mode) as file:
            file.write(content)

    def encoded(self, answers: Sequence[Answer], format: str | None = None) -> bytes:
        """A whole file of them, by default in this one's format."""
        format, buffer = format or self._format, io.BytesIO()
        batch = self._rows.batch([answer.cells for answer in answers], self._columns)
        chosen = strings(answer.chosen for answer in answers)
        added = batch_of({LABEL: self._label_column(answers, format), PICKED: chosen})
        writer = WRITERS[format](buffer, batch.rows.schema, added.schema, verbatim=False)
        if answers:
            writer.write(writer.encode(batch, added))
        writer.finish()
        return buffer.getvalue()

    def _label_column(self, answers: Sequence[Answer], format: str) -> pa.Array:
        given = [answer.labels for answer in answers]
        if self.notes.multi_label and format == "jsonl":
            column = string_lists([labels or () for labels in given])
        else:
            column = strings(LABEL_JOINER.join(labels or [_NONE_APPLIES]) for labels in given)
        is_answered = np.array([labels is not None for labels in given], np.bool_)
        return column.take(from_numpy(np.arange(len(given)), is_answered))

    def _append(self, line: bytes) -> None:
        """A note of where the line goes lets the next start remove half of one, which a crash can leave."""
        self._require_untouched()
        with self.path.open("ab") as file:
            start = file.tell()
            self._appending.write_text(f"{start} {start + len(line)}")
            try:
                written = 0
                while written < len(line):
                    written += os.write(file.fileno(), line[written:])
                os.fsync(file.fileno())
            except OSError:
                file.truncate(start)
                raise
            finally:
                self._stamp = self._current_stamp()
        self._appending.unlink()

    def _open(self, multi_label: bool) -> None:
        with contextlib.suppress(FileNotFoundError, ValueError):
            start, end = map(int, self._appending.read_text().split())
            if start < self.path.stat().st_size < end:
                os.truncate(self.path, start)
        self._appending.unlink(missing_ok=True)
        self._stamp = self._current_stamp()
        self._can_append = False  # until it is written afresh, as a spreadsheet may have saved it in its own way
        self.notes = self._read_notes() if self._stamp else Notes()
        self.notes = self.notes._replace(multi_label=self.notes.multi_label or multi_label)
        if self._stamp and self.path.stat().st_size:
            self.answers = self._numbered(self._read())
        else:
            self.rewrite({})

    def _read_notes(self) -> Notes:
        try:
            saved = json.loads(self._notes_path.read_bytes())
            labels, struck, confirmed = (tuple(saved[name]) for name in ("labels", "struck", "confirmed"))
            return Notes(labels, struck, confirmed, saved["multi_label"])
        except FileNotFoundError:
            return Notes()
        except (ValueError, KeyError, TypeError):
            raise TextnbError(f"{self._notes_path} is damaged; delete it, which loses no answer") from None

    def _read(self) -> list[Answer]:
        if self.path.read_bytes() == self.encoded([]):
            return []
        sheet = Corpus(self.path, text=self._rows.text_columns, header=True, labelled=False)
        if not {LABEL, PICKED} <= set(sheet.columns.names):
            raise TextnbError(f"{self.path} exists, and is no file of answers; give another name")
        answers, columns = [], dict[str, None]()
        for batch in sheet:
            names = [name for name in batch.rows.schema.names if name not in (LABEL, PICKED)]
            columns |= dict.fromkeys(names)
            cells = {name: as_text(batch.column(name)).to_pylist() for name in [*names, *self._rows.text_columns]}
            typed, chosen = LabelCells.of(batch.column(LABEL)), as_text(batch.column(PICKED)).to_pylist()
            labels = [self._labels_in(cell) for cell in typed.cells]
            for row, code in enumerate(typed.codes.tolist()):
                answers.append(Answer({name: column[row] for name, column in cells.items()}, labels[code], chosen[row]))
        self._columns = list(columns) or self._columns
        return answers

    def _labels_in(self, cell: Cell) -> tuple[str, ...] | None:
        if isinstance(cell, str) and cell.strip():
            cell = tuple(cell.split(LABEL_JOINER)) if self.notes.multi_label else (cell,)
        if not isinstance(cell, tuple):
            return None
        if len(cell) != 1 and not self.notes.multi_label:
            raise TextnbError(f"{self.path} has rows with several labels, or none; give --multi-label")
        return tuple(filter(None, map(tidy_label, cell)))

    def _numbered(self, answers: Sequence[Answer]) -> dict[int, Answer]:
        """A row's text is taken from the corpus, which has it without the guard against formulas."""
        of_rows = [answer.cells for answer in answers if answer.chosen != Chosen.WORD]
        found, spare, numbered = iter(self._rows.numbers_of(of_rows) if of_rows else ()), count(-1, -1), {}
        for answer in answers:
            if answer.chosen == Chosen.WORD or (row := next(found)) is None:
                numbered[next(spare)] = answer
            else:
                cells = self._rows.cells(row)
                texts = {name: cells[name] for name in self._rows.text_columns}
                numbered[row] = answer._replace(cells={**answer.cells, **texts})
        return numbered

    def _require_untouched(self) -> None:
        if self._current_stamp() not in (self._stamp, None):
            raise TextnbError(f"another program has changed {self.path}; stop the review and start it again to read it")
        if self._stamp and not self.path.exists():
            raise TextnbError(f"{self.path} was moved or deleted; put it back")

    def _current_stamp(self) -> tuple[int, int] | None:
        with contextlib.suppress(FileNotFoundError):
            found = self.path.stat()
            return found.st_size, found.st_mtime_ns
        return None
