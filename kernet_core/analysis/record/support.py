"""How much stands behind each forecast, and the flag that says when it is little."""

from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.data.features.kinds import Feature, NumberFeature
from kernet_core.models.kernet.counts import PSEUDO_RECORDS

if TYPE_CHECKING:
    from kernet_core.models.kernet.estimator import SurvivalKernet

FEW_RECORDS = 10
SUPPORTED = "ok"
NO_FORECAST = "no forecast"
_NEW_LEVEL, _NEW_RANGE, _NEW_BLANK = np.array([1, 2, 4], dtype=np.uint8)


@dataclass(frozen=True, eq=False)
class Backing:
    """Per row: the kernel-weighted number at risk, and the leading clusters (-1 for none)."""

    similar: Floats
    clusters: Ints
    shares: Floats


def step_after(model: "SurvivalKernet", elapsed: Floats | None) -> Ints:
    """The time step in which the forecast from `elapsed` on begins."""
    if elapsed is None:
        return np.zeros(1, dtype=np.intp)
    return np.minimum(np.searchsorted(model.grid_.ends, elapsed, "right"), len(model.grid_) - 1)


def backing(
    weights: Floats | sparse.csr_array, at_risk: Floats, steps: Ints, n_leading: int
) -> Backing:
    """A cluster's share is its weight times its people at risk, over the sum of all of them.

    `weights` is a block of `Net.weights`, and `at_risk` is shaped (steps, clusters).
    """
    rows = np.arange(len(steps))
    if isinstance(weights, sparse.csr_array):
        # The index gives every row the same number of neighbours.
        ids = weights.indices.reshape(len(rows), -1)
        supply = weights.data.reshape(ids.shape) * at_risk[steps[:, None], ids]
    else:
        ids = np.broadcast_to(np.arange(weights.shape[1]), weights.shape)
        supply = weights * at_risk[steps if np.ptp(steps) else steps[0]]
    similar = supply.sum(axis=1)
    clusters = np.empty((len(rows), n_leading), dtype=np.int32)
    shares = np.empty(clusters.shape)
    for place in range(n_leading):
        best = supply.argmax(axis=1)
        clusters[:, place] = ids[rows, best]
        shares[:, place] = supply[rows, best] / (similar + PSEUDO_RECORDS)
        supply[rows, best] = 0
    return Backing(similar, np.where(shares > 0, clusters, -1), shares)


def similar_at(weights: Floats | sparse.csr_array, at_risk: Floats, steps: Ints) -> Floats:
    """Each row's kernel-weighted number at risk in its step. Quickest if few steps differ."""
    distinct, place = np.unique(steps, return_inverse=True)
    return (weights @ at_risk[distinct].T)[np.arange(len(steps)), place]


def unfamiliar_values(model: "SurvivalKernet", frame: pd.DataFrame) -> dict[str, Ints]:
    """For each feature, how each row's value is unlike any in training; 0 where it is not."""
    pairs = zip(model.encoding_.features, model.encoding_.read(frame), strict=True)
    return {feature.name: _novelty(feature, values) for feature, values in pairs}


def support_flags(
    model: "SurvivalKernet", similar: Floats, unfamiliar: dict[str, Ints]
) -> pd.Categorical:
    """`similar` is NaN for a row that has no forecast."""
    novelty = reduce(np.bitwise_or, unfamiliar.values())
    reasons = {
        NO_FORECAST: np.isnan(similar),
        "no neighbour": similar == 0,
        "few neighbours": (similar > 0) & (similar < FEW_RECORDS),
        "unseen or rare level": novelty & _NEW_LEVEL > 0,
        "value outside the training range": novelty & _NEW_RANGE > 0,
        "blank where training had none": novelty & _NEW_BLANK > 0,
    }
    return join_reasons(reasons, otherwise=SUPPORTED)


def _novelty(feature: Feature, values: np.ndarray) -> Ints:
    if isinstance(feature, NumberFeature):
        kind, new_blank = _NEW_RANGE, np.isnan(values) & (not feature.has_blanks)
    else:
        kind, new_blank = _NEW_LEVEL, (values > len(feature.levels)) & (not feature.shares[-1])
    return kind * feature.unfamiliar(values) | _NEW_BLANK * new_blank


def join_reasons(reasons: dict[str, Bools], otherwise: str) -> pd.Categorical:
    """Each row's reasons as one text, without building a string per row."""
    codes = sum(applies.astype(np.intp) << bit for bit, applies in enumerate(reasons.values()))
    texts = [
        "; ".join(text for bit, text in enumerate(reasons) if code >> bit & 1) or otherwise
        for code in range(2 ** len(reasons))
    ]
    return pd.Categorical.from_codes(codes, pd.Index(texts))
