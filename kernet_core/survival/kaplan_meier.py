"""The Kaplan-Meier estimate, following R's `survfit(conf.type = "log-log")` at the edges."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kernet_core.arrays import Floats, Ints
from kernet_core.errors import OutcomeError
from kernet_core.survival.outcome import Outcome, as_outcome

Z_95 = 1.959963984540054
_TOLERANCE = float(np.sqrt(np.finfo(float).eps))


@dataclass(frozen=True)
class RestrictedMean:
    """The mean event-free time up to a horizon, and its sampling error."""

    estimate: float
    standard_error: float

    @property
    def interval(self) -> tuple[float, float]:
        margin = Z_95 * self.standard_error
        return self.estimate - margin, self.estimate + margin


@dataclass(frozen=True, eq=False)
class KaplanMeier:
    """A step curve from the events and censorings at each distinct time.

    `design_effect` multiplies every variance. It is above 1 when one person has several rows.
    """

    time: Floats
    events: Floats
    censored: Floats
    design_effect: float = 1.0

    @cached_property
    def at_risk(self) -> Floats:
        return (self.events + self.censored)[::-1].cumsum()[::-1]

    @cached_property
    def survival(self) -> Floats:
        return np.cumprod(1 - self.events / self.at_risk)

    @cached_property
    def band(self) -> tuple[Floats, Floats]:
        """The exponential Greenwood 95% limits; NaN where the curve is at 0 or 1."""
        return log_log_band(self.survival, self._greenwood.cumsum())

    @property
    def table(self) -> pd.DataFrame:
        names = ["time", "at_risk", "events", "censored", "survival"]
        columns = {name: getattr(self, name) for name in names}
        return pd.DataFrame(columns | {"lower": self.band[0], "upper": self.band[1]})

    @property
    def n(self) -> int:
        return round(self.at_risk[0])

    @property
    def n_events(self) -> int:
        return round(self.events.sum())

    @property
    def follow_up(self) -> float:
        return float(self.time[-1])

    @property
    def median(self) -> float:
        """inf when not reached. Where the curve rests on 0.5, the middle of that stretch.

        If it rests there to its end, the start of the stretch, as `survfit` prints.
        """
        return self._halfway(self.survival)

    @property
    def median_interval(self) -> tuple[float, float]:
        return self._halfway(self.band[0]), self._halfway(self.band[1])

    def at(self, times: ArrayLike) -> Floats:
        """Survival at each time; NaN past the last follow-up, unless the curve reached 0."""
        return self._step(self.survival, times, before=1.0)

    def band_at(self, times: ArrayLike) -> tuple[Floats, Floats]:
        return self._step(self.band[0], times, np.nan), self._step(self.band[1], times, np.nan)

    def counts_at(self, times: ArrayLike) -> pd.DataFrame:
        """Who is at risk at each time, as R counts it, and who left before: these sum to n."""
        passed = np.searchsorted(self.time, np.asarray(times))
        events, censored = (np.r_[0, c.cumsum()][passed] for c in (self.events, self.censored))
        at_risk = self.n - events - censored
        counts = {"time": times, "at_risk": at_risk, "censored": censored, "events": events}
        return pd.DataFrame(counts)

    def restricted_mean(self, horizon: float) -> RestrictedMean:
        """The area under the curve up to the horizon. As in R, the last value carries on to it."""
        within = self.time <= horizon
        widths = np.diff(np.r_[0, self.time[within], horizon])
        areas = widths * np.r_[1, self.survival[within]]
        remaining = areas[::-1].cumsum()[::-1][1:]
        variance = np.square(remaining) @ self._greenwood[within]
        return RestrictedMean(float(areas.sum()), float(np.sqrt(variance)))

    @cached_property
    def _greenwood(self) -> Floats:
        return self.design_effect * greenwood_terms(self.events, self.at_risk)

    def _step(self, values: Floats, times: ArrayLike, before: float) -> Floats:
        when = np.asarray(times, dtype=float)
        found = np.r_[before, values][np.searchsorted(self.time, when, side="right")]
        return np.where((when <= self.follow_up) | (self.survival[-1] == 0), found, np.nan)

    def _halfway(self, curve: Floats) -> float:
        reached = np.flatnonzero(curve < 0.5 + _TOLERANCE)
        if not len(reached):
            return np.inf
        first = reached[0]
        lower = np.flatnonzero(curve < curve[first])
        rests = curve[first] > 0.5 - _TOLERANCE and len(lower)
        return float(self.time[first] + self.time[lower[0] if rests else first]) / 2


def kaplan_meier(y: Any, people: Ints | None = None) -> KaplanMeier:
    """The Kaplan-Meier curve of an outcome, from its raw times.

    `people` gives each person's rows one code from 0, and widens the limits if those rows agree.
    """
    outcome = as_outcome(y)
    if not len(outcome):
        raise OutcomeError("There are no rows to draw a curve from.")
    time, rows = np.unique(outcome.time, return_counts=True)
    event_times, counts = np.unique(outcome.time[outcome.event], return_counts=True)
    events = np.zeros_like(rows)
    events[np.searchsorted(time, event_times)] = counts
    # Like R, treat times that differ only by rounding (0.1 + 0.2 and 0.3) as tied.
    starts = np.flatnonzero(np.r_[True, np.diff(time) > _TOLERANCE * max(1.0, time.mean())])
    events, rows = np.add.reduceat(events, starts), np.add.reduceat(rows, starts)
    curve = KaplanMeier(time[starts], events, rows - events)
    if people is None or np.bincount(people).max() == 1:
        return curve
    return replace(curve, design_effect=_design_effect(curve, outcome, people))


def _design_effect(curve: KaplanMeier, y: Outcome, people: Ints) -> float:
    """How much more the martingale residuals vary when summed by person than row by row."""
    expected = np.cumsum(curve.events / curve.at_risk)
    residuals = y.event - expected[np.searchsorted(curve.time, y.time, "right") - 1]
    by_person = np.bincount(people, residuals)
    return max(float(by_person @ by_person / (residuals @ residuals or 1.0)), 1.0)


def greenwood_terms(events: Floats, at_risk: Floats) -> Floats:
    """Each step's share of the variance of log survival; 0 where everyone has the event."""
    left = at_risk * (at_risk - events).astype(float)
    return np.divide(events, left, out=np.zeros(left.shape), where=left > 0)


def log_log_band(survival: Floats, log_variance: Floats) -> tuple[Floats, Floats]:
    """95% limits from the variance of log survival, symmetric on the log(-log) scale."""
    inside = np.where((survival > 0) & (survival < 1), survival, np.nan)
    power = np.exp(np.minimum(Z_95 * np.sqrt(log_variance) / -np.log(inside), 700))
    return inside**power, inside ** (1 / power)
