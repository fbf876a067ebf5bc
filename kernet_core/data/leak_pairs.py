"""Columns that rebuild the follow-up time together with another: by ratio or by difference."""

import numpy as np
import pandas as pd

from kernet_core.arrays import Floats, Ints
from kernet_core.survival.splits import sample_rows

_ROWS = 2_000
_MAX_COLUMNS = 500
_MIN_ROWS = 15
_CLOSE = 0.93
# Each as a sum: whether of logarithms, and the sign of the second column.
_OPERATIONS = {
    "ratio": (True, -1),
    "product": (True, 1),
    "difference": (False, -1),
    "sum": (False, 1),
}


def find_rebuilders(
    numbers: dict[str, Floats], categories: dict[str, Ints], time: Floats
) -> dict[str, str]:
    """The column of each such pair that was made from the time, and how the pair rebuilds it."""
    if not numbers:
        return {}
    rows = sample_rows(len(time), _ROWS, np.random.default_rng(0))
    time = time[rows]
    tracking = {name: rank_correlation(values[rows], time) for name, values in numbers.items()}
    names = sorted(numbers, key=lambda name: -abs(tracking[name]))[:_MAX_COLUMNS]
    table = np.column_stack([numbers[name][rows] for name in names])
    found: dict[str, str] = {}
    for word, (in_logs, sign) in _OPERATIONS.items():
        values, target = (_log(table), _log(time)) if in_logs else (table, time)
        fit = _pair_correlations(values, target, sign)
        close = np.argwhere(fit > _CLOSE)
        for first, second in close[np.argsort(-fit[tuple(close.T)], kind="stable")]:
            pair = names[first], names[second]
            rebuilt = values[:, first] + sign * values[:, second]
            if found.keys().isdisjoint(pair) and rank_correlation(rebuilt, target) >= _CLOSE:
                for at in _culprits(word, *(abs(tracking[name]) for name in pair)):
                    found[pair[at]] = f"its {word} with '{pair[1 - at]}' rebuilds the time"
    for name in names:
        if name not in found and tracking[name] > 0.4:
            for other, levels in categories.items():
                if _proportional_within(_log(numbers[name][rows]), _log(time), levels[rows]):
                    found[name] = f"within each level of '{other}' it is a multiple of the time"
                    break
    return found


def rank_correlation(first: Floats, second: Floats) -> float:
    """Spearman's correlation over the rows that have both, or 0 where it is undefined."""
    both = ~(np.isnan(first) | np.isnan(second))
    if both.sum() < 3:
        return 0.0
    a, b = (_centred_ranks(values[both]) for values in (first, second))
    scale = np.sqrt((a @ a) * (b @ b))
    return float(a @ b / scale) if scale else 0.0


def _culprits(operation: str, first: float, second: float) -> tuple[int, ...]:
    """Which of a pair was made from the time, given how closely each follows it alone."""
    if operation in ("sum", "product"):
        return (int(second > first),)
    # Usually the total, or the age at the end. But price / price per day is the time too, and
    # where the start year follows the time, the end year may still tell the status.
    if second < max(0.6, first):
        return (0,)
    return (1,) if operation == "ratio" and first < 0.15 else (0, 1)


def _centred_ranks(values: Floats) -> Floats:
    _, at, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[at] - len(values) / 2


def _log(values: Floats) -> Floats:
    return np.log(np.where(values > 0, values, np.nan))


def _pair_correlations(table: Floats, time: Floats, sign: int) -> Floats:
    """Pearson's correlation of the time with column i + sign · column j, on their shared rows."""
    known = ~np.isnan(table) & ~np.isnan(time)[:, None]
    mask = known.astype(float)
    x = np.where(known, table, 0.0)
    x = (x - x.sum(axis=0) / mask.sum(axis=0).clip(1)) * mask
    t = np.nan_to_num(time)[:, None]
    n = mask.T @ mask
    with np.errstate(all="ignore"):
        mean_x, mean_t = x.T @ mask / n, (mask * t).T @ mask / n
        squares, products = (x * x).T @ mask / n, (x * t).T @ mask / n
        mean = mean_x + sign * mean_x.T
        variance = squares + squares.T + 2 * sign * (x.T @ x) / n - mean**2
        time_variance = (mask * t * t).T @ mask / n - mean_t**2
        fit = (products + sign * products.T - mean * mean_t) / np.sqrt(variance * time_variance)
        # Many pairs are tried, so on few rows only a near-perfect fit counts.
        sure = (1 - np.minimum(fit**2, 1)) ** (n / 2 - 1) * fit.size < 1e-6
    np.fill_diagonal(fit, 0)
    return np.where(sure & (n >= _MIN_ROWS) & np.isfinite(fit), fit, 0)


def _proportional_within(log_values: Floats, log_time: Floats, levels: Ints) -> bool:
    """Whether value / time is all but fixed within each level, as a total paid is within a plan."""
    rate = pd.Series(log_values - log_time).dropna()
    groups = levels[rate.index]
    if len(rate) < _MIN_ROWS + 3 * len(np.unique(groups)):
        return False
    spread = (rate - rate.groupby(groups).transform("mean")).std()
    return bool(spread < 0.2 * log_time[rate.index].std())
