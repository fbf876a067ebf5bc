"""Whether forecast probabilities come true: over the whole curve, and at one horizon."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.errors import NotComputable
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.incidence import cumulative_incidence
from kernet_core.survival.kaplan_meier import log_log_band
from kernet_core.survival.metrics.censoring import Censoring, Fates, valid_times
from kernet_core.survival.metrics.estimate import (
    Estimate,
    overlaps,
    risk_spans,
    scored,
    since_entry,
    unit_values,
)
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.risk_table import ratio

N_BINS = 10
EVENTS_PER_GROUP = 15
TOP_SHARES = (0.05, 0.1, 0.2)
# The width given to a point, so that it falls in a bin like any other stretch.
_POINT = 1e-9


@dataclass(frozen=True, eq=False)
class DCalibration:
    """The share of rows in each tenth of forecast survival, lowest first, and the test of them."""

    bins: Estimate
    statistic: float
    p_value: float

    @property
    def shares(self) -> Floats:
        return self.bins.values


def d_calibration(curves: SurvivalCurves, y: Outcome) -> DCalibration:
    """Haider's test (2020) that forecast survival at each row's event time is uniform.

    An event is spread over its curve's drop since the previous observed time, so that times in
    whole days or months do not fail the test. A censored row is spread over the rest of its curve.
    Curves are given survival to a late entry. With competing events, any of them is the event.
    """
    curves, y = scored(curves, y)
    y = y.censored_at(curves.follow_up)
    ended = y.ended if len(curves.causes) > 1 else y.event
    if not ended.any():
        raise NotComputable("These rows have no events within the model's follow-up.")
    observed, step = np.unique(y.time, return_inverse=True)
    start = np.where(y.entries > 0, y.entries, -1)
    then, before, entering = (
        curves.at_each(times)
        for times in (y.time, np.maximum(np.r_[-1, observed][step], start), start)
    )
    high = ratio(np.where(ended, before, then), entering).clip(_POINT, 1)
    low = np.minimum(ratio(then * ended, entering), high - _POINT)
    mass = overlaps(low, high, np.linspace(0, 1, N_BINS + 1))
    shares = mass.mean(axis=1)
    bins = Estimate(shares, (mass - shares[:, None]) / len(y))
    statistic = float(len(y) * N_BINS * np.square(shares - 1 / N_BINS).sum())
    if y.has_repeats:
        # Rao and Scott's correction: the rows of one person say less than as many people would.
        spread = [np.square(bins.standard_errors(by)).sum() for by in (y.people, np.arange(len(y)))]
        statistic /= max(float(ratio(*spread)), 1)
    return DCalibration(bins, statistic, float(chdtrc(N_BINS - 1, statistic)))


def calibration_at(
    curves: SurvivalCurves,
    y: Outcome,
    horizon: float,
    folds: Ints | None = None,
    cause: object = None,
    censoring: Censoring | None = None,
) -> pd.DataFrame:
    """Forecast and observed risk by the horizon, in up to ten groups of rising forecast risk.

    The columns are predicted, observed, lower, upper and n. Tied forecasts stay in one group.
    The observed risk is NaN for a group whose follow-up ends before the horizon.
    """
    return risk_groups(*_at(curves, y, horizon, cause, censoring), unit_values(folds, y))


def capture_at(
    curves: SurvivalCurves,
    y: Outcome,
    horizon: float,
    folds: Ints | None = None,
    cause: object = None,
    censoring: Censoring | None = None,
) -> pd.DataFrame:
    """The share of events by the horizon (captured) among the riskiest rows (top).

    Each tier's events come from its own observed risk, so tiers may differ in censoring. Tied
    forecasts that straddle a cut are shared out between the tiers on each side.
    """
    risk, fates = _at(curves, y, horizon, cause, censoring)
    if not fates.n_cases:
        raise NotComputable(f"No event happens by time {horizon:g}. Choose a later horizon.")
    tiers = np.zeros((len(TOP_SHARES) + 1, len(risk)))
    spans = _spans(risk, fates, unit_values(folds, y))
    tiers[:, fates.included] = overlaps(*spans, np.array([0, *TOP_SHARES, 1]))
    events = tiers.sum(axis=1) * fates.observed(tiers)
    return pd.DataFrame({"top": TOP_SHARES, "captured": events.cumsum()[:-1] / events.sum()})


def risk_groups(risk: Floats, fates: Fates, folds: Ints | None = None) -> pd.DataFrame:
    """`calibration_at` for one risk per row."""
    n_groups = np.clip(fates.n_cases // EVENTS_PER_GROUP, 2, N_BINS)
    start, end = _spans(risk, fates, folds)
    groups = np.full(len(risk), -1)
    groups[fates.included] = n_groups * (1 - (start + end) / 2)
    members = [groups == group for group in np.unique(groups[fates.included])]
    return pd.DataFrame(
        [(risk[rows].mean(), *_observed(fates, rows), rows.sum()) for rows in members],
        columns=["predicted", "observed", "lower", "upper", "n"],
    )


def _at(
    curves: SurvivalCurves, y: Outcome, horizon: float, cause: object, censoring: Censoring | None
) -> tuple[Floats, Fates]:
    curves, y = scored(curves, y)
    times = valid_times(horizon, y, curves.follow_up)
    fates = (censoring or Censoring(y)).at(times[0], cause)
    return since_entry(curves, y, times, cause)[:, 0], fates


def _spans(risk: Floats, fates: Fates, folds: Ints | None) -> tuple[Floats, Floats]:
    return risk_spans(risk[fates.included], None if folds is None else folds[fates.included])


def _observed(fates: Fates, rows: Bools) -> tuple[float, float, float]:
    """A group's risk, with its 95% limits."""
    if fates.censoring.plain:
        curve = cumulative_incidence(fates.y[rows])
        risk, band = curve.risk(fates.time, fates.cause), curve.band_at(fates.time, fates.cause)
    else:
        share = fates.mean(fates.case * 1.0, rows * 1.0)
        risk, error = share.values[0], share.standard_errors(fates.y.people)[0]
        band = log_log_band(risk, np.square(ratio(error, risk)))
    # Those have no band at 0 or 1. The exact binomial one serves, on the people of known fate.
    if min(risk, 1 - risk) < 1e-12:
        known = rows & (fates.y.ended | (fates.y.time >= fates.time))
        bound = 0.025 ** (1 / max(len(np.unique(fates.y.people[known])), 1))
        return (1.0, bound, 1.0) if risk > 0.5 else (0.0, 0.0, 1 - bound)
    return float(risk), float(band[0]), float(band[1])
