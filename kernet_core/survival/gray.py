"""Gray's (1988) test that groups share one cumulative incidence, following cmprsk's `cuminc`."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from kernet_core.arrays import Floats
from kernet_core.errors import NotComputable
from kernet_core.survival.causes import cause_position
from kernet_core.survival.curves import incidence_from
from kernet_core.survival.log_rank import LogRank, table_at_events
from kernet_core.survival.outcome import Outcome, as_outcome
from kernet_core.survival.risk_table import RiskTable, ratio


def gray_test(y: Outcome, labels: ArrayLike, cause: object = None) -> LogRank:
    """Compare the risk of a cause between the groups that the labels name.

    Rows are taken as independent. cmprsk has no late entry. Here the same formulas take the
    late-entry risk sets, which holds if entry is unrelated to the outcome within each group.
    """
    y = as_outcome(y)
    position = cause_position(y.causes, cause)
    excess, covariance, met = _scores(table_at_events(y, labels, position), position)
    # The excesses sum to zero, so one group adds nothing.
    free = np.flatnonzero(met)[:-1]
    if not len(free):
        raise NotComputable("Fewer than two groups have anyone left to compare at an event.")
    solution, _, degrees, _ = np.linalg.lstsq(covariance[np.ix_(free, free)], excess[free], 1e-10)
    statistic = float(excess[free] @ solution)
    if not degrees or statistic < -1e-9:
        raise NotComputable("Too few are at risk together to compare the groups.")
    return LogRank(max(statistic, 0.0), int(degrees), float(chdtrc(degrees, max(statistic, 0.0))))


def _scores(table: RiskTable, position: int) -> tuple[Floats, Floats, Floats]:
    """Each group's events over those expected, their covariance, and who was there at an event."""
    at_risk, free = table.at_risk, table.survival
    events, others = table.by_cause[position], table.ended - table.by_cause[position]
    free_before = _before(free, 1)
    risk_before = _before(incidence_from(table.hazards[position], free), 0)
    # How many would be under observation had nobody had an event.
    observed = ratio(at_risk, free_before)
    all_events, all_observed = events.sum(axis=0), observed.sum(axis=0)
    spared = observed * (1 - risk_before)
    # A group whose curve fell to zero before others entered late has no expected events.
    excess = (events * (observed > 0) - all_events * ratio(spared, spared.sum(axis=0))).sum(axis=1)

    rise = ratio(all_events, all_observed)
    pooled = rise.cumsum()
    hazard, shares = ratio(rise, 1 - _before(pooled, 0)), ratio(observed, all_observed)
    covariance = np.zeros((len(events), len(events)))
    for k in range(len(events)):
        # How an event in group k moves every score at once, and through its own later risk.
        now = observed[k] * ((np.arange(len(events)) == k)[:, None] - shares)
        passed = (now * hazard).cumsum(axis=1)
        later, odds = passed[:, -1:] - passed, ratio(1 - pooled, free[k])
        ties = _untied(all_events, all_observed * free_before[k])
        own, other = now + (1 - odds) * later, odds * later
        covariance += (own * ties * ratio(rise, observed[k])) @ own.T
        other_variance = _untied(others[k], at_risk[k]) * ratio(others[k], observed[k] ** 2)
        covariance += (other * other_variance) @ other.T
    return excess, covariance, observed @ all_events > 0


def _before(values: Floats, start: float) -> Floats:
    return np.insert(values[..., :-1], 0, start, axis=-1)


def _untied(events: Floats, at_risk: Floats) -> Floats:
    """The share of the variance that is left when events tie."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return 1 - np.where((events > 1) & (at_risk != 1), (events - 1) / (at_risk - 1), 0)
