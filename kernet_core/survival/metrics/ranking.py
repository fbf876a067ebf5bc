"""Harrell's and Uno's concordance of one risk per row, up to a horizon.

An event is comparable with the rows at risk then, but for other events of its cause at that time.
As in Wolbers et al. (2014), it is also comparable with those who had a competing event earlier.
"""

import numpy as np

from kernet_core.arrays import Floats, Ints
from kernet_core.survival.metrics.censoring import Fates
from kernet_core.survival.metrics.estimate import Estimate
from kernet_core.survival.metrics.pairs import Pairs, well_ordered
from kernet_core.survival.risk_table import RiskTable, Spans, Steps

# Each kind costs a pass over the pairs, and these weights only tilt an average of them.
_MOST_KINDS = 4
_NOTHING = "No event by this time is followed by a longer time, so no pair can be compared."


def harrell_concordance(risk: Floats, fates: Fates, folds: Ints | None = None) -> Estimate:
    """Every comparable pair counts the same, so the value depends on the censoring."""
    y = fates.y.censored_at(fates.time)
    spans = Steps.at_each_time(y).spans(y)
    until = np.where(y.ended & ~fates.case, spans.last.max() + 1, _until(spans, fates))
    pairs = Pairs(fates.case * 1.0, np.ones(len(y)), (spans.last, spans.first, until))
    return well_ordered(risk, [pairs], folds, _NOTHING)


def uno_concordance(risk: Floats, fates: Fates, folds: Ints | None = None) -> Estimate:
    """A pair counts for as many as its two rows' chances of being uncensored make it stand for.

    The influence takes those weights as known.
    """
    y, kinds = fates.y.censored_at(fates.time), fates.censoring.kinds
    kinds = kinds * _MOST_KINDS // max(kinds.max() + 1, _MOST_KINDS)
    table = RiskTable.tally(y, labels=kinds)
    spans, exposed = table.steps.spans(y), table.at_risk - table.ended
    factors = np.log(exposed.clip(1) / (exposed - table.censored).clip(1))
    # By kind and step: minus the log of the chance of being uncensored just before the step.
    logs = np.pad(factors.cumsum(axis=1), ((0, 0), (1, 0)))
    # Under late entry, rows that were not followed to the horizon still meet those beside them.
    counted = fates.included | (y.entry is not None)
    at_entry = counted * np.exp(-logs[kinds, spans.first])
    own = at_entry * np.exp(logs[kinds, spans.last])
    cases, window = own * fates.case, (spans.last, spans.first, _until(spans, fates))
    sets = [
        Pairs(cases * np.exp(logs[kind, spans.last]), at_entry * (kinds == kind), window)
        for kind in np.unique(kinds)
    ]
    if y.has_competing:
        earlier = (spans.last, spans.last + 1, np.full(len(y), len(table.steps)))
        sets.append(Pairs(cases, own * (y.ended & ~fates.case), earlier))
    return well_ordered(risk, sets, folds, _NOTHING)


def _until(spans: Spans, fates: Fates) -> Ints:
    return spans.last + ~fates.case
