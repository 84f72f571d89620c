"""Which columns hold the text and the label: those asked for, those that a model knows, or the plain ones."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import pyarrow as pa

from textnb.errors import TextnbError
from textnb.examples import Origin
from textnb.files.column_names import (
    ID_NAMES,
    LABEL_NAMES,
    LIKE_LABEL,
    MAYBE_LABEL,
    NEITHER,
    PICKED,
    PREDICTED,
    SHEET,
    TEXT_NAMES,
    added_by_labelling,
    ends_in,
    is_id_of,
    listed,
)
from textnb.files.exports import export_of
from textnb.files.flags import flag_columns, mark_like_labels
from textnb.files.glimpse import Glimpse
from textnb.files.hints import Hints
from textnb.files.nested import nested_column, nested_names
from textnb.files.schemas import typed_name
from textnb.labels import plain_name
from textnb.support.arrow import as_text, content
from textnb.support.threads import cached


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
        self._first_rows, self._advice = rows, advice
        self.schema = rows.schema
        self.names: list[str] = rows.schema.names
        self.export = None if self.picking else export_of(rows, name, hints.labels)  # a sheet has its own answers
        self._glimpse, self.input_name, self._hints = Glimpse(rows, self.cells, is_all=is_all), name, hints
        self.read_as_table = hints.table
        self._asked_text = tuple(dict.fromkeys(map(self.find, text))) if len(rows) else ()
        self._asked_label = label
        added = added_by_labelling(self.names)
        self._own = [column for column in self.filled_names if column not in added]

    def cells(self, rows: pa.RecordBatch, column: str) -> pa.Array:
        """A column of any rows of this input: derived from a tool's export, stored, or nested in another."""
        if self.export and column in self.export.derived:
            return self.export.derived[column](rows)
        if (place := rows.schema.get_field_index(column)) >= 0:
            return rows.column(place)
        return pa.nulls(len(rows)) if (nested := nested_column(rows, column)) is None else nested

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
        free = (
            column for column in self._free() if plain_name(column) not in LABEL_NAMES and column != self._stated_label
        )
        found = self._text_candidates or list(islice(filter(self._glimpse.mean_words, free), 2))
        if self.is_table and len(self.features) == 1 and self.features[0] in found:
            found = self.features
        if len(found) != 1:
            raise self._unclear("the text", "--text")
        return (found[0],)

    @property
    def plain_text(self) -> tuple[str, ...]:
        """The text columns, or none if they are not plain."""
        if self.read_as_table:
            return ()
        return self.text if self._asked_text or self._hinted_text or len(self._text_candidates) == 1 else ()

    @property
    def label(self) -> str:
        if self._found_label is None:
            raise self._unclear("the labels", "--label")
        if self._found_label in self._asked_text:
            raise TextnbError(f"{self.input_name}: {self._found_label!r} cannot be both the text and the label")
        if not self.features:
            raise self._error(f" has only the column {self._found_label!r}; add the texts beside it")
        if self.is_table and all(ends_in(column, ID_NAMES) for column in self.features):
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
        named = [column for column in self._own if not ends_in(column, NEITHER) and not self._is_unnamed(column)]
        if not (found := flag_columns(self._glimpse, named)):
            return ()
        if self._hints.multi_label:
            is_rival = label is not None and label not in found and ends_in(label, LABEL_NAMES | LIKE_LABEL)
            return () if is_rival else tuple(found)
        has_rival = any(map(self._repeats, set(self._own) - set(found)))
        return tuple(found) if not has_rival and mark_like_labels(self._glimpse, found) else ()

    @cached
    def _stated_flags(self) -> tuple[str, ...]:
        stated = self._asked_label or self._hints.label or ""
        if "," not in stated or self._named(stated) or not len(self._first_rows):
            return ()
        names = [name.strip() for name in stated.split(",")]
        return tuple(map(self.find, names)) if self._asked_label or all(map(self._hinted, names)) else ()

    def _is_unnamed(self, column: str) -> bool:
        return self.schema.get_field_index(column) >= 0 and typed_name(self.schema.field(column)) != column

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

    @cached
    def features(self) -> list[str]:
        """All but the label, and any columns that labelling has added."""
        others = {*(self.flags or [self._found_label]), SHEET}
        return [column for column in self._own if column not in others]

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
        return [name for column in self.names for name in nested_names(self._glimpse.rows, column)]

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
        if self._asked_label is not None and len(self._first_rows):
            return self.find(self._asked_label)
        return (self._named("label") if self.picking else None) or self._hinted(self._hints.label)

    def _free(self) -> Iterator[str]:
        """The columns that have values, and whose names do not rule them out."""
        return filter(self._is_free, self._own)

    def _is_free(self, column: str) -> bool:
        return not ends_in(column, NEITHER) and bool(self._glimpse.starts(column))

    @cached
    def _text_candidates(self) -> Sequence[str]:
        if self._asked_text or self._hinted_text:
            return self._asked_text or self._hinted_text
        taken = LABEL_NAMES | LIKE_LABEL
        labels = [self._stated_label, SHEET, *(self.export.labels if self.export else ())]
        open_ = [column for column in self._own if column not in labels and plain_name(column) not in taken]
        return self._texts_among(open_) or self._texts_among([name for name in self._nested if name not in labels])

    def _texts_among(self, open_: Sequence[str]) -> Sequence[str]:
        if exact := [column for column in open_ if plain_name(column).rpartition(".")[2] == "text"]:
            return sorted(exact, key=len)[:1]
        textual = [column for column in open_ if self._glimpse.holds_strings(column)]
        prose = [column for column in textual if self._glimpse.is_prose(column) and self._is_free(column)]
        found = (
            [column for column in prose if plain_name(column) in TEXT_NAMES]
            or [column for column in prose if ends_in(column, TEXT_NAMES)]
            or prose
            or [column for column in textual if plain_name(column) in TEXT_NAMES and self._glimpse.mean_words(column)]
        )
        if (
            not found and len(list(islice(self._free(), 3))) <= 2
        ):  # single words, such as names or addresses, beside a label
            found = [
                column for column in textual if self._glimpse.mean_words(column) and self._glimpse.variety(column) > 0.8
            ]
            found = [column for column in found if not ends_in(column, NEITHER) or len(self._own) <= 2]
        bulk = {column: self._glimpse.mean_words(column) * self._glimpse.share_filled(column) for column in found}
        most = max(bulk.values(), default=0)
        return [column for column in found if bulk[column] * 3 > most]

    def _repeats(self, column: str) -> bool:
        """Whether its values could be labels."""
        if column in self._text_candidates or not self._is_free(column) or self._glimpse.is_prose(column):
            return False
        return self._glimpse.share_filled(column) >= 0.5 and self._glimpse.repeats(column)

    @cached
    def _found_label(self) -> str | None:
        if self._stated_label is not None:
            return self._stated_label
        if self.export and (kept := self.export.labels):
            found = [column for column in kept if plain_name(column) in LABEL_NAMES] or kept
        else:
            found = next(filter(None, self._label_candidates()), [])
        return found[0] if len(found) == 1 else None

    def _label_candidates(self) -> Iterator[list[str]]:
        """By each sign in turn, from the surest."""
        texts = set(self._text_candidates)
        others = [column for column in self._own if column not in texts]
        beside_text = [] if self.is_table else others
        yield [column for column in others if plain_name(column) in LABEL_NAMES][:1]
        yield others[-1:] if self.picking else []
        yield [column for column in others if plain_name(column) in LIKE_LABEL]
        label_words = LABEL_NAMES | LIKE_LABEL | MAYBE_LABEL
        yield [column for column in beside_text if ends_in(column, label_words) and self._repeats(column)]
        yield [column for column in beside_text if is_id_of(column, LABEL_NAMES)]
        if SHEET in others and not any(self._varying()):
            yield [SHEET]
        if self.is_table:
            own = [column for column in self._own if column != SHEET]
            last = list(islice(filter(self._glimpse.may_vary, reversed(own)), 1)) or own[-1:]
            yield list(filter(self._repeats, last))
        else:
            varying = list(self._varying())
            recurring = [column for column in varying if self._glimpse.variety(column) < 1]  # among few rows
            yield recurring or varying or list(filter(self._repeats, self._own))
        yield list(filter(self._could_be_label, beside_text))
        yield [SHEET] if SHEET in others else []

    def _varying(self) -> Iterator[str]:
        return (column for column in self._own if self._repeats(column) and self._glimpse.may_vary(column))

    def _could_be_label(self, column: str) -> bool:
        """Such as `topic_id`, or one that is only partly filled in. Folders and mail have none."""
        if self.schema.get_field_index("path") >= 0 or self._glimpse.is_prose(column):
            return False
        is_open = self._is_free(column) or is_id_of(column, LIKE_LABEL)
        return is_open and len(set(self._glimpse.starts(column))) > 1 and self._glimpse.repeats(column)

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


def field_names(columns: Columns, fields: Sequence[str]) -> list[str]:
    """What a model with these fields calls the text columns: by name, else by order, else as its main text."""
    by_name = {plain_name(field): field for field in fields}
    if not fields or any(plain_name(column) in by_name for column in columns.text):
        unnamed = [field for field in fields if plain_name(field) not in map(plain_name, columns.text)]
        renamed = iter(unnamed if len(fields) == len(columns.text) else ())
        return [by_name.get(plain_name(column)) or next(renamed, column) for column in columns.text]
    for names in fields, [field for field in fields if plain_name(field) in TEXT_NAMES]:
        if len(names) == len(columns.text):
            return list(names)
    raise TextnbError(f"{columns.input_name}: give a --text column for each of {', '.join(fields)}, in that order")
