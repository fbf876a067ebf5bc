"""Weighted pairs of a case and a control, and how many of them a risk puts in the right order."""

from dataclasses import dataclass

import numpy as np

from kernet_core.arrays import Floats, Ints
from kernet_core.errors import NotComputable
from kernet_core.survival.metrics.estimate import Estimate, fold_members, tie_ranks


@dataclass(frozen=True, eq=False)
class Pairs:
    """Each row with a weight in `cases` meets each with one in `controls`, and the two multiply.

    They meet if the case's `moment` is from the control's `since` and before its `until`, which
    are whole numbers. Without these, all meet.
    """

    cases: Floats
    controls: Floats
    window: tuple[Ints, Ints, Ints] | None = None

    def tally(self, ranks: Ints, rows: Ints) -> Floats:
        """For each of these rows, the weight of its well-ordered pairs and of all its pairs."""
        sums = np.zeros((2, len(rows)))
        cases, controls = self.cases[rows], self.controls[rows]
        if self.window is None:
            tied_cases, tied_controls = np.bincount(ranks, cases), np.bincount(ranks, controls)
            above = cases.sum() - tied_cases.cumsum() + tied_cases / 2
            below = tied_controls.cumsum() - tied_controls / 2
            sums[0] = cases * below[ranks] + controls * above[ranks]
            sums[1] = cases * controls.sum() + controls * cases.sum()
            return sums
        moment, since, until = (part[rows] for part in self.window)
        i, j = np.flatnonzero(cases), np.flatnonzero(controls)
        if not len(i) or not len(j):
            return sums
        # Those whose window closes later than a moment, less those whose window also opens later.
        late = j[since[j] > 0]
        ends, others = np.r_[until[j], since[late]], np.r_[j, late]
        signed = np.r_[controls[j], -controls[late]]
        sums[:, i] = cases[i] * _lower(ranks[others], signed, ends, ranks[i], moment[i] + 1, None)
        lower, total = _lower(ranks[i], cases[i], moment[i], ranks[j], since[j], until[j])
        sums[:, j] += controls[j] * np.array([total - lower, total])
        return sums


def well_ordered(risk: Floats, sets: list[Pairs], folds: Ints | None, nothing: str) -> Estimate:
    """The weighted share of pairs, within folds, whose case has the higher risk. Ties earn half."""
    sums = np.zeros((2, len(risk)))
    for rows in fold_members(folds, len(risk)):
        ranks = tie_ranks(risk[rows])
        sums[:, rows] += sum(pairs.tally(ranks, rows) for pairs in sets)
    return share_of_pairs(sums[0], sums[1], nothing)


def share_of_pairs(credit: Floats, pairs: Floats, nothing: str) -> Estimate:
    """From each row's sums, in which each pair was counted for both of its rows."""
    if not pairs.sum() > 1e-6:
        raise NotComputable(nothing)
    value = float(np.clip(credit.sum() / pairs.sum(), 0, 1))
    return Estimate.single(value, 2 * (credit - value * pairs) / pairs.sum())


def _lower(
    ranks: Ints, weights: Floats, keys: Ints, bars: Ints, first: Ints, stop: Ints | None
) -> Floats:
    """For each bar, the weight of lower ranks plus half that of equal ones, then the whole weight,
    among the items with keys from `first` and before `stop`.

    The items are split by one bit of their rank at a time, and each bar's range follows its own
    bit (a wavelet matrix), so no pair is visited.
    """
    order = np.argsort(keys, kind="stable")
    distinct, ranks = np.unique(ranks[order], return_inverse=True)
    weights, keys = weights[order], keys[order]
    place = np.searchsorted(distinct, bars)
    tied = distinct[np.minimum(place, len(distinct) - 1)] == bars
    low = np.searchsorted(keys, first)
    high = np.full(len(bars), len(keys)) if stop is None else np.searchsorted(keys, stop)
    running, zeros = np.zeros(len(keys) + 1), np.zeros(len(keys) + 1, dtype=np.intp)
    np.cumsum(weights, out=running[1:])
    lower, total = np.zeros(len(bars)), running[high] - running[low]
    for bit in reversed(range(len(distinct).bit_length())):
        clear, goes_up = (ranks >> bit) & 1 == 0, (place >> bit) & 1 == 1
        np.cumsum(weights * clear, out=running[1:])
        np.cumsum(clear, out=zeros[1:])
        lower += goes_up * (running[high] - running[low])
        low, high = (np.where(goes_up, zeros[-1] + e - zeros[e], zeros[e]) for e in (low, high))
        order = np.argsort(~clear, kind="stable")
        ranks, weights = ranks[order], weights[order]
    np.cumsum(weights, out=running[1:])
    return np.array([lower + tied * (running[high] - running[low]) / 2, total])
