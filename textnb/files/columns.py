"""Which columns hold the text and the label: those asked for, those that a model knows, or the plain ones."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textnb.errors import TextnbError
from textnb.examples import Origin
from textnb.files.exports import export_of
from textnb.files.hints import Hints
from textnb.files.label_cells import FLAG_OFF, FLAG_ON
from textnb.files.nested import nested_column, nested_names
from textnb.files.schemas import typed_name
from textnb.labels import plain_name
from textnb.support.arrow import as_text, column_or_nulls, content, from_numpy, is_string, strings, to_numpy
from textnb.support.threads import cached
from textnb.tables.catalogue import count_words, holds_text

# The names of the columns that labelling adds, after any prefix.
PREDICTED, CONFIDENCE, UNSURE = "predicted", "confidence", "unsure"
WORDS, PROBABILITY = "deciding_words", "probability_"
LABELLED_BY = "labelled_by"
PICKED, AT_RANDOM = "picked_for_review", "random"  # a sheet's column for how each row was chosen, and one of its values
SHEET = "sheet_name"  # the column that is added where several sheets are read


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


_TEXT = _names(
    "text texts content body message msg sms review comment sentence document tweet description question "
    "article utterance 文本 内容 內容 正文 评论 評論 短信 句子"
)
_LABEL = _names("label labels cats 标签 標籤")
_LIKE_LABEL = _names(
    "class category categories target topic topics sentiment intent tag tags is_spam 类别 類別 分类 分類 情感"
)
_MAYBE_LABEL = _names("spam y type cat polarity")  # also met as values, or with other meanings
_IDS = _names("id uuid index no 编号 序号")
_NEITHER = _IDS | _names("url link path file filename date time timestamp author user name")
HEADER_NAMES = _TEXT | _LABEL | _LIKE_LABEL | _names("id title subject 标题 標題 编号 序号")

_SAMPLE_ROWS = 500


class Columns:
    """The columns of one input, judged by its first rows. A choice is made, or refused, when it is first used."""

    def __init__(
        self,
        rows: pa.RecordBatch,
        name: str,
        *,
        text: Sequence[str],
        label: str | None,
        hints: Hints,
        is_all: bool = False,
        advice: Callable[[], str] | None = None,
    ) -> None:
        """`advice` tells how the first row was understood, for an error."""
        self._first_rows, self._is_all, self._advice = rows, is_all, advice
        self.schema = rows.schema
        self.names: list[str] = rows.schema.names
        self.export = None if self.picking else export_of(rows, name, hints.labels)  # a sheet has its own answers
        self._rows, self.input_name, self._hints = _spread_sample(rows), name, hints
        self.read_as_table = hints.table
        self._asked_text = tuple(dict.fromkeys(map(self.find, text))) if len(rows) else ()
        self._asked_label = label
        added = added_by_labelling(self.names)
        self._own = [column for column in self.filled_names if column not in added]
        self._samples: dict[str, list[str]] = {}

    def cells(self, rows: pa.RecordBatch, column: str) -> pa.Array:
        """A column of any rows of this input: derived from a tool's export, stored, or nested in another."""
        if self.export and column in self.export.derived:
            return self.export.derived[column](rows)
        nested = None if column in rows.schema.names else nested_column(rows, column)
        return column_or_nulls(rows, column) if nested is None else nested

    @cached
    def filled_names(self) -> list[str]:
        """Without the empty columns that a separator at the end of every line leaves."""
        names = list(self.export.columns if self.export else self.names)
        while (
            len(names) > 1 and names[-1].isdecimal() and not content(as_text(self.cells(self._first_rows, names[-1])))
        ):
            names.pop()
        return names

    @property
    def is_table(self) -> bool:
        """Whether no column holds text."""
        return not self._text_candidates

    @cached
    def text(self) -> tuple[str, ...]:
        if self._asked_text:
            return self._asked_text
        if self._hinted_text:
            if lacking := [name for name in self._hints.text if not name.isdecimal() and not self._named(name)]:
                raise TextnbError(
                    f"{self.input_name} has no column {lacking[0]!r}, which the model reads too; rename one of "
                    f"{self.listed()}, or name those to read with --text"
                )
            return self._hinted_text
        free = [column for column in self._free if plain_name(column) not in _LABEL and column != self._stated_label]
        found = self._text_candidates or [column for column in free if self._mean_words(column)]
        if self.is_table and len(self.features) == 1 and self.features[0] in found:
            found = self.features
        if len(found) != 1:
            raise self._unclear("the text", "--text")
        return (found[0],)

    @property
    def plain_text(self) -> tuple[str, ...]:
        """The text columns, or none if they are not plain."""
        plain = self._asked_text or self._hinted_text or len(self._text_candidates) == 1
        return self.text if plain and not self.read_as_table else ()

    @property
    def label(self) -> str:
        if self._found_label is None:
            raise self._unclear("the labels", "--label")
        if self._found_label in self._asked_text:
            raise TextnbError(f"{self.input_name}: {self._found_label!r} cannot be both the text and the label")
        if not self.features:
            raise self._error(f" has only the column {self._found_label!r}; add the texts beside it")
        if self.is_table and all(_ends_in(column, _IDS) for column in self.features):
            raise TextnbError(f"{self.input_name} has only ids and labels ({self.listed()}); add the texts beside them")
        return self._found_label

    @property
    def has_label(self) -> bool:
        return self._found_label is not None or bool(self.flags)

    @property
    def label_name(self) -> str | None:
        """What finds the labels in another input."""
        if self.flags:
            return ",".join(self._stated_flags) or None
        return self.label if self.has_label else None

    @cached
    def flags(self) -> tuple[str, ...]:
        """The columns that each stand for a label, and mark the rows that have it."""
        if self._stated_flags or self._stated_label or self.is_table or self.origin == Origin.PICKED:
            return self._stated_flags
        label = self._found_label
        if label is not None and not self._hints.multi_label:
            return ()
        named = [column for column in self._own if not _ends_in(column, _NEITHER) and not self._is_unnamed(column)]
        values = {column: set(map(plain_name, self._sample(column))) for column in named if self._holds_flags(column)}
        found = list(values)
        if any(values[column] & FLAG_OFF for column in found):  # then an empty column is something else
            found = [column for column in found if values[column]]
        if sum(bool(values[column]) for column in found) < 2:
            return ()
        if self._hints.multi_label:
            is_rival = label is not None and label not in found and _ends_in(label, _LABEL | _LIKE_LABEL)
            return () if is_rival else tuple(found)
        if set(self._repeating) - set(found):
            return ()
        # Unasked, they are labels only if each row has one. Several on a row lead to an error that says so.
        cells = (pc.utf8_lower(as_text(self.cells(self._rows, column))) for column in found)
        marks = np.sum([to_numpy(pc.is_in(each, strings(FLAG_ON))) for each in cells], axis=0)
        return tuple(found) if marks.min() > 0 or marks.max() > 1 else ()

    @cached
    def _stated_flags(self) -> tuple[str, ...]:
        stated = self._asked_label or self._hints.label or ""
        if "," not in stated or self._named(stated) or not len(self._rows):
            return ()
        names = [name.strip() for name in stated.split(",")]
        return tuple(map(self.find, names)) if self._asked_label or all(map(self._hinted, names)) else ()

    def _holds_flags(self, column: str) -> bool:
        """A stray value does not rule a column out, so that it becomes an error rather than a lost label."""
        cells = Counter(self._sample(column))
        strays = [cell for cell in cells if plain_name(cell[:20]) not in FLAG_ON | FLAG_OFF]
        return len(strays) <= 3 and sum(cells[cell] for cell in strays) <= (cells.total() + 10) // 30

    def _is_unnamed(self, column: str) -> bool:
        return column in self.names and typed_name(self.schema.field(column)) != column

    @property
    def origin(self) -> Origin:
        """Labelling marks its own labels, and the sheets that it writes for review, by the columns that it adds."""
        label = self._found_label
        if label is not None and label not in self._own and plain_name(label).endswith(PREDICTED):
            return Origin.MACHINE
        return Origin.PICKED if self.picking else Origin.GIVEN

    @cached
    def picking(self) -> str | None:
        """The column of a sheet that says how each row was chosen."""
        return next((name for name in self.names if plain_name(name).endswith(PICKED)), None)

    @property
    def features(self) -> list[str]:
        """All but the label, and any columns that labelling has added."""
        return [column for column in self._own if column not in (*(self.flags or [self._found_label]), SHEET)]

    def find(self, wanted: str) -> str:
        """The column with this name, in any letter case, or with this number, from 1."""
        if (found := self._named(wanted)) is not None:
            return found
        if wanted.isdecimal() and 1 <= int(wanted) <= len(self.names):
            return self.names[int(wanted) - 1]
        raise self._error(f" has no column {wanted!r}; its columns are {self.listed()}")

    def _named(self, wanted: str) -> str | None:
        names = [*self.names, *(self.export.derived if self.export else ())]
        if wanted in names or nested_column(self._first_rows, wanted) is not None:
            return wanted
        names += self._nested if "." in wanted else []
        return next((column for column in names if plain_name(column) == plain_name(wanted)), None)

    @cached
    def _nested(self) -> list[str]:
        return [name for column in self.names for name in nested_names(self._rows, column)]

    def _hinted(self, wanted: str | None) -> str | None:
        """A column that goes by its number may stand elsewhere in another file."""
        return self._named(wanted) if wanted and not wanted.isdecimal() else None

    @cached
    def _hinted_text(self) -> tuple[str, ...]:
        return tuple(filter(None, map(self._hinted, self._hints.text)))

    @cached
    def _stated_label(self) -> str | None:
        if self._stated_flags:
            return self._stated_flags[0]
        if self._asked_label is not None and len(self._rows):
            return self.find(self._asked_label)
        return (self._named("label") if self.picking else None) or self._hinted(self._hints.label)

    @cached
    def _free(self) -> list[str]:
        """The columns that have values, and whose names do not rule them out."""
        return list(filter(self._is_free, self._own))

    def _is_free(self, column: str) -> bool:
        return bool(self._sample(column)) and not _ends_in(column, _NEITHER)

    @cached
    def _text_candidates(self) -> Sequence[str]:
        if self._asked_text or self._hinted_text:
            return self._asked_text or self._hinted_text
        taken = _LABEL | _LIKE_LABEL
        labels = [self._stated_label, SHEET, *(self.export.labels if self.export else ())]
        open_ = [column for column in self._own if column not in labels and plain_name(column) not in taken]
        return self._texts_among(open_) or self._texts_among([name for name in self._nested if name not in labels])

    def _texts_among(self, open_: Sequence[str]) -> Sequence[str]:
        if exact := [column for column in open_ if plain_name(column).rpartition(".")[2] == "text"]:
            return sorted(exact, key=len)[:1]
        textual = [column for column in open_ if self._holds_strings(column)]
        prose = [column for column in textual if self._is_free(column) and self._is_prose(column)]
        found = (
            [column for column in prose if plain_name(column) in _TEXT]
            or [column for column in prose if _ends_in(column, _TEXT)]
            or prose
            or [column for column in textual if plain_name(column) in _TEXT and self._mean_words(column)]
        )
        if not found and len(self._free) <= 2:  # single words, such as names or addresses, beside a label
            found = [column for column in textual if self._mean_words(column) and self._variety(column) > 0.8]
            found = [column for column in found if not _ends_in(column, _NEITHER) or len(self._own) <= 2]
        bulk = {column: self._mean_words(column) * self._filled(column) for column in found}
        return [column for column in found if bulk[column] * 3 > max(bulk.values())]

    @cached
    def _repeating(self) -> list[str]:
        """The columns whose values could be labels."""
        free = [column for column in self._free if column not in self._text_candidates and not self._is_prose(column)]
        filled = [column for column in free if self._filled(column) >= 0.5]
        return [column for column in filled if self._variety(column) <= 0.5 or len(self._rows) < 20]

    @cached
    def _found_label(self) -> str | None:
        if self._stated_label is not None:
            return self._stated_label
        others = [column for column in self._own if column not in self._text_candidates]
        if self.export and (kept := self.export.labels):
            named = [column for column in kept if plain_name(column) in _LABEL] or kept
            return named[0] if len(named) == 1 else None
        repeating = self._repeating
        varying = [column for column in repeating if self._may_vary(column)]
        varying = [column for column in varying if self._variety(column) < 1] or varying  # among few rows
        own = [column for column in self._own if column != SHEET]
        last = [column for column in own if self._may_vary(column)][-1:] or own[-1:]
        beside_text = [] if self.is_table else others
        for found in (
            [column for column in others if plain_name(column) in _LABEL][:1],
            others[-1:] if self.picking else [],
            [column for column in others if plain_name(column) in _LIKE_LABEL],
            [
                column
                for column in beside_text
                if column in repeating and _ends_in(column, _LABEL | _LIKE_LABEL | _MAYBE_LABEL)
            ],
            [column for column in beside_text if _is_id_of(column, _LABEL)],
            [SHEET] if SHEET in others and not varying else [],
            [column for column in last if column in repeating] if self.is_table else varying or repeating,
            [column for column in beside_text if self._could_be_label(column)],
            [SHEET] if SHEET in others else [],
        ):
            if found:
                return found[0] if len(found) == 1 else None
        return None

    def _could_be_label(self, column: str) -> bool:
        """Such as `topic_id`, or one that is only partly filled in. Folders and mail have none."""
        if (
            "path" in self.names
            or not (column in self._free or _is_id_of(column, _LIKE_LABEL))
            or self._is_prose(column)
        ):
            return False
        return len(set(self._sample(column))) > 1 and (self._variety(column) <= 0.5 or len(self._rows) < 20)

    def _holds_strings(self, column: str) -> bool:
        return is_string(self.cells(self._rows, column).type) and not self._holds_records(column)

    def _holds_records(self, column: str) -> bool:
        return column in self.names and bool(nested_names(self._rows[:1], column))

    def _sample(self, column: str) -> list[str]:
        """The start of each filled cell."""
        if column not in self._samples:
            cells = pc.utf8_slice_codeunits(as_text(self.cells(self._rows, column)), 0, 300).to_pylist()
            self._samples[column] = [cell for cell in cells if cell.strip()]
        return self._samples[column]

    def _may_vary(self, column: str) -> bool:
        """In a sorted input, the first rows may all have one label."""
        values = set(self._sample(column))
        if len(values) != 1 or not self._is_all:
            return bool(values)
        return len(set(pc.unique(as_text(self.cells(self._first_rows, column))).to_pylist()) - {""}) > 1

    def _variety(self, column: str) -> float:
        return len(set(self._sample(column))) / max(len(self._sample(column)), 1)

    def _mean_words(self, column: str) -> float:
        cells = self._sample(column)
        return float(np.mean([count_words(cell) for cell in cells[:: len(cells) // 50 + 1]] or [0]))

    def _filled(self, column: str) -> float:
        return len(self._sample(column)) / max(len(self._rows), 1)

    def _is_prose(self, column: str) -> bool:
        cells = self._sample(column)
        return not self._holds_records(column) and holds_text(self._mean_words(column), len(set(cells)), len(cells))

    def listed(self) -> str:
        """All that can be named."""
        return listed(list(dict.fromkeys([*(self.export.labels if self.export else ()), *self.names, *self._nested])))

    def _unclear(self, what: str, option: str) -> TextnbError:
        if option == "--label" and not set(self._own) - {"path", *self._text_candidates}:
            return self._error(" has no labels; give a label column, a folder per label, or a file per label")
        if self.export and option == "--label" and self.export.labels:
            return self._error(f" has several sets of labels; name one of {listed(self.export.labels)} with --label")
        return self._error(f": cannot tell which column holds {what}; name one of {self.listed()} with {option}")

    def _error(self, problem: str) -> TextnbError:
        """`problem` follows the input's name."""
        return TextnbError(f"{self.input_name}{problem}" + (f" ({self._advice()})" if self._advice else ""))


def listed(columns: Sequence[str]) -> str:
    return ", ".join(repr(column[:40]) for column in columns[:40]) + (", ..." if len(columns) > 40 else "")


def field_names(columns: Columns, fields: Sequence[str]) -> list[str]:
    """What a model with these fields calls the text columns: by name, else by order, else as its main text."""
    by_name = {plain_name(field): field for field in fields}
    if not fields or any(plain_name(column) in by_name for column in columns.text):
        unnamed = [field for field in fields if plain_name(field) not in map(plain_name, columns.text)]
        renamed = iter(unnamed if len(fields) == len(columns.text) else ())
        return [by_name.get(plain_name(column)) or next(renamed, column) for column in columns.text]
    for names in fields, [field for field in fields if plain_name(field) in _TEXT]:
        if len(names) == len(columns.text):
            return list(names)
    raise TextnbError(f"{columns.input_name}: give a --text column for each of {', '.join(fields)}, in that order")


def _spread_sample(rows: pa.RecordBatch) -> pa.RecordBatch:
    """Rows from all over, as they may be sorted, but none of the empty ones that spreadsheets leave."""
    places = np.arange(len(rows))
    if all(kind == pa.string() for kind in rows.schema.types):
        filled = np.zeros(len(rows), bool)
        for column in rows.columns:
            filled |= to_numpy(pc.binary_length(as_text(column))) > 0
        places = places[filled] if filled.any() else places
    spread = np.linspace(0, len(places) - 1, min(len(places), _SAMPLE_ROWS)).astype(int)
    return rows.take(from_numpy(places[spread]))


def _is_id_of(column: str, names: Collection[str]) -> bool:
    return _ends_in(column, _IDS) and _ends_in(re.sub(r"(?i)id\W*$", "", column), names)


def _ends_in(column: str, names: Collection[str]) -> bool:
    words = re.findall(r"[^\W_]+", plain_name(re.sub("(?<=[a-z])(?=[A-Z])", " ", column)))
    return bool(words) and words[-1] in names


def added_by_labelling(names: Sequence[str]) -> set[str]:
    folded = {plain_name(name) for name in names}
    prefixes = {name.removesuffix(PREDICTED) for name in folded if name.endswith(PREDICTED)}
    prefixes = {prefix for prefix in prefixes if prefix + CONFIDENCE in folded}
    plain = {prefix + name for prefix in {"", *prefixes} for name in (PREDICTED, CONFIDENCE, UNSURE, WORDS, PICKED)}
    plain |= {prefix + LABELLED_BY for prefix in prefixes}
    starts = tuple(prefix + start for prefix in prefixes for start in (PROBABILITY, f"{PREDICTED}_", f"{CONFIDENCE}_"))
    return {name for name in names if plain_name(name) in plain or plain_name(name).startswith(starts)}
