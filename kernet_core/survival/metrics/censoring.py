"""Inverse-probability-of-censoring weights, and the times at which they can be trusted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.errors import NotComputable, OutcomeError
from kernet_core.survival.causes import cause_position
from kernet_core.survival.curves import SurvivalCurves, incidence_from
from kernet_core.survival.metrics.estimate import Estimate, tie_ranks
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.risk_table import RiskTable, Steps, ratio

ROWS_PER_STRATUM = 60
MAX_STRATA = 16
LEAST_CHANCE = 0.05
"""Rows with less chance than this of being followed to a time are not scored at it, unless
their stratum has under `FEW_LEFT` still event-free by then, so that little is unknown.
"""
FEW_LEFT = 0.1


class Censoring:
    """The chance of staying uncensored since entry. At a tied time, events come first.

    `forecasts` come from any model fitted to `y.censoring()`. They sort the rows into strata, as
    does the time of a late entry, and each stratum has its own Kaplan-Meier curve. So the weights
    add up, stay bounded, and ask only that the model put the rows in the right order.
    """

    def __init__(self, y: Outcome, forecasts: SurvivalCurves | None = None) -> None:
        if forecasts is not None and len(forecasts) != len(y):
            raise OutcomeError(
                f"There are {len(forecasts):,} censoring curves and {len(y):,} outcomes. "
                "Give one of each per row."
            )
        rows, self.y = y.units()
        y, total = self.y, int(np.clip(len(rows) // ROWS_PER_STRATUM, 2, MAX_STRATA))
        each = total if forecasts is None or y.entry is None else int(np.ceil(np.sqrt(total)))
        self.kinds = np.zeros(len(y), dtype=np.intp)
        if forecasts is not None:
            self.kinds = _bands(forecasts.time_lost(forecasts.follow_up)[rows], each)
        strata = self.kinds * each + (0 if y.entry is None else _bands(y.entry, each))
        self._members = [np.flatnonzero(strata == label) for label in np.unique(strata)]
        self._tally(Outcome(y.time - y.entries, y.ended))

    @property
    def plain(self) -> bool:
        """Whether one curve serves all, so that any subset's own Kaplan-Meier curve is unbiased."""
        return len(self._members) == 1 and self.y.entry is None

    def at(self, time: float, cause: object = None) -> "Fates":
        y = self.y
        ahead, reached = time - y.entries, np.empty(len(y), dtype=np.intp)
        for rows, times in zip(self._members, self._times, strict=True):
            reached[rows] = self._start[rows] + np.searchsorted(times, ahead[rows], "right")
        entered = (ahead > 0) | (y.entries == 0)
        chance = np.exp(self._logs[self._start] - self._logs[reached]) * (ahead <= self._limit)
        least = min(LEAST_CHANCE, chance[entered].max(initial=0) / 2)
        included = entered & ((chance > least) | self._settled)
        if not included.any():
            raise NotComputable(f"No row is followed to time {time:g}. Choose another time.")
        ended = y.ended & (y.time <= time)
        # At the very end of follow-up, those censored then are all that is known of survivors.
        known = ended | (y.time > time) | ((y.time == time) & self._last[self._step])
        passed = np.where(ended, self._step, reached)
        weights = (known & included) * np.exp(self._logs[passed] - self._logs[self._start])
        case = ended & (y.cause == cause_position(y.causes, cause) + 1)
        return Fates(
            self, time, cause, included, int((entered & ~included).sum()), case, weights, passed
        )

    def weights(self, time: float) -> Floats:
        """How many rows each stands for at this time: none once it is censored."""
        return self.at(time).weights

    def influence(self, direct: Floats, passed: Ints) -> Floats:
        """A row's influence on a weighted statistic, adding its effect on the others' weights.

        `direct` is the derivative of the statistic by the log of each row's weight, which is a
        product over its stratum's steps before `passed`.
        """
        size = len(self._logs)
        ends = np.bincount(self._start, direct, size) - np.bincount(passed, direct, size)
        later = ends.cumsum()[:-1] * ~self._last
        on_leaving = later / self._exposed
        on_staying = np.r_[0, np.cumsum(on_leaving - later / self._left)]
        staying = on_staying[self._step] - on_staying[self._start]
        return direct + staying + ~self.y.ended * on_leaving[self._step]

    def _tally(self, followed: Outcome) -> None:
        """The strata's steps are laid end to end, so that one running sum serves them all."""
        self._start, self._step = np.empty((2, len(followed)), dtype=np.intp)
        self._limit, self._times = np.empty(len(followed)), []
        self._settled = np.empty(len(followed), dtype=bool)
        exposed, left, offset = [], [], 0
        for rows in self._members:
            table = RiskTable.tally(followed[rows])
            self._start[rows] = offset
            self._step[rows] = offset + table.steps.spans(followed[rows]).last
            self._limit[rows] = table.steps.ends[-1]
            # At risk at a step are those both event-free and uncensored before it.
            before = np.r_[1, table.survival[:-1]]
            watched = table.at_risk >= LEAST_CHANCE * before * len(rows)
            self._settled[rows] = table.survival[watched][-1] < FEW_LEFT
            self._times.append(table.steps.middles)
            exposed.append(table.at_risk - table.ended)
            left.append(table.at_risk - table.ended - table.censored)
            offset += len(table.steps)
        self._last = np.concatenate(left) == 0
        self._exposed, self._left = (np.concatenate(part).clip(1) for part in (exposed, left))
        self._logs = np.r_[0, np.cumsum(np.log(self._exposed / self._left) * ~self._last)]


@dataclass(frozen=True, eq=False)
class Fates:
    """What is known at one time of the rows that are scored at it.

    A row is `included` if it has entered, and rows like it are followed that long; `n_unfollowed`
    fail the second test alone. A `case` had the cause by then, so a competing event is a known
    non-event. `weights` are 0 for rows that are censored by then or not included.
    """

    censoring: Censoring
    time: float
    cause: object
    included: Bools
    n_unfollowed: int
    case: Bools
    weights: Floats
    passed: Ints

    @property
    def y(self) -> Outcome:
        return self.censoring.y

    @cached_property
    def n_cases(self) -> int:
        return int((self.case & self.included).sum())

    def influence(self, direct: Floats) -> Floats:
        return self.censoring.influence(direct, self.passed)

    def mean(self, values: Floats, members: Floats | float = 1.0) -> Estimate:
        """The weighted mean of something that is known once a row's fate is."""
        weights = self.weights * members
        shares = ratio(weights, weights.sum())
        value = float(shares @ values) if weights.any() else np.nan
        return Estimate.single(value, self.influence(shares * (values - np.nan_to_num(value))))

    def observed(self, members: Floats) -> Floats:
        """The risk in sets of rows. `members` is shaped (sets, rows), and may hold fractions.

        Each set's own Aalen-Johansen estimate where that is unbiased, else its weighted share.
        """
        if not self.censoring.plain:
            return ratio(members @ (self.weights * self.case), members @ self.weights)
        y, k = self.y.censored_at(self.time), cause_position(self.y.causes, self.cause)
        tables = (RiskTable.tally(y, self._steps, weights=each * 1.0) for each in members)
        return np.array([incidence_from(table.hazards[k], table.survival)[-1] for table in tables])

    @cached_property
    def _steps(self) -> Steps:
        return Steps.at_each_time(self.y.censored_at(self.time))


def _bands(values: Floats, count: int) -> Ints:
    """Up to this many bands of about equal size. Tied values share one."""
    ranks = tie_ranks(values)
    sizes = np.bincount(ranks)
    middles = (sizes.cumsum() - sizes / 2) / len(values)
    return (middles * count).astype(np.intp)[ranks]


def scoring_window(y: Outcome, follow_up: float, cause: object = None) -> tuple[float, float]:
    """From the first event to the 90th percentile of the times, inside both follow-ups."""
    events = y.time[y.cause == cause_position(y.causes, cause) + 1]
    if not len(events):
        raise NotComputable("These rows have no events.")
    first, outlasted = events.min(), y.time[y.time < y.time.max()]
    if first > follow_up:
        raise NotComputable("Every event comes after the end of the model's follow-up.")
    if first == y.time.max():
        raise NotComputable("No row is followed for longer than the first event.")
    last = min(np.quantile(y.time, 0.9), outlasted.max(), follow_up)
    return float(first), float(max(first, last))


def valid_times(times: ArrayLike, y: Outcome, follow_up: float) -> Floats:
    """The times as an array, if both the curves and the rows reach each."""
    chosen, limit = np.asarray(times, dtype=float).ravel(), min(y.time.max(), follow_up)
    if not ((chosen >= 0) & (chosen <= limit * (1 + 1e-12))).all():
        raise NotComputable(
            f"Scores need times within these rows' follow-up ({y.time.max():g}) and the model's "
            f"follow-up ({follow_up:g}). Choose one from 0 to {limit:g}."
        )
    return np.minimum(chosen, limit)
