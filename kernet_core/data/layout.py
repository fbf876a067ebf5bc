"""Where the table lies among a file's rows: under titles and comments, above a totals row."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeAlias

import pyarrow as pa

from kernet_core.data.cells import BLANK_MARKERS
from kernet_core.errors import FileError

Row: TypeAlias = Sequence[str]
SAMPLE_ROWS = 300
ROW_NAMES = "row"
_FIGURE = re.compile(r"[-+($€£ ]*\.?\d[\d.,:/ TZ+eE%€)-]*")
_CELLS_PER_BATCH = 500_000


@dataclass(frozen=True)
class Grid:
    """A file's cells before they have types. `batches` reads them anew at each call.

    `names` is blank for an unnamed column, and `rows` may be an estimate. `typed` holds the
    positions of columns whose numbers the file stores as numbers, with no marks to interpret.
    """

    names: list[str]
    batches: Callable[[], Iterator[pa.RecordBatch]]
    rows: int
    notes: list[str] = field(default_factory=list)
    separator: str = ""
    typed: frozenset[int] = frozenset()
    sheets: tuple[str, ...] = ()
    only_data: bool = False


@dataclass(frozen=True)
class Header:
    """The column names, the position of the first row after them, and what was passed over."""

    names: list[str]
    body: int
    notes: list[str]


def filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def find_header(name: str, rows: Sequence[Row]) -> Header:
    """Find the names in a file's first rows. Titles and group headings leave most cells empty."""
    used = [at for at, row in enumerate(rows) if filled(row)]
    if not used:
        raise FileError(f"'{name}' is empty. Export it again, and check that it holds rows.")
    plain = [at for at in used if not rows[at][0].lstrip().startswith("#")] or used
    fullest = max(plain, key=lambda at: filled(rows[at]))
    at = next(at for at in plain if filled(rows[at]) > 0.6 * filled(rows[fullest]))
    numeric = _numeric_columns([rows[later] for later in used if later > at])
    if not any(map(_is_figure, rows[fullest])) and len(_words(rows[fullest], numeric)) > 1:
        at = fullest
    if numeric and not _words(rows[at], numeric) and any(map(_is_figure, rows[at])):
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
    below = [rows[later] for later in used if later > at]
    if len(below) > 3 and _is_caption(below[0], below[1:], numeric):
        body = used[used.index(at) + 1] + 1
        notes.append("Skipped the row of units or labels under the column names.")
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


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _is_figure(cell: str) -> bool:
    return bool(_FIGURE.fullmatch(cell.strip()))


def _numeric_columns(rows: Sequence[Row]) -> set[int]:
    votes: Counter[int] = Counter()
    for row in rows[-20:]:
        for position, cell in enumerate(row):
            if cell.strip() not in BLANK_MARKERS:
                votes[position] += 1 if _is_figure(cell) else -1
    return {position for position, vote in votes.items() if vote > 0}


def _words(row: Row, columns: set[int]) -> dict[int, str]:
    cells = {position: row[position].strip() for position in columns if position < len(row)}
    return {
        position: cell
        for position, cell in cells.items()
        if cell not in BLANK_MARKERS and not _is_figure(cell)
    }


def _is_caption(row: Row, others: Sequence[Row], numeric: set[int]) -> bool:
    """Whether a row holds units or labels: words over numbers, and nothing that recurs below."""
    words = set(_words(row, numeric).values())
    if not words or any(map(_is_figure, row)):
        return False
    own = {cell for cell in enumerate(row) if cell[1].strip() not in BLANK_MARKERS}
    if any(own.intersection(enumerate(other)) for other in others):
        return False
    return len(words) > 1 or len(own) == len(_words(row, numeric))
