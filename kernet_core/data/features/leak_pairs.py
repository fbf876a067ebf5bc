"""Columns that rebuild the follow-up time together with others, as a total and a price do."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from kernet_core.arrays import Floats
from kernet_core.data.features.sample import Column
from kernet_core.phrases import quoted_list
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.splits import sample_rows

_ROWS = 2_000
_MAX_COLUMNS = 300
_MAX_PAIRS = 30
_MIN_ROWS = 15
_CLOSE, _EXACT = 0.88, 0.98


def find_rebuilders(columns: dict[str, Column], y: Outcome) -> dict[str, str]:
    """The columns that were made from the time, and what each rebuilds it with."""
    rows = sample_rows(len(y), _ROWS, np.random.default_rng(0))
    y = y[rows]
    numbers = {name: column.values[rows] for name, column in columns.items() if column.is_number}
    tracking = {name: abs(rank_correlation(values, y.time)) for name, values in numbers.items()}
    names = sorted(numbers, key=lambda name: -tracking[name])[:_MAX_COLUMNS]
    table = pd.DataFrame({name: numbers[name] for name in names})
    found: dict[str, str] = {}
    for span in clocks(y) if len(names) > 1 else ():
        # A blend of logarithms is a product or a ratio.
        for values, time in ((_log(table), _log(span.time)), (table, span.time)):
            for blend in _blends(values.drop(columns=list(found)), time, span):
                culprits = [name for name in _culprits(blend, tracking) if columns[name].is_scale]
                for name in culprits if found.keys().isdisjoint(blend) else ():
                    partners = quoted_list([other for other in blend if other != name])
                    found[name] = f"together with {partners} it rebuilds the time"
    for name in names:
        if name not in found and columns[name].is_scale and tracking[name] > 0.4:
            for other, column in columns.items():
                if not column.is_scale and _is_multiple(numbers[name], column.levels[rows], y):
                    found[name] = f"within each level of '{other}' it is a multiple of the time"
                    break
    return found


def clocks(y: Outcome) -> list[Outcome]:
    """With late entry, the time since entry gives the outcome away as the time itself does."""
    return [y] if y.entry is None else [y, Outcome(y.time - y.entry, y.ended)]


def follows(values: Floats, y: Outcome) -> float:
    """How closely values follow the time, or 0 if the entry, which is known, explains them."""
    strength = abs(rank_correlation(values, y.time))
    known = 0 if y.entry is None else rank_correlation(values, y.entry)
    return strength if 1 - strength**2 < 0.5 * (1 - known**2) or y.entry is None else 0.0


def rank_correlation(first: Floats, second: Floats) -> float:
    """Spearman's correlation over the rows that have both, or 0 where it is undefined."""
    both = ~(np.isnan(first) | np.isnan(second))
    first, second = first[both], second[both]
    if len(first) < 3 or not (np.ptp(first) and np.ptp(second)):
        return 0.0
    return float(np.corrcoef(rankdata(first), rankdata(second))[0, 1])


def _blends(table: pd.DataFrame, time: Floats, y: Outcome) -> Iterator[list[str]]:
    """Sets of two or three columns that rebuild the time with any weights, the largest first."""
    names = list(table)
    every = np.column_stack([time, table.to_numpy()])
    related = pd.DataFrame(every).corr(min_periods=_MIN_ROWS).to_numpy()
    alone, between = related[:1, 1:], related[1:, 1:]
    fit = (alone**2 + alone.T**2 - 2 * alone * alone.T * between) / (1 - between**2).clip(1e-6)
    fit = np.triu(np.nan_to_num(fit), 1)
    best = np.argsort(-fit, axis=None)[: min(_MAX_PAIRS, (fit > 0.25).sum())]
    pairs = np.column_stack(np.unravel_index(best, fit.shape)).tolist()
    thirds = [[*pair, at] for pair in pairs[:1] for at in range(len(names)) if at not in pair]
    for blend in (*pairs, *thirds):
        values = every[:, [0, *(at + 1 for at in blend)]]
        complete = ~np.isnan(values).any(axis=1)
        values = values[complete].T
        if complete.sum() < _MIN_ROWS or not np.ptp(values, axis=1).all():
            continue
        own, *others = np.corrcoef(values)[:, 1:]
        weights = np.linalg.lstsq(np.array(others), own)[0]
        # Honest predictors explain at most the sum of their shares. In a leak, the others
        # cancel what the culprit holds besides the time.
        bar = _CLOSE if 1 - weights @ own < 0.5 * (1 - own @ own) else _EXACT
        if weights @ own < bar**2:
            continue
        strength = follows((weights / values[1:].std(axis=1)) @ values[1:], y[complete])
        # Many blends are tried, so on few rows only a near-perfect fit counts.
        luck = (1 - strength**2) ** (complete.sum() / 2 - 2) * len(names) ** len(blend)
        if strength >= bar and luck < 1e-6:
            yield [names[blend[at]] for at in np.argsort(-weights)]


def _culprits(blend: list[str], tracking: dict[str, float]) -> list[str]:
    """Usually the total, or the age at the end. But price / price per day is the time too, and
    where the start year follows the time, the end year may still tell the status.
    """
    first, last = tracking[blend[0]], tracking[blend[-1]]
    if last < max(0.6, first):
        return blend[:1]
    return blend[-1:] if first < 0.15 else [blend[0], blend[-1]]


def _is_multiple(values: Floats, levels: np.ndarray, y: Outcome) -> bool:
    """Whether value / time is all but fixed within each level, as a total paid is within a plan."""
    rate = pd.Series(_log(values) - _log(y.time))
    if rate.count() < _MIN_ROWS + 3 * len(np.unique(levels)):
        return False
    usual = rate.groupby(levels).transform("mean").to_numpy()
    return follows(_log(values) - usual, y) >= _EXACT


def _log(values: Any) -> Any:
    return np.log(values * np.where(values > 0, 1, np.nan))
