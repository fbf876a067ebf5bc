"""Whether forecast probabilities come true: over the whole curve, and at one horizon."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from kernet_core.arrays import Floats, Ints
from kernet_core.errors import NotComputable
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.kaplan_meier import kaplan_meier
from kernet_core.survival.metrics.estimate import Estimate, overlaps, risk_spans, scored_outcome
from kernet_core.survival.outcome import Outcome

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
    """
    y = scored_outcome(curves, y).censored_at(curves.follow_up)
    if not y.n_events:
        raise NotComputable("These rows have no events within the model's follow-up.")
    observed, step = np.unique(y.time, return_inverse=True)
    then, before = curves.at_each(y.time), curves.at_each(np.r_[-1, observed][step])
    high = np.where(y.event, before, then).clip(_POINT, 1)
    low = np.minimum(np.where(y.event, then, 0), high - _POINT)
    mass = overlaps(low, high, np.linspace(0, 1, N_BINS + 1))
    shares = mass.mean(axis=1)
    statistic = float(len(y) * N_BINS * np.square(shares - 1 / N_BINS).sum())
    bins = Estimate(shares, (mass - shares[:, None]) / len(y))
    return DCalibration(bins, statistic, float(chdtrc(N_BINS - 1, statistic)))


def calibration_at(
    curves: SurvivalCurves, y: Outcome, horizon: float, folds: Ints | None = None
) -> pd.DataFrame:
    """Forecast and Kaplan-Meier risk by the horizon, in up to ten groups of rising forecast risk.

    The columns are predicted, observed, lower, upper and n. Tied forecasts stay in one group.
    The observed risk is NaN for a group whose follow-up ends before the horizon.
    """
    y = scored_outcome(curves, y)
    survival = _survival_at(curves, y, horizon)
    n_groups = np.clip(y.censored_at(horizon).n_events // EVENTS_PER_GROUP, 2, N_BINS)
    start, end = risk_spans(survival, folds)
    groups = (n_groups * (1 - (start + end) / 2)).astype(int)
    members = [groups == group for group in np.unique(groups)]
    return pd.DataFrame(
        [(1 - survival[rows].mean(), *_risk(y[rows], horizon), rows.sum()) for rows in members],
        columns=["predicted", "observed", "lower", "upper", "n"],
    )


def capture_at(
    curves: SurvivalCurves, y: Outcome, horizon: float, folds: Ints | None = None
) -> pd.DataFrame:
    """The share of events by the horizon (captured) among the riskiest rows (top).

    Each tier's events come from its own Kaplan-Meier curve, so tiers may differ in censoring.
    Tied forecasts that straddle a cut are shared out between the tiers on each side.
    """
    y = scored_outcome(curves, y)
    spans = risk_spans(_survival_at(curves, y, horizon), folds)
    steps = np.unique(y.time, return_inverse=True)[1]
    happened = y.event & (y.time <= horizon)
    if not happened.any():
        raise NotComputable(f"No event happens by time {horizon:g}. Choose a later horizon.")
    expected = []
    for members in overlaps(*spans, np.array([0, *TOP_SHARES, 1])):
        at_risk = np.bincount(steps, members)[::-1].cumsum()[::-1]
        events = np.bincount(steps, members * happened)
        hazard = events[events > 0] / at_risk[events > 0]
        expected.append(members.sum() * (1 - np.prod(1 - hazard)))
    return pd.DataFrame({"top": TOP_SHARES, "captured": np.cumsum(expected)[:-1] / sum(expected)})


def _survival_at(curves: SurvivalCurves, y: Outcome, horizon: float) -> Floats:
    limit = min(curves.follow_up, y.time.max())
    if not 0 <= horizon <= limit:
        raise NotComputable(
            f"The horizon {horizon:g} is outside the follow-up that the model and these rows "
            f"share. Choose one from 0 to {limit:g}."
        )
    return curves.at([horizon])[:, 0]


def _risk(y: Outcome, horizon: float) -> tuple[float, float, float]:
    """One minus Kaplan-Meier, with its 95% limits."""
    curve = kaplan_meier(y)
    survival = float(curve.at(horizon))
    # Greenwood has no band at 0 or 1. The exact binomial one serves, on the rows of known fate.
    if survival in (0, 1):
        known = (y.time >= horizon).sum() if survival else y.n_events
        bound = 0.025 ** (1 / max(known, 1))
        return (0.0, 0.0, 1 - bound) if survival else (1.0, bound, 1.0)
    lower, upper = curve.band_at(horizon)
    return 1 - survival, 1 - float(upper), 1 - float(lower)
