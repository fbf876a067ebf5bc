"""Each input's log hazard ratio over time, as a contrast that a reader can put into words."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from kernet_core.arrays import Floats
from kernet_core.data.features.encoding import Encoding
from kernet_core.data.features.kinds import BLANK, CategoryFeature, Feature
from kernet_core.models.gp.forecast import BAND_QUANTILES
from kernet_core.models.gp.links import Link


def effect_table(
    encoding: Encoding, centre: Floats, times: Floats, coefficients: Floats, link: Link
) -> pd.DataFrame:
    """Compare two records that differ in one feature and are average in the others.

    `coefficients` is shaped (times, the intercept and the inputs, draws).
    """
    tables = []
    for feature, where in zip(encoding.features, encoding.input_slices, strict=True):
        own = coefficients[:, 1:][:, where]
        for label, *records in _contrasts(feature):
            changed, reference = (
                link.ratio(coefficients[:, 0] + (record - centre[where]) @ own)
                for record in records
            )
            draws = np.log(changed / reference)
            lower, upper = np.quantile(draws, BAND_QUANTILES, axis=1)
            names = {"feature": feature.name, "input": label, "time": times}
            values = {"effect": draws.mean(axis=1), "lower": lower, "upper": upper}
            tables.append(pd.DataFrame(names | values))
    return pd.concat(tables, ignore_index=True)


def _contrasts(feature: Feature) -> Iterator[tuple[str, Floats, Floats]]:
    """A label, then the feature's inputs in the changed record and in the reference."""
    if isinstance(feature, CategoryFeature):
        codes, labels = np.flatnonzero(feature.shares), feature.bin_labels
        reference, *others = feature.encode(codes)
        for code, inputs in zip(codes[1:], others, strict=True):
            yield f"{feature.name}: {labels[code]} vs {labels[codes[0]]}", inputs, reference
        return
    values = [feature.mean + feature.scale, feature.mean, np.nan, feature.median]
    raised, mean, blank, median = feature.encode(np.array(values))
    if feature.high > feature.low:
        yield f"{feature.name}: per SD ({_short(feature.scale)})", raised, mean
    if feature.has_blanks:
        yield f"{feature.name}: {BLANK} vs {_short(feature.median)}", blank, median


def _short(value: float) -> str:
    return np.format_float_positional(value, precision=4, fractional=False, trim="-")
