"""The one reader: CSV, TSV, gzip, Excel or Parquet to a table with numbers as numbers."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, Literal, get_args

import numpy as np
import pandas as pd
import pyarrow as pa

from kernet_core.arrays import Ints
from kernet_core.data.features.kinds import OTHER
from kernet_core.data.read.cells import Cells
from kernet_core.data.read.chunks import data_chunks
from kernet_core.data.read.column_types import Conventions, DateRule, NumberRule, Rule, choose_rule
from kernet_core.data.read.formats import explained_failures, open_grid
from kernet_core.data.read.layout import Grid, unique_names
from kernet_core.data.read.options import ColumnType, EarlierFile, ReadOptions
from kernet_core.data.read.sources import Source, Upload
from kernet_core.data.read.survey import Survey
from kernet_core.data.read.table import Table, digest_of
from kernet_core.errors import FileError, SettingError

__all__ = ["Table", "Upload", "iter_frames", "load_table", "read_table"]

CHUNK_ROWS = 120_000
_CHUNK_CELLS = 12_000_000
_MAX_STRAY_WORDS = 50
_DEFAULTS = ReadOptions()


def read_table(
    source: str | PathLike[str] | Upload | BinaryIO,
    *,
    blanks: Iterable[object] = (),
    types: Mapping[str, ColumnType] | None = None,
    decimal: Literal[".", ","] | None = None,
    day_first: bool | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a file into a DataFrame: numbers as numbers, dates as dates, repeated text as category.

    `blanks` names further blank markers, and `types` sets columns to "number", "category" or
    "date". `decimal` and `day_first` settle what the file leaves open. Words among numbers or
    dates become blanks, and `frame.attrs["strays"]` counts them by column.
    """
    if isinstance(source, str | PathLike):
        source = Path(source)
    elif not isinstance(source, Upload):
        content = source.read()
        content = content.encode() if isinstance(content, str) else content
        source = Upload(str(getattr(source, "name", "the file")), content)
    markers = (blanks,) if isinstance(blanks, str) else tuple(map(str, blanks))
    table = load_table(source, ReadOptions(markers, dict(types or {}), decimal, day_first, sheet))
    table.check_types()
    if table.strays:
        table.frame.attrs["strays"] = table.strays
    return table.frame


def load_table(source: str | Path | Upload, options: ReadOptions = _DEFAULTS) -> Table:
    """Read a whole file, and say what was skipped or decided."""
    _check(options)
    opened = Source(source if isinstance(source, Upload) else Path(source))
    with explained_failures(opened.name):
        grid = open_grid(opened, options.sheet)
        text = [
            column
            for chunk in data_chunks(grid, sys.maxsize, keep_gaps=False)
            for column in chunk.columns
        ]
        digest = digest_of(
            opened.digest(), replace(options, types={}), sorted(options.types.items())
        )
    names, surveys = unique_names(grid.names), [Survey() for _ in grid.names]
    read: dict[str, _Column] = {}
    waiting: dict[str, Cells] = {}
    alone = Conventions.of([], options, grid.separator)
    # Text takes more memory than numbers, so each column's is let go as soon as it can be.
    for name, survey in zip(names[: len(text)], surveys, strict=False):
        survey.add(cells := Cells(text.pop(0), options.blanks))
        if survey.settled:
            rule = choose_rule(name, survey, alone, options.types.get(name))
            read[name] = _Column.of(cells, rule)
        else:
            waiting[name] = cells
        del cells
        pa.default_memory_pool().release_unused()

    rules = _choose_rules(opened.name, grid, surveys, options)
    columns = {
        name: read.get(name) or _Column.of(waiting.pop(name), rule)
        for name, (_, rule) in rules.items()
    }
    frame, strays = _assemble(columns)
    stray_rows = {name: columns[name].stray_rows for name in strays}
    notes = _notes(grid, rules)
    options = replace(options, earlier_file=_precedent(grid, surveys, rules))
    return Table(opened.name, digest, frame, options, strays, notes, grid.sheets, stray_rows)


def iter_frames(
    path: str | Path, options: ReadOptions = _DEFAULTS
) -> Iterator[tuple[pd.DataFrame, float]]:
    """The rows of `load_table` in chunks, each with the fraction of the file done.

    A first pass settles every column's type over the whole file. Empty rows between records are
    kept, so that results line up with the input. `attrs["strays"]` counts a chunk's stray words,
    and `attrs["notes"]` holds the whole file's notes.
    """
    _check(options)
    source = Source(Path(path), streamed=True)
    with explained_failures(source.name):
        grid = open_grid(source, options.sheet)
        size = min(CHUNK_ROWS, _CHUNK_CELLS // max(len(grid.names), 1))
        surveys = [Survey() for _ in grid.names]
        for chunk in data_chunks(grid, size, keep_gaps=True):
            for survey, text in zip(surveys, chunk.columns, strict=True):
                survey.add(Cells(text, options.blanks))
        rules = _choose_rules(source.name, grid, surveys, options)
        done, notes = 0, _notes(grid, rules)
        for chunk in data_chunks(grid, size, keep_gaps=True):
            frame, strays = _assemble(
                {
                    name: _Column.of(Cells(chunk.column(position), options.blanks), rule)
                    for name, (position, rule) in rules.items()
                }
            )
            if strays:
                frame.attrs["strays"] = strays
            if notes:
                frame.attrs["notes"] = notes
            done += len(frame)
            if len(frame):
                yield frame, done / surveys[0].rows


def _check(options: ReadOptions) -> None:
    if options.decimal not in (None, ".", ","):
        raise SettingError(f"The decimal mark must be '.' or ',', not '{options.decimal}'.")
    for name, wanted in options.types.items():
        if wanted not in get_args(ColumnType):
            raise SettingError(
                f"The type of '{name}' must be number, category or date, not '{wanted}'."
            )


def _choose_rules(
    file_name: str, grid: Grid, surveys: list[Survey], options: ReadOptions
) -> dict[str, tuple[int, Rule]]:
    """Each kept column's position and rule, by name. Columns with no name or values are dropped."""
    if not surveys or not surveys[0].rows:
        raise FileError(
            f"'{file_name}' has a header but no rows. Export it again with its records."
        )
    written = _conventions(grid, surveys, options)
    stored = replace(written, decimal_marks={"."})
    rules = {}
    for position, (name, survey) in enumerate(zip(unique_names(grid.names), surveys, strict=True)):
        if grid.names[position] or survey.filled:
            conventions = stored if position in grid.typed else written
            rules[name] = position, choose_rule(name, survey, conventions, options.types.get(name))
            if grid.names[position] not in ("", name):
                grid.notes.append(
                    f"Named a repeat of the column '{grid.names[position]}' '{name}'."
                )
    return rules


def _notes(grid: Grid, rules: dict[str, tuple[int, Rule]]) -> tuple[str, ...]:
    return (*grid.notes, *(rule.note for _, rule in rules.values() if rule.note))


def _conventions(grid: Grid, surveys: list[Survey], options: ReadOptions) -> Conventions:
    as_text = [survey for position, survey in enumerate(surveys) if position not in grid.typed]
    return Conventions.of(as_text, options, grid.separator)


def _precedent(
    grid: Grid, surveys: list[Survey], rules: dict[str, tuple[int, Rule]]
) -> EarlierFile:
    proven = _conventions(grid, surveys, _DEFAULTS)
    units = {name: rule.units for name, (_, rule) in rules.items() if isinstance(rule, NumberRule)}
    return EarlierFile(
        grid.separator,
        tuple(sorted(proven.decimal_marks)),
        tuple(sorted(proven.date_orders)),
        tuple(name for name, (_, rule) in rules.items() if isinstance(rule, DateRule)),
        {name: both[1] for name, both in units.items() if both[1:]},
    )


@dataclass(frozen=True, eq=False)
class _Column:
    """A column's values, and the words among them that became blanks."""

    values: Any
    strays: dict[str, int]
    stray_rows: Ints

    @classmethod
    def of(cls, cells: Cells, rule: Rule) -> "_Column":
        values, stray = rule.read(cells)
        if not stray.any():
            return cls(values, {}, np.arange(0))
        words = cells.tally(cells.values, stray)
        listed = dict(words.most_common(_MAX_STRAY_WORDS))
        if rest := words.total() - sum(listed.values()):
            listed[OTHER] = rest
        return cls(values, listed, np.flatnonzero(cells.spread(stray)))


def _assemble(columns: dict[str, _Column]) -> tuple[pd.DataFrame, dict[str, dict[str, int]]]:
    frame = pd.DataFrame({name: column.values for name, column in columns.items()}, copy=False)
    return frame, {name: column.strays for name, column in columns.items() if column.strays}
