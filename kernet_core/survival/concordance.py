"""Antolini's time-dependent concordance."""

import numpy as np

from kernet_core.errors import NotComputable
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.outcome import Outcome


def concordance(curves: SurvivalCurves, y: Outcome) -> float:
    """The share of comparable pairs in which the earlier event had the lower survival then.

    Tied forecasts earn one half. An event is comparable with a row censored at the same time.
    """
    good = total = 0.0
    for time in np.unique(y.time[y.event]):
        survival = curves.at([min(time, curves.follow_up)])[:, 0]
        cases = survival[(y.time == time) & y.event]
        others = np.sort(survival[(y.time > time) | ((y.time == time) & ~y.event)])
        ranks = np.searchsorted(others, cases, "left") + np.searchsorted(others, cases, "right")
        good += (len(others) - ranks / 2).sum()
        total += len(others) * len(cases)
    if not total:
        raise NotComputable("No event is followed by a longer time, so no pair can be compared.")
    return good / total
