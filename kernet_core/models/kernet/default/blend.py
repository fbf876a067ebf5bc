"""Weigh the models' forecasts by the likelihood of rows that they did not see.

Each weight is a posterior mean rather than the best value, which few rows would leave to chance.
"""

from collections.abc import Callable

import numpy as np

from kernet_core.arrays import Floats
from kernet_core.models.kernet.default.phases import Phases

# Log prior odds: of the additive model against the networks, and of full trust against none.
_ADDITIVE_ODDS = 5.0
_TRUST_ODDS = 4.0


def network_share(additive: Floats, networks: Floats, phases: Phases) -> float:
    """The networks' part in a blend of held-out log hazard ratios."""
    gap = networks - additive
    return _posterior_mean(lambda w: phases.loss(additive + w * gap) + _ADDITIVE_ODDS * w)


def trust(log_ratios: Floats, phases: Phases) -> float:
    """The calibration slope of held-out log hazard ratios, between 0 and 1."""
    return _posterior_mean(lambda w: phases.loss(phases.level(w * log_ratios)) - _TRUST_ODDS * w)


def _posterior_mean(loss: Callable[[float], float]) -> float:
    candidates = np.linspace(0, 1, 11)
    losses = np.array([loss(weight) for weight in candidates])
    return float(np.average(candidates, weights=np.exp(losses.min() - losses)))
