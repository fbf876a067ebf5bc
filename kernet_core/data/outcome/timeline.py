"""The line that starts and ends lie on: the calendar, or plain numbers such as day numbers."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from kernet_core.arrays import Bools, Floats
from kernet_core.data.names import name_words
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.outcome.durations import (
    DAYS_PER_UNIT,
    Readings,
    days_per,
    holds_months,
    read_dates,
    read_numbers,
    stated_date,
)
from kernet_core.data.read.date_text import dates_from_numbers
from kernet_core.data.read.table import Table
from kernet_core.errors import OutcomeError

DAY = 86_400.0
YEAR = 365.25 * DAY
# Day 0 or day 1 of common software, which an empty date turns into.
_EPOCHS = ("1800-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "1901-01-01", "1904-01-01")
_EPOCHS_IN_LIVING_MEMORY = ("1960-01-01", "1969-12-31", "1970-01-01")
_LATER_THAN_ANY_YEAR = 3000
_MONTH = 30


@dataclass(frozen=True)
class Timeline:
    """Moments are seconds since 1970 if `dated`, and else the file's numbers.

    `per_unit` is the length of the time unit in days, or in those numbers. With `by_month`, every
    month has 30 days. Were some longer than others, the events of a 31-day month would fall after
    a horizon of one month, and forecasts from monthly data would miss over half of them.
    """

    dated: bool
    per_unit: float = 1.0
    counts_days: bool = True
    by_month: bool = False

    @classmethod
    def of(cls, frame: pd.DataFrame, definition: OutcomeDefinition) -> "Timeline":
        start = frame[definition.start]
        numbers = start.dropna().iloc[:5_000].to_numpy(float) if start.dtype.kind in "iuf" else []
        if holds_months(start):
            return cls(True, days_per(definition.unit or "days")).in_months()
        if not len(numbers) or np.isnat(dates_from_numbers(np.array(numbers))).mean() < 0.1:
            return cls(True, days_per(definition.unit or "days"))
        # A meter's hours or kilometres can be as large as day numbers, and then the unit says so.
        unit = definition.unit.strip().lower().removesuffix("s") or "day"
        large = np.min(numbers) > _LATER_THAN_ANY_YEAR and DAYS_PER_UNIT.get(f"{unit}s", 0) >= 1
        if large or re.search(r"\bdays?\b", name_words(str(start.name))):
            return cls(False, days_per(unit))
        return cls(dated=False, counts_days=False)

    def in_months(self) -> "Timeline":
        months = round(self.per_unit / DAYS_PER_UNIT["months"])
        return replace(self, per_unit=months * _MONTH or self.per_unit, by_month=True)

    @property
    def day(self) -> float:
        """One day in the time unit, or 0 if the numbers do not say."""
        return self.counts_days / self.per_unit

    def read(self, table: Table, name: str) -> Readings:
        column = table.frame[name]
        if not self.dated:
            return read_numbers(column, table.options).with_strays(table, name)
        dates = read_dates(column, table.options).with_strays(table, name)
        return replace(dates, values=seconds(dates.values))

    def stated(self, text: str, role: str) -> float:
        if self.dated:
            return float(seconds(stated_date(text, role)))
        if not re.fullmatch(r"-?\d+(\.\d+)?", text.strip()):
            raise OutcomeError(
                f"The start and end are numbers, not dates, so give the {role} as such a number."
            )
        return float(text)

    def label(self, moment: float) -> str:
        return str(np.datetime64(int(moment // DAY), "D")) if self.dated else f"{moment:.10g}"

    def after(self, moments: Any, day: float) -> Bools:
        """A stated date includes the whole of that day."""
        return np.asarray(moments >= day + DAY if self.dated else moments > day)

    def elapsed(self, start: Floats, end: Floats | float) -> Floats:
        """An end with no time of day is not before a start on that day."""
        if not self.dated:
            return np.round(end - start, 10) / self.per_unit
        if self.by_month:
            return (even_days(end) - even_days(start)) / self.per_unit
        span = end - start
        early = np.flatnonzero(span < 0)
        span[early[np.broadcast_to(end, span.shape)[early] == start[early] // DAY * DAY]] = 0
        return span / DAY / self.per_unit

    def moment(self, start: Floats, elapsed: Floats) -> Floats:
        if self.by_month:
            months, day = np.divmod((even_days(start) + elapsed * self.per_unit).round(), _MONTH)
            first, following = (seconds((months + n).astype("datetime64[M]")) for n in (0, 1))
            return np.where(day == _MONTH - 1, following - DAY, first + day * DAY)
        moments = start + elapsed * self.per_unit * (DAY if self.dated else 1)
        return moments.round() if self.dated else moments

    def placeholders(self, moments: Floats, beside: Floats) -> Bools:
        """Dates such as 1900-01-01 that stand for no date: the others are years away from them."""
        found = np.zeros(len(moments), dtype=bool)
        if not self.dated or np.isnan(moments).all():
            return found
        first = np.nanmin(moments)
        if (day := self.label(first)) in _EPOCHS + _EPOCHS_IN_LIVING_MEMORY:
            others = np.concatenate([moments, beside])
            gap = others[others >= first + DAY].min(initial=np.inf) - first
            found = (moments < first + DAY) & (gap > (1 if day in _EPOCHS else 5) * YEAR)
        return found


def even_days(moments: Any) -> Floats:
    """Days since 1970 if every month had 30, with a month's last day as its 30th."""
    codes, days = pd.factorize(np.atleast_1d(np.floor(moments / DAY)))
    dates = pd.to_datetime(days, unit="D")
    day = np.where(dates.is_month_end, _MONTH, np.minimum(dates.day, _MONTH)) - 1
    counted = ((dates.year - 1970) * 12 + dates.month - 1) * _MONTH + day
    return np.asarray(np.r_[counted, np.nan][codes])


def whole_months(gaps: Floats) -> Bools:
    """Which of these differences in `even_days` are a month or several."""
    return (gaps > 0) & (gaps % _MONTH == 0)


def seconds(dates: Any) -> Floats:
    return np.asarray((dates - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
