"""Learn the default geometry from training rows. docs/default-model.md gives the reasons."""

from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import torch

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.data.features.encoding import Encoding
from kernet_core.data.rows import Rows
from kernet_core.models.kernet.default.additive import Additive, fit_additive
from kernet_core.models.kernet.default.blend import Blend
from kernet_core.models.kernet.default.clock import Clock, spikes_ahead
from kernet_core.models.kernet.default.encoder import DefaultEncoder
from kernet_core.models.kernet.default.layout import TAU, lay_out
from kernet_core.models.kernet.default.networks import Networks, fit_networks
from kernet_core.models.kernet.default.phases import Phases
from kernet_core.models.kernet.default.ramps import Ramps
from kernet_core.models.kernet.default.sparse import Shortlist
from kernet_core.models.kernet.default.traits import Traits
from kernet_core.models.kernet.geometry import Geometry
from kernet_core.models.kernet.grid import TimeGrid
from kernet_core.models.threads import in_background, one_torch_thread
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


@one_torch_thread()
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
    few_causes = [phases[enough] for phases in causes]
    shortlist = Shortlist.fit(inputs[enough], few_causes, held_out[:, enough])
    columns = shortlist.columns if shortlist else np.arange(inputs.shape[1])
    residuals = np.hstack([phases.residuals(3) for phases in few_causes])
    ramps = Ramps.fit(inputs[enough], columns, residuals, encoding, finding)
    terms = ramps(inputs)
    learning = tracker.part(0.05, 0.95)
    networks, blends = _models(terms, causes, ramps, shortlist, held_out, rng, learning)

    tracker.part(0.95, 1, "Choosing the kernel's width").report(0)
    trust = max(blend.trust for blend in blends)
    # The most trusted cause sets the kernel's width, and the others' effects shrink beside it.
    blends = [blend.scaled(blend.trust / trust if trust else 1) for blend in blends]
    traits = Traits(blends, terms[enough], ramps, is_history=clock is not None)
    # A person's rows tell more than one of them would, and less than as many people's.
    n_rows = len(rows) * np.sqrt(causes[0].worth)
    layout, epsilon = lay_out(traits.values, n_rows, trust, traits.n_main, rng)

    n_outputs = len(blends[0].additive.bias)
    networks.scale(np.repeat([blend.network_weight for blend in blends], n_outputs) / len(held_out))
    encoder = DefaultEncoder.assemble(
        networks,
        **ramps.shape,
        **traits.arrays(layout),
        **spikes,
        weight=np.hstack([blend.additive.weight for blend in blends]),
        bias=np.hstack([blend.additive.bias for blend in blends]),
    )
    return Geometry(encoder, epsilon, TAU, centred=True, first_ends=first_ends)


def _models(
    terms: Floats,
    causes: list[Phases],
    ramps: Ramps,
    shortlist: Shortlist | None,
    held_out: Bools,
    rng: np.random.Generator,
    tracker: Tracker,
) -> tuple[Networks, list[Blend]]:
    """The networks and each cause's blend. The additive models are fitted on a second core."""
    few, few_held = terms[:_ENOUGH_ROWS], held_out[:, :_ENOUGH_ROWS]
    few_causes = [phases[:_ENOUGH_ROWS] for phases in causes]
    usable = shortlist.usable(ramps) if shortlist else np.ones((len(held_out), len(few.T)), bool)

    def additive(phases: Phases, member: int) -> Additive:
        rows = ~few_held[member]
        return fit_additive(few[rows], phases[rows], ramps, usable[member])

    jobs = [partial(additive, phases, k) for phases in few_causes for k in range(len(held_out))]
    with in_background(jobs) as results:
        interacting = tracker.part(0, 0.7, "Learning how features work together")
        networks = fit_networks(terms, causes, held_out, usable, rng, interacting)
        with torch.no_grad():
            flexible = np.split(networks(torch.from_numpy(few)).numpy(), len(causes), axis=2)
        blends, fitting = [], tracker.part(0.7, 1, "Fitting each feature's own effect")
        for k, phases in enumerate(few_causes):
            fitting.report(k / len(causes))
            sparse = shortlist.additives(k, ramps, few, phases) if shortlist else []
            additives = list(islice(results, len(held_out)))
            blends.append(Blend.fit(few, phases, ramps, few_held, additives, sparse, flexible[k]))
    return networks, blends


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
