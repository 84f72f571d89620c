"""A sheet: a few rows of a corpus, with a blank column for a person's labels."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from textnb.errors import TextnbError
from textnb.files.answers import refuse_answered_sheet
from textnb.files.atomic import StrPath, require_folder_of
from textnb.files.batch import Batch
from textnb.files.column_names import AT_RANDOM, PICKED, added_by_labelling
from textnb.files.corpus import Corpus, Paths, as_corpus
from textnb.files.schemas import fitted_together
from textnb.files.source import Records
from textnb.files.writers.output import check_output, is_stream, open_writer, writer_for
from textnb.labelling.answers import Sheets, open_sheets, read_known
from textnb.labels import plain_name
from textnb.support.arrays import Array
from textnb.support.arrow import batch_of, from_numpy, string
from textnb.support.sampling import Lowest

MOST_ROWS = 100_000


def sample(
    data: Corpus | Paths,
    output: StrPath,
    *,
    rows: int = 300,
    known: Sheets | None = None,
    seed: int | None = None,
    verbatim: bool = False,
    force: bool = False,
) -> int:
    """Write a sheet of random rows for a person to label, in random order, and give their number.

    Parameters
    ----------
    data : paths, or a `Corpus` made with `labelled=False`
    output : the sheet, in the format that its name tells
    rows : how many to draw
    known : labelled files, whose texts are not drawn again
    seed : a number from 0, to draw the same rows each time; otherwise each draw is new
    verbatim : in CSV and TSV, do not guard cells that a spreadsheet would run
    force : replace the sheet if it exists and has no answers
    """
    if not isinstance(rows, int | np.integer) or not 1 <= rows <= MOST_ROWS:
        raise TextnbError(f"a sample has from 1 to {MOST_ROWS:,} rows, not {rows!r}")
    corpus = as_corpus(data, labelled=False)
    writer_for(output, None)
    require_folder_of(output)
    sheets = open_sheets(known, corpus, corpus.hints)
    for source in *sheets, corpus:
        check_output(output, source, force=force)
    answers = read_known(sheets, corpus) if sheets else None
    chance, drawn = np.random.default_rng(seed), Lowest(rows_of, rows)
    for batch in corpus:
        keys = chance.integers(2**64, size=len(batch.rows), dtype=np.uint64)
        drawn.offer(keys, batch, among=answers.places(batch) < 0 if answers else None)
    if not len(order := np.argsort(drawn.keys())):
        raise TextnbError(f"{corpus.columns.input_name} has no rows that are left to label")
    batches = [part.rows for part in drawn]
    guesses = {name for batch in batches for name in added_by_labelling(batch.rows.schema.names)}
    marks = batch_of({PICKED: pa.repeat(string(AT_RANDOM), len(order))})
    write_sheet(output, batches, order, marks, hidden=sorted(guesses), verbatim=verbatim)
    return len(order)


def rows_of(batch: Batch, places: Array) -> Batch:
    """With no hold on the rest of the batch."""
    return replace(batch, records=Records(batch.rows.take(from_numpy(places)), str))


def write_sheet(
    output: StrPath,
    batches: Sequence[Batch],
    order: Array,
    added: pa.RecordBatch,
    *,
    label: str = "label",
    hidden: Sequence[str] = (),
    verbatim: bool,
) -> None:
    """The rows at these places in the batches, then a blank `label` column, then the columns `added`."""
    rows = pa.concat_batches(fitted_together([batch.rows for batch in batches])).take(from_numpy(order))
    # The sheet's label column must be the only one, or old labels might be learnt in place of new.
    replaced = {"label", PICKED, *map(plain_name, [label, *hidden])}
    rows = rows.select([name for name in rows.schema.names if plain_name(name) not in replaced])
    added = added.add_column(0, label, pa.nulls(len(order), pa.string()))
    if not is_stream(output):
        refuse_answered_sheet(Path(output))  # again, as someone may have answered during a long run
    kind = writer_for(output, None)
    with open_writer(output, kind, rows.schema, added.schema, verbatim=verbatim, for_excel=True) as writer:
        writer.write(writer.encode(replace(batches[0], records=Records(rows, "sheet row {}".format)), added))
