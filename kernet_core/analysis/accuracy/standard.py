"""The standard set of measures at one horizon (McLernon et al. 2023; van Geloven et al. 2022)."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from kernet_core.analysis.accuracy import measures as names
from kernet_core.analysis.accuracy.tested import Tested
from kernet_core.arrays import Floats
from kernet_core.errors import NotComputable
from kernet_core.survival.metrics.auc import auc_at
from kernet_core.survival.metrics.bootstrap import percentile_limits
from kernet_core.survival.metrics.brier import brier_at, scaled_brier
from kernet_core.survival.metrics.censoring import Fates, valid_times
from kernet_core.survival.metrics.decision import net_benefit
from kernet_core.survival.metrics.estimate import Estimate, fold_members, since_entry
from kernet_core.survival.metrics.ranking import harrell_concordance, uno_concordance
from kernet_core.survival.metrics.recalibration import (
    Recalibration,
    log_observed_over_expected,
    recalibrate,
)

PSEUDO_SLOPE = "Slope on pseudo-values"
_CURVE_POINTS = 60
_ICI_POINTS = 200
_THRESHOLDS = 40
_RANGES = {names.SCALED_BRIER: (-np.inf, 1.0), names.OE_RATIO: (0.0, np.inf)}
_RANGES[names.SLOPE] = _RANGES[PSEUDO_SLOPE] = (-np.inf, np.inf)


@dataclass(frozen=True, eq=False)
class Drawn:
    """An estimate and its bootstrap draws. Without draws it has no interval; `note` says why
    there is no estimate.
    """

    value: float = np.nan
    draws: Floats | None = None
    note: str = ""

    def __sub__(self, other: "Drawn") -> "Drawn":
        paired = None if self.draws is None or other.draws is None else self.draws - other.draws
        return Drawn(self.value - other.value, paired)

    def limits(self, least: float = -np.inf, most: float = np.inf) -> tuple[float, float]:
        if self.draws is None:
            return np.nan, np.nan
        lower, upper = percentile_limits(self.draws).clip(least, most)
        # Noise only adds to an ICI, so near 0 nearly all its draws can lie above it.
        return float(min(lower, self.value)), float(max(upper, self.value))


@dataclass(frozen=True, eq=False)
class Judged:
    """One model at one horizon. `risk` is None for a score, which only ranks."""

    risk: Floats | None = None
    scores: dict[str, Drawn] = field(default_factory=dict)
    smooth: Recalibration | None = None

    def rows(self) -> list[tuple[str, float, float, float, str]]:
        """The measure, estimate, limits and note of each score."""
        found = ((name, self.scores[name]) for name in names.STANDARD)
        return [(n, s.value, *s.limits(*_RANGES.get(n, (0.0, 1.0))), s.note) for n, s in found]


class Horizon:
    """Judges forecasts of one cause by one time. Where that cannot be done, each score says why."""

    def __init__(self, tested: Tested, time: float, cause: str | None) -> None:
        self.tested, self.time, self.cause = tested, time, cause

    @property
    def fates(self) -> Fates:
        tested = self.tested
        (time,) = valid_times(self.time, tested.y, tested.reach)
        return tested.once((time, self.cause), lambda: tested.censoring.at(time, self.cause))

    def risk(self, name: str) -> Floats:
        curves, times = self.tested.forecasts[name], np.array([self.time])
        return since_entry(curves, self.tested.y, times, self.cause)[:, 0]

    def model(self, name: str) -> Judged:
        def work() -> Judged:
            order = self.tested.forecasts[name].risk([self.time], self.cause)[:, 0]
            return self.judge(order, self.risk(name))

        return self.tested.once((self.time, self.cause, name), work)

    def judge(self, order: Floats, risk: Floats | None) -> Judged:
        """`order` ranks the rows from time zero, and `risk` is each one's since its entry."""
        try:
            fates = self.fates
        except NotComputable as reason:
            return Judged(None, dict.fromkeys(names.STANDARD, Drawn(note=str(reason))))
        tested, folds = self.tested, self.tested.folds
        scores = {
            names.AUC: self._drawn(lambda: tested.widened(auc_at(order, fates, folds))),
            names.UNO: self._drawn(lambda: tested.widened(uno_concordance(order, fates, folds))),
            names.HARRELL: self._drawn(
                lambda: tested.widened(harrell_concordance(order, fates, folds))
            ),
        }
        if risk is None:
            blank = Drawn(note="It is not a risk by this time, so it only ranks.")
            return Judged(None, dict.fromkeys(names.STANDARD, blank) | scores)
        log = self._drawn(lambda: log_observed_over_expected(risk, fates))
        smooth, calibration = self._calibration(risk)
        scores |= calibration | {
            names.BRIER_AT: self._drawn(lambda: brier_at(risk, fates)),
            names.SCALED_BRIER: self._drawn(lambda: scaled_brier(risk, fates)),
            names.OE_RATIO: Drawn(
                np.exp(log.value), None if log.draws is None else np.exp(log.draws), log.note
            ),
        }
        return Judged(risk, scores, smooth)

    def smooth_curve(self, judged: Judged) -> pd.DataFrame | None:
        """predicted, observed, lower and upper, over the middle 98% of the forecasts."""
        if judged.smooth is None or judged.risk is None:
            return None
        smooth, ends = judged.smooth, np.quantile(judged.risk[self.fates.included], [0.01, 0.99])
        risks = np.linspace(ends[0], ends[1], _CURVE_POINTS)
        draws = smooth.observed(risks, self.tested.bootstrap.draws(smooth.coefficients))
        lower, upper = percentile_limits(draws)
        table = {"predicted": risks, "observed": smooth.observed(risks)}
        return pd.DataFrame(table | {"lower": lower, "upper": upper})

    def decision_curves(self, risks: dict[str, Floats], thresholds: Floats | None) -> pd.DataFrame:
        """By default, at round thresholds up to the first model's highest risks."""
        fates, tables = self.fates, {}
        if thresholds is None:
            top = np.quantile(next(iter(risks.values()))[fates.included], 0.99)
            step = min(
                s for s in (1e-4, 1e-3, 0.0025, 0.005, 0.01, 0.02, 0.025) if s * _THRESHOLDS >= top
            )
            thresholds = np.arange(step, min(top + step, 0.951), step).round(6)
        everyone = np.ones(len(fates.y))
        for name, risk in (
            risks | {names.TREAT_ALL: everyone, names.TREAT_NONE: -everyone}
        ).items():
            benefit = net_benefit(risk, fates, thresholds)
            lower, upper = self.tested.bootstrap.interval(benefit)
            table = {"threshold": thresholds, "net_benefit": benefit.values + 0.0}
            tables[name] = pd.DataFrame(table | {"lower": lower, "upper": upper})
        return stacked(tables, "model")

    def _calibration(self, risk: Floats) -> tuple[Recalibration | None, dict[str, Drawn]]:
        fates, parts = self.fates, fold_members(self.tested.folds, len(risk))
        try:
            if all(np.ptp(risk[rows]) < 1e-9 for rows in parts if len(rows)):
                raise NotComputable("Every forecast is the same.")
            if fates.n_cases < names.MIN_EVENTS:
                raise NotComputable(f"Under {names.MIN_EVENTS} events happen by this time.")
            smooth = recalibrate(risk, fates)
        except NotComputable as reason:
            return None, dict.fromkeys((names.SLOPE, names.ICI), Drawn(note=str(reason)))
        risks = risk[fates.included]
        typical = np.quantile(risks, (np.arange(_ICI_POINTS) + 0.5) / _ICI_POINTS)
        curves = smooth.moved(typical, self.tested.bootstrap.draws(smooth.coefficients))
        errors = np.abs(curves - typical[:, None]).mean(axis=0)
        return smooth, {
            names.SLOPE: self._drawn(lambda: smooth.slope),
            PSEUDO_SLOPE: self._drawn(lambda: smooth.pseudo_slope),
            names.ICI: Drawn(float(np.abs(smooth.observed(risks) - risks).mean()), errors),
        }

    def _drawn(self, score: Callable[[], Estimate]) -> Drawn:
        try:
            estimate = score()
        except NotComputable as reason:
            return Drawn(note=str(reason))
        enough = self.fates.n_cases >= names.MIN_EVENTS
        draws = self.tested.bootstrap.draws(estimate)[0] if enough else None
        return Drawn(float(estimate.values[0]), draws)


def stacked(tables: dict[str, pd.DataFrame], key: str) -> pd.DataFrame:
    """One table, with each part's name in a first column."""
    return pd.concat(tables, names=[key]).reset_index(level=0).reset_index(drop=True)
