"""Forecast survival curves: what every model returns, and all that metrics and charts see."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kernet_core.arrays import Floats
from kernet_core.errors import SettingError
from kernet_core.phrases import counted
from kernet_core.survival.causes import ONE_CAUSE, Causes, cause_position


@dataclass(frozen=True, eq=False)
class SurvivalCurves:
    """One curve per row on shared knots, joined by straight lines (constant density).

    `times` rises from 0 to the end of the training follow-up, and `survival[i, j]` is the
    chance that row i is still event-free after `times[j]`. Nothing is known past the last
    knot, so every method gives NaN there. `elapsed` is set by `given`: the methods then count
    time from it, while `times` and `survival` stay those of the curves from time zero.

    With competing events, `incidence[k, i, j]` is row i's chance of cause k by `times[j]`, and
    these sum with `survival` to 1. A `cause` is a status value, and None is the event.
    """

    times: Floats
    survival: Floats
    elapsed: Floats | None = None
    incidence: Floats | None = None
    causes: Causes = ONE_CAUSE

    @classmethod
    def from_steps(cls, times: Floats, survival: Floats, follow_up: float) -> "SurvivalCurves":
        """Curves through the given points, starting from 1 and flat from the last to the end."""
        return cls(_knots(times, follow_up), _on_knots(survival, times, follow_up, start=1))

    @classmethod
    def from_hazards(
        cls, times: Floats, hazards: Floats, follow_up: float, causes: Causes = ONE_CAUSE
    ) -> "SurvivalCurves":
        """Aalen-Johansen curves from hazards shaped (causes, rows, times), whose sum is up to 1."""
        staying = 1 - hazards[0] if len(hazards) == 1 else (1 - hazards.sum(axis=0)).clip(0)
        survival = np.cumprod(staying, axis=1)
        incidence = None
        if len(hazards) > 1:
            incidence = _on_knots(incidence_from(hazards, survival), times, follow_up, start=0)
        curves = cls.from_steps(times, survival, follow_up)
        return replace(curves, incidence=incidence, causes=causes)

    @classmethod
    def stacked(cls, parts: Sequence["SurvivalCurves"]) -> "SurvivalCurves":
        """Several models' curves one after another, unchanged as far as the shortest follow-up."""
        knots = np.unique(np.concatenate([curves.times for curves in parts]))
        knots, causes = knots[knots <= min(curves.follow_up for curves in parts)], parts[0].causes
        incidence = None
        if len(causes) > 1:
            incidence = np.stack([np.vstack([c.risk(knots, k) for c in parts]) for k in causes])
        return cls(knots, np.vstack([c.at(knots) for c in parts]), None, incidence, causes)

    def __len__(self) -> int:
        return len(self.survival)

    def __getitem__(self, rows: Any) -> "SurvivalCurves":
        elapsed = None if self.elapsed is None else np.atleast_1d(self.elapsed[rows])
        survival, incidence = np.atleast_2d(self.survival[rows]), self.incidence
        if incidence is not None:
            incidence = incidence[:, rows].reshape(len(incidence), *survival.shape)
        return replace(self, survival=survival, elapsed=elapsed, incidence=incidence)

    def __repr__(self) -> str:
        return f"SurvivalCurves({counted(len(self), 'row')}, up to time {self.follow_up:g})"

    @property
    def follow_up(self) -> float:
        """The last time, counted from zero, that the curves speak for."""
        return float(self.times[-1])

    def at(self, times: ArrayLike) -> Floats:
        """The chance of being free of every kind of event at each time, shaped (rows, times)."""
        return self._conditional(np.asarray(times, dtype=float).reshape(1, -1))

    def at_each(self, times: ArrayLike) -> Floats:
        """Each row's survival at its own time, shaped (rows,)."""
        return self._conditional(np.asarray(times, dtype=float).reshape(-1, 1))[:, 0]

    def risk(self, times: ArrayLike, cause: object = None) -> Floats:
        """The chance of the cause by each time, shaped (rows, times)."""
        return self._risk(np.asarray(times, dtype=float).reshape(1, -1), cause)

    def risk_each(self, times: ArrayLike, cause: object = None) -> Floats:
        """Each row's risk by its own time, shaped (rows,)."""
        return self._risk(np.asarray(times, dtype=float).reshape(-1, 1), cause)[:, 0]

    def time_lost(self, horizon: float, cause: object = None) -> Floats:
        """Expected time lost to the cause within the horizon: the area under its risk."""
        spared = self._spared(cause)
        if spared is self:
            return horizon - self.restricted_mean(horizon)
        return (horizon - spared.restricted_mean(horizon)) * spared._survived / self._survived

    def mean(self, members: Floats) -> "SurvivalCurves":
        """Weighted means of curves from time zero. `members` is shaped (sets, rows)."""
        sizes = members.sum(axis=1, keepdims=True)
        shares = members / np.where(sizes > 0, sizes, np.nan)
        incidence = None if self.incidence is None else shares @ self.incidence
        return replace(self, survival=shares @ self.survival, incidence=incidence)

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
        spared = self._spared(None)
        target = spared._survived - share * self._survived
        fallen = spared.survival <= target[:, None]
        rows, after = np.arange(len(self)), fallen.argmax(axis=1)
        before = np.maximum(after - 1, 0)
        high, low = spared.survival[rows, before], spared.survival[rows, after]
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

    def _spared(self, cause: object) -> "SurvivalCurves":
        """The curves of not having had this cause, whatever else has happened."""
        position = cause_position(self.causes, cause)
        if self.incidence is None:
            return self
        return SurvivalCurves(self.times, 1 - self.incidence[position], self.elapsed)

    def _risk(self, times: Floats, cause: object) -> Floats:
        """(F(elapsed + t) - F(elapsed)) / S(elapsed), where S is free of every cause."""
        spared = self._spared(cause)
        risk = 1 - spared._conditional(times)
        return risk if spared is self else risk * (spared._survived / self._survived)[:, None]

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


def incidence_from(hazards: Floats, survival: Floats) -> Floats:
    """Each cause's running risk, from hazards by step and the event-free chance after each."""
    drops = hazards.copy()
    drops[..., 1:] *= survival[..., :-1]
    return drops.cumsum(axis=-1)


def _knots(times: Floats, follow_up: float) -> Floats:
    return np.r_[[0.0] * int(times[0] > 0), times, [follow_up] * int(times[-1] < follow_up)]


def _on_knots(values: Floats, times: Floats, follow_up: float, start: float) -> Floats:
    padded = np.full((*values.shape[:-1], len(_knots(times, follow_up))), float(start))
    first = int(times[0] > 0)
    padded[..., first : first + len(times)] = values
    padded[..., -1] = values[..., -1]
    return padded
