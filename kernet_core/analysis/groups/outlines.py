"""Curves as they are drawn and saved: a few hundred points each, and the numbers at risk."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kernet_core.arrays import Floats
from kernet_core.survival.causes import cause_position
from kernet_core.survival.incidence import CumulativeIncidence
from kernet_core.survival.kaplan_meier import FEW_AT_RISK, KaplanMeier

MAX_POINTS = 300
_MAX_MARKS = 120
_POINTS_PER_TICK = 10
_POINTS = ["set", "time", "value", "lower", "upper", "steady"]
_COUNTS = ["set", "time", "at_risk", "events", "competing", "censored", "to_enter"]
_MARKS = ["set", "time", "value"]


@dataclass(frozen=True, eq=False)
class Outlines:
    """Several sets' curves for one cause, each table with the set's number in `set`.

    A point's `value` is the cause's risk if there are competing events, and otherwise the chance
    of being event-free. It is `steady` if enough are at risk just after it. `counts` is the risk
    table, and `marks` are where people were censored. `exact` points are a step curve's corners,
    and others are readings at round times.
    """

    points: pd.DataFrame
    counts: pd.DataFrame
    marks: pd.DataFrame
    medians: Floats
    exact: bool = True

    @classmethod
    def of(
        cls, curves: Sequence[CumulativeIncidence | None], cause: object = None, exact: bool = True
    ) -> "Outlines":
        found = {number: curve for number, curve in enumerate(curves) if curve}
        grid, points, marks = _grid(curves), [], []
        for number, curve in found.items():
            free = curve.event_free
            inside = grid[(grid >= free.y.entries.min()) & (grid <= free.follow_up)]
            times = _corners(free) if exact else inside
            points.append(_points(curve, times, cause).assign(set=number))
            if exact:
                times = _spaced(free.time[free.censored > 0], free, _MAX_MARKS)
                marks.append(_points(curve, times, cause).assign(set=number))
        medians = [c.event_free.median if c and len(c.causes) == 1 else np.nan for c in curves]
        tables = _joined(points, _POINTS), risk_counts(curves, cause), _joined(marks, _MARKS)
        return cls(*tables, np.array(medians), exact)

    @classmethod
    def saved(cls, points: pd.DataFrame, counts: pd.DataFrame, medians: Floats) -> "Outlines":
        points = points.astype({"set": int, "steady": bool})
        return cls(points, counts.astype({"set": int}), _joined([], _MARKS), medians, exact=False)

    @property
    def ticks(self) -> Floats:
        return self.counts["time"].unique()

    def at(self, number: int, times: Floats) -> pd.DataFrame:
        """One set's value, limits and steadiness at these times; blank outside its curve."""
        own = self.points[self.points["set"] == number]
        time, columns = own["time"].to_numpy(dtype=float), _POINTS[2:]
        if own.empty:
            return pd.DataFrame(np.nan, range(len(times)), columns)
        if self.exact:
            times = np.where(
                times <= time[-1], np.r_[-1, time][time.searchsorted(times, "right")], -1
            )
        return pd.DataFrame(
            {name: np.interp(times, time, own[name], np.nan, np.nan) for name in columns}
        )


def stacked(curves: Sequence[CumulativeIncidence | None]) -> pd.DataFrame:
    """Each cause's risk at the corners of each set's curve, with the cause's position."""
    tables = []
    for number, curve in enumerate(curves):
        if curve:
            times = _corners(curve.event_free)
            for position, cause in enumerate(curve.causes):
                columns = {"set": number, "cause": position, "time": times}
                tables.append(pd.DataFrame(columns | {"value": curve.risk(times, cause)}))
    return _joined(tables, ["set", "cause", "time", "value"])


def risk_counts(curves: Sequence[CumulativeIncidence | None], cause: object = None) -> pd.DataFrame:
    """At up to nine round times: who is at risk, who has left and how, and who has yet to enter."""
    ticks = _grid(curves)[::_POINTS_PER_TICK]
    tables = [_counts(c, ticks, cause).assign(set=number) for number, c in enumerate(curves) if c]
    return _joined(tables, _COUNTS)


def _grid(curves: Sequence[CumulativeIncidence | None]) -> Floats:
    """Round times that span the curves."""
    found = [curve.event_free for curve in curves if curve]
    start = min((curve.y.entries.min() for curve in found), default=0)
    end = max((curve.follow_up for curve in found), default=0)
    span = end - start or 1.0
    power = 10 ** np.floor(np.log10(span / 8))
    step = next(power * factor for factor in (1, 2, 5, 10) if span / (power * factor) <= 8)
    fine = step / _POINTS_PER_TICK
    places = np.arange(start // step * _POINTS_PER_TICK, (start + span) / fine + 1e-6)
    return np.array([float(f"{place * fine:.12g}") for place in places])


def _corners(curve: KaplanMeier) -> Floats:
    """The curve's ends, its steps (at most one per few pixels), and where it starts to fade."""
    turns = curve.time[:-1][np.diff(curve.at_risk >= FEW_AT_RISK)]
    steps = _spaced(curve.time[curve.events > 0], curve, MAX_POINTS)
    return np.unique(np.r_[curve.y.entries.min(), steps, turns, curve.follow_up])


def _spaced(times: Floats, curve: KaplanMeier, most: int) -> Floats:
    if len(times) <= most:
        return times
    slots = ((times - times[0]) / (curve.follow_up - times[0]) * most).astype(int)
    return times[np.r_[slots[1:] > slots[:-1], True]]


def _points(curve: CumulativeIncidence, times: Floats, cause: object) -> pd.DataFrame:
    free = curve.event_free
    if len(curve.causes) > 1:
        value, limits = curve.risk(times, cause), curve.band_at(times, cause)
    else:
        value, limits = free.at(times), free.band_at(times)
    lower, upper = (np.where(np.isnan(limit), value, limit) for limit in limits)
    after = free.time.searchsorted(times, "right").clip(max=len(free.time) - 1)
    columns = {"time": times, "value": value, "lower": lower, "upper": upper}
    return pd.DataFrame(columns | {"steady": free.at_risk[after] >= FEW_AT_RISK})


def _counts(curve: CumulativeIncidence, ticks: Floats, cause: object) -> pd.DataFrame:
    free = curve.event_free
    counts = free.counts_at(ticks)
    own = free.risk_table.by_cause[cause_position(curve.causes, cause)]
    events = np.r_[0, own.cumsum()][free.time.searchsorted(ticks)].astype(int)
    to_enter = free.n - counts[["at_risk", "events", "censored"]].sum(axis=1)
    return counts.assign(competing=counts["events"] - events, events=events, to_enter=to_enter)


def _joined(tables: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    empty = pd.DataFrame(columns=columns, dtype=float)
    return pd.concat(tables, ignore_index=True)[columns] if tables else empty
