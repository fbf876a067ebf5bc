"""Made-up records that stand for the training cohort, from the counts that a model file keeps."""

from dataclasses import dataclass
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import logit

from kernet_core.arrays import Floats, Ints
from kernet_core.data.features.kinds import Feature, NumberFeature
from kernet_core.models.kernet.clusters import Clusters
from kernet_core.survival.risk_table import ratio

if TYPE_CHECKING:
    from kernet_core.models.kernet.estimator import SurvivalKernet

_RECORDS, _MAX_NAMED = 16, 24
# Every made-up record costs time in proportion to the table's width, so wide tables get fewer.
_WIDE_INPUTS, _WIDE_RECORDS, _WIDE_NAMED = 500, 6, 12
_CANDIDATES = 100
_known: "WeakKeyDictionary[Clusters, Background]" = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Background:
    """Encoded records whose columns each spread evenly over that feature's training values.

    `named` are the features that get a contribution of their own. In a wide table they are those
    that move records most, and the others act together. `strength` is how far each moves them.
    """

    inputs: Floats
    named: Ints
    strength: Floats

    @staticmethod
    def of(model: "SurvivalKernet") -> "Background":
        if model.clusters_ not in _known:
            wide = len(model.encoding_.input_names) > _WIDE_INPUTS
            inputs = _made_up(model, _WIDE_RECORDS if wide else _RECORDS)
            candidates = _candidates(model)
            strength = _strength(model, inputs, candidates)
            best = np.argsort(-strength, kind="stable")[: _WIDE_NAMED if wide else _MAX_NAMED]
            best = np.sort(best)
            _known[model.clusters_] = Background(inputs, candidates[best], strength[best])
        return _known[model.clusters_]


def _made_up(model: "SurvivalKernet", count: int) -> Floats:
    """A Latin hypercube: each feature takes evenly spaced quantiles, in an order of its own."""
    encoding, rng = model.encoding_, np.random.default_rng(0)
    totals, shares = model.counts_.profiles.sum(axis=0), (np.arange(count) + 0.5) / count
    columns = [
        feature.encode(_quantiles(feature, totals[where], rng.permutation(shares)))
        for feature, where in zip(encoding.features, encoding.bin_slices, strict=True)
    ]
    return np.hstack(columns).astype(np.float32)


def _quantiles(feature: Feature, rows_by_bin: Ints, shares: Floats) -> np.ndarray:
    below = rows_by_bin.cumsum() / rows_by_bin.sum()
    bins = np.searchsorted(below, shares)
    if not isinstance(feature, NumberFeature):
        return bins
    if feature.listed:
        return np.array([*feature.edges, feature.high, np.nan])[bins]
    # Straight lines on the logit scale give tails that thin out towards the extremes.
    known, least = below[-2] or 1.0, 0.5 / rows_by_bin.sum()
    knots, wanted = (
        logit((part / known).clip(least, 1 - least)) for part in (np.r_[0, below[:-1]], shares)
    )
    values = np.interp(wanted, knots, [feature.low, *feature.edges, feature.high])
    return np.where(bins == len(below) - 1, np.nan, values)


def _candidates(model: "SurvivalKernet") -> Ints:
    """The features that differ most between clusters, in the table's order."""
    clusters, starts = model.clusters_, [where.start for where in model.encoding_.bin_slices]
    centres, profiles = clusters.net.exemplars, clusters.counts.profiles
    centred = centres - np.average(centres, axis=0, weights=clusters.sizes)
    by_bin = ratio(np.square(profiles.T @ centred).sum(axis=1), profiles.sum(axis=0))
    return np.sort(np.argsort(-np.add.reduceat(by_bin, starts), kind="stable")[:_CANDIDATES])


def _strength(model: "SurvivalKernet", inputs: Floats, features: Ints) -> Floats:
    """How far the made-up records move when each feature's high and low values change places."""
    swapped = np.tile(inputs, (len(features), 1, 1))
    for records, feature in zip(swapped, features, strict=True):
        where = model.encoding_.input_slices[feature]
        order = np.lexsort(inputs[:, where].T)
        records[order, where] = inputs[order[::-1], where]
    moved = model.embed_inputs(np.vstack([*swapped])).reshape(len(features), len(inputs), -1)
    return np.linalg.norm(moved - model.embed_inputs(inputs), axis=(1, 2))
