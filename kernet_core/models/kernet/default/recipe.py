"""Learn the default geometry from training rows. docs/default-model.md gives the reasons."""

from dataclasses import asdict

import numpy as np
import torch

from kernet_core.arrays import Floats, Ints
from kernet_core.data.encoding import Encoding
from kernet_core.models.base import TrainingRows
from kernet_core.models.kernet.default.additive import fit_additive
from kernet_core.models.kernet.default.encoder import DefaultEncoder, curve_angles, ramp_terms
from kernet_core.models.kernet.default.layout import EPSILON, TAU, Layout, choose_spread
from kernet_core.models.kernet.default.networks import WIDTH, fit_networks
from kernet_core.models.kernet.default.phases import Phases
from kernet_core.models.kernet.default.ramps import Ramps
from kernet_core.models.kernet.geometry import Geometry
from kernet_core.progress import Tracker
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.splits import assign_folds, sample_rows

_FOLDS = 4
_MAX_ROWS = 200_000
_MAX_CELLS = 2**24
_SMALL_ROWS = 20_000
_SHARE_PRICE = 2.0


def learn_geometry(
    rows: TrainingRows, encoding: Encoding, rng: np.random.Generator, tracker: Tracker
) -> Geometry:
    """Forecast curves with two kinds of model, and embed records by those curves."""
    limit = min(_MAX_ROWS, _MAX_CELLS // len(encoding.input_names))
    rows = rows[_sample(rows.y, limit, rng)]
    inputs = encoding.transform(rows.frame)
    phases = Phases.fit(rows.y, 8 if rows.y.n_events < 10_000 else 16)
    folds = assign_folds(rows.y, _FOLDS, rng, rows.people)
    few = slice(0, _SMALL_ROWS)

    ramps = Ramps.fit(
        inputs[few], phases[few], encoding, tracker.part(0, 0.05, "Finding thresholds")
    )
    shape = {
        name: torch.from_numpy(getattr(ramps, name))
        for name in ("source", "low", "high", "centre", "gain")
    }
    terms = ramp_terms(torch.from_numpy(inputs), **shape).contiguous().numpy()

    fitting = tracker.part(0.05, 0.35, "Fitting each feature's effect")
    additives = []
    for k in range(_FOLDS):
        kept = np.flatnonzero(folds != k)[:10000]
        part = fitting.part(k / _FOLDS, (k + 1) / _FOLDS)
        additives.append(fit_additive(terms[kept], phases[kept], ramps, part))
    networks = fit_networks(
        terms, phases, folds, _FOLDS, rng, tracker.part(0.35, 0.9, "Learning how features interact")
    )

    terms, phases, folds, y = terms[few], phases[few], folds[few], rows.y[few]
    simple = np.stack([additive(terms) for additive in additives])
    with torch.no_grad():
        flexible = networks(torch.from_numpy(terms)).numpy()
    own = folds, np.arange(len(folds))
    share = _network_share(simple[own], flexible[own], phases)
    blend = simple + share * (flexible - simple)
    seen, unseen = (
        curve_angles(torch.from_numpy(part), torch.from_numpy(phases.hazard)).numpy()
        for part in (blend.mean(axis=0), blend[own])
    )
    layout = Layout.principal(seen)
    choosing = tracker.part(0.9, 1, "Choosing the kernel's width")
    spread = choose_spread(layout(seen), layout(unseen), y, rng, choosing)
    layout = layout.scaled(spread)

    encoder = DefaultEncoder(terms.shape[1], _FOLDS, WIDTH, *layout.axes.shape)
    with torch.no_grad():
        networks.last *= share / _FOLDS
        networks.last_bias *= share / _FOLDS
    arrays = asdict(layout) | {
        "weight": (1 - share) * np.mean([additive.weight for additive in additives], axis=0),
        "bias": (1 - share) * np.mean([additive.bias for additive in additives], axis=0),
        "hazard": phases.hazard,
    }
    state = {name: torch.tensor(values) for name, values in arrays.items()}
    encoder.load_state_dict(shape | state | networks.state_dict(prefix="networks."))
    return Geometry(encoder, EPSILON, TAU)


def _sample(y: Outcome, limit: int, rng: np.random.Generator) -> Ints:
    """At most `limit` rows in random order, with rare events over-represented."""
    events, censored = np.flatnonzero(y.event), np.flatnonzero(~y.event)
    events = events[sample_rows(len(events), max(limit // 5, limit * len(events) // len(y)), rng)]
    censored = censored[sample_rows(len(censored), limit - len(events), rng)]
    return rng.permutation(np.r_[events, censored])


def _network_share(simple: Floats, flexible: Floats, phases: Phases) -> float:
    """The networks' part in the blend: its mean given the likelihood of the held-out rows."""
    shares = np.linspace(0, 1, 11)
    losses = np.array([phases.loss(simple + share * (flexible - simple)) for share in shares])
    losses += _SHARE_PRICE * shares
    return float(np.average(shares, weights=np.exp(losses.min() - losses)))
