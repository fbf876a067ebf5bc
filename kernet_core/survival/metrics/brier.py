"""The Brier score: the squared error of a forecast risk, weighted for censoring (Graf 1999).

A competing event is a known non-event. Under late entry, a time scores the rows that have entered
by then, each on its risk given survival to its entry.
"""

from copy import copy

import numpy as np
from numpy.typing import ArrayLike

from kernet_core.arrays import Floats, Ints
from kernet_core.errors import NotComputable
from kernet_core.survival.causes import cause_position
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.metrics.censoring import Censoring, Fates, scoring_window, valid_times
from kernet_core.survival.metrics.estimate import Estimate, scored, since_entry
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.risk_table import RiskTable

N_TIMES = 100


def brier_scores(
    curves: SurvivalCurves,
    y: Outcome,
    times: ArrayLike,
    cause: object = None,
    censoring: Censoring | None = None,
) -> Floats:
    """The score at each time: 0 is perfect, and always forecasting one half scores 0.25.

    An event at exactly that time has happened. Censoring weights come from these same rows.
    """
    return estimate_brier(curves, y, times, cause, censoring).values


def integrated_brier(
    curves: SurvivalCurves, y: Outcome, cause: object = None, censoring: Censoring | None = None
) -> float:
    """The mean Brier score from the first event to the 90th percentile of the times."""
    curves, y = scored(curves, y)
    return float(BrierLoss(censoring or Censoring(y), None, curves.follow_up, cause)(curves).mean())


def brier_times(y: Outcome, follow_up: float, cause: object = None) -> tuple[Floats, Ints]:
    """The times that the integrated score averages over, and how often each counts.

    They are evenly spaced, then each is moved back to the last observed time. With follow-up in
    whole years, say, nothing is known about a half year, and no forecast for it should be scored.
    """
    even = np.linspace(*scoring_window(y, follow_up, cause), N_TIMES)
    observed = np.unique(y.time)
    return np.unique(observed[np.searchsorted(observed, even, "right") - 1], return_counts=True)


def estimate_brier(
    curves: SurvivalCurves,
    y: Outcome,
    times: ArrayLike,
    cause: object = None,
    censoring: Censoring | None = None,
) -> Estimate:
    """`brier_scores`, with each row's influence."""
    curves, y = scored(curves, y)
    censoring, chosen = censoring or Censoring(y), valid_times(times, y, curves.follow_up)
    risks = zip(since_entry(curves, y, chosen, cause).T, chosen, strict=True)
    return Estimate.joined([brier_at(risk, censoring.at(time, cause)) for risk, time in risks])


def brier_at(risk: Floats, fates: Fates) -> Estimate:
    return fates.mean(np.square(fates.case - risk))


def scaled_brier(risk: Floats, fates: Fates) -> Estimate:
    """The share of the Brier score that is saved over giving everyone these rows' own risk."""
    ours, null = brier_at(risk, fates), brier_at(_average_risk(fates), fates)
    if not null.values[0] > 1e-12:
        raise NotComputable(f"All or none of these rows had the event by time {fates.time:g}.")
    kept = ours.values / null.values
    return Estimate(1 - kept, (kept * null.influence - ours.influence) / null.values)


def _average_risk(fates: Fates) -> Floats:
    """The forecast that ignores the features, given survival to each row's entry."""
    if fates.y.entry is None:
        return fates.mean(fates.case * 1.0).values
    y = fates.y.censored_at(fates.time)
    table = RiskTable.tally(y)
    # A thin early risk set can take the curve to 0, which must not blank it for later entrants.
    before = np.r_[1, np.cumprod((1 - table.hazards.sum(axis=0)).clip(1e-6))].clip(1e-300)
    drops = np.r_[before[:-1] * table.hazards[cause_position(y.causes, fates.cause)], 0]
    return (drops[::-1].cumsum()[::-1] / before)[table.steps.spans(y).first]


class BrierLoss:
    """Chosen rows' terms in the integrated Brier score, for scoring many forecasts of them.

    The times and weights come from all the rows, over which the terms average to the score.
    """

    def __init__(
        self, censoring: Censoring, rows: Ints | None, follow_up: float, cause: object = None
    ) -> None:
        y, chosen = censoring.y, slice(None) if rows is None else rows
        self._y, self._cause = y[chosen], cause
        self._times, repeats = brier_times(y, follow_up, cause)
        self._weights = np.empty((len(self._y), len(repeats)))
        self._cases = np.empty(self._weights.shape, dtype=bool)
        for column, time in enumerate(self._times):
            fates = censoring.at(time, cause)
            share = repeats[column] / repeats.sum() / (fates.weights.mean() or 1)
            self._weights[:, column] = share * fates.weights[chosen]
            self._cases[:, column] = fates.case[chosen]

    def __getitem__(self, rows: Ints) -> "BrierLoss":
        part = copy(self)
        part._y, part._weights, part._cases = self._y[rows], self._weights[rows], self._cases[rows]
        return part

    def __call__(self, curves: SurvivalCurves) -> Floats:
        risks = since_entry(curves, self._y, self._times, self._cause)
        return (self._weights * np.square(self._cases - risks)).sum(axis=1)
