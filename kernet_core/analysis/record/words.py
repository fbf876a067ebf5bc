"""A record's values, and changes in its risk, as people word them."""

import numpy as np
import pandas as pd

from kernet_core.data.features.kinds import BLANK, Feature, NumberFeature
from kernet_core.data.levels import level_label


def value_texts(feature: Feature, column: pd.Series) -> list[str]:
    """The values as the user gave them, even those that training never met."""
    values = feature.read(column)
    if column.dtype.kind == "M":
        return column.dt.strftime("%Y-%m-%d").fillna(BLANK).tolist()
    if isinstance(feature, NumberFeature):
        return [number_text(value) for value in values]
    labels, unseen = feature.bin_labels, feature.unfamiliar(values)
    return [
        level_label(given) if new else labels[code]
        for given, code, new in zip(column, values, unseen, strict=True)
    ]


def number_text(value: float) -> str:
    if np.isnan(value):
        return BLANK
    digits = 15 if abs(value) >= 1000 else 4
    rounded = round(value, 1) if abs(value) >= 1000 else value
    return np.format_float_positional(rounded, digits, fractional=False, trim="-")


def points_text(change: float) -> str:
    """A change in risk, in percentage points."""
    points = 100 * change
    digits = 0 if abs(points) >= 9.95 else 1 if abs(points) >= 0.095 else 2
    return f"{points:+.{digits}f} points"
