"""Forecast survival curves: what every model returns, and all that metrics and charts see."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kernet_core.arrays import Floats
from kernet_core.errors import SettingError


@dataclass(frozen=True, eq=False)
class SurvivalCurves:
    """One curve per row on shared knots, joined by straight lines (constant density).

    `times` rises from 0 to the end of the training follow-up, and `survival[i, j]` is the
    chance that row i is still event-free after `times[j]`. Nothing is known past the last
    knot, so every method gives NaN there. `elapsed` is set by `given`: the methods then count
    time from it, while `times` and `survival` stay those of the curves from time zero.
    """

    times: Floats
    survival: Floats
    elapsed: Floats | None = None

    @classmethod
    def from_steps(cls, times: Floats, survival: Floats, follow_up: float) -> "SurvivalCurves":
        """Curves through the given points, starting from 1 and flat from the last to the end."""
        start, end = int(times[0] > 0), int(times[-1] < follow_up)
        knots = np.r_[[0.0] * start, times, [follow_up] * end]
        values = np.ones((len(survival), len(knots)))
        values[:, start : start + len(times)] = survival
        values[:, -1] = survival[:, -1]
        return cls(knots, values)

    def __len__(self) -> int:
        return len(self.survival)

    def __getitem__(self, rows: Any) -> "SurvivalCurves":
        elapsed = None if self.elapsed is None else np.atleast_1d(self.elapsed[rows])
        return SurvivalCurves(self.times, np.atleast_2d(self.survival[rows]), elapsed)

    @property
    def follow_up(self) -> float:
        """The last time, counted from zero, that the curves speak for."""
        return float(self.times[-1])

    def at(self, times: ArrayLike) -> Floats:
        """Survival at each time, shaped (rows, times)."""
        return self._conditional(np.asarray(times, dtype=float).reshape(1, -1))

    def at_each(self, times: ArrayLike) -> Floats:
        """Each row's survival at its own time, shaped (rows,)."""
        return self._conditional(np.asarray(times, dtype=float).reshape(-1, 1))[:, 0]

    def given(self, elapsed: ArrayLike) -> "SurvivalCurves":
        """The curves from now on of rows that have already survived: S(elapsed + t) / S(elapsed).

        Takes one time for all rows or one per row. A blank time gives a blank curve.
        """
        survived = np.asarray(elapsed, dtype=float).ravel()
        if len(survived) not in (1, len(self)):
            raise SettingError(
                f"There are {len(survived):,} elapsed times for {len(self):,} curves. "
                "Give one for all rows, or one per row."
            )
        if (survived < 0).any():
            raise SettingError("A time already survived cannot be negative.")
        return replace(self, elapsed=self._origin + survived)

    def quantile(self, share: float) -> Floats:
        """The time by which this share has had the event; inf when follow-up ends first."""
        if not 0 < share <= 1:
            raise SettingError(f"The share must be above 0 and at most 1, not {share:g}.")
        target = (1 - share) * self._survived
        fallen = self.survival <= target[:, None]
        rows, after = np.arange(len(self)), fallen.argmax(axis=1)
        before = np.maximum(after - 1, 0)
        high, low = self.survival[rows, before], self.survival[rows, after]
        part = np.divide(high - target, high - low, out=np.zeros(len(self)), where=high > low)
        time = self.times[before] + part * (self.times[after] - self.times[before])
        time = np.where(fallen[rows, after], time - self._origin, np.inf)
        return np.where(np.isnan(target), np.nan, time)

    @property
    def median(self) -> Floats:
        return self.quantile(0.5)

    def restricted_mean(self, horizon: float) -> Floats:
        """Expected event-free time within the horizon: the area under each curve."""
        if horizon < 0:
            raise SettingError("The horizon cannot be negative.")
        starts, ends = self._origin, self._origin + horizon
        # Only the stretch itself is summed: a difference of areas from zero loses a low curve.
        slabs = self.survival[:, 1:] + self.survival[:, :-1]
        slabs *= (self.times[1:] > starts[:, None]) & (self.times[1:] <= ends[:, None])
        area = slabs @ np.diff(self.times) / 2 + self._past_knot(ends) - self._past_knot(starts)
        return area / self._survived

    @property
    def _origin(self) -> Floats:
        return np.zeros(len(self)) if self.elapsed is None else self.elapsed

    @cached_property
    def _survived(self) -> Floats:
        """What conditioning divides by; NaN where nobody is left to condition on."""
        if self.elapsed is None:
            return np.ones(len(self))
        survived = self._from_zero(self.elapsed[:, None])[:, 0]
        return np.where(survived > 0, survived, np.nan)

    def _conditional(self, times: Floats) -> Floats:
        if self.elapsed is None:
            return self._from_zero(times)
        ahead = self._from_zero(self.elapsed[:, None] + times)
        return np.minimum(ahead / self._survived[:, None], 1.0)

    def _from_zero(self, times: Floats) -> Floats:
        """Interpolate at times shaped (1, k), shared by all rows, or (rows, k)."""
        position = np.interp(times, self.times, np.arange(len(self.times)))
        left = np.nan_to_num(position).astype(np.intp)
        right = np.minimum(left + 1, len(self.times) - 1)
        high = np.take_along_axis(self.survival, left, axis=1)
        low = np.take_along_axis(self.survival, right, axis=1)
        values = np.where(times < 0, 1.0, high + (position - left) * (low - high))
        # The allowance keeps elapsed + (follow-up - elapsed) inside despite rounding.
        return np.where(times <= self.follow_up * (1 + 1e-12), values, np.nan)

    def _past_knot(self, ends: Floats) -> Floats:
        """The area from the last knot at or before each row's time, up to that time."""
        last = np.searchsorted(self.times, ends, side="right") - 1
        edge = self.survival[np.arange(len(self)), last] + self._from_zero(ends[:, None])[:, 0]
        return edge * (ends - self.times[last]) / 2
