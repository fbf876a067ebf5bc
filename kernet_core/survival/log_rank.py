"""The log-rank test that groups share one survival curve, following R's `survdiff`."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from kernet_core.errors import NotComputable, OutcomeError
from kernet_core.survival.outcome import Outcome, as_outcome
from kernet_core.survival.risk_table import RiskTable, Steps, ratio


@dataclass(frozen=True)
class LogRank:
    """The chi-squared statistic, its degrees of freedom and its p-value."""

    statistic: float
    degrees: int
    p_value: float


def log_rank(y: Outcome, labels: ArrayLike) -> LogRank:
    """Compare the hazard of the event between the groups that the labels name.

    A group with nobody at risk at any event is left out. Rows are taken as independent.
    """
    table = table_at_events(as_outcome(y).of_cause(0), labels)
    events, everyone = table.total.events, table.total.at_risk
    shares = ratio(table.at_risk, everyone)

    excess = table.events.sum(axis=1) - shares @ events
    spread = shares * (events * (everyone - events) / np.maximum(everyone - 1, 1))
    covariance = np.diag(spread.sum(axis=1)) - spread @ shares.T
    # The excesses sum to zero, so one group adds nothing.
    free = np.flatnonzero(spread.any(axis=1))[1:]
    if not len(free):
        raise NotComputable("Fewer than two groups have anyone left to compare at an event.")
    # Under late entry, some groups may never be at risk together.
    solution, _, degrees, _ = np.linalg.lstsq(covariance[np.ix_(free, free)], excess[free], 1e-10)
    if not degrees:
        raise NotComputable("No two groups are at risk together at an event.")
    statistic = float(excess[free] @ solution)
    return LogRank(statistic, int(degrees), float(chdtrc(degrees, statistic)))


def table_at_events(y: Outcome, labels: ArrayLike, position: int = 0) -> RiskTable:
    """The groups' risk table for a test of one cause, at the times of events of any kind.

    Only those times matter, and a table of them alone is far smaller.
    """
    _, group = np.unique(np.asarray(labels), return_inverse=True)
    if group.shape != y.shape:
        raise OutcomeError(
            f"There are {len(y):,} outcomes and {group.size:,} group labels. Give one per row."
        )
    if not y.of_cause(position).n_events:
        raise NotComputable("These rows have no events, so their groups cannot be compared.")
    every = Steps.at_each_time(y)
    used = np.unique(every.spans(y).last[y.ended])
    return RiskTable.tally(y, Steps(every.ends[used], every.middles[used]), group)
