"""Learn the default geometry from training rows. docs/default-model.md gives the reasons."""

from dataclasses import replace

import numpy as np
import torch

from kernet_core.arrays import Floats, Ints
from kernet_core.data.encoding import Encoding
from kernet_core.models.base import TrainingRows
from kernet_core.models.kernet.default.additive import Additive, fit_additive
from kernet_core.models.kernet.default.blend import network_share, trust
from kernet_core.models.kernet.default.encoder import DefaultEncoder, root_chances
from kernet_core.models.kernet.default.layout import TAU, lay_out
from kernet_core.models.kernet.default.networks import fit_networks
from kernet_core.models.kernet.default.phases import Phases
from kernet_core.models.kernet.default.ramps import Kind, Ramps
from kernet_core.models.kernet.geometry import Geometry
from kernet_core.progress import Tracker
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.splits import assign_folds, sample_rows

_FOLDS = 4
_MAX_ROWS = 200_000
_MAX_CELLS = 2**24
# Only the networks gain from more rows than this.
_ENOUGH_ROWS = 20_000
_REASON_WEIGHT = 0.5


def learn_geometry(
    rows: TrainingRows, encoding: Encoding, rng: np.random.Generator, tracker: Tracker
) -> Geometry:
    """Forecast with additive models and networks, and embed records by their blended forecasts."""
    rows = rows[_sample(rows.y, min(_MAX_ROWS, _MAX_CELLS // len(encoding.input_names)), rng)]
    inputs, enough = encoding.transform(rows.frame), slice(_ENOUGH_ROWS)
    phases = Phases.fit(rows.y, 8 if rows.y.n_events < 10_000 else 16)
    folds = assign_folds(rows.y, _FOLDS, rng, rows.people)

    finding = tracker.part(0, 0.05, "Looking for thresholds")
    ramps = Ramps.fit(inputs[enough], phases[enough], encoding, finding)
    terms = ramps(inputs)
    interacting = tracker.part(0.05, 0.6, "Learning how features work together")
    networks = fit_networks(terms, phases, folds, _FOLDS, rng, interacting)
    terms, phases, folds = terms[enough], phases[enough], folds[enough]
    fitting = tracker.part(0.6, 0.95, "Fitting each feature's own effect")
    additives = []
    for k in range(_FOLDS):
        part = fitting.part(k / _FOLDS, (k + 1) / _FOLDS)
        additives.append(fit_additive(terms[folds != k], phases[folds != k], ramps, part))

    tracker.part(0.95, 1, "Choosing the kernel's width").report(0)
    simple = np.stack([additive(terms) for additive in additives])
    flexible = networks(torch.from_numpy(terms)).detach().numpy()
    unseen = folds, np.arange(len(folds))
    share = network_share(simple[unseen], flexible[unseen], phases)
    blend = simple + share * (flexible - simple)
    additive = Additive.mean(additives)

    roots = root_chances(torch.from_numpy(blend.mean(axis=0)), torch.from_numpy(phases.hazard))
    emphasis = _emphasis(additive, ramps, phases)
    steps = np.flatnonzero(emphasis)
    traits = np.column_stack([roots.numpy(), terms[:, steps] * emphasis[steps]])
    layout, epsilon = lay_out(traits, len(rows), trust(blend[unseen], phases), rng)
    axes, step_axes = np.split(layout.axes, [roots.shape[1]])
    reasons = np.zeros((len(emphasis), axes.shape[1]))
    reasons[steps] = emphasis[steps, None] * step_axes

    networks.scale(share / _FOLDS)
    encoder = DefaultEncoder.assemble(
        networks,
        **ramps.shape,
        **vars(replace(layout, axes=axes)),
        weight=(1 - share) * additive.weight,
        bias=(1 - share) * additive.bias,
        hazard=phases.hazard,
        reasons=reasons,
    )
    return Geometry(encoder, epsilon, TAU)


def _sample(y: Outcome, limit: int, rng: np.random.Generator) -> Ints:
    """At most `limit` rows in random order. Rare events get up to a fifth of the places.

    That bias reaches only the embedding: forecasts come from the counts of all rows.
    """
    events, censored = np.flatnonzero(y.event), np.flatnonzero(~y.event)
    events = events[sample_rows(len(events), max(limit // 5, limit * len(events) // len(y)), rng)]
    censored = censored[sample_rows(len(censored), limit - len(events), rng)]
    return rng.permutation(np.r_[events, censored])


def _emphasis(additive: Additive, ramps: Ramps, phases: Phases) -> Floats:
    """How far each step sets records apart beyond its effect on their forecasts.

    This keeps apart people who reach the same outlook by crossing different thresholds.
    """
    # To first order, the distance between the root chances on the two sides of the step.
    distance = np.sqrt(np.square(additive.weight) @ phases.events.mean(axis=0)) / 2
    return np.where(ramps.kind == Kind.STEP, _REASON_WEIGHT * distance, 0)
