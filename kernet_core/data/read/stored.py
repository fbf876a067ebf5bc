"""Columns whose file or table stores their type. They are never printed and parsed again."""

import datetime
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kernet_core.arrays import Floats
from kernet_core.data.read.cells import BLANK_MARKERS, Cells
from kernet_core.data.read.date_text import DateText, plausible
from kernet_core.data.read.number_text import NumberText, as_mask
from kernet_core.data.read.options import ColumnType

_TICKS_PER_DAY = {"s": 86_400, "ms": 86_400e3, "us": 86_400e6, "ns": 86_400e9}
_TWO_WAY_NUMBER = re.compile(r"\d[.,]\d{3}\b")
_KINDS = (
    (bool | np.bool_, pa.bool_()),
    (int | np.integer, pa.int64()),
    (int | float | np.number, pa.float64()),
    (datetime.timedelta, pa.duration("us")),
)


def cells_of(column: pa.ChunkedArray, blanks: tuple[str, ...], wanted: ColumnType | None) -> Cells:
    """The one way from a column of any source to cells that can be surveyed and read."""
    kind = column.type
    is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind)
    if wanted != "category" and (is_number or _is_time(kind)):
        return StoredCells(column.combine_chunks(), blanks)
    return Cells(as_text(column), blanks, declared_levels=pa.types.is_dictionary(kind))


class StoredCells(Cells):
    """Numbers, dates or durations in days. Their text is made only to name a stray or a code."""

    is_text = False

    def __init__(self, column: pa.Array, blanks: tuple[str, ...]) -> None:
        self._stored, self._positions = column, None
        self.counts = np.broadcast_to(1, len(column))
        self.filled = as_mask(column.is_valid())
        self.numbers = _StoredNumbers(column, blanks)
        if not pa.types.is_timestamp(column.type):
            self.filled &= ~self.numbers.blank

    @cached_property
    def values(self) -> pa.Array:
        return pc.if_else(self.filled, as_text(self._stored), None)

    @cached_property
    def dates(self) -> DateText:
        if pa.types.is_timestamp(self._stored.type):
            dates = plausible(self._stored.to_numpy(zero_copy_only=False))
        else:
            dates = np.full(len(self._stored), np.datetime64("NaT", "s"))
        return DateText(dates, dates)


class _StoredNumbers(NumberText):
    """The same under either decimal mark."""

    def __init__(self, column: pa.Array, blanks: tuple[str, ...]) -> None:
        self._lasts = pa.types.is_duration(column.type)
        numbers = np.full(len(column), np.nan)
        if not pa.types.is_timestamp(column.type):
            numbers = _in_days(column) if self._lasts else column.cast(pa.float64(), safe=False)
            numbers = numbers.to_numpy(zero_copy_only=False, writable=True)
        self.blank = np.isnan(numbers)
        if blanks:
            self.blank |= np.isin(numbers, NumberText(pa.array(blanks)).read("."))
        numbers[self.blank | np.isinf(numbers)] = np.nan
        self._numbers = numbers
        self.marks, self.two_ways = set(), np.zeros(len(column), dtype=bool)

    def read(self, decimal: str | None) -> Floats:
        return self._numbers

    @property
    def units(self) -> pa.Array | None:
        return pa.repeat("day", len(self._numbers)) if self._lasts else None


def is_readable(kind: pa.DataType) -> bool:
    """False for lists, records and raw bytes."""
    if pa.types.is_dictionary(kind):
        return is_readable(kind.value_type)
    if isinstance(kind, pa.BaseExtensionType):
        return kind.extension_name in ("arrow.uuid", "pandas.period", "pandas.interval")
    return not pa.types.is_nested(kind) and "binary" not in str(kind)


def simplified(column: pa.Array) -> pa.Array:
    """Any readable Arrow column as text, levels, flags, numbers, UTC seconds or durations."""
    kind = column.type
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name == "arrow.uuid":
            return pa.array([value and str(value) for value in column.to_pylist()], pa.string())
        values = pd.Series(column.to_pandas())
        if kind.extension_name == "pandas.interval":
            return pa.array(values.astype("string"), pa.string())
        return simplified(pa.array(values.dt.start_time))
    if pa.types.is_dictionary(kind):
        levels = as_text(simplified(column.dictionary))
        return pa.DictionaryArray.from_arrays(column.indices, levels)
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return column.cast(pa.timestamp("s"), safe=False)
    if pa.types.is_float16(kind) or pa.types.is_float32(kind):
        # Widened by its shortest digits, 0.1 stays 0.1 and does not become 0.10000000149.
        return column.cast(pa.float32()).cast(pa.string()).cast(pa.float64())
    if pa.types.is_decimal(kind) and kind.scale:
        return column.cast(pa.string()).cast(pa.float64())
    plain = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_duration(kind)
    return column if plain else column.cast(pa.large_string())


def as_text(column: Any) -> Any:
    """A column as text, with "" for blanks."""
    if pa.types.is_duration(column.type):
        column = _in_days(column)
    if pa.types.is_timestamp(column.type):
        column = pc.replace_substring(column.cast(pa.string()), " 00:00:00", "")
    if column.type != pa.string():
        column = column.cast(pa.large_string() if column.nbytes > 2e9 else pa.string())
    return column.fill_null("") if column.null_count else column


def column_of(cells: Sequence[Any]) -> tuple[pa.Array, bool]:
    """Python's values, as a sheet or a column of objects holds them, typed if they are of one kind.

    Several kinds become text. The flag then says that its decimal points are Python's own.
    """
    cells = [None if type(cell) is str and cell in BLANK_MARKERS else cell for cell in cells]
    kinds = set(map(type, cells)) - {type(None)}
    if kinds and all(issubclass(kind, datetime.date) for kind in kinds):
        return pa.array(list(map(_in_utc, cells)), pa.timestamp("s")), False
    for python, arrow in _KINDS:
        fits = all(issubclass(kind, python) for kind in kinds)
        if kinds and fits and (arrow == pa.bool_()) == bool(kinds & {bool, np.bool_}):
            # An integer too long for 64 bits is a code.
            if int in kinds and max(abs(cell) for cell in cells if type(cell) is int) >= 2**53:
                break
            return simplified(pa.array(cells, arrow)), False
    texts = [cell for cell in cells if type(cell) is str]
    doubtful = any(_TWO_WAY_NUMBER.search(text) for text in texts if not text.endswith("%"))
    stored = float in kinds or any(text.endswith("%") for text in texts)
    written = [cell_text(cell) for cell in cells]
    if stored and doubtful:
        # The text's marks have to be settled, and a stored 1.234 must not be taken for 1234.
        written = [
            f"{text}0" if type(cell) is float and _TWO_WAY_NUMBER.search(text) else text
            for cell, text in zip(cells, written, strict=True)
        ]
    return pa.array(written, pa.string()), stored and not doubtful


def cell_text(cell: object) -> str:
    if isinstance(cell, datetime.timedelta):
        return f"{cell_text(cell / datetime.timedelta(days=1))} days"
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return "" if cell is None else str(cell)


def _is_time(kind: pa.DataType) -> bool:
    return pa.types.is_timestamp(kind) or pa.types.is_duration(kind)


def _in_days(durations: Any) -> Any:
    ticks = durations.cast(pa.int64()).cast(pa.float64(), safe=False)
    return pc.divide(ticks, float(_TICKS_PER_DAY[durations.type.unit]))


def _in_utc(moment: datetime.date | None) -> datetime.datetime | None:
    if not isinstance(moment, datetime.datetime):
        return datetime.datetime.combine(moment, datetime.time()) if moment else None
    return moment.replace(tzinfo=None) - (moment.utcoffset() or datetime.timedelta())
