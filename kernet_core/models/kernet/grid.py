"""The time steps on which clusters keep their counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal, TypeAlias

import numpy as np

from kernet_core.arrays import Floats, Ints
from kernet_core.errors import SettingError
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.risk_table import RiskTable, Steps

TimeSteps: TypeAlias = int | Literal["auto", "all"]

MAX_AUTO_STEPS = 128
_FIRST_STEPS = (6, 32)
# Steps at quantiles alone grow too long for a straight line where events thin out.
_TIME_SHARE = 0.4
# Kuiper's statistic passes this in about one step in twenty where events are evenly spread.
_UNEVEN = 1.75
_ENOUGH_AT_RISK = 50
# Each table then takes at most a gigabyte.
_MAX_CELLS = 2**27


@dataclass(frozen=True, eq=False)
class TimeGrid(Steps):
    """Steps whose middles are their median event times, and the end of the training follow-up."""

    follow_up: float

    @classmethod
    def fit(cls, y: Outcome, time_steps: TimeSteps, also: Sequence[float] = ()) -> "TimeGrid":
        """Steps at every event time, at this many quantiles of them, or chosen from the data.

        Steps that are chosen also end at the event times in `also`.
        """
        course = _Course(y)
        if time_steps == "all":
            return course.grid(np.unique(course.events))
        if time_steps != "auto":
            return course.grid(_quantiles(course.events, time_steps))
        count = int(np.clip(np.sqrt(len(course.events)) / 3, *_FIRST_STEPS))
        ends = np.union1d(_spaced(course.events, count, course.opening), also)
        return course.grid(_refine(ends, course))

    @classmethod
    def ending_at(cls, ends: Floats, y: Outcome) -> "TimeGrid":
        return _Course(y).grid(ends)

    def tally(self, y: Outcome, clusters: Ints, n_clusters: int) -> RiskTable:
        if n_clusters * len(self) * len(y.causes) > _MAX_CELLS:
            raise SettingError(
                f"{n_clusters:,} clusters by {len(self):,} time steps are too many counts to keep. "
                "Lower time_steps, or raise beta for fewer clusters."
            )
        return RiskTable.tally(y, self, clusters, n_clusters)


def filling(at_risk: Floats) -> tuple[int, float]:
    """How many first steps have too few at risk to stand alone, and the number that is enough.

    Under late entry, one event among the first two to enter would halve every forecast.
    """
    enough = min(_ENOUGH_AT_RISK, at_risk.max() / 2)
    return int((at_risk >= enough).argmax()), enough


@dataclass(frozen=True, eq=False)
class _Course:
    """The cohort's risk table at time 0 and at each entry and exit, and its first entry."""

    y: Outcome

    @cached_property
    def times(self) -> Floats:
        return np.unique(np.r_[0.0, self.y.time, [] if self.y.entry is None else self.y.entry])

    @cached_property
    def table(self) -> RiskTable:
        return RiskTable.tally(self.y, Steps(self.times, self.times))

    @cached_property
    def opening(self) -> float:
        return float(self.y.entries.min())

    @cached_property
    def events(self) -> Floats:
        return np.sort(self.y.time[self.y.ended])

    def grid(self, ends: Floats) -> TimeGrid:
        if self.opening:
            # Nothing is known before the first entry, so no hazard is spread back over that time.
            ends = np.union1d(self.opening, ends)
        stops = np.searchsorted(self.events, ends, side="right")
        starts = np.r_[0, stops[:-1]]
        first, middle, last = self.events.take(
            [starts, (starts + stops - 1) // 2, stops - 1], mode="clip"
        )
        middles = np.where(stops > starts, middle, ends)
        if self.y.entry is not None:
            # Where a step's events share one time, the risk set at that time is exact.
            middles = np.where(first < last, self._typical_times(ends, middles), middles)
        return TimeGrid(ends, middles, float(self.y.time.max()))

    def _typical_times(self, ends: Floats, middles: Floats) -> Floats:
        """The middles, moved to where the risk set has its mean size in steps that entries fill.

        Events crowd toward the end of such a step, so their median overstates who was at risk.
        """
        middles, edges = middles.copy(), self.times.searchsorted(np.append(0, ends), "right")
        for step, (start, stop) in enumerate(pairwise(edges)):
            sizes = self.table.at_risk[start:stop]
            if len(sizes) > 1 and sizes[-1] > sizes[0]:
                mean = np.average(sizes, weights=np.diff(self.times[start - 1 : stop]))
                middles[step] = self.times[start + np.abs(sizes - mean).argmin()]
        return middles


def _quantiles(events: Floats, count: int) -> Floats:
    return np.unique(np.quantile(events, np.arange(1, count + 1) / count, method="lower"))


def _spaced(events: Floats, count: int, opening: float) -> Floats:
    """Event times evenly spaced on a scale that mixes their rank with time itself."""
    ranks, elapsed = np.arange(1, len(events) + 1) / len(events), events - opening
    scale = (1 - _TIME_SHARE) * ranks + _TIME_SHARE * elapsed / (elapsed[-1] or 1)
    return np.unique(events[np.searchsorted(scale, np.linspace(0, scale[-1], count + 1)[1:])])


def _refine(ends: Floats, course: _Course) -> Floats:
    """Split steps, worst first, while the cohort's curve is clearly not straight across one.

    Forecasts are straight within a step. So a spike gets a step of its own, from the time before
    it, and a sharp change of hazard gets an end.
    """
    times, table = course.times, course.table
    so_far, (filled, _) = table.ended.cumsum(), filling(table.at_risk)
    # In logs, since under late entry the curve can fall to nothing and still have events to come.
    log_survival = np.log1p(-table.hazards.sum(axis=0).clip(max=1 - 1e-9)).cumsum()
    exposure = table.at_risk[1:] * np.diff(times)

    def worst_gap(start: int, stop: int) -> tuple[float, int]:
        """Kuiper's statistic for a step, and where its events are furthest from a straight line."""
        count = so_far[stop] - so_far[start]
        if not count or stop - max(start, filled - 1) < 2:
            return 0.0, start
        # On a straight line, the hazard rises as the curve falls.
        rise = np.exp(log_survival[stop - 1] - log_survival[start:stop])
        expected = np.r_[0, (exposure[start:stop] * rise).cumsum()]
        gap = (so_far[start : stop + 1] - so_far[start]) / count - expected / expected[-1]
        gap[: max(filled - start, 0)] = 0
        return np.ptp(gap) * np.sqrt(count), start + int(np.abs(gap).argmax())

    first, later = np.searchsorted(times, course.opening), np.searchsorted(times, ends)
    knots = np.union1d(first, later[later >= min(filled, later[-1])])
    steps = {step: worst_gap(*step) for step in pairwise(knots)}
    while 0 < len(steps) < MAX_AUTO_STEPS - 1:
        (start, stop), (uneven, cut) = max(steps.items(), key=lambda item: item[1])
        if uneven < _UNEVEN:
            break
        del steps[start, stop]
        steps |= {step: worst_gap(*step) for step in ((start, cut), (cut, stop))}
    # Events at time 0 make a step of no width.
    return times[[0] * bool(so_far[0]) + sorted(stop for _, stop in steps)]
