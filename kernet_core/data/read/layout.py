"""Where the table starts among a file's rows: under titles, comments and a row of units."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from statistics import mode
from typing import TypeAlias

import pyarrow as pa

from kernet_core.data.read.cells import BLANK_MARKERS
from kernet_core.errors import FileError
from kernet_core.phrases import counted

Row: TypeAlias = Sequence[str]
SAMPLE_ROWS = 300
ROW_NAMES = "row"
_FIGURE = re.compile(r"[-+($€£ ]*\.?\d[\d.,:/ TZ+eE%€)-]*")
_MAX_CAPTIONS = 2
_CELLS_PER_BATCH = 500_000


@dataclass(frozen=True)
class Grid:
    """A file's cells before they have types. `batches` reads them anew at each call.

    `names` is blank for an unnamed column. A column is text, or has the type that its source
    stores. `typed` holds the positions of those that mix text with stored numbers, whose decimal
    points prove nothing about the file. With `hides_percent`, a cell that shows 45% comes as 0.45.
    """

    names: list[str]
    batches: Callable[[], Iterator[pa.RecordBatch]]
    notes: list[str] = field(default_factory=list)
    separator: str = ""
    typed: frozenset[int] = frozenset()
    sheets: tuple[str, ...] = ()
    sheet: str | None = None
    only_data: bool = False
    hides_percent: bool = False
    labels: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Header:
    """The column names, the position of the first row after them, and what was passed over."""

    names: list[str]
    body: int
    notes: list[str]


def filled(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


def find_header(name: str, rows: Sequence[Row]) -> Header:
    """Find the names in a file's first rows. Titles and group headings leave most cells empty."""
    used = [at for at, row in enumerate(rows) if any(map(str.strip, row))]
    if not used:
        raise FileError(f"'{name}' is empty. Export it again, and check that it holds rows.")
    plain = [at for at in used if not rows[at][0].lstrip().startswith("#")] or used
    numeric = _numeric_columns([rows[at] for at in plain[1:]])
    fullest = max(filled(rows[at]) for at in plain)
    wide = [at for at in plain if filled(rows[at]) > 0.6 * fullest]
    at = max(
        _name_rows(rows, plain, numeric), key=lambda at: _rank(rows, at, plain), default=wide[0]
    )
    if numeric and not _words(rows[at], numeric) and any(map(is_figure, rows[at])):
        # This row is data, so the names are on a line that starts with '#', or nowhere.
        above = [earlier for earlier in used if earlier < at and filled(rows[earlier]) > 1]
        if not above:
            raise FileError(
                f"'{name}' has no header: its first row holds values. "
                "Add a row of column names at the top."
            )
        at = above[-1]
    notes = []
    if skipped := used.index(at):
        notes.append(f"Skipped {counted(skipped, 'line')} above the column names.")
    body = at + 1
    below = [later for later in used if later > at]
    records = [rows[later] for later in below[_MAX_CAPTIONS:]]
    for later in below[:_MAX_CAPTIONS]:
        if len(records) < 2 or not _is_caption(rows[later], records, numeric):
            break
        body = later + 1
    if body > at + 1:
        captions = shortened(", ".join(filter(str.strip, rows[below[0]])))
        notes.append(f"Skipped the units or labels under the column names: '{captions}'.")
    return Header([" ".join(cell.split()) for cell in rows[at]], body, notes)


def unique_names(names: list[str]) -> list[str]:
    """A name for every column. R and pandas leave the first one, the row names, unnamed."""
    given, seen, unique = set(names), set(), []
    for position, name in enumerate(names):
        base = candidate = name or (f"column {position + 1}" if position else ROW_NAMES)
        copy = 1
        while candidate in seen or (candidate != name and candidate in given):
            copy += 1
            candidate = f"{base} ({copy})"
        seen.add(candidate)
        unique.append(candidate)
    return unique


def batches_of(rows: Iterable[Row], width: int) -> Iterator[pa.RecordBatch]:
    """Rows of text as batches of `width` columns. Short rows end in blanks."""
    padded = ([*row[:width], *[""] * (width - len(row))] for row in rows)
    while block := list(islice(padded, max(_CELLS_PER_BATCH // width, 1))):
        columns = [pa.array(column, pa.string()) for column in zip(*block, strict=True)]
        yield pa.record_batch(columns, names=[str(position) for position in range(width)])


def shortened(text: str) -> str:
    line = " ".join(text[:200].split())
    return line if len(line) <= 60 else f"{line[:60]}…"


def is_figure(cell: str) -> bool:
    return bool(_FIGURE.fullmatch(cell.strip()))


def _numeric_columns(rows: Sequence[Row]) -> set[int]:
    votes: Counter[int] = Counter()
    for row in rows[-min(20, (len(rows) + 1) // 2) :]:
        for position, cell in enumerate(row):
            if cell.strip() not in BLANK_MARKERS:
                votes[position] += 1 if is_figure(cell) else -1
    return {position for position, vote in votes.items() if vote > 0}


def _words(row: Row, columns: set[int]) -> dict[int, str]:
    cells = {position: row[position].strip() for position in columns if position < len(row)}
    return {
        position: cell
        for position, cell in cells.items()
        if cell not in BLANK_MARKERS and not is_figure(cell)
    }


def _name_rows(rows: Sequence[Row], plain: list[int], numeric: set[int]) -> Iterator[int]:
    """The rows above the records that have a word over every column of numbers."""
    records = 0
    for at in plain:
        words, figures = _words(rows[at], numeric), any(map(is_figure, rows[at]))
        # Row names have no heading, and may shift the others along by one.
        if words and not figures and numeric <= {0, len(rows[at]), *words}:
            yield at
        records += figures and not words and filled(rows[at]) > min(2, len(rows[plain[-1]]) - 1)
        if records == 2:
            return


def _rank(rows: Sequence[Row], at: int, plain: list[int]) -> tuple[bool, int, bool]:
    """A header is as wide as the records, is full, and often follows an empty row."""
    usual = mode(len(rows[later]) for later in plain[len(plain) // 2 :])
    return len(rows[at]) <= usual + 1, filled(rows[at]), at > 0 and not filled(rows[at - 1])


def _is_caption(row: Row, others: Sequence[Row], numeric: set[int]) -> bool:
    """Whether a row holds units or labels: words over numbers, and nothing that recurs below."""
    words = set(_words(row, numeric).values())
    if not words or any(map(is_figure, row)):
        return False
    own = {cell for cell in enumerate(row) if cell[1].strip() not in BLANK_MARKERS}
    if any(own.intersection(enumerate(other)) for other in others):
        return False
    return len(words) > 1 or len(own) == len(_words(row, numeric))
