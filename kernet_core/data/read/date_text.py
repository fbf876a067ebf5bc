"""Dates as people write them, read both day first and month first."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kernet_core.arrays import Bools, Floats
from kernet_core.data.read.number_text import matches, try_cast

Dates = NDArray[np.datetime64]
# A two-digit year below this is in the 2000s. Fixed, so that a reading never depends on today.
CENTURY_PIVOT = 40
# Spreadsheets count days from 1899-12-30. Smaller counts could be SAS's or Stata's, from 1960.
FIRST_SERIAL, _LAST_SERIAL = 25_569, 73_050

_NO_DATE = np.datetime64("NaT", "s")
_MONTH_NAMES = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?P<month>{'|'.join(_MONTH_NAMES)})[a-z]*\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_CLOCK = (
    r"(?:(?:[t:]|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?:(?P<zone>[-+]\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_EITHER_ORDER = rf"(?P<day>\d\d?)[-/.] ?(?P<month>\d\d?)[-/.] ?{_YEAR}"
_FORMS = (
    r"(?P<year>\d{4})[-/.年] ?(?P<month>\d\d?)[-/.月] ?(?P<day>\d\d?)[.日]?",
    _EITHER_ORDER,
    rf"{_WEEKDAY}(?P<day>\d\d?)[-/. ]*{_MONTH}[-/, ]*{_YEAR}",
    rf"{_WEEKDAY}{_MONTH}[- ](?P<day>\d\d?)(?:st|nd|rd|th)?[-, ]+{_YEAR}",
)
_ANY_FORM = f"(?i)^(?:{'|'.join(_FORMS)}){_CLOCK}$"
# A month or a quarter of some year.
_CENTURY = r"(?:19|20)\d\d"
PERIOD = (
    rf"(?i)^(?:{_CENTURY}(?:[-/](?:0\d|1[0-2])|[- ]?q[1-4])|(?:\d\d?/|q[1-4][- ]?){_CENTURY}"
    rf"|(?:{'|'.join(_MONTH_NAMES)})[a-z]*[- ]{_YEAR})$"
)
# What databases and programs write where there is no date.
PLACEHOLDER = (
    r"^(?:None$|0000-00-00|0001-01-01|1753-01-01|00[/.]0[01][/.]|[2-9]999-01-01"
    r"|(?:[2-9]999|4712)-12-31|(?:12/31|31[/.]12)[/.][2-9]999)"
)


@dataclass(frozen=True)
class DateText:
    """Each value under both orders, NaT where it is no date. Times with a zone are in UTC."""

    day_first: Dates
    month_first: Dates

    @classmethod
    def parse(cls, values: pa.Array) -> "DateText":
        if (iso := try_cast(values, pa.timestamp("s"))) is not None:
            dates = plausible(iso.to_numpy(zero_copy_only=False))
            return cls(dates, dates)
        day_first, month_first = np.full((2, len(values)), _NO_DATE)
        waiting = np.flatnonzero(matches(values, _ANY_FORM))
        for form in _FORMS:
            found = pc.extract_regex(pc.utf8_lower(values.take(waiting)), f"^{form}{_CLOCK}$")
            fits = found.is_valid().to_numpy(zero_copy_only=False)
            if fits.any():
                parts, rows = found.filter(fits), waiting[fits]
                day_first[rows] = month_first[rows] = _assemble(parts, "day", "month")
                if form is _EITHER_ORDER:
                    month_first[rows] = _assemble(parts, "month", "day")
                waiting = waiting[~fits]
        return cls(day_first, month_first)

    @property
    def found(self) -> Bools:
        return ~(np.isnat(self.day_first) & np.isnat(self.month_first))

    @property
    def orders(self) -> set[bool]:
        """The values of `day_first` that some date can only be read with."""
        only = {True: np.isnat(self.month_first), False: np.isnat(self.day_first)}
        return {order for order, rows in only.items() if (rows & self.found).any()}

    @property
    def two_ways(self) -> Bools:
        return (self.day_first < self.month_first) | (self.day_first > self.month_first)


def dates_from_numbers(numbers: Floats) -> Dates:
    """Spreadsheet serial numbers, the likes of 20240131, and Unix seconds or milliseconds."""
    seconds = np.select(
        [
            (numbers >= FIRST_SERIAL) & (numbers <= _LAST_SERIAL),
            (numbers >= 1e8) & (numbers < 5e9),
            (numbers >= 1e11) & (numbers < 5e12),
        ],
        [(numbers - FIRST_SERIAL) * 86_400, numbers, numbers / 1000],
        np.nan,
    )
    dates = seconds.round().astype("datetime64[s]")
    packed = (numbers >= 18_000_101) & (numbers < 22_000_101)
    digits = numbers[packed].astype(int)
    dates[packed] = _calendar(digits // 10_000, digits // 100 % 100, digits % 100)
    return dates


def _assemble(parts: pa.StructArray, day: str, month: str) -> Dates:
    def number(name: str) -> Floats:
        text = parts.field(name)
        return pc.if_else(pc.equal(text, ""), "0", text).cast(pa.float64()).to_numpy()

    named = pc.index_in(parts.field(month), pa.array(_MONTH_NAMES))
    months = number(month) if named.null_count else named.to_numpy() + 1
    years = number("year")
    short = pc.utf8_length(parts.field("year")).to_numpy() == 2
    years = years + short * np.where(years < CENTURY_PIVOT, 2000, 1900)
    hours = number("hour")
    halves = parts.field("half")
    hours = np.where(matches(halves, "m"), hours % 12 + 12 * matches(halves, "p"), hours)
    zone = number("zone") * 60 + np.copysign(number("zone_minute"), number("zone"))
    clock = (hours * 60 + number("minute") - zone) * 60 + number("second")
    return _calendar(years, months, number(day)) + clock.astype("timedelta64[s]")


def _calendar(years: Floats, months: Floats, days: Floats) -> Dates:
    fields = pd.DataFrame({"year": years.clip(1000), "month": months, "day": days})
    return plausible(pd.to_datetime(fields, errors="coerce").to_numpy("datetime64[s]"))


def plausible(dates: Dates) -> Dates:
    within = (dates >= np.datetime64("1800")) & (dates < np.datetime64("2200"))
    return np.where(within, dates, _NO_DATE)
