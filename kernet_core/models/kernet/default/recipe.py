"""Learn the default geometry from training rows. docs/default-model.md gives the reasons."""

from dataclasses import replace

import numpy as np
import torch

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.data.features.encoding import Encoding
from kernet_core.data.rows import Rows
from kernet_core.models.kernet.default.blend import Blend
from kernet_core.models.kernet.default.clock import Clock, spikes_ahead
from kernet_core.models.kernet.default.encoder import DefaultEncoder, root_chances
from kernet_core.models.kernet.default.layout import TAU, lay_out
from kernet_core.models.kernet.default.networks import fit_networks
from kernet_core.models.kernet.default.phases import Phases
from kernet_core.models.kernet.default.ramps import Kind, Ramps
from kernet_core.models.kernet.geometry import Geometry
from kernet_core.models.kernet.grid import TimeGrid
from kernet_core.progress import Tracker
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.splits import assign_folds, sample_rows

# From here on, effects can be followed through more phases, and averaging models gains little.
_MANY_EVENTS = 10_000
_MANY_LANDMARKS = 2000
_MAX_ROWS = 200_000
_MAX_CELLS = 2**24
# Only the networks gain from more rows than this.
_ENOUGH_ROWS = 20_000
_REASON_WEIGHT = 0.5
_NEAR_FUTURE = 3.0
_OTHER_CAUSES = 0.8


def learn_geometry(
    rows: Rows, encoding: Encoding, rng: np.random.Generator, tracker: Tracker
) -> Geometry:
    """Forecast with additive models and networks, and embed records by their blended forecasts."""
    limit = min(_MAX_ROWS, _MAX_CELLS // len(encoding.input_names))
    rows = Rows(rows.frame, _without_absent_causes(rows.y))
    clock, rows = Clock.of(rows, encoding), rows[learning_sample(rows.y, limit, rng)]
    inputs, enough = encoding.transform(rows.frame), slice(_ENOUGH_ROWS)
    many = len(np.unique(rows.y.people[rows.y.ended])) >= _MANY_EVENTS
    causes, first_ends, spikes = _phases(rows.y, inputs, clock, 16 if many else 8)
    held_out = _held_out(rows, *((1, 10) if many else (4, 4)), rng)

    finding = tracker.part(0, 0.05, "Looking for thresholds")
    residuals = np.hstack([phases[enough].residuals(3) for phases in causes])
    ramps = Ramps.fit(inputs[enough], residuals, encoding, finding)
    terms = ramps(inputs)
    interacting = tracker.part(0.05, 0.6, "Learning how features work together")
    networks = fit_networks(terms, causes, held_out, rng, interacting)
    terms, held_out = terms[enough], held_out[:, enough]
    flexible = np.split(networks(torch.from_numpy(terms)).detach().numpy(), len(causes), axis=2)
    fitting = tracker.part(0.6, 0.95, "Fitting each feature's own effect")
    blends = []
    for k, phases in enumerate(causes):
        part = fitting.part(k / len(causes), (k + 1) / len(causes))
        blends.append(Blend.fit(terms, phases[enough], ramps, held_out, flexible[k], part))

    tracker.part(0.95, 1, "Choosing the kernel's width").report(0)
    # The most trusted cause sets the kernel's width, and the others' effects shrink beside it.
    trust = max(blend.trust for blend in blends)
    blends = [blend.scaled(blend.trust / trust if trust else 1) for blend in blends]
    hazard = np.stack([phases.hazard for phases in causes])
    log_ratios = np.stack([blend.log_ratios for blend in blends], axis=1)
    roots = root_chances(torch.from_numpy(log_ratios), torch.from_numpy(hazard)).numpy()
    stress = _stress(causes, clock is not None)
    emphasis = np.hypot.reduce([_emphasis(blend, ramps) for blend in blends])
    switches = np.flatnonzero(emphasis)
    traits = np.column_stack([roots * stress, terms[:, switches] * emphasis[switches]])
    n_main = len(causes) + (len(hazard.T) // 2 if spikes else 0)
    # A person's rows tell more than one of them would, and less than as many people's.
    n_rows = len(rows) * np.sqrt(causes[0].worth)
    layout, epsilon = lay_out(traits, n_rows, trust, n_main, rng)
    axes, switch_axes = np.split(layout.axes, [roots.shape[1]])
    reasons = np.zeros((len(emphasis), axes.shape[1]))
    reasons[switches] = emphasis[switches, None] * switch_axes

    n_outputs = len(blends[0].additive.bias)
    networks.scale(np.repeat([blend.network_weight for blend in blends], n_outputs) / len(held_out))
    encoder = DefaultEncoder.assemble(
        networks,
        **ramps.shape,
        **vars(replace(layout, axes=axes * stress[:, None])),
        **spikes,
        weight=np.hstack([blend.additive_weight * blend.additive.weight for blend in blends]),
        bias=np.hstack([blend.additive_weight * blend.additive.bias for blend in blends]),
        hazard=hazard,
        reasons=reasons,
    )
    return Geometry(encoder, epsilon, TAU, centred=True, first_ends=first_ends)


def learning_sample(y: Outcome, limit: int, rng: np.random.Generator) -> Ints:
    """At most `limit` rows in random order. Rare events get up to a fifth of the places.

    That bias reaches only the embedding: forecasts come from the counts of all rows.
    """
    kinds = sorted((np.flatnonzero(y.cause == k + 1) for k in range(len(y.causes))), key=len)
    kinds.append(np.flatnonzero(~y.ended))
    chosen, places, left = [], limit, len(y)
    for rows in kinds:
        quota = max(limit // (5 * len(y.causes)), places * len(rows) // max(left, 1))
        chosen.append(rows[sample_rows(len(rows), min(quota, places), rng)])
        places, left = places - len(chosen[-1]), left - len(rows)
    return rng.permutation(np.concatenate(chosen))


def _without_absent_causes(y: Outcome) -> Outcome:
    present = np.bincount(y.cause, minlength=len(y.causes) + 1)[1:] > 0
    names = tuple(name for name, kept in zip(y.causes, present, strict=True) if kept)
    return y if present.all() else y.with_causes(np.r_[0, present.cumsum()][y.cause], names)


def _phases(
    y: Outcome, inputs: Floats, clock: Clock | None, count: int
) -> tuple[list[Phases], tuple[float, ...], dict[str, Floats]]:
    """Each cause's phases. For a history, also their ends and the spikes on its clock."""
    if clock is None:
        return Phases.of_each_cause(y, TimeGrid.fit(y, count)), (), {}
    ends = clock.phase_ends(16 if y.ended.sum() >= _MANY_LANDMARKS else count)
    causes, spikes = Phases.of_each_cause(y, TimeGrid.ending_at(ends, y)), clock.spikes(ends)
    if spikes:
        arrays = {name: torch.from_numpy(values) for name, values in spikes.items()}
        ahead = spikes_ahead(torch.from_numpy(inputs), **arrays).float().numpy()
        causes = [replace(phases, spikes=ahead[:, k]) for k, phases in enumerate(causes)]
    return causes, tuple(ends), spikes


def _held_out(rows: Rows, n_members: int, n_folds: int, rng: np.random.Generator) -> Bools:
    """The rows that each member of the ensemble does not learn from, shaped (members, rows)."""
    # When all rows are one person's, holding that person out would leave nothing to learn from.
    y = rows.y if np.ptp(rows.y.people) else rows.y.with_people(np.arange(len(rows)))
    return assign_folds(y, n_folds, rng) == np.arange(n_members)[:, None]


def _stress(causes: list[Phases], is_history: bool) -> Floats:
    """How much each root chance counts in distances: most for the named event, and for the near
    future of a history. A rare cause's chances are small, so they are magnified.
    """
    events = np.array([max(phases.n_events, 1) for phases in causes])
    by_cause = (events.max() / events) ** 0.25
    by_cause[1:] *= _OTHER_CAUSES
    by_phase = np.ones(len(causes[0].hazard))
    if is_history:
        by_phase = _NEAR_FUTURE / (1 + np.arange(len(by_phase)) / 2)
    return np.r_[np.outer(by_cause, by_phase).ravel(), by_phase[-1]]


def _emphasis(blend: Blend, ramps: Ramps) -> Floats:
    """How far each threshold, flag or level sets records apart beyond its effect on forecasts.

    This keeps apart people who reach the same outlook for different reasons. The additive model's
    reasons count for less where the networks forecast better.
    """
    chances = blend.phases.events.mean(axis=0)
    # To first order, the distance between root chances for a unit change in the term.
    distance = np.sqrt(np.square(blend.additive.weight[:, : len(chances)]) @ chances) / 2
    distance *= _REASON_WEIGHT * np.sqrt(blend.additive_weight)
    return np.where(np.isin(ramps.kind, (Kind.STEP, Kind.FLAG)), distance, 0)
