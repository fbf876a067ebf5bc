"""The time steps on which clusters keep their counts."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, TypeAlias

import numpy as np

from kernet_core.arrays import Floats, Ints
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.outcome import Outcome

TimeSteps: TypeAlias = int | Literal["auto", "all"]

MAX_AUTO_STEPS = 128
_FIRST_STEPS = (6, 32)
# Steps at quantiles alone grow too long for a straight line where events thin out.
_TIME_SHARE = 0.4
# Kuiper's statistic passes this in about one step in twenty where events are evenly spread.
_UNEVEN = 1.75


@dataclass(frozen=True, eq=False)
class TimeGrid:
    """Step j covers the times after `ends[j - 1]` up to `ends[j]`.

    A row censored inside a step is at risk in it if it lasted to `middles[j]`, the step's median
    event time. Counting it always would lower every hazard, and counting it never would raise
    them. With a step per event time, this is exactly the Kaplan-Meier risk set.
    """

    ends: Floats
    middles: Floats
    follow_up: float

    @classmethod
    def fit(cls, y: Outcome, time_steps: TimeSteps) -> "TimeGrid":
        """Steps at every event time, at this many quantiles of them, or chosen from the data."""
        events = np.sort(y.time[y.event])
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

    def __len__(self) -> int:
        return len(self.ends)

    def last_step(self, y: Outcome) -> Ints:
        """The last step in which each row is at risk, or -1. An event falls in that step.

        An event after the last step (in rows that the grid was not fitted on) also gives the
        last step: `has_event` tells the two apart.
        """
        by_event = np.minimum(np.searchsorted(self.ends, y.time), len(self) - 1)
        return np.where(y.event, by_event, np.searchsorted(self.middles, y.time, "right") - 1)

    def has_event(self, y: Outcome) -> np.ndarray:
        """Whether each row's event falls within the grid."""
        return y.event & (y.time <= self.ends[-1])

    def curves(self, hazard: Floats) -> SurvivalCurves:
        """Equation 3.4: curves from hazards shaped (rows, steps)."""
        return SurvivalCurves.from_steps(self.ends, np.cumprod(1 - hazard, axis=1), self.follow_up)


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
    times, position = np.unique(np.r_[0.0, y.time], return_inverse=True)
    rows, events = np.bincount(position[1:]), np.bincount(position[1:], y.event)
    survival = np.cumprod(1 - events / rows[::-1].cumsum()[::-1])
    so_far = events.cumsum()

    def worst_gap(start: int, stop: int) -> tuple[float, int]:
        """Kuiper's statistic for a step, and where its curve is furthest from straight."""
        count, span = so_far[stop] - so_far[start], slice(start, stop + 1)
        if not count:
            return 0.0, start
        fallen = (survival[start] - survival[span]) / (survival[start] - survival[stop])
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
