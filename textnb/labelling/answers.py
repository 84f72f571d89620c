"""The labels that a person gave to rows of a corpus, and which of those rows can show how good a model is."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy import uint64

from textnb.classifier.base import BaseClassifier
from textnb.errors import TextnbError
from textnb.examples import Examples, Origin
from textnb.files.atomic import StrPath
from textnb.files.batch import Batch
from textnb.files.corpus import Corpus
from textnb.files.held import Held
from textnb.files.hints import Hints
from textnb.support.arrays import Array, Flags
from textnb.support.arrow import as_text
from textnb.support.compiled import kernel
from textnb.support.frames import Documents
from textnb.text.documents import PLAIN, chunks
from textnb.text.hashing import STABLE_SEED, scramble
from textnb.text.strings import Strings

log = logging.getLogger(__name__)

Sheets: TypeAlias = Corpus | StrPath | Iterable[Corpus | StrPath]
SKIPPED = "(skipped)"  # the label of a drawn row that was passed over; leaving it out would flatter the model
BLANK = 0  # the identity of a row with nothing in it
_SPACE, _APOSTROPHE = b" '"


class Checked(NamedTuple):
    """Rows that were drawn at random, and that the model has not learnt."""

    documents: Documents
    truth: Array  # of labels' names


@dataclass(frozen=True, eq=False)
class Known:
    """A person's labels, found by a row's text. So a copy of a labelled text gets its label too."""

    identities: Array  # sorted
    labels: Array  # of names, or of lists of them
    drawn: Flags  # it is in the checked sample
    columns: Sequence[str]  # those that tell a table's rows apart; none for texts

    def places(self, batch: Batch) -> Array:
        """Where each row is among these, or -1."""
        wanted = row_identities(batch, self.columns)
        if not len(self.identities):
            return np.full(len(wanted), -1)
        places = np.searchsorted(self.identities, wanted) % len(self.identities)
        return np.where(self.identities[places] == wanted, places, -1)


def read_known(sheets: Sheets, corpus: Corpus) -> Known:
    """Where there is no model."""
    batches = [batch for sheet in open_sheets(sheets, corpus, corpus.hints) for batch in _answered(sheet)]
    return _known(batches, [], corpus)


def read_answers(
    classifier: BaseClassifier, corpus: Corpus, checked: Sequence[Corpus], known: Sequence[Corpus]
) -> tuple[Known, Checked | None]:
    """Every answer stands in the output, but only the checked rows that were drawn at random give figures."""
    given = [batch for sheet in known for batch in _answered(sheet)]
    answered = [batch for sheet in checked for batch in _answered(sheet)]
    if not checked:
        return _known(given, [], corpus), None
    names = ", ".join(each.name for sheet in checked for each in sheet.inputs)
    drawn = [batch.only(batch.origins() == Origin.GIVEN) for batch in answered]
    if not (drawn := [batch for batch in drawn if len(batch.rows)]):
        raise TextnbError(
            f"{names}: its rows were picked, not drawn at random, so they cannot show how good the model is; "
            "give it as --known, and draw rows to check with `textnb sample`"
        )
    fresh = [batch.only(~learnt) for batch, learnt in zip(drawn, _learnt(classifier, drawn), strict=True)]
    if not (count := sum(len(batch.rows) for batch in fresh)):
        raise TextnbError(
            f"{names}: the model has learnt these rows, so they cannot show how good it is; "
            "give it as --known, and draw new rows to check with `textnb sample`"
        )
    if set_apart := sum(len(batch.rows) for batch in answered) - count:
        log.info(f"{names}: {set_apart:,} rows were picked or learnt, so the figures go by the other {count:,}")
    truth = _labels_of(fresh)
    if unknown := sorted(set(truth) - set(classifier.labels.names)):
        log.info(f"{names}: labels that the model lacks count as its mistakes: {', '.join(unknown[:10])}")
    has_blanks = sum(sheet.rows_read for sheet in checked) > sum(len(batch.rows) for batch in answered)
    skipped = [batch for sheet in checked if has_blanks for batch in _skipped(sheet)]
    if passed_over := sum(len(batch.rows) for batch in skipped):
        log.warning(f"{names}: {passed_over:,} rows left blank before the last answer count as mistakes; label them")
    documents = Held(batch for batch in fresh + skipped if len(batch.rows)).documents
    return _known(given + answered, fresh, corpus), Checked(documents, np.append(truth, [SKIPPED] * passed_over))


def open_sheets(sheets: Sheets | None, corpus: Corpus, hints: Hints) -> list[Corpus]:
    """A sheet that has the corpus's text columns is read by them."""
    opened = []
    for sheet in [sheets] if isinstance(sheets, Corpus | str | os.PathLike) else sheets or ():
        if isinstance(sheet, Corpus):
            opened.append(sheet.matching(hints))
            continue
        found, text = Corpus(sheet, hints=hints), corpus.columns.plain_text
        alike = found.can_repeat and set(text) <= set(found.columns.names) and not any(map(str.isdecimal, text))
        opened.append(Corpus(sheet, text=text, hints=hints) if alike else found)
    return opened


def _answered(sheet: Corpus) -> list[Batch]:
    if not sheet.labelled:
        raise TextnbError("a person's labels are needed here; make the corpus with labelled=True")
    if sheet.columns.origin == Origin.MACHINE:
        raise TextnbError(f"{sheet.columns.input_name} has a machine's labels; give a file that a person labelled")
    return list(sheet)


def _skipped(sheet: Corpus) -> list[Batch]:
    """A sheet is in random order, so a person may stop anywhere, but may not choose which rows to answer."""
    skipped: list[Batch] = []
    if not (sheet.columns.picking and sheet.can_repeat):
        return skipped
    for shard in sheet.shards():
        shard.labelled, waiting = False, list[Batch]()
        for batch in shard:
            drawn, cells = batch.origins() == Origin.GIVEN, as_text(batch.column(batch.columns.label)).to_pylist()
            blank = np.array([not cell.strip() for cell in cells], np.bool_)
            before = np.arange(len(blank)) < np.flatnonzero(drawn & ~blank).max(initial=0)
            if (drawn & ~blank).any():
                skipped += [*waiting, batch.only(drawn & blank & before)]
                waiting = []
            waiting.append(batch.only(drawn & blank & ~before))
    return skipped


def _learnt(classifier: BaseClassifier, batches: Sequence[Batch]) -> list[Flags]:
    """Marks the rows that the model learnt from a person."""
    marks = [classifier.has_learnt(Examples(batch.documents, batch.labels)) > 0 for batch in batches]
    if all(learnt.all() for learnt in marks) or not classifier.summary()["machine_taught"]:
        return marks
    # If it learnt some of its mistakes, a machine labelled these. Leaving out the right ones would skew the sample.
    for batch, learnt in zip(batches, marks, strict=True):
        predicted = classifier.classify(batch.documents).predicted
        if classifier.has_learnt(Examples(batch.documents, predicted))[~learnt].any():
            return [np.zeros_like(each) for each in marks]
    return marks


def _known(batches: Sequence[Batch], drawn: Sequence[Batch], corpus: Corpus) -> Known:
    """Of several answers for one text, the last stands."""
    columns = corpus.columns.names if corpus.columns.read_as_table or corpus.is_table else []
    columns = [name for name in columns if all(name in batch.columns.features for batch in batches)]

    def identities(some: Sequence[Batch]) -> Array:
        return np.concatenate([np.zeros(0, uint64), *(row_identities(batch, columns) for batch in some)])

    distinct, last = np.unique(identities(batches)[::-1], return_index=True)
    distinct, last = distinct[distinct != BLANK], last[distinct != BLANK]
    return Known(distinct, _labels_of(batches)[::-1][last], np.isin(distinct, identities(drawn)), columns)


def _labels_of(batches: Sequence[Batch]) -> Array:
    return np.fromiter((name for batch in batches if batch.labels for name in batch.labels.to_pylist()), object)


def row_identities(batch: Batch, columns: Sequence[str]) -> Array:
    """Equal for rows that differ only as a spreadsheet changes them: in spaces, line ends and a guarding apostrophe."""
    found = np.full(len(batch.rows), BLANK, uint64)
    for name in columns or batch.columns.text:
        start = 0
        for texts in (chunk[PLAIN] for chunk in chunks(as_text(batch.column(name)))):
            _add_visible_bytes(texts, STABLE_SEED, found[start : start + texts.size])
            start += texts.size
    return found


@kernel
def _add_visible_bytes(texts: Strings, seed: uint64, found: Array) -> None:
    for row in range(len(found)):
        state = found[row] * seed
        for byte in texts.data[texts.starts[row] : texts.ends[row]]:
            if byte > _SPACE and byte != _APOSTROPHE:
                state = scramble(state ^ uint64(byte), seed)
        found[row] = state
