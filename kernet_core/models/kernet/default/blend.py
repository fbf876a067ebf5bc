"""Weigh the models' forecasts by the likelihood of rows that they did not see.

Each weight is a posterior mean rather than the best value, which few rows would leave to chance.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import kl_div

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.models.kernet.default.additive import Additive
from kernet_core.models.kernet.default.phases import Phases
from kernet_core.models.kernet.default.ramps import Kind, Ramps

_WEIGHTS = np.linspace(0, 1, 11)
# Log prior odds: of the simpler model against the other, and of full trust against little.
_SIMPLER_ODDS = 5.0
_TRUST_ODDS = 4.0
# With this many events, features are as likely to be useless as useful before they are scored.
_EVEN_ODDS_EVENTS = 150
_RARE_SHARE = 0.1
_MAX_EXCEPTIONS = 3
# The Poisson deviance that an exception must show beyond that of the luckiest flag.
_EXCEPTION_EVIDENCE = 4.0
# Each row is followed until it expects this many events, so that a few cannot speak for the rest.
_EARLY_HAZARD = 0.3


@dataclass(frozen=True, eq=False)
class Blend:
    """One cause's model: `additive` plus the networks times their weight gives `log_ratios`.

    `reasons` are the additive model's effects, which count for less where the networks do better.
    """

    phases: Phases
    additive: Additive
    network_weight: float
    log_ratios: Floats
    reasons: Floats
    trust: float

    @classmethod
    def fit(
        cls,
        terms: Floats,
        phases: Phases,
        ramps: Ramps,
        held_out: Bools,
        additives: list[Additive],
        sparse: list[Additive],
        networks: Floats,
    ) -> "Blend":
        """From each member's additive model, and its network's outputs.

        A wide table also has `sparse` models: each member's, then one of all the rows.
        """

        def log_ratios(models: list[Additive]) -> Floats:
            return phases.log_ratios(np.stack([model(terms) for model in models]))

        additive, unseen = Additive.mean(additives), phases[held_out.nonzero()[1]]
        simple = log_ratios(additives)[held_out]
        if sparse:
            few = log_ratios(sparse[:-1])[held_out]
            share = _second_share(few, simple, unseen)
            simple = few + share * (simple - few)
            additive = Additive.mean([sparse[-1], additive], [1 - share, share])
        flexible = phases.log_ratios(networks)
        share = _second_share(simple, flexible[held_out], unseen)
        trust = _trust(simple + share * (flexible[held_out] - simple), unseen)
        mixed = (1 - share) * log_ratios([additive])[0] + share * flexible.mean(axis=0)
        reasons = np.sqrt(max(1 - share, 0)) * additive.weight
        blend = cls(phases, additive.scaled(1 - share), share, mixed, reasons, trust)
        return blend._with_exceptions(terms, np.flatnonzero(ramps.kind == Kind.FLAG))

    def scaled(self, by: float) -> "Blend":
        return replace(
            self,
            additive=self.additive.scaled(by),
            network_weight=by * self.network_weight,
            log_ratios=by * self.log_ratios,
            reasons=by * self.reasons,
        )

    def _with_exceptions(self, terms: Floats, flags: Ints) -> "Blend":
        """Give back its effect to each rare flag whose rows fared far worse than forecast.

        The penalties, and a network that never learned it, can tame even a flag that is decisive.
        """
        # A flag's term is centred and spans 2, so its rarer value is the one further from 0.
        marked = np.abs(terms[:, flags]) > 2 * (1 - _RARE_SHARE)
        flags, marked = flags[marked.any(axis=0)], marked[:, marked.any(axis=0)].astype(np.float32)
        phases, log_ratios, weight = self.phases, self.log_ratios, self.additive.weight.copy()
        for _ in range(_MAX_EXCEPTIONS if len(flags) else 0):
            hazard = phases.expected_at(phases.level(log_ratios)).sum(axis=1)
            observed = (phases.events.sum(axis=1) * (hazard <= _EARLY_HAZARD)) @ marked
            expected = hazard.clip(max=_EARLY_HAZARD) @ marked + 1e-3
            deviance = 2 * phases.worth * kl_div(observed, expected) * (observed > expected)
            worst = deviance.argmax()
            if deviance[worst] < _EXCEPTION_EVIDENCE + 2 * np.log(len(flags)):
                break
            term = terms[:, flags[worst]]
            effect = np.log((observed[worst] + 1) / (expected[worst] + 1)) / 2
            effect *= np.sign(term @ marked[:, worst])
            weight[flags[worst], : len(phases.hazard)] += effect
            log_ratios = log_ratios + effect * term[:, None]
        return replace(self, additive=replace(self.additive, weight=weight), log_ratios=log_ratios)


def _second_share(simpler: Floats, second: Floats, phases: Phases) -> float:
    """The second model's part in a blend of two models' held-out log hazard ratios."""
    gap = second - simpler
    losses = [phases.loss(simpler + weight * gap) for weight in _WEIGHTS]
    return _posterior_mean(losses, np.exp(-_SIMPLER_ODDS * _WEIGHTS))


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
