"""Columns that rebuild the follow-up time together with others, as a total and a price do."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.phrases import quoted_list
from kernet_core.survival.splits import sample_rows

_ROWS = 2_000
_MAX_COLUMNS = 500
_MIN_ROWS = 15
_CLOSE = 0.93
_CLOSE_BLEND = 0.88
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
    scales = {False: (table, time), True: (_log(table), _log(time))}
    moments = {in_logs: _Moments.of(*scale) for in_logs, scale in scales.items()}
    for word, (in_logs, sign) in _OPERATIONS.items():
        (values, target), fit = scales[in_logs], moments[in_logs].fit_of_sum(sign)
        close = np.argwhere(fit > _CLOSE)
        for first, second in close[np.argsort(-fit[tuple(close.T)], kind="stable")]:
            pair = names[first], names[second]
            rebuilt = values[:, first] + sign * values[:, second]
            if found.keys().isdisjoint(pair) and rank_correlation(rebuilt, target) >= _CLOSE:
                for at in _culprits(word, *(abs(tracking[name]) for name in pair)):
                    found[pair[at]] = f"its {word} with '{pair[1 - at]}' rebuilds the time"
    for in_logs, (values, target) in scales.items():
        free = np.array([name not in found for name in names])
        while blend := _blend(values, target, moments[in_logs], free):
            culprit, *others = blend
            partners = quoted_list([names[at] for at in others])
            found[names[culprit]] = f"together with {partners} it rebuilds the time"
            free[culprit] = False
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
    first, second = first[both], second[both]
    if len(first) < 3 or not (np.ptp(first) and np.ptp(second)):
        return 0.0
    return float(np.corrcoef(rankdata(first), rankdata(second))[0, 1])


def _culprits(operation: str, first: float, second: float) -> tuple[int, ...]:
    """Which of a pair was made from the time, given how closely each follows it alone."""
    if operation in ("sum", "product"):
        return (int(second > first),)
    # Usually the total, or the age at the end. But price / price per day is the time too, and
    # where the start year follows the time, the end year may still tell the status.
    if second < max(0.6, first):
        return (0,)
    return (1,) if operation == "ratio" and first < 0.15 else (0, 1)


def _log(values: Floats) -> Floats:
    return np.log(np.where(values > 0, values, np.nan))


@dataclass(frozen=True, eq=False)
class _Moments:
    """Entry (i, j) is about column i and the time, on the rows that also have column j."""

    rows: Floats
    variance: Floats
    covariance: Floats
    with_time: Floats
    time_variance: Floats

    @classmethod
    def of(cls, table: Floats, time: Floats) -> "_Moments":
        known = ~np.isnan(table) & ~np.isnan(time)[:, None]
        mask = known.astype(float)
        x = np.where(known, table, 0.0)
        x = (x - x.sum(axis=0) / mask.sum(axis=0).clip(1)) * mask
        t = np.nan_to_num(time)[:, None]
        n = (mask.T @ mask).clip(1)
        with np.errstate(all="ignore"):
            mean, mean_t = x.T @ mask / n, (mask * t).T @ mask / n
            return cls(
                n,
                (x * x).T @ mask / n - mean**2,
                x.T @ x / n - mean * mean.T,
                (x * t).T @ mask / n - mean * mean_t,
                (mask * t * t).T @ mask / n - mean_t**2,
            )

    @np.errstate(all="ignore")
    def fit_of_sum(self, sign: Floats | int) -> Floats:
        """Pearson's correlation of the time with column i + sign · column j."""
        variance = self.variance + sign**2 * self.variance.T + 2 * sign * self.covariance
        fit = (self.with_time + sign * self.with_time.T) / np.sqrt(variance * self.time_variance)
        np.fill_diagonal(fit, 0)
        return np.where(_is_sure(fit, self.rows, fit.size), fit, 0)

    @property
    @np.errstate(all="ignore")
    def best_weight(self) -> Floats:
        """The weight of column j beside column i that fits the time best."""
        own = self.with_time * self.variance.T - self.with_time.T * self.covariance
        return own.T / own


def _is_sure(fit: Floats | float, rows: Floats | int, tries: int) -> Bools:
    """Many combinations are tried, so on few rows only a near-perfect fit counts."""
    chance = (1 - np.minimum(np.square(fit), 1)) ** np.maximum(rows / 2 - 2, 0) * tries
    return np.isfinite(fit) & (rows >= _MIN_ROWS) & (chance < 1e-6)


def _blend(table: Floats, time: Floats, moments: _Moments, free: Bools) -> list[int]:
    """Two or three columns that rebuild the time with any weights, the one made from it first.

    An age at the end in days, less the age at the start in years, is such a blend.
    """
    fit = np.abs(moments.fit_of_sum(moments.best_weight)) * np.outer(free, free)
    pair = [int(at) for at in np.unravel_index(fit.argmax(), fit.shape)]
    if fit.max() < 0.5:
        return []
    thirds = [[*pair, at] for at in np.flatnonzero(free).tolist() if at not in pair]
    for columns in (pair, *thirds):
        complete = ~np.isnan(table[:, columns].sum(axis=1) + time)
        values = np.vstack([time, *table[:, columns].T])[:, complete]
        if complete.sum() < _MIN_ROWS or not np.ptp(values, axis=1).all():
            continue
        correlations = np.corrcoef(values)
        alone = correlations[0, 1:]
        weights = np.linalg.lstsq(correlations[1:, 1:], alone)[0]
        # Honest predictors explain at most the sum of their shares. In a leak, the others
        # cancel what the culprit holds besides the time.
        if weights @ alone < max(_CLOSE_BLEND**2, alone @ alone + 0.15):
            continue
        fit = rank_correlation((weights / values[1:].std(axis=1)) @ values[1:], values[0])
        if fit >= _CLOSE_BLEND and _is_sure(fit, complete.sum(), len(free) ** len(columns)):
            return [columns[at] for at in np.argsort(-weights)]
    return []


def _proportional_within(log_values: Floats, log_time: Floats, levels: Ints) -> bool:
    """Whether value / time is all but fixed within each level, as a total paid is within a plan."""
    rate = pd.Series(log_values - log_time).dropna()
    groups = levels[rate.index]
    if len(rate) < _MIN_ROWS + 3 * len(np.unique(groups)):
        return False
    spread = (rate - rate.groupby(groups).transform("mean")).std()
    return bool(spread < 0.2 * log_time[rate.index].std())
