"""Learn the default geometry from training rows. docs/default-model.md gives the reasons."""

from dataclasses import replace

import numpy as np
import torch

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.data.features.encoding import Encoding
from kernet_core.data.rows import Rows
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

# From here on, effects can be followed through more phases, and averaging models gains little.
_MANY_EVENTS = 10_000
_MAX_ROWS = 200_000
_MAX_CELLS = 2**24
# Only the networks gain from more rows than this.
_ENOUGH_ROWS = 20_000
_REASON_WEIGHT = 0.5


def learn_geometry(
    rows: Rows, encoding: Encoding, rng: np.random.Generator, tracker: Tracker
) -> Geometry:
    """Forecast with additive models and networks, and embed records by their blended forecasts."""
    rows = rows[
        learning_sample(rows.y, min(_MAX_ROWS, _MAX_CELLS // len(encoding.input_names)), rng)
    ]
    inputs, enough = encoding.transform(rows.frame), slice(_ENOUGH_ROWS)
    phases = Phases.fit(rows.y, 8 if rows.y.n_events < _MANY_EVENTS else 16)
    held_out = _held_out(rows, rng)
    n_members = len(held_out)

    finding = tracker.part(0, 0.05, "Looking for thresholds")
    ramps = Ramps.fit(inputs[enough], phases[enough], encoding, finding)
    terms = ramps(inputs)
    interacting = tracker.part(0.05, 0.6, "Learning how features work together")
    networks = fit_networks(terms, phases, held_out, rng, interacting)
    terms, phases, held_out = terms[enough], phases[enough], held_out[:, enough]
    fitting = tracker.part(0.6, 0.95, "Fitting each feature's own effect")
    additives = []
    for k, held in enumerate(held_out):
        part = fitting.part(k / n_members, (k + 1) / n_members)
        additives.append(fit_additive(terms[~held], phases[~held], ramps, part))

    tracker.part(0.95, 1, "Choosing the kernel's width").report(0)
    simple = np.stack([additive(terms) for additive in additives])
    flexible = networks(torch.from_numpy(terms)).detach().numpy()
    unseen = phases[held_out.nonzero()[1]]
    share = network_share(simple[held_out], flexible[held_out], unseen)
    blend = simple + share * (flexible - simple)
    additive = Additive.mean(additives)

    roots = root_chances(torch.from_numpy(blend.mean(axis=0)), torch.from_numpy(phases.hazard))
    # The additive model's reasons count for less where the networks forecast better.
    emphasis = _emphasis(additive, ramps, phases) * np.sqrt(1 - share)
    switches = np.flatnonzero(emphasis)
    traits = np.column_stack([roots.numpy(), terms[:, switches] * emphasis[switches]])
    layout, epsilon = lay_out(traits, len(rows), trust(blend[held_out], unseen), rng)
    axes, switch_axes = np.split(layout.axes, [roots.shape[1]])
    reasons = np.zeros((len(emphasis), axes.shape[1]))
    reasons[switches] = emphasis[switches, None] * switch_axes

    networks.scale(share / n_members)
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


def learning_sample(y: Outcome, limit: int, rng: np.random.Generator) -> Ints:
    """At most `limit` rows in random order. Rare events get up to a fifth of the places.

    That bias reaches only the embedding: forecasts come from the counts of all rows.
    """
    events, censored = np.flatnonzero(y.event), np.flatnonzero(~y.event)
    events = events[sample_rows(len(events), max(limit // 5, limit * len(events) // len(y)), rng)]
    censored = censored[sample_rows(len(censored), limit - len(events), rng)]
    return rng.permutation(np.r_[events, censored])


def _held_out(rows: Rows, rng: np.random.Generator) -> Bools:
    """The rows that each member of the ensemble does not learn from, shaped (members, rows)."""
    n_members, n_folds = (4, 4) if rows.y.n_events < _MANY_EVENTS else (1, 10)
    # When all rows are one person's, holding that person out would leave nothing to learn from.
    y = rows.y if np.ptp(rows.y.people) else rows.y.with_people(np.arange(len(rows)))
    return assign_folds(y, n_folds, rng) == np.arange(n_members)[:, None]


def _emphasis(additive: Additive, ramps: Ramps, phases: Phases) -> Floats:
    """How far each threshold, flag or level sets records apart beyond its effect on forecasts.

    This keeps apart people who reach the same outlook for different reasons.
    """
    # To first order, the distance between root chances for a unit change in the term.
    distance = np.sqrt(np.square(additive.weight) @ phases.events.mean(axis=0)) / 2
    return np.where(np.isin(ramps.kind, (Kind.STEP, Kind.FLAG)), _REASON_WEIGHT * distance, 0)
