"""The one reader: a file of any format to a table with numbers as numbers."""

import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import BinaryIO, Literal

import pandas as pd

from kernet_core.data.read.columns import Surveyed, read_whole
from kernet_core.data.read.formats import explained_failures, open_grid
from kernet_core.data.read.options import ColumnType, ReadOptions
from kernet_core.data.read.sources import Source, Upload
from kernet_core.data.read.table import Table, digest_of

__all__ = ["Scan", "Table", "Upload", "iter_frames", "load_table", "read_table"]

CHUNK_ROWS = 120_000
_CHUNK_CELLS = 12_000_000
_DEFAULTS = ReadOptions()


def read_table(
    source: str | PathLike[str] | Upload | BinaryIO,
    *,
    blanks: Iterable[object] = (),
    types: Mapping[str, ColumnType] | None = None,
    decimal: Literal[".", ","] | None = None,
    day_first: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a file into a DataFrame: numbers as numbers, dates as dates, repeated text as category.

    `blanks` names further blank markers, and `types` sets columns to "number", "category" or
    "date". `decimal`, `day_first` and `encoding` settle what the file leaves open. Words among
    numbers or dates become blanks, and `frame.attrs["strays"]` counts them by column. Those, and
    every line or column that is skipped, come with a warning.
    """
    if isinstance(source, str | PathLike):
        source = Path(source)
    elif not isinstance(source, Upload):
        content = source.read()
        content = content.encode() if isinstance(content, str) else content
        source = Upload(str(getattr(source, "name", "the file")), content)
    markers = (blanks,) if isinstance(blanks, str) else tuple(map(str, blanks))
    options = ReadOptions(markers, dict(types or {}), decimal, day_first, sheet, encoding=encoding)
    table = load_table(source, options)
    table.check_types()
    if losses := table.losses:
        warnings.warn(f"In '{table.name}': {' '.join(losses)}", stacklevel=2)
    if table.strays:
        table.frame.attrs["strays"] = table.strays
    return table.frame


def load_table(source: str | Path | Upload, options: ReadOptions = _DEFAULTS) -> Table:
    """Read a whole file, and say what was skipped or decided."""
    options.check()
    opened = Source(source if isinstance(source, Upload) else Path(source))
    with explained_failures(opened.name):
        grid = open_grid(opened, options)
        typed = read_whole(opened.name, grid, options)
        # What was decided counts, so a second reading with the table's own options is the same.
        decided = replace(typed.options, types={}, sheet=grid.sheet)
        digest = digest_of(opened.digest(), decided, sorted(options.types.items()), typed.notes)
    return Table(
        opened.name, digest, **vars(typed), sheets=grid.sheets, sheet=grid.sheet, labels=grid.labels
    )


def iter_frames(
    path: str | Path, options: ReadOptions = _DEFAULTS, *, chunk_rows: int = CHUNK_ROWS
) -> Iterator[tuple[pd.DataFrame, float]]:
    """The rows of `load_table` in chunks, each with the fraction of the file done.

    A first pass settles every column's type over the whole file. Empty rows between records are
    kept, so that results line up with the input. `attrs["strays"]` counts a chunk's stray words.
    `attrs["notes"]` and `attrs["options"]` are those of the whole file's `Table`.
    """
    yield from Scan(path, options, chunk_rows=chunk_rows).frames(options)


class Scan:
    """A file that has been surveyed once, and can then be read in chunks any number of times."""

    def __init__(
        self, path: str | Path, options: ReadOptions = _DEFAULTS, *, chunk_rows: int = CHUNK_ROWS
    ) -> None:
        options.check()
        source = Source(Path(path), streamed=True)
        with explained_failures(source.name):
            grid = open_grid(source, options)
            size = min(chunk_rows, _CHUNK_CELLS // max(len(grid.names), 1))
            self._surveyed = Surveyed(source.name, grid, options, size)
        self.name, self.columns = source.name, self._surveyed.columns
        self.n_rows = self._surveyed.n_rows

    def frames(
        self, options: ReadOptions, columns: Collection[str] | None = None
    ) -> Iterator[tuple[pd.DataFrame, float]]:
        """As `iter_frames`, for these columns or all. Blank markers must be as in the survey."""
        options.check()
        with explained_failures(self.name):
            for typed, done in self._surveyed.chunks(options, columns):
                yield typed.annotated(), done
