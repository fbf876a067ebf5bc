"""Cumulative/dynamic AUC: how well the forecast for a time picks out who had the event by then."""

import numpy as np
from numpy.typing import ArrayLike

from kernet_core.arrays import Floats, Ints
from kernet_core.errors import NotComputable
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.metrics.censoring import Censoring, scoring_window, valid_times
from kernet_core.survival.metrics.estimate import Estimate, fold_members, scored_outcome, tie_ranks
from kernet_core.survival.outcome import Outcome

N_TIMES = 20
EVENTS_PER_TIME = 10


def auc_scores(curves: SurvivalCurves, y: Outcome, times: ArrayLike) -> Floats:
    """At each time, the chance that a row with the event by then had a lower forecast than a
    row followed past it (Uno 2007). Forecasts equal up to rounding earn one half.
    """
    return estimate_auc(curves, y, times).values


def mean_auc(curves: SurvivalCurves, y: Outcome) -> float:
    """The AUC averaged over the times at which events happen."""
    times, drops = auc_times(scored_outcome(curves, y), curves.follow_up)
    return float(np.average(auc_scores(curves, y, times), weights=drops))


def auc_times(y: Outcome, follow_up: float) -> tuple[Floats, Floats]:
    """Quantiles of the event times in the scoring window, and Kaplan-Meier's drop up to each."""
    _, last = scoring_window(y, follow_up)
    happened = y.event & (y.time <= last)
    events = y.time[happened]
    count = int(np.clip(len(events) // EVENTS_PER_TIME, 1, N_TIMES))
    times = np.unique(np.quantile(events, np.arange(1, count + 1) / count, method="lower"))
    masses = Censoring(y).weights(last)[happened] / len(y)
    return times, np.bincount(np.searchsorted(times, events), masses)


def estimate_auc(
    curves: SurvivalCurves, y: Outcome, times: ArrayLike, folds: Ints | None = None
) -> Estimate:
    """`auc_scores` over the pairs within each fold, with each row's influence."""
    y = scored_outcome(curves, y)
    censoring, chosen = Censoring(y), valid_times(times, y, curves.follow_up)
    members = fold_members(folds, len(y))
    values, influence = np.empty(len(chosen)), np.empty((len(chosen), len(y)))
    for k, time in enumerate(chosen):
        survival, weights = curves.at([time])[:, 0], censoring.weights(time)
        cases, controls = weights * (y.time <= time), weights * (y.time > time)
        credit, pairs = np.empty((2, len(y)))
        for rows in members:
            credit[rows], pairs[rows] = _pairs(survival[rows], cases[rows], controls[rows])
        if not pairs.any():
            raise NotComputable(f"No event by time {time:g} has a longer time to compare with.")
        values[k] = credit.sum() / pairs.sum()
        influence[k] = censoring.influence(2 * (credit - values[k] * pairs) / pairs.sum(), time)
    return Estimate(values, influence)


def _pairs(survival: Floats, cases: Floats, controls: Floats) -> tuple[Floats, Floats]:
    """For each row, the weight of its well-ordered pairs, and of all its pairs."""
    ranks = tie_ranks(survival)
    tied_cases, tied_controls = np.bincount(ranks, cases), np.bincount(ranks, controls)
    cases_below = tied_cases.cumsum() - tied_cases / 2
    controls_above = controls.sum() - tied_controls.cumsum() + tied_controls / 2
    credit = cases * controls_above[ranks] + controls * cases_below[ranks]
    return credit, cases * controls.sum() + controls * cases.sum()
