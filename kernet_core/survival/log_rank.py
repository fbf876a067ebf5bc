"""The log-rank test that groups share one survival curve, following R's `survdiff`."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from kernet_core.errors import NotComputable, OutcomeError
from kernet_core.survival.kaplan_meier import kaplan_meier
from kernet_core.survival.outcome import Outcome, as_outcome


@dataclass(frozen=True)
class LogRank:
    """The chi-squared statistic, its degrees of freedom and its p-value."""

    statistic: float
    degrees: int
    p_value: float


def log_rank(y: Outcome, labels: ArrayLike) -> LogRank:
    """Compare the groups that the labels name. One with nobody at risk at any event is left out."""
    y = as_outcome(y)
    names, group = np.unique(np.asarray(labels), return_inverse=True)
    if group.shape != y.shape:
        raise OutcomeError(
            f"There are {len(y):,} outcomes and {group.size:,} group labels. Give one per row."
        )
    if not y.n_events:
        raise NotComputable("These rows have no events, so their groups cannot be compared.")
    pooled = kaplan_meier(y)
    steps = pooled.events > 0
    events, everyone = pooled.events[steps], pooled.at_risk[steps]

    # Column j counts the rows that are at risk at exactly the first j event times.
    width = len(events) + 1
    cells = group * width + np.searchsorted(pooled.time[steps], y.time, "right")
    leaving = np.bincount(cells, minlength=len(names) * width).reshape(-1, width)
    shares = leaving[:, :0:-1].cumsum(axis=1)[:, ::-1] / everyone

    excess = np.bincount(group, y.event) - shares @ events
    spread = shares * (events * (everyone - events) / np.maximum(everyone - 1, 1))
    covariance = np.diag(spread.sum(axis=1)) - spread @ shares.T
    # The excesses sum to zero, so one group adds nothing.
    free = np.flatnonzero(spread.any(axis=1))[1:]
    if not len(free):
        raise NotComputable("Fewer than two groups have anyone left to compare at an event.")
    statistic = float(excess[free] @ np.linalg.solve(covariance[np.ix_(free, free)], excess[free]))
    return LogRank(statistic, len(free), float(chdtrc(len(free), statistic)))
