"""Identifiers, known by their values. A name such as 'id' only lowers the bar."""

import numpy as np
import pandas as pd

from kernet_core.arrays import Floats
from kernet_core.data.features.kinds import MIN_LEVEL_ROWS
from kernet_core.data.features.sample import Column
from kernet_core.data.names import named_like_id

_MIN_ROWS_TO_JUDGE = 20


def is_numbering(name: str, values: Floats) -> bool:
    """Whole numbers that hardly repeat may be incomes, so they must also look handed out."""
    known = values[~np.isnan(values)]
    if (known % 1).any():
        return False
    distinct, n = np.unique(known), len(known)
    if len(distinct) < max(min(_MIN_ROWS_TO_JUDGE, len(values)), 0.1 * n):
        return False
    if (named := named_like_id(name)) or len(distinct) < _MIN_ROWS_TO_JUDGE:
        return named
    low, high, repeats = distinct[0], distinct[-1], n - len(distinct)
    # Measurements this close together would often coincide.
    due = n * n / (4 * np.ptp(np.quantile(distinct, [0.25, 0.75])))
    if due >= 7 and repeats <= 0.1 * min(due, n):
        return True
    width = len(str(int(high))) if low > 0 and len(str(int(low))) == len(str(int(high))) else 0
    # Measurements also bunch around a usual size, and amounts are often round.
    unevenness = np.abs((np.sort(known) - low) / (high - low) - np.linspace(0, 1, n)).max()
    flat, in_order = unevenness < 1.6 / np.sqrt(len(distinct)), (np.diff(known) >= 0).all()
    counted_off = low in (0, 1) and len(distinct) > 0.9 * high
    drawn = flat and (high >= 1e6 or width >= 6 or (in_order and (width >= 4 or counted_off)))
    prefixed = width >= 5 and high < 1.05 * low and repeats <= 0.1 * n
    return bool((drawn or prefixed) and (distinct % 10 == 0).mean() < 0.5)


def label_reason(name: str, column: pd.Series, sample: Column, n_people: int) -> str | None:
    """Why text is no category, if it is an identifier or free text."""
    counts = np.bincount(sample.values[~sample.blank].astype(int))
    many, each_its_own = len(counts) > _MIN_ROWS_TO_JUDGE, len(counts) == len(sample.values)
    # In a large cohort, a level can be rare in the sample and still have plenty of rows.
    if many and len(sample.values) < n_people and len(counts) < 0.9 * counts.sum():
        counts = column.value_counts().to_numpy() * n_people / len(column)
        counts = counts[counts > 0]
    if each_its_own or (many and counts[counts < MIN_LEVEL_ROWS].sum() > 0.5 * counts.sum()):
        wordy = np.mean([len(str(value).split()) for value in column[:1000].dropna()] or 0) > 3
        return "Free text." if wordy else "An identifier or a label: few rows share a value."
    if many and named_like_id(name) and len(counts) > 0.1 * n_people:
        return "An identifier."
    return None
