"""Weigh the models' forecasts by the likelihood of rows that they did not see.

Each weight is a posterior mean rather than the best value, which few rows would leave to chance.
"""

from dataclasses import dataclass, replace

import numpy as np

from kernet_core.arrays import Bools, Floats
from kernet_core.models.kernet.default.additive import Additive, fit_additive
from kernet_core.models.kernet.default.phases import Phases
from kernet_core.models.kernet.default.ramps import Ramps
from kernet_core.progress import Tracker

_WEIGHTS = np.linspace(0, 1, 11)
# Log prior odds: of the additive model against the networks, and of full trust against little.
_ADDITIVE_ODDS = 5.0
_TRUST_ODDS = 4.0
# With this many events, features are as likely to be useless as useful before they are scored.
_EVEN_ODDS_EVENTS = 150


@dataclass(frozen=True, eq=False)
class Blend:
    """One cause's model: the two kinds' weights, and the log hazard ratios that they give."""

    phases: Phases
    additive: Additive
    additive_weight: float
    network_weight: float
    log_ratios: Floats
    trust: float

    @classmethod
    def fit(
        cls,
        terms: Floats,
        phases: Phases,
        ramps: Ramps,
        held_out: Bools,
        networks: Floats,
        tracker: Tracker,
    ) -> "Blend":
        """Fit an additive model beside each of the networks, whose outputs are given."""
        additives = []
        for k, held in enumerate(held_out):
            part = tracker.part(k / len(held_out), (k + 1) / len(held_out))
            additives.append(fit_additive(terms[~held], phases[~held], ramps, part))
        simple = phases.log_ratios(np.stack([additive(terms) for additive in additives]))
        flexible, unseen = phases.log_ratios(networks), phases[held_out.nonzero()[1]]
        share = _network_share(simple[held_out], flexible[held_out], unseen)
        mixed = simple + share * (flexible - simple)
        trust = _trust(mixed[held_out], unseen)
        return cls(phases, Additive.mean(additives), 1 - share, share, mixed.mean(axis=0), trust)

    def scaled(self, by: float) -> "Blend":
        return replace(
            self,
            additive_weight=by * self.additive_weight,
            network_weight=by * self.network_weight,
            log_ratios=by * self.log_ratios,
        )


def _network_share(additive: Floats, networks: Floats, phases: Phases) -> float:
    """The networks' part in a blend of held-out log hazard ratios."""
    gap = networks - additive
    losses = [phases.loss(additive + weight * gap) for weight in _WEIGHTS]
    return _posterior_mean(losses, np.exp(-_ADDITIVE_ODDS * _WEIGHTS))


def _trust(log_ratios: Floats, phases: Phases) -> float:
    """The calibration slope of held-out log hazard ratios, between 0 and 1.

    Many events show any useful signal plainly, so the more there are, the stronger the evidence
    it takes to leave 0. Few events prove little either way, and get the benefit of the doubt.
    """
    prior = np.exp(_TRUST_ODDS * _WEIGHTS)
    prior[0] = prior.sum() * (phases.n_events / _EVEN_ODDS_EVENTS) ** 2
    losses = [phases.loss(phases.level(weight * log_ratios)) for weight in _WEIGHTS]
    return _posterior_mean(losses, prior)


def _posterior_mean(losses: list[float], prior: Floats) -> float:
    return float(np.average(_WEIGHTS, weights=prior * np.exp(min(losses) - np.array(losses))))
