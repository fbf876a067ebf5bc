"""The infinitesimal jackknife, which is R's robust variance, without a table of rows by times.

A row's residual for a cause in a step is its event there less the hazard, if it is at risk. An
estimate at time t moves by the sum, over causes and steps up to t, of a person's residuals times
`direct[cause, step] - estimate[t] * through[step]`. Between a person's entries and exits that sum
is a fixed mix of three running totals, so the sum of squares changes only at those moments.
"""

from itertools import combinations_with_replacement

import numpy as np

from kernet_core.arrays import Floats
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.risk_table import RiskTable


def jackknife_variance(
    y: Outcome, table: RiskTable, direct: Floats, through: Floats, estimate: Floats
) -> Floats:
    """The estimate's variance at each step. Each person is one independent unit."""
    y = y.units()[1] if y.has_repeats else y
    spans, n_steps = table.steps.spans(y), len(table.steps)
    rows = np.flatnonzero(spans.first <= spans.last)
    first, last, cause = spans.first[rows], spans.last[rows], spans.cause[rows]
    direct = np.broadcast_to(direct, table.hazards.shape)
    expected = np.r_[0, (table.hazards * direct).sum(axis=0).cumsum()]
    passed = np.r_[0, (table.hazards.sum(axis=0) * through).cumsum()]

    ended, ones = cause > 0, np.ones(len(rows))
    entering = [expected[first], passed[first], ones]
    leaving = [
        ended * direct[cause - 1, last] - expected[last + 1],
        ended * through[last] - passed[last + 1],
        -ones,
    ]
    step, person = np.r_[first, last], np.tile(y.people[rows], 2)
    order = np.argsort(person * n_steps + step, kind="stable")
    change, step, person = np.hstack([entering, leaving])[:, order], step[order], person[order]
    totals = change.cumsum(axis=1)
    starts = np.flatnonzero(np.r_[True, np.diff(person) > 0])
    others = (totals - change)[:, starts].repeat(np.diff(starts, append=len(step)), axis=1)
    after = totals - others
    before = after - change

    copies = 1 if y.count is None else np.tile(y.count[rows], 2)[order]
    mix = [np.ones(n_steps), -estimate, estimate * passed[1:] - expected[1:]]
    variance = np.zeros(n_steps)
    for a, b in combinations_with_replacement(range(3), 2):
        gain = copies * (after[a] * after[b] - before[a] * before[b])
        variance += (1 + (a != b)) * mix[a] * mix[b] * np.bincount(step, gain, n_steps).cumsum()
    return variance.clip(0)
