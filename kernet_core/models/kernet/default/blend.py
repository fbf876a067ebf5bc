"""Weigh the models' forecasts by the likelihood of rows that they did not see.

Each weight is a posterior mean rather than the best value, which few rows would leave to chance.
"""

import numpy as np

from kernet_core.arrays import Floats
from kernet_core.models.kernet.default.phases import Phases

_WEIGHTS = np.linspace(0, 1, 11)
# Log prior odds: of the additive model against the networks, and of full trust against little.
_ADDITIVE_ODDS = 5.0
_TRUST_ODDS = 4.0
# With this many events, features are as likely to be useless as useful before they are scored.
_EVEN_ODDS_EVENTS = 150


def network_share(additive: Floats, networks: Floats, phases: Phases) -> float:
    """The networks' part in a blend of held-out log hazard ratios."""
    gap = networks - additive
    losses = [phases.loss(additive + weight * gap) for weight in _WEIGHTS]
    return _posterior_mean(losses, np.exp(-_ADDITIVE_ODDS * _WEIGHTS))


def trust(log_ratios: Floats, phases: Phases) -> float:
    """The calibration slope of held-out log hazard ratios, between 0 and 1.

    Many events show any useful signal plainly, so the more there are, the stronger the evidence
    it takes to leave 0. Few events prove little either way, and get the benefit of the doubt.
    """
    prior = np.exp(_TRUST_ODDS * _WEIGHTS)
    prior[0] = prior.sum() * (phases.events.sum() / _EVEN_ODDS_EVENTS) ** 2
    losses = [phases.loss(phases.level(weight * log_ratios)) for weight in _WEIGHTS]
    return _posterior_mean(losses, prior)


def _posterior_mean(losses: list[float], prior: Floats) -> float:
    return float(np.average(_WEIGHTS, weights=prior * np.exp(min(losses) - np.array(losses))))
