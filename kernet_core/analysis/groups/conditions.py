"""Conditions on one feature: who meets them, how they combine, and how they are worded."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from kernet_core.arrays import Bools, Floats
from kernet_core.data.features.kinds import (
    CategoryFeature,
    Feature,
    NumberFeature,
    number_label,
    quantile_edges,
)
from kernet_core.data.rows import CLOCK
from kernet_core.storage.summary import Condition

_CUTS = 20
# A year in months, weeks and days. Renewals make states that come round with it.
_YEARS, _MOST_YEARS = (12.0, 52.18, 365.25), 30


def questions(feature: Feature, values: Floats | None = None) -> list[Condition]:
    """What can be asked of a feature. Given its values, numbers are cut finer than quintiles."""
    name = feature.name
    if isinstance(feature, CategoryFeature):
        return [Condition(name, codes=(code,)) for code in np.flatnonzero(feature.shares).tolist()]
    edges = list(feature.edges)
    if values is not None and not feature.listed:
        known = values[~np.isnan(values)]
        if len(known) and known.min() < known.max():
            edges = quantile_edges(known, _CUTS).tolist()
    asked = [Condition(name, low=edge) for edge in edges]
    if feature.has_blanks:
        asked += [Condition(name, high=edge) for edge in edges]
        asked.append(Condition(name, np.inf, -np.inf, blank=True))
    if name == CLOCK and values is not None:
        for year in _YEARS:
            if year < feature.high < _MOST_YEARS * year and np.ptp(within := values % year) > 0:
                cuts = quantile_edges(within, _CUTS).tolist()
                asked += [Condition(name, low=cut, period=year) for cut in cuts]
    return asked


def meets(feature: Feature, condition: Condition, values: Floats) -> Bools:
    """Whether each value, as the feature reads it, meets the condition."""
    if isinstance(feature, CategoryFeature):
        return np.isin(np.arange(len(feature.shares)), condition.codes)[values]
    values = values % condition.period if condition.period else values
    inside = (values > condition.low) & (values <= condition.high)
    return inside | np.isnan(values) if condition.blank else inside


def bin_values(feature: Feature) -> Floats:
    """A value from each of the feature's bins."""
    if isinstance(feature, CategoryFeature):
        return np.arange(len(feature.shares))
    return np.array([*feature.edges, feature.high, np.nan])


def opposite(feature: Feature, question: Condition) -> Condition:
    """Met by exactly those who do not meet one of `questions`."""
    if isinstance(feature, CategoryFeature):
        others = tuple(code for code in range(len(feature.shares)) if code not in question.codes)
        return replace(question, codes=others)
    if question.blank:
        return Condition(question.feature)
    if np.isfinite(question.low):
        return replace(question, low=-np.inf, high=question.low, blank=True)
    return replace(question, low=question.high, high=np.inf, blank=True)


def merged(conditions: Iterable[Condition]) -> list[Condition]:
    """The same demands, with each feature named once."""
    found: dict[tuple[str, float], Condition] = {}
    for new in conditions:
        old = found.get(key := (new.feature, new.period), new)
        codes = tuple(code for code in old.codes if code in new.codes)
        low, high = max(old.low, new.low), min(old.high, new.high)
        found[key] = replace(new, low=low, high=high, blank=old.blank and new.blank, codes=codes)
    return list(found.values())


def worded(feature: Feature, condition: Condition) -> str:
    """Such as "age over 40 and up to 60", or "stage = II or III"."""
    if isinstance(feature, NumberFeature):
        within = f" (within each {condition.period:.0f})" * bool(condition.period)
        return f"{feature.name}{within} {_range_words(feature, condition)}"
    labels, seen = feature.bin_labels, np.flatnonzero(feature.shares)
    inside = [labels[code] for code in seen if code in condition.codes]
    outside = [labels[code] for code in seen if code not in condition.codes]
    if len(inside) <= max(2, len(outside)):
        return f"{feature.name} {_one_of(inside)}"
    return f"{feature.name} other than {' or '.join(outside)}"


def _range_words(feature: NumberFeature, condition: Condition) -> str:
    low, high = condition.low, condition.high
    if low >= high:
        return "blank"
    bounds = [("over", low), ("up to", high)]
    words = " and ".join(f"{word} {number_label(at)}" for word, at in bounds if np.isfinite(at))
    if not words:
        return "not blank"
    listed = [value for value in (*feature.edges, feature.high) if low < value <= high]
    if feature.listed and not condition.period and len(listed) <= 2:
        words = _one_of(list(map(number_label, listed)))
    elif high == feature.low:
        words = _one_of([number_label(high)])
    return words + " or blank" * (condition.blank and feature.has_blanks)


def _one_of(labels: Sequence[str]) -> str:
    return f"= {' or '.join(labels)}"
