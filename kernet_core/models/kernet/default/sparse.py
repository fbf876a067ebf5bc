"""Find the few inputs that matter in a wide table, as a sum of single effects (Wang et al., 2020).

Each effect belongs to one input or to none, and is spread over them by their posterior chances. An
input that only luck favours thus gets almost nothing, and a true one is not shrunk to make up.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.models.kernet.default.additive import Additive
from kernet_core.models.kernet.default.phases import MAX_LOG_RATIO, Phases
from kernet_core.models.kernet.default.ramps import Ramps

_WIDE = 150
# Each member goes on with this many inputs, or one for every few events if that is more.
_LEAST_KEPT = 40
_EVENTS_PER_INPUT = 5
_CANDIDATES = (100, 1000)
_CANDIDATE_CELLS = 2**19
_MAX_SCORE = 4.0
_EFFECTS = 25
_SWEEPS = 5
_EFFECT_VARIANCE = 0.08


@dataclass(frozen=True, eq=False)
class Shortlist:
    """The inputs that any member keeps, and which of them each one may use.

    A member chooses from its own rows alone, or its held-out rows would reward the luck of the
    choice. `effects` holds log hazard ratios per unit of these inputs, shaped (causes, fits,
    inputs): each member's fit, then one to all the rows.
    """

    columns: Ints
    allowed: Bools
    effects: Floats

    @classmethod
    def fit(cls, inputs: Floats, causes: list[Phases], held_out: Bools) -> "Shortlist | None":
        """None unless the table is wide."""
        if inputs.shape[1] <= _WIDE:
            return None
        scale = np.maximum(inputs.std(axis=0), 0.2)
        scores = ((inputs - inputs.mean(axis=0)) / scale).clip(-_MAX_SCORE, _MAX_SCORE)
        learning = np.vstack([~held_out, np.ones(len(inputs), dtype=bool)])
        effects = np.zeros((len(causes), len(learning), inputs.shape[1]))
        allowed = np.zeros(effects.shape[1:], dtype=bool)
        n_candidates = np.clip(_CANDIDATE_CELLS // len(inputs), *_CANDIDATES)
        for k, phases in enumerate(causes):
            surprises = learning * (phases.events - phases.expected).sum(axis=1)
            n_kept = max(_LEAST_KEPT, phases.n_events // _EVENTS_PER_INPUT)
            for fit, (rows, pull) in enumerate(zip(learning, surprises @ scores, strict=True)):
                ranked = np.argsort(-np.abs(pull))
                best = ranked[:n_candidates]
                found = _single_effects(scores[:, best][rows], phases[rows], len(ranked))
                largest = np.argsort(-np.abs(found))[:_LEAST_KEPT]
                effects[k, fit, best[largest]] = found[largest] / scale[best[largest]]
                allowed[fit, best[largest]] = allowed[fit, ranked[:n_kept]] = True
        columns = np.flatnonzero(allowed.any(axis=0))
        return cls(columns, allowed[:-1, columns], effects[..., columns])

    def usable(self, ramps: Ramps) -> Bools:
        """The terms that each member may use, shaped (members, terms)."""
        return self.allowed[:, np.searchsorted(self.columns, ramps.source)]

    def additives(self, cause: int, ramps: Ramps, terms: Floats, phases: Phases) -> list[Additive]:
        """The cause's fits as models of the terms, which begin with a trend for each column."""
        constant, models = phases.waves(1)[0], []
        for effects in self.effects[cause]:
            slopes = np.pad(effects, (0, len(ramps.gain) - len(effects))) / ramps.gain
            log_ratios = (terms @ slopes)[:, None]
            bias = np.zeros(len(constant))
            bias[: len(phases.hazard)] = (phases.level(log_ratios) - log_ratios)[0]
            models.append(Additive(np.outer(slopes, constant), bias))
        return models


def _single_effects(scores: Floats, phases: Phases, n_inputs: int) -> Floats:
    """The posterior mean effect of each standardised column. `n_inputs` competed for them."""
    events, by_phase = phases.events.sum(axis=1), phases.events.sum(axis=0)
    spread = scores.var(axis=0)
    variance = 1 / (phases.n_events * spread + 1 / _EFFECT_VARIANCE)
    log_odds = np.log(variance / _EFFECT_VARIANCE) / 2 - np.log(n_inputs)
    effects = np.zeros((_EFFECTS, scores.shape[1]), dtype=np.float32)
    parts = np.zeros((_EFFECTS, len(scores)), dtype=np.float32)
    for _ in range(_SWEEPS):
        for effect, part in zip(effects, parts, strict=True):
            ratios = np.exp(parts.sum(axis=0).clip(max=MAX_LOG_RATIO))
            expected = ratios * (phases.expected @ (by_phase / (ratios @ phases.expected + 1e-9)))
            own = part - expected @ part / (expected.sum() + 1e-9)
            mean = variance * phases.worth * ((events - expected + expected * own) @ scores)
            chances = softmax(np.r_[log_odds + mean**2 / variance / 2, 0])
            effect[:] = chances[:-1] * mean
            part[:] = scores @ effect
    return effects.sum(axis=0)
