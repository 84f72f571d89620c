"""CSV and TSV.

Arrow parses them, but it would let a stray quote swallow the rows after it. So each block is first checked
against the grammar of well-formed rows, which also tells where a block may end.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from textnb.files.formats.dialect import IN_QUOTES, SEPARATORS, Dialect, with_doubled_quotes, without_spaces
from textnb.files.formats.header import MOST_TITLE_ROWS, SAMPLE_ROWS, count_known_names, find_header
from textnb.files.formats.separators import Rewriting, advice
from textnb.files.schemas import schema_of
from textnb.files.source import BLOCK_BYTES, MAX_ROW_BYTES, Block, Records, Source, batch_bytes
from textnb.support.arrow import from_numpy, matches, one_batch, strings
from textnb.support.threads import in_groups, in_order

_NO_SEPARATOR = "\x1f"  # for a file of one column
_HIVE_SEPARATOR = "\x01"
_SAMPLE_BYTES = 1 << 20
MOST_COLUMNS = 20_000


class FirstRows(NamedTuple):
    dialect: Dialect
    rows: list[list[str]]
    lines_used: list[int]  # by the end of each row
    regularity: float  # the share of rows that have the usual width
    named: bool


def first_rows(source: Source) -> FirstRows:
    """The first rows, split in the way that fits them best."""
    rewriting = Rewriting.of(source)
    data = rewriting.rewritten(source.first_block).data
    start = Block(_start_of(data), 1)
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_ROW_BYTES))
    stated = rewriting.stand_in or source.separator or _evident_separator(data)
    tries = [
        _split(start, separator, quoted, source)
        for separator in stated or SEPARATORS
        if stated or separator.encode() in start.data
        for quoted in (True, False)
    ]
    one_column = _split(start, _NO_SEPARATOR, True, source)
    usable = [each for each in tries if each.dialect.width > 1]
    # Commas are common in text and in numbers, so a tie goes to the rarer separator.
    best = max(usable, key=lambda each: (each.named, each.regularity), default=one_column)
    irregular = best.regularity < 0.7 and any(len(row) == 1 for row in best.rows)
    if not (best.named or source.separator) and (irregular or count_known_names(one_column.rows[0], source)):
        return one_column
    quoted = next(each for each in [*tries, one_column] if each.dialect.separator == best.dialect.separator)
    # Whether quotes are plain text is settled block by block; the header is read as most files mean it.
    return best._replace(rows=quoted.rows[:1] + best.rows[1:]) if quoted.lines_used[0] == 1 else best


def _evident_separator(data: bytes) -> str | None:
    """As Excel states one, or as Hive and R's `write.table` write by default."""
    if stated := re.match(f'"?sep=([{SEPARATORS}])'.encode(), data):
        return stated[1].decode()
    if re.match(rb"[^\r\n]*\x01", data) and matches(_start_of(data), r"(?:[^\r\n\x01]*\x01[^\r\n]*[\r\n]+)*"):
        return _HIVE_SEPARATOR
    return " " if re.match(rb'(?:"[^"\r\n]*" )+"[^"\r\n]*"[\r\n]+"', data) else None


def read(source: Source) -> Iterator[Records]:
    dialect, rows, lines_used, *_ = first_rows(source)
    rewriting = Rewriting.of(source)
    header = find_header(rows, source)
    width = max(dialect.width, len(header.cells))
    if width > MOST_COLUMNS:
        raise source.error(1, f"more than {MOST_COLUMNS:,} columns; if it is plain text, give --format lines")
    schema = schema_of(rewriting.restored(strings(header.cells)).to_pylist(), [pa.string()] * width)
    first = source.first_block
    if header.first_data_row:
        line_ends = re.finditer(rb"\r\n|\r|\n", first.data)
        first = first.after(next(islice(line_ends, lines_used[header.first_data_row - 1] - 1, None)).end())
    blocks: Iterator[Block] = chain([first], islice(source.blocks(), 1, None))
    if batch_bytes(width) > BLOCK_BYTES:
        blocks = map(_joined, filter(None, in_groups(blocks, lambda block: len(block.data), batch_bytes(width))))
    blocks = with_doubled_quotes(map(rewriting.rewritten, blocks), dialect.separator)
    if dialect.spaced:
        blocks = (without_spaces(block, dialect) for block in blocks)
    is_hive = dialect.separator == _HIVE_SEPARATOR

    def parse(job: tuple[Block, Dialect]) -> Records:
        records = _parse(*job, schema, source)
        columns = [rewriting.restored(column) for column in records.rows.columns]
        if is_hive:
            columns = [pc.replace_substring_regex(column, r"^\\N$", "") for column in columns]
        return records._replace(rows=pa.RecordBatch.from_arrays(columns, schema=schema))

    return in_order(parse, _whole_rows(blocks, dialect._replace(width=width, quoted=not is_hive), source))


def _start_of(data: bytes) -> bytes:
    """Whole lines, except that a giant one loses its middle."""
    end = data.find(b"\n", _SAMPLE_BYTES) + 1 or len(data)
    if end <= 2 * _SAMPLE_BYTES:
        return data[:end]
    return data[:_SAMPLE_BYTES] + data[end - 1000 : data.rfind(b"\n", end, end + _SAMPLE_BYTES) + 1 or end]


def _split(start: Block, separator: str, quoted: bool, source: Source) -> FirstRows:
    data = next(with_doubled_quotes([start], separator)).data if quoted else start.data

    def split(spaced: bool) -> list[tuple[list[str], int]]:
        lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", "ignore", newline="")
        reader = csv.reader(
            lines, delimiter=separator, quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE, skipinitialspace=spaced
        )
        return [(row, reader.line_num) for row in islice(reader, SAMPLE_ROWS)] or [([], 1)]

    found = split(False)
    later_cells = [cell for row, _ in found for cell in row[1:] if cell]
    spaced = separator not in "\t " and {cell[0] for cell in later_cells} == {" "}
    if spaced:
        found = split(True)
    rows, lines_used = [row for row, _ in found], [used for _, used in found]
    if _lacks_a_name_for_row_names(rows, data):
        rows[0] = ["", *rows[0]]
    widths = Counter(len(row) for row in reversed(rows) if "".join(row).strip()) or Counter([1])
    width, count = widths.most_common(1)[0]
    header = max(rows[:MOST_TITLE_ROWS], key=lambda row: len(row) > 1 and min(2, count_known_names(row, source)))
    is_in_place = header is rows[0] or len(header) == width
    named = len(header) > 1 and is_in_place and count_known_names(header, source) > 0
    if named:
        width, count = len(header), widths[len(header)]
    return FirstRows(Dialect(separator, width, quoted, spaced), rows, lines_used, count / widths.total(), named)


def _lacks_a_name_for_row_names(rows: list[list[str]], data: bytes) -> bool:
    """As R writes a table. The names of its rows are numbers, or else in quotes."""
    below = [row for row in rows[1:] if row]
    if {len(row) for row in below} != {len(rows[0]) + 1} or not any(row[-1] for row in below) or len(rows[0]) < 2:
        return False
    names = [row[0] for row in below]
    are_quoted = all(line.startswith(b'"') for line in data.split(b"\n", 2)[:2])
    return len(set(names)) == len(names) and (are_quoted or all(map(str.isdecimal, names)))


def _joined(blocks: list[Block]) -> Block:
    return Block(b"".join(block.data for block in blocks), blocks[0].line)


def _whole_rows(blocks: Iterable[Block], dialect: Dialect, source: Source) -> Iterator[tuple[Block, Dialect]]:
    """Blocks that end where a row does, each with the dialect in which it is well formed."""
    ends_in_quotes = f'{dialect.cells()}"{IN_QUOTES}'
    unfinished: list[Block] = []  # the last of these ends inside a quoted cell

    def joined(*more: Block) -> Block:
        return _joined([*unfinished, *more])

    for block in blocks:
        if unfinished:
            if end := dialect.row().match(b'"' + block.data):
                yield joined(Block(block.data[: end.end() - 1], block.line)), dialect
                block, unfinished = block.after(end.end() - 1), []
            elif matches(b'"' + block.data, ends_in_quotes):
                unfinished.append(block)
                source.check_row_size(sum(len(part.data) for part in unfinished[1:]), unfinished[1].line)
                continue
            else:
                yield joined(block), _without_quoting(joined(block), dialect, source)
                unfinished = []
                continue
        if not dialect.quoted or b'"' not in block.data:
            yield block, dialect
        elif dialect.separator == "\t" and _has_row_a_line(block, dialect):
            if not matches(block.data, dialect.cells(r'[^"\t\r\n]*(?:""[^"\t\r\n]*)*')):
                dialect = _without_quoting(block, dialect, source)
            yield block, dialect
        elif matches(block.data, dialect.cells()):
            yield block, dialect
        elif matches(block.data, ends_in_quotes):
            unfinished = [block]
        else:
            dialect = _without_quoting(block, dialect, source)
            yield block, dialect
    if unfinished:
        yield joined(), _without_quoting(joined(), dialect, source)


def _has_row_a_line(block: Block, dialect: Dialect) -> bool:
    cell = dialect._replace(quoted=False).cell()
    row = re.escape(dialect.separator).join([cell] * dialect.width)
    return matches(block.data, rf"(?:(?:{row}| *)[\r\n])*")


def _without_quoting(block: Block, dialect: Dialect, source: Source) -> Dialect:
    """Quotes that do not pair up are plain text, provided that each line is then exactly one row."""
    row, end = dialect.row(), 0
    while found := row.match(block.data, end):
        end = found.end()
    if not _has_row_a_line(block, dialect) or matches(source.first_block.data, r'(?:(?:"[^\r\n]*")?[\r\n])*'):
        raise source.error(
            block.line_at(end),
            'a quote is not closed, or a quote inside a cell is not doubled (""); mend it, '
            "or give none as the --quote if quotes are plain text",
        )
    line = block.line_at(end if end < len(block.data) else block.data.find(b'"'))
    source.irregularities.add(
        "places from which quotes are read as plain text, as they do not pair up", 1, [f"line {line}"]
    )
    return dialect._replace(quoted=False)


def _parse(block: Block, dialect: Dialect, schema: pa.Schema, source: Source) -> Records:
    uneven: list[pyarrow.csv.InvalidRow] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven.append(row)
        return "skip"

    def line_of(row: int) -> int:
        found = dialect.row().finditer(block.data)
        starts = (each.start() for each in found if dialect.width == 1 or each[0].strip(b"\r\n"))
        return block.line_at(next(islice(starts, row, None)))

    def place(row: int) -> str:
        return f"line {line_of(row)}"

    table = _table(block.data, dialect, schema, set_aside)
    if not uneven:
        return Records(one_batch(table), place)
    mended = {}
    for row in uneven:
        surplus = dialect.separator * (row.actual_columns - dialect.width)
        if not row.text.endswith(surplus):
            raise source.error(
                line_of(row.number - 1),
                f"{row.actual_columns} cells, but there are {dialect.width} columns; "
                f"put quotes around a cell that has {source.separator or dialect.separator!r} in it "
                f"({advice(source, _first_row(source))})",
            )
        if row.text.strip():
            lacking = dialect.separator * (dialect.width - row.actual_columns)
            mended[row.number - 1] = row.text.removesuffix(surplus) + lacking
    short = [row.number - 1 for row in uneven if row.actual_columns < dialect.width and row.text.strip()]
    source.irregularities.add("short rows filled with empty cells", len(short), map(place, short))
    even = np.delete(np.arange(len(table) + len(uneven)), [row.number - 1 for row in uneven])
    positions = np.concatenate([even, np.array(list(mended), int)])
    table = pa.concat_tables([table, _table("\n".join(mended.values()).encode(), dialect, schema, None)])
    in_place = table.take(from_numpy(np.argsort(positions)))
    return Records(one_batch(in_place), lambda row: place(np.sort(positions)[row]))


def _first_row(source: Source) -> list[str]:
    return list(Rewriting.of(source).restored(strings(first_rows(source).rows[0])).to_pylist())


def _table(data: bytes, dialect: Dialect, schema: pa.Schema, on_uneven_row: Callable[..., str] | None) -> pa.Table:
    if not data:
        return pa.Table.from_batches([], schema)
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=schema.names),
        pyarrow.csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char='"' if dialect.quoted else False,
            newlines_in_values=True,
            ignore_empty_lines=dialect.width > 1,
            invalid_row_handler=on_uneven_row,
        ),
        pyarrow.csv.ConvertOptions(check_utf8=False, column_types=schema),
    )
    return pa.Table.from_arrays(table.columns, schema=schema)
