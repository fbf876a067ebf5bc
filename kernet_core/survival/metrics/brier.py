"""The Brier score: the squared error of forecast survival, weighted for censoring (Graf 1999)."""

import numpy as np
from numpy.typing import ArrayLike

from kernet_core.arrays import Floats, Ints
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.metrics.censoring import Censoring, scoring_window, valid_times
from kernet_core.survival.metrics.estimate import Estimate, scored_outcome
from kernet_core.survival.outcome import Outcome

N_TIMES = 100


def brier_scores(curves: SurvivalCurves, y: Outcome, times: ArrayLike) -> Floats:
    """The score at each time: 0 is perfect, and always forecasting one half scores 0.25.

    An event at exactly that time has happened. Censoring weights come from these same rows.
    """
    y = scored_outcome(curves, y)
    censoring, chosen = Censoring(y), valid_times(times, y, curves.follow_up)
    return np.array([np.mean(censoring.weights(t) * _errors(curves, y, t)) for t in chosen])


def integrated_brier(curves: SurvivalCurves, y: Outcome) -> float:
    """The mean Brier score from the first event to the 90th percentile of the times."""
    times, repeats = brier_times(scored_outcome(curves, y), curves.follow_up)
    return float(np.average(brier_scores(curves, y, times), weights=repeats))


def brier_times(y: Outcome, follow_up: float) -> tuple[Floats, Ints]:
    """The times that the integrated score averages over, and how often each counts.

    They are evenly spaced, then each is moved back to the last observed time. With follow-up in
    whole years, say, nothing is known about a half year, and no forecast for it should be scored.
    """
    even = np.linspace(*scoring_window(y, follow_up), N_TIMES)
    observed = np.unique(y.time)
    return np.unique(observed[np.searchsorted(observed, even, "right") - 1], return_counts=True)


def estimate_brier(curves: SurvivalCurves, y: Outcome, times: ArrayLike) -> Estimate:
    """`brier_scores`, with each row's influence."""
    y = scored_outcome(curves, y)
    censoring, chosen = Censoring(y), valid_times(times, y, curves.follow_up)
    values, influence = np.empty(len(chosen)), np.empty((len(chosen), len(y)))
    for k, time in enumerate(chosen):
        shares, errors = censoring.weights(time) / len(y), _errors(curves, y, time)
        values[k] = shares @ errors
        influence[k] = censoring.influence(shares * (errors - values[k]), time)
    return Estimate(values, influence)


class BrierLoss:
    """Chosen rows' terms in the integrated Brier score, for scoring many forecasts of them.

    The times and censoring weights come from all of `y`, over which the terms average to the score.
    """

    def __init__(self, y: Outcome, rows: Ints, follow_up: float) -> None:
        self._times, repeats = brier_times(y, follow_up)
        censoring = Censoring(y)
        weights = np.column_stack([censoring.weights(time)[rows] for time in self._times])
        self._weights = weights * repeats / repeats.sum()
        self._survived = y.time[rows, None] > self._times

    def __call__(self, curves: SurvivalCurves) -> Floats:
        return (self._weights * np.square(self._survived - curves.at(self._times))).sum(axis=1)


def _errors(curves: SurvivalCurves, y: Outcome, time: float) -> Floats:
    return np.square((y.time > time) - curves.at([time])[:, 0])
