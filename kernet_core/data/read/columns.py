"""From a grid of any source to typed columns: survey each, settle its rule, and read it."""

import sys
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from kernet_core.arrays import Ints
from kernet_core.data.features.kinds import OTHER
from kernet_core.data.read.cells import Cells, tally
from kernet_core.data.read.chunks import data_chunks
from kernet_core.data.read.column_types import Conventions, choose_rule
from kernet_core.data.read.layout import Grid, unique_names
from kernet_core.data.read.options import EarlierFile, ReadOptions
from kernet_core.data.read.rules import DateRule, NumberRule, Rule
from kernet_core.data.read.stored import cells_of
from kernet_core.data.read.survey import Survey
from kernet_core.errors import FileError

_MAX_STRAY_WORDS = 50
_WORTH_RELEASING = 100_000


@dataclass(frozen=True, eq=False)
class Typed:
    """Typed rows. `options` has `earlier_file` filled in, and the rest is as in `Table`."""

    frame: pd.DataFrame
    options: ReadOptions
    strays: dict[str, dict[str, int]]
    notes: tuple[str, ...]
    stray_rows: dict[str, Ints]

    def annotated(self) -> pd.DataFrame:
        """The frame, with the rest in its `attrs`."""
        known = {"options": self.options, "strays": self.strays, "notes": self.notes}
        self.frame.attrs = {key: value for key, value in known.items() if value}
        return self.frame


def read_whole(source: str, grid: Grid, options: ReadOptions) -> Typed:
    """All the rows, in one pass over the source."""
    raw = [
        column
        for chunk in data_chunks(grid, sys.maxsize, keep_gaps=False)
        for column in chunk.columns
    ][::-1]
    names, surveys = unique_names(grid.names), [Survey() for _ in grid.names]
    read: dict[str, _Column] = {}
    settled: dict[str, Rule] = {}
    waiting: dict[str, Cells] = {}
    alone = Conventions.of([], options, grid.separator)
    # Text takes more memory than numbers, so each column's is let go as soon as it can be.
    for name, survey in zip(names[: len(raw)], surveys, strict=False):
        wanted = options.types.get(name)
        survey.add(cells := cells_of(raw.pop(), options.blanks, wanted))
        if survey.settled:
            settled[name] = choose_rule(name, survey, alone, wanted)
            read[name] = _Column.of(cells, settled[name])
        else:
            waiting[name] = cells
        del cells
        if survey.rows > _WORTH_RELEASING:
            pa.default_memory_pool().release_unused()
    plan = _Plan.of(source, grid, surveys, options, settled=settled)
    return plan.assemble(
        {
            name: read.get(name) or _Column.of(waiting.pop(name), rule)
            for name, (_, rule) in plan.rules.items()
        },
        surveys[0].rows,
    )


class Surveyed:
    """A grid after one pass over its chunks, which is enough to settle every column's type."""

    def __init__(self, source: str, grid: Grid, options: ReadOptions, size: int) -> None:
        self._source, self._grid, self._size = source, grid, size
        self._surveys = [Survey() for _ in grid.names]
        names = unique_names(grid.names)
        for chunk in data_chunks(grid, size, keep_gaps=True):
            for name, survey, column in zip(names, self._surveys, chunk.columns, strict=True):
                survey.add(cells_of(column, options.blanks, options.types.get(name)))
        self.n_rows = self._surveys[0].rows if names else 0
        self.columns = list(_kept(grid, self._surveys))

    def chunks(
        self, options: ReadOptions, columns: Collection[str] | None = None
    ) -> Iterator[tuple[Typed, float]]:
        """These columns, or all, in chunks. Each comes with the fraction of the rows done."""
        plan, done = _Plan.of(self._source, self._grid, self._surveys, options, columns), 0
        for chunk in filter(len, data_chunks(self._grid, self._size, keep_gaps=True)):
            done += len(chunk)
            read = {
                name: _Column.of(cells_of(chunk[at], options.blanks, options.types.get(name)), rule)
                for name, (at, rule) in plan.rules.items()
            }
            yield plan.assemble(read, len(chunk)), done / self.n_rows


def _kept(grid: Grid, surveys: list[Survey]) -> dict[str, int]:
    """Each column's position by name, but for those with neither a name nor a value."""
    names = enumerate(unique_names(grid.names))
    return {name: at for at, name in names if grid.names[at] or surveys[at].filled}


@dataclass(frozen=True, eq=False)
class _Plan:
    """Each kept column's position and rule, by name."""

    rules: dict[str, tuple[int, Rule]]
    options: ReadOptions
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls,
        source: str,
        grid: Grid,
        surveys: list[Survey],
        options: ReadOptions,
        columns: Collection[str] | None = None,
        settled: Mapping[str, Rule] | None = None,
    ) -> "_Plan":
        if not surveys or not surveys[0].rows:
            raise FileError(
                f"'{source}' has a header but no rows. Export it again with its records."
            )
        as_text = [survey for position, survey in enumerate(surveys) if position not in grid.typed]
        written = Conventions.of(as_text, options, grid.separator)
        stored = replace(written, decimal_marks={"."})
        # Each pass over a file repeats its notes.
        rules, notes = {}, list(dict.fromkeys(grid.notes))
        for name, at in _kept(grid, surveys).items():
            if settled and name in settled:
                rules[name] = at, settled[name]
            elif columns is None or name in columns:
                marks = stored if at in grid.typed else written
                rules[name] = at, choose_rule(name, surveys[at], marks, options.types.get(name))
            if grid.names[at] not in ("", name):
                notes.append(f"Named a repeat of the column '{grid.names[at]}' '{name}'.")
        notes += [rule.note for _, rule in rules.values() if rule.note]
        proven = Conventions.of(as_text, ReadOptions(), grid.separator)
        numbers = {name: rule for name, (_, rule) in rules.items() if isinstance(rule, NumberRule)}
        for name in numbers if grid.hides_percent else ():
            if written.earlier.units.get(name) == "%" and not numbers[name].units[1:]:
                raise FileError(
                    f"The column '{name}' held percentages in training, and in an .xls or .xlsb "
                    "file 45% cannot be told from 0.45. Save it as .xlsx or CSV."
                )
        precedent = EarlierFile(
            grid.separator,
            tuple(sorted(proven.decimal_marks)),
            tuple(sorted(proven.date_orders)),
            tuple(name for name, (_, rule) in rules.items() if isinstance(rule, DateRule)),
            # Bare numbers are in the unit that the earlier file gave their column.
            {name: unit for name, unit in written.earlier.units.items() if name in numbers}
            | {name: rule.units[1] for name, rule in numbers.items() if rule.units[1:]},
        )
        return cls(rules, replace(options, earlier_file=precedent), tuple(notes))

    def assemble(self, columns: dict[str, "_Column"], n_rows: int) -> Typed:
        values = {name: column.values for name, column in columns.items()}
        frame = pd.DataFrame(values, pd.RangeIndex(n_rows), copy=False)
        strays = {name: column.strays for name, column in columns.items() if column.strays}
        stray_rows = {name: columns[name].stray_rows for name in strays}
        return Typed(frame, self.options, strays, self.notes, stray_rows)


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
        words = tally(cells.values, cells.counts, stray)
        listed = dict(words.most_common(_MAX_STRAY_WORDS))
        if rest := words.total() - sum(listed.values()):
            listed[OTHER] = rest
        return cls(values, listed, np.flatnonzero(cells.spread(stray)))
