"""How much stands behind each forecast, and the flag that says when it is little."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.data.features import NumberFeature
from kernet_core.models.kernet.counts import PSEUDO_RECORDS

if TYPE_CHECKING:
    from kernet_core.models.kernet.estimator import SurvivalKernet

FEW_RECORDS = 10
SUPPORTED = "ok"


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


def backing(weights: Floats | sparse.csr_array, at_risk: Floats, n_leading: int) -> Backing:
    """A cluster's share is its weight times its people at risk, over the sum of all of them."""
    supply = (weights.toarray() if isinstance(weights, sparse.csr_array) else weights) * at_risk
    similar, rows = supply.sum(axis=1), np.arange(len(supply))
    clusters = np.empty((len(supply), n_leading), dtype=np.int32)
    shares = np.empty(clusters.shape)
    for place in range(n_leading):
        clusters[:, place] = best = supply.argmax(axis=1)
        shares[:, place] = supply[rows, best] / (similar + PSEUDO_RECORDS)
        supply[rows, best] = 0
    return Backing(similar, np.where(shares > 0, clusters, -1), shares)


def unfamiliar_values(model: "SurvivalKernet", frame: pd.DataFrame) -> dict[str, Bools]:
    """For each feature, the rows whose value is outside its training range or levels."""
    pairs = zip(model.encoding_.features, model.encoding_.read(frame), strict=True)
    return {feature.name: feature.unfamiliar(values) for feature, values in pairs}


def support_flags(
    model: "SurvivalKernet", similar: Floats, unfamiliar: dict[str, Bools]
) -> pd.Categorical:
    new_level, new_range = np.zeros((2, len(similar)), dtype=bool)
    for feature in model.encoding_.features:
        kind = new_range if isinstance(feature, NumberFeature) else new_level
        kind |= unfamiliar[feature.name]
    reasons = {
        "no neighbour": similar == 0,
        "few neighbours": (similar > 0) & (similar < FEW_RECORDS),
        "unseen or rare level": new_level,
        "value outside the training range": new_range,
    }
    return join_reasons(reasons, otherwise=SUPPORTED)


def join_reasons(reasons: dict[str, Bools], otherwise: str) -> pd.Categorical:
    """Each row's reasons as one text, without building a string per row."""
    codes = sum(applies.astype(np.intp) << bit for bit, applies in enumerate(reasons.values()))
    texts = [
        "; ".join(text for bit, text in enumerate(reasons) if code >> bit & 1) or otherwise
        for code in range(2 ** len(reasons))
    ]
    return pd.Categorical.from_codes(codes, pd.Index(texts))
