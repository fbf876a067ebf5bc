"""Curves and credible bands from posterior draws. The draws are all that a fitted model keeps."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kernet_core.arrays import Floats
from kernet_core.models.gp.links import Link
from kernet_core.survival.curves import SurvivalCurves

BAND_QUANTILES = (0.025, 0.975)
CHUNK_ROWS = 16
# All steps together then stay above the smallest float, so a curve can always be conditioned.
MAX_STEP_HAZARD = 20.0


@dataclass(frozen=True, eq=False)
class CredibleBand:
    """Forecast curves with their approximate 95% credible limits, time by time."""

    mean: SurvivalCurves
    lower: SurvivalCurves
    upper: SurvivalCurves


@dataclass(frozen=True, eq=False)
class Draws:
    """Every row is forecast from the same draws, so forecasts are repeatable.

    `coefficients` is shaped (steps, inputs, draws). `baselines`, shaped (steps, draws), holds the
    baseline hazard added by each step; the steps end at `ends`.
    """

    ends: Floats
    coefficients: Floats
    baselines: Floats

    def curves(self, design: Floats, link: Link) -> SurvivalCurves:
        """Each row's mean curve over the draws."""
        distinct, which = np.unique(design, axis=0, return_inverse=True)
        mean = np.empty((len(distinct), len(self.ends)))
        for rows, survival in self._survival(distinct, link):
            mean[rows] = survival.mean(axis=2).T
        return self._as_curves(mean[which])

    def band(self, design: Floats, link: Link, elapsed: float | None) -> CredibleBand:
        """With `elapsed`, each draw is conditioned on it before the quantiles are taken."""
        mean = self.curves(design, link)
        origin = elapsed or 0.0
        times = np.r_[0.0, self.ends[self.ends > origin] - origin]

        def from_origin(curves: SurvivalCurves) -> Floats:
            return (curves if elapsed is None else curves.given(elapsed)).at(times)

        limits = np.empty((2, len(design), len(times)))
        for rows, survival in self._survival(design, link):
            drawn = from_origin(self._as_curves(survival.reshape(len(self.ends), -1).T))
            by_row = drawn.reshape(*survival.shape[1:], len(times))
            limits[:, rows] = np.quantile(by_row, BAND_QUANTILES, axis=1)
        # Near 0 or 1, a few draws can carry the mean outside the quantiles.
        middle = from_origin(mean)
        values = middle, np.minimum(limits[0], middle), np.maximum(limits[1], middle)
        return CredibleBand(*(SurvivalCurves(times, value) for value in values))

    def _survival(self, design: Floats, link: Link) -> Iterator[tuple[slice, Floats]]:
        """A few rows at a time, their survival shaped (steps, rows, draws)."""
        for start in range(0, len(design), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            logs = link.ratio(design[rows] @ self.coefficients)
            logs *= -self.baselines[:, None]
            np.maximum(logs, -MAX_STEP_HAZARD, out=logs)
            # Several times faster than cumsum along the first axis.
            for step in range(1, len(logs)):
                logs[step] += logs[step - 1]
            yield rows, np.exp(logs, out=logs)

    def _as_curves(self, survival: Floats) -> SurvivalCurves:
        return SurvivalCurves.from_steps(self.ends, survival, float(self.ends[-1]))
