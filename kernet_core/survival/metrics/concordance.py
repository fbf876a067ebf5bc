"""Antolini's time-dependent concordance, exact without visiting every pair.

Between two knots every curve is a straight line, so two curves that keep their order from the
first to the last of a run of events keep it throughout. One sort settles all such pairs for the
whole run, and only curves that may cross within it are compared one by one.
"""

from itertools import pairwise

import numpy as np

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.survival.causes import cause_position
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.metrics.estimate import (
    TIE,
    Estimate,
    check_cause,
    fold_members,
    scored,
    unit_values,
)
from kernet_core.survival.metrics.pairs import share_of_pairs
from kernet_core.survival.outcome import Outcome

# Up to this many pairs, comparing them all is quicker than sorting.
_FEW_PAIRS = 2**14
# Sorting one row costs about as much as comparing this many pairs.
_PAIRS_PER_SORTED_ROW = 8


def concordance(curves: SurvivalCurves, y: Outcome, cause: object = None) -> float:
    """The share of comparable pairs in which the earlier event had the higher risk by then.

    Forecasts equal up to rounding earn one half. An event is comparable with the rows at risk
    then: one censored at the same time, but neither another event then nor a later entrant. A
    competing event ends a row's time at risk, and so does the end of the curves.
    """
    return float(estimate_concordance(curves, y, None, cause).values[0])


def estimate_concordance(
    curves: SurvivalCurves, y: Outcome, folds: Ints | None = None, cause: object = None
) -> Estimate:
    """The concordance over the pairs within each fold, with each row's influence."""
    folds, (curves, y) = unit_values(folds, y), scored(curves, y)
    check_cause(curves, y, cause)
    y = y.censored_at(curves.follow_up).of_cause(cause_position(y.causes, cause))
    if curves.incidence is not None:
        curves = SurvivalCurves(curves.times, 1 - curves.risk(curves.times, cause))
    sums = np.zeros((2, len(y)))
    for rows in fold_members(folds, len(y)):
        sums += _sums(curves, rows, y.time[rows], y.event[rows])
        if len(late := rows[y.entries[rows] > 0]) and len(cases := rows[y.event[rows]]):
            # Take back the pairs of an event and a later entry. Standing each entry in as a
            # censored row finds them, along with the pairs of two events.
            both, times = np.r_[cases, late], np.r_[y.time[cases], y.entries[late]]
            sums -= _sums(curves, both, times, np.arange(len(both)) < len(cases))
            sums += _sums(curves, cases, y.time[cases], y.event[cases])
    nothing = "No event is followed by a longer time, so no pair can be compared."
    return share_of_pairs(sums[0], sums[1], nothing)


def _sums(curves: SurvivalCurves, rows: Ints, time: Floats, event: Bools) -> Floats:
    """For every curve, the credit and the number of its pairs among these rows."""
    order = np.lexsort((~event, time))
    rows, tally = rows[order], _Tally(time[order], event[order])
    parts = tally.credit(curves, rows), tally.pairs()
    return np.array([np.bincount(rows, part, len(curves)) for part in parts])


def _bars(survival: Floats) -> Floats:
    """Two bars per event, just under and just over its survival: all the lower, then the upper.

    A pair earns one half for each bar that the later row's survival clears.
    """
    margin = survival * TIE + np.finfo(float).tiny
    return np.concatenate([survival - margin, survival + margin])


class _Tally:
    """Counts the pairs that each row is in. Rows come in time order, events first at a tie."""

    def __init__(self, time: Floats, event: Bools) -> None:
        self.time, self.event = time, event
        changes = (np.diff(time) > 0) | np.diff(event)
        # An event is comparable with exactly the rows of a higher rank.
        self.rank = np.r_[0, changes.cumsum()]
        self.halves = np.zeros(len(time))
        # Each row's line in the present interval, and how far along it the row's own time lies.
        self.start, self.end, self.along = np.zeros((3, len(time)))

    def pairs(self) -> Floats:
        sizes, events = np.bincount(self.rank), np.bincount(self.rank, self.event)
        later, earlier_events = len(self.rank) - sizes.cumsum(), events.cumsum() - events
        return self.event * later[self.rank] + earlier_events[self.rank]

    def credit(self, curves: SurvivalCurves, rows: Ints) -> Floats:
        """Each row's concordant pairs, plus half of its tied ones."""
        knots = curves.times
        interval = np.searchsorted(knots, self.time)
        for right in np.unique(interval[self.event]):
            left = max(right - 1, 0)
            first, stop = np.searchsorted(interval, [right, right + 1])
            self.start[first:] = curves.survival[rows[first:], left]
            self.end[first:] = curves.survival[rows[first:], right]
            width = knots[right] - knots[left]
            self.along[first:stop] = (self.time[first:stop] - knots[left]) / width if width else 1
            self._within(first, stop)
            self._across(self._events(first, stop), slice(stop, len(rows)))
        return self.halves / 2

    def _events(self, first: int, stop: int) -> Ints:
        return first + np.flatnonzero(self.event[first:stop])

    def _survival(self, rows: Ints | slice, along: Floats) -> Floats:
        return self.start[rows] * (1 - along) + self.end[rows] * along

    def _within(self, first: int, stop: int) -> None:
        """Score the pairs among a run of rows, by halving it between two ranks."""
        cases = self._events(first, stop)
        if not len(cases) or self.rank[cases[0]] == self.rank[stop - 1]:
            return
        if len(cases) * (stop - first) <= _FEW_PAIRS:
            self._every_pair(cases, slice(first, stop))
            return
        rank = max(self.rank[(first + stop) // 2], self.rank[first] + 1)
        middle = int(np.searchsorted(self.rank, rank))
        self._within(first, middle)
        self._within(middle, stop)
        self._across(self._events(first, middle), slice(middle, stop))

    def _every_pair(self, cases: Ints, others: slice) -> None:
        lower, upper = _bars(self._survival(cases, self.along[cases])).reshape(2, -1, 1)
        theirs = self._survival(others, self.along[cases, None])
        halves = (theirs > lower).astype(np.int8) + (theirs > upper)
        halves *= self.rank[others] > self.rank[cases, None]
        self.halves[cases] += halves.sum(axis=1)
        self.halves[others] += halves.sum(axis=0)

    def _across(self, cases: Ints, others: slice) -> None:
        """Score a run of events against rows that all outlast them."""
        count = others.stop - others.start
        if len(cases) * count <= _FEW_PAIRS or len(cases) <= 2:
            self._every_pair(cases, others)
            return
        opening, closing = self.along[cases[[0, -1]]]
        early = self._survival(others, opening)
        order = np.argsort(early)
        early, late = early[order], self._survival(others, closing)[order]
        highest, lowest = np.maximum.accumulate(late), np.minimum.accumulate(late[::-1])[::-1]

        # In that order, rows before `low` stay under a case's bar and rows from `high` stay over.
        early_bar, late_bar = (_bars(self._survival(cases, at)) for at in (opening, closing))
        place = np.searchsorted(early, early_bar, "right")
        low = np.minimum(place, np.searchsorted(highest, late_bar, "right"))
        high = np.maximum(place, np.searchsorted(lowest, late_bar, "right"))
        excess = (high - low).sum() / (_PAIRS_PER_SORTED_ROW * count + _FEW_PAIRS)
        if excess > 2:
            # Unsettled pairs grow with the square of a run's length.
            cuts = np.linspace(0, len(cases), int(np.sqrt(excess)) + 2).astype(int)
            for first, stop in pairwise(cuts):
                self._across(cases[first:stop], others)
            return

        ordered = others.start + order
        self.halves[cases] += (count - high).reshape(2, -1).sum(axis=0)
        self.halves[ordered] += np.bincount(high, minlength=count + 1)[:-1].cumsum()
        self._unsettled(cases, ordered, low, high)

    def _unsettled(self, cases: Ints, ordered: Ints, low: Ints, high: Ints) -> None:
        """Compare each of the cases' bars with the rows `ordered[low:high]`, one by one."""
        sizes = high - low
        if not sizes.any():
            return
        along, ends = self.along[cases], sizes.cumsum()
        places = np.arange(ends[-1]) + np.repeat(high - ends, sizes)
        theirs = self._survival(ordered[places], np.repeat(np.tile(along, 2), sizes))
        clears = theirs > np.repeat(_bars(self._survival(cases, along)), sizes)
        cleared = np.r_[0, clears.cumsum()]
        self.halves[cases] += (cleared[ends] - cleared[ends - sizes]).reshape(2, -1).sum(axis=0)
        self.halves[ordered] += np.bincount(places, clears, len(ordered))
