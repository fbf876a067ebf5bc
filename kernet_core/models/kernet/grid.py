"""The time steps on which clusters keep their counts."""

from dataclasses import dataclass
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
# Each table then takes at most a gigabyte.
_MAX_CELLS = 2**27


@dataclass(frozen=True, eq=False)
class TimeGrid(Steps):
    """Steps whose middles are their median event times, and the end of the training follow-up."""

    follow_up: float

    @classmethod
    def fit(cls, y: Outcome, time_steps: TimeSteps) -> "TimeGrid":
        """Steps at every event time, at this many quantiles of them, or chosen from the data."""
        events = np.sort(y.time[y.ended])
        if time_steps == "all":
            ends = np.unique(events)
        elif time_steps == "auto":
            count = int(np.clip(np.sqrt(len(events)) / 3, *_FIRST_STEPS))
            ends = _refine(_spaced(events, count), y)
        else:
            ends = _quantiles(events, time_steps)
        stops = np.searchsorted(events, ends, side="right")
        starts = np.r_[0, stops[:-1]]
        middles = np.where(stops > starts, events[(starts + stops - 1) // 2], ends)
        return cls(ends, middles, float(y.time.max()))

    def tally(self, y: Outcome, clusters: Ints, n_clusters: int) -> RiskTable:
        if n_clusters * len(self) * len(y.causes) > _MAX_CELLS:
            raise SettingError(
                f"{n_clusters:,} clusters by {len(self):,} time steps are too many counts to keep. "
                "Lower time_steps, or raise beta for fewer clusters."
            )
        return RiskTable.tally(y, self, clusters, n_clusters)


def _quantiles(events: Floats, count: int) -> Floats:
    return np.unique(np.quantile(events, np.arange(1, count + 1) / count, method="lower"))


def _spaced(events: Floats, count: int) -> Floats:
    """Event times evenly spaced on a scale that mixes their rank with time itself."""
    ranks = np.arange(1, len(events) + 1) / len(events)
    scale = (1 - _TIME_SHARE) * ranks + _TIME_SHARE * events / (events[-1] or 1)
    return np.unique(events[np.searchsorted(scale, np.linspace(0, scale[-1], count + 1)[1:])])


def _refine(ends: Floats, y: Outcome) -> Floats:
    """Split steps, worst first, while the cohort's curve is clearly not straight across one.

    Forecasts are straight within a step. So a spike gets a step of its own, from the time before
    it, and a sharp change of hazard gets an end.
    """
    times = np.unique(np.r_[0.0, y.time])
    table = RiskTable.tally(y, Steps(times, times))
    events, so_far = table.ended, table.ended.cumsum()
    hazard = table.hazards.sum(axis=0).clip(max=1 - 1e-9)
    # In logs, since under late entry the curve can fall to nothing and still have events to come.
    log_survival = np.log1p(-hazard).cumsum()

    def worst_gap(start: int, stop: int) -> tuple[float, int]:
        """Kuiper's statistic for a step, and where its curve is furthest from straight."""
        count, span = so_far[stop] - so_far[start], slice(start, stop + 1)
        if not count:
            return 0.0, start
        fallen = np.expm1(log_survival[span] - log_survival[start])
        fallen /= fallen[-1]
        gap = fallen - (times[span] - times[start]) / (times[stop] - times[start])
        return np.ptp(gap) * np.sqrt(count), start + int(np.abs(gap).argmax())

    knots = np.union1d(0, np.searchsorted(times, ends))
    steps = {step: worst_gap(*step) for step in pairwise(knots)}
    while 0 < len(steps) < MAX_AUTO_STEPS - 1:
        (start, stop), (uneven, cut) = max(steps.items(), key=lambda item: item[1])
        if uneven < _UNEVEN:
            break
        del steps[start, stop]
        steps |= {step: worst_gap(*step) for step in ((start, cut), (cut, stop))}
    # Events at time 0 make a step of no width.
    return times[[0] * bool(events[0]) + sorted(stop for _, stop in steps)]
