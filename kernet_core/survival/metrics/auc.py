"""Cumulative/dynamic AUC: how well the forecast for a time picks out who had the event by then."""

import numpy as np
from numpy.typing import ArrayLike

from kernet_core.arrays import Floats, Ints
from kernet_core.survival.causes import cause_position
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.metrics.censoring import Censoring, Fates, scoring_window, valid_times
from kernet_core.survival.metrics.estimate import Estimate, check_cause, scored, unit_values
from kernet_core.survival.metrics.pairs import Pairs, well_ordered
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.risk_table import Steps

N_TIMES = 20
EVENTS_PER_TIME = 10


def auc_scores(
    curves: SurvivalCurves,
    y: Outcome,
    times: ArrayLike,
    cause: object = None,
    censoring: Censoring | None = None,
) -> Floats:
    """At each time, the chance that a row with the event by then had a higher forecast risk than
    a row known to be without it (Uno 2007; Blanche 2013 for competing events).

    Forecasts equal up to rounding earn one half. Under late entry, an event is compared only with
    rows that had entered before it.
    """
    return estimate_auc(curves, y, times, None, cause, censoring).values


def mean_auc(
    curves: SurvivalCurves, y: Outcome, cause: object = None, censoring: Censoring | None = None
) -> float:
    """The AUC averaged over the times at which events happen."""
    curves, y = scored(curves, y)
    times, drops = auc_times(y, curves.follow_up, cause)
    return float(np.average(auc_scores(curves, y, times, cause, censoring), weights=drops))


def auc_times(y: Outcome, follow_up: float, cause: object = None) -> tuple[Floats, Floats]:
    """Quantiles of the event times in the scoring window, and the rise in risk up to each."""
    _, last = scoring_window(y, follow_up, cause)
    happened = (y.cause == cause_position(y.causes, cause) + 1) & (y.time <= last)
    events = y.time[happened]
    count = int(np.clip(len(events) // EVENTS_PER_TIME, 1, N_TIMES))
    times = np.unique(np.quantile(events, np.arange(1, count + 1) / count, method="lower"))
    # Under late entry there is no one cohort to have a risk, and each event counts the same.
    masses = Censoring(y).weights(last)[happened] if y.entry is None else np.ones(len(events))
    return times, np.bincount(np.searchsorted(times, events), masses) / len(y)


def estimate_auc(
    curves: SurvivalCurves,
    y: Outcome,
    times: ArrayLike,
    folds: Ints | None = None,
    cause: object = None,
    censoring: Censoring | None = None,
) -> Estimate:
    """`auc_scores` over the pairs within each fold, with each row's influence."""
    folds, (curves, y) = unit_values(folds, y), scored(curves, y)
    check_cause(curves, y, cause)
    censoring, chosen = censoring or Censoring(y), valid_times(times, y, curves.follow_up)
    risks = zip(curves.risk(chosen, cause).T, chosen, strict=True)
    return Estimate.joined([auc_at(risk, censoring.at(time, cause), folds) for risk, time in risks])


def auc_at(risk: Floats, fates: Fates, folds: Ints | None = None) -> Estimate:
    """`risk` counts from time zero, so that the time of entry earns nothing."""
    y, window = fates.y, None
    if y.entry is not None:
        spans = Steps.at_each_time(y).spans(y)
        window = spans.last, spans.first, np.full(len(y), spans.last.max() + 1)
    pairs = Pairs(fates.weights * fates.case, fates.weights * ~fates.case, window)
    nothing = f"No event by time {fates.time:g} has a longer time to compare with."
    found = well_ordered(risk, [pairs], folds, nothing)
    return Estimate.single(found.values[0], fates.influence(found.influence[0]))
