"""Decision curves: what is gained by acting on everyone whose risk passes a threshold."""

from kernet_core.arrays import Floats
from kernet_core.survival.metrics.censoring import Fates
from kernet_core.survival.metrics.estimate import Estimate


def net_benefit(risk: Floats, fates: Fates, thresholds: Floats) -> Estimate:
    """Events reached per row, less the others reached at the threshold's odds (Vickers 2008).

    A row is reached if its risk is the threshold or more.
    """
    reached = (risk >= thresholds[:, None]) & fates.included
    n, odds = fates.included.sum(), thresholds / (1 - thresholds)
    share, observed = reached.sum(axis=1) / n, fates.observed(reached * 1.0)
    gain = observed - (1 - observed) * odds
    influence = gain[:, None] * (reached - share[:, None] * fates.included) / n
    for k, members in enumerate(reached):
        within = fates.mean(fates.case * 1.0, members * 1.0)
        influence[k] += share[k] * (1 + odds[k]) * within.influence[0]
    return Estimate(share * gain, influence)
