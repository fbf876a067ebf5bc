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
    that move records most, and the others act together.
    """

    inputs: Floats
    named: Ints

    @staticmethod
    def of(model: "SurvivalKernet") -> "Background":
        if model.clusters_ not in _known:
            wide = len(model.encoding_.input_names) > _WIDE_INPUTS
            inputs = _made_up(model, _WIDE_RECORDS if wide else _RECORDS)
            named = _strongest(model, inputs, _WIDE_NAMED if wide else _MAX_NAMED)
            _known[model.clusters_] = Background(inputs, named)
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


def _strongest(model: "SurvivalKernet", inputs: Floats, count: int) -> Ints:
    """Of the features that differ most between clusters, those that move records furthest."""
    encoding, clusters = model.encoding_, model.clusters_
    if len(encoding.features) <= count:
        return np.arange(len(encoding.features))
    centres, profiles = clusters.net.exemplars, clusters.counts.profiles
    centred = centres - np.average(centres, axis=0, weights=clusters.sizes)
    by_bin = ratio(np.square(profiles.T @ centred).sum(axis=1), profiles.sum(axis=0))
    apart = np.add.reduceat(by_bin, [where.start for where in encoding.bin_slices])
    candidates = np.argsort(-apart, kind="stable")[:_CANDIDATES]
    swapped = np.tile(inputs, (len(candidates), 1, 1))
    for records, feature in zip(swapped, candidates, strict=True):
        where = encoding.input_slices[feature]
        # Each value changes places with its opposite in rank, so that the swap tests its range.
        order = np.lexsort(inputs[:, where].T)
        records[order, where] = inputs[order[::-1], where]
    moved = model.embed_inputs(np.vstack(swapped)).reshape(len(candidates), len(inputs), -1)
    distance = np.square(moved - model.embed_inputs(inputs)).sum(axis=(1, 2))
    return np.sort(candidates[np.argsort(-distance, kind="stable")[:count]])
