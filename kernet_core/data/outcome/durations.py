"""Durations and dates, as a table's columns and the user's options give them."""

import datetime
import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kernet_core.arrays import Bools, Floats
from kernet_core.data.levels import level_label
from kernet_core.data.read.column_types import retype
from kernet_core.data.read.date_text import PERIOD, Dates
from kernet_core.data.read.options import ColumnType, ReadOptions
from kernet_core.data.read.table import Table
from kernet_core.errors import FileError, OutcomeError

DAYS_PER_UNIT = {
    "seconds": 1 / 86_400,
    "minutes": 1 / 1440,
    "hours": 1 / 24,
    "days": 1.0,
    "weeks": 7.0,
    "months": 365.25 / 12,
    "quarters": 365.25 / 4,
    "years": 365.25,
}
ONE_DAY = np.timedelta64(1, "D")
_MONTH = re.compile(rf"{PERIOD}|^(19|20)\d\d(0[1-9]|1[0-2])$")


@dataclass(frozen=True, eq=False)
class Readings:
    """A column's numbers or dates, and the rows that hold something else (blank in `values`)."""

    values: np.ndarray
    unreadable: Bools
    example: str = ""

    def with_strays(self, table: Table, name: str) -> "Readings":
        """The reader has turned stray words into blanks, but they do not mean 'no value'."""
        if name not in table.stray_rows:
            return self
        unreadable = self.unreadable.copy()
        unreadable[table.stray_rows[name]] = True
        return replace(self, unreadable=unreadable, example=next(iter(table.strays[name])))


def own_unit(column: pd.Series, options: ReadOptions) -> str:
    """The unit that a column's cells state, if any."""
    return "days" if column.dtype.kind == "m" else options.time_unit(str(column.name))


def read_durations(column: pd.Series, options: ReadOptions, unit: str) -> Readings:
    """Converted to `unit`, if the cells state one of their own."""
    own = own_unit(column, options)
    if column.dtype.kind in "Mb":
        held = "dates" if column.dtype.kind == "M" else "true and false"
        raise OutcomeError(
            f"The time column '{column.name}' holds {held}, not durations. Choose a column of "
            "durations, or define the outcome by a start date and an end date."
        )
    if column.dtype.kind == "m":
        column = column.dt.total_seconds() / 86_400
    read = read_numbers(column, options)
    if not (own and unit) or days_per(own) == days_per(unit, f"The {own} in '{column.name}'"):
        return read
    return replace(read, values=read.values * days_per(own) / days_per(unit))


def read_numbers(column: pd.Series, options: ReadOptions) -> Readings:
    if column.dtype.kind not in "iuf":
        return _retyped(column, "number", options)
    values = column.to_numpy(dtype=float, na_value=np.nan)
    return Readings(np.where(np.isinf(values), np.nan, values), np.isinf(values), "inf")


def read_dates(column: pd.Series, options: ReadOptions) -> Readings:
    if column.dtype.kind == "M":
        naive = column.dt.tz_convert(None) if column.dt.tz else column
        return Readings(naive.to_numpy("datetime64[ns]"), np.zeros(len(column), dtype=bool))
    if holds_months(column):
        return _first_days(column)
    dates = _retyped(column, "date", options)
    if dates.unreadable.any() and np.isnat(dates.values).all():
        raise OutcomeError(
            f"The column '{column.name}' holds values such as '{dates.example}', which are not "
            "dates. Write them as YYYY-MM-DD, or use a duration as the time."
        )
    return dates


def holds_months(column: pd.Series) -> bool:
    """Whether the values are the likes of 2024-03, Mar 2024, 2024Q1 or 202403."""
    some = column.iloc[: 10**5].dropna().iloc[:200]
    return len(some) > 0 and all(_MONTH.match(level_label(value)) for value in some.unique())


def _first_days(column: pd.Series) -> Readings:
    codes, values = pd.factorize(column)
    days = np.full(len(values) + 1, np.datetime64("NaT", "ns"))
    for place, label in enumerate(map(level_label, values)):
        if _MONTH.match(label):
            # Left alone, Mar 24 would be a day of March.
            label = re.sub(r"(?i)^([a-z]{3,})[- ]", r"1 \1 ", label)
            days[place] = pd.to_datetime(
                re.sub(r"^(\d{4})(\d\d)$", r"\1-\2", label), errors="coerce"
            ).to_datetime64()
    unreadable = (codes >= 0) & np.isnat(days[codes])
    return Readings(days[codes], unreadable, str(column.iloc[unreadable.argmax()]))


def stated_date(text: str, role: str) -> np.datetime64:
    try:
        date = datetime.date.fromisoformat(text.strip())
    except ValueError:
        date = datetime.date.min
    if not 1800 <= date.year < 2200:
        raise OutcomeError(f"The {role} '{text}' is not a date. Write it as YYYY-MM-DD.")
    return np.datetime64(date, "ns")


def days_per(unit: str, subject: str = "Dates") -> float:
    plural = unit.strip().lower().removesuffix("s") + "s"
    if not unit.strip() or plural not in DAYS_PER_UNIT:
        problem = f"the time unit '{unit}'" if unit else "a time unit that has no name"
        raise OutcomeError(
            f"{subject} cannot be converted to {problem}. Name the unit as one of "
            f"{', '.join(DAYS_PER_UNIT)}, or use a column of plain numbers."
        )
    return DAYS_PER_UNIT[plural]


def elapsed(start: Dates, end: Dates | np.datetime64, unit: str) -> Floats:
    """The time from start to end. An end with no time of day is not before a start on that day."""
    days = np.asarray((end - start) / ONE_DAY)
    return np.where(start.astype("datetime64[D]") == end, 0.0, days) / days_per(unit)


def _retyped(column: pd.Series, wanted: ColumnType, options: ReadOptions) -> Readings:
    try:
        values, strays = retype(column, wanted, options)
    except FileError as error:
        raise OutcomeError(str(error)) from None
    example = str(column.iloc[strays.argmax()]) if strays.any() else ""
    return Readings(values.astype(float) if wanted == "number" else values, strays, example)
