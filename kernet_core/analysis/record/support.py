"""How much stands behind each forecast, and the flag that says when it is little."""

from functools import reduce
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.data.features.kinds import Feature, NumberFeature

if TYPE_CHECKING:
    from kernet_core.models.kernet.estimator import SurvivalKernet

FEW_RECORDS, THIN_RECORDS = 10, 30
SUPPORTED = "ok"
NO_FORECAST = "no forecast"
_NEW_LEVEL, _NEW_RANGE, _NEW_BLANK = np.array([1, 2, 4], dtype=np.uint8)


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
        "thin evidence": (similar >= FEW_RECORDS) & (similar < THIN_RECORDS),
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
