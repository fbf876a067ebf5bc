"""Columns that give the outcome away, told apart from columns that predict it well.

An honest predictor shifts the odds. A leak settles the status or rebuilds the time, and does so
on more rows than chance could arrange in any of the file's columns.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc, gammaln, xlogy

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.data.features import MIN_LEVEL_ROWS
from kernet_core.data.leak_pairs import find_rebuilders, rank_correlation
from kernet_core.data.names import name_words
from kernet_core.data.table import column_type
from kernet_core.survival.outcome import Outcome

_MAX_LISTED_NUMBERS = 12
_AFTERMATH = re.compile(
    r"dead|death|\b(died|deceased|vital status|alive|churn(ed)?|cancell?(ed|ation)|relapsed?"
    r"|recurrence|recurred|progression|censor(ed)?|cnsr|outcome|event|follow ?up|fu|survival"
    r"|os|pfs|dfs|rfs|dss|efs|dfi|pfi|[a-z]{0,2}time)\b"
)
_BEFOREHAND = re.compile(
    r"\b(prior|previous|past|history|family|baseline|score|risk|predicted|expected|estimated?)\b"
)


def find_leaks(frame: pd.DataFrame, outcome: Outcome) -> dict[str, str]:
    """The leaking columns, each with its reason."""
    judge = _Judge(
        outcome,
        chance=min(1e-4, 0.002 / max(frame.shape[1], 1)),
        due_events=_cumulative_hazard(outcome.time, outcome.event),
        due_censorings=_cumulative_hazard(outcome.time, ~outcome.event, after=outcome.event),
    )
    leaks, numbers, categories = {}, {}, {}
    for name in frame.columns:
        column = frame[name]
        values = _as_floats(column) if column_type(column) == "number" else None
        levels = _levels(column, values)
        if reason := judge.reason(name, column.isna().to_numpy(), levels, values):
            leaks[name] = f"Gives the outcome away: {reason}."
        elif values is not None:
            numbers[name] = values
        else:
            categories[name] = levels
    rebuilders = find_rebuilders(numbers, categories, outcome.time)
    return leaks | {name: f"Gives the outcome away: {how}." for name, how in rebuilders.items()}


@dataclass(frozen=True, eq=False)
class _Judge:
    """`due_events` and `due_censorings` are what each row's time at risk should bring on average.

    `chance` is the p-value below which a pattern is taken to be no accident.
    """

    outcome: Outcome
    chance: float
    due_events: Floats
    due_censorings: Floats

    def reason(self, name: str, blank: Bools, levels: Ints, values: Floats | None) -> str | None:
        words = name_words(name)
        # A name alone convicts nothing, but with one like 'relapse' less evidence will do.
        suspect = bool(_AFTERMATH.search(words)) and not _BEFOREHAND.search(words)
        if blank.any():
            pattern = blank.astype(int)
            if self._settles_status(pattern, 0.7) or self._one_sided(pattern, 0.1, suspect):
                return "whether it is blank tells whether the event happened"
        if values is not None and self._tracks_time(values, suspect):
            return "it follows the time to the event or to censoring"
        if self._settles_status(levels, 0.25 if suspect else 0.7):
            return "its values tell whether the event happened"
        if values is not None and self._settles_status(self._best_cut(values), 0.8, len(values)):
            return "its size tells whether the event happened"
        if side := self._one_sided(levels, 0.25, suspect):
            return f"some of its values occur only in rows that {side}"
        if self._bands_time(levels):
            return "its values mark off stretches of the follow-up time"
        return None

    def _settles_status(self, levels: Ints, share: float, tries: int = 1) -> bool:
        """Whether the levels remove this share of the status's entropy."""
        event = self.outcome.event
        rows, events = np.bincount(levels), np.bincount(levels, event)
        total = _entropy(event.sum(), len(event))
        gain, free = total - _entropy(events, rows).sum(), np.count_nonzero(rows) - 1
        # Each level fits some noise: half a unit of log-likelihood on average.
        if not free or gain <= 0 or gain - free / 2 < share * (total - free / 2):
            return False
        return bool(chdtrc(free, 2 * gain) * tries < self.chance)

    def _best_cut(self, values: Floats) -> Ints:
        """The rows on either side of the threshold that best separates the statuses, and blanks."""
        known = np.flatnonzero(~np.isnan(values))
        order = known[np.argsort(values[known])]
        below = np.flatnonzero(np.diff(values[order])) + 1
        if not len(below):
            return np.isnan(values).astype(int)
        events = np.cumsum(self.outcome.event[order])
        low = events[below - 1]
        left = _entropy(low, below) + _entropy(events[-1] - low, len(order) - below)
        return np.where(np.isnan(values), 2, values >= values[order[below[left.argmin()]]])

    def _one_sided(self, levels: Ints, share: float, suspect: bool) -> str | None:
        """Whether levels that hold this share of one status all but never hold the other.

        A high-risk group may all die before anyone is censored. So the missing status must have
        been due, given how long those rows were followed.
        """
        event, rows = self.outcome.event, np.bincount(levels)
        needed = -np.log(self.chance) + np.count_nonzero(rows)
        for side, due, floor, text in (
            (event, self.due_censorings, 0, "had the event"),
            # Honest groups can be all but immune, so it takes more to convict on this side.
            (~event, self.due_events, 50, "were censored"),
        ):
            own = np.bincount(levels, side)
            if suspect:
                due, floor = np.full(len(side), -np.log(max(side.mean(), 1e-9))), 0
            expected = np.bincount(levels, due)
            pure = (rows >= MIN_LEVEL_ROWS) & (rows - own <= 0.01 * np.minimum(expected, rows))
            pure &= expected >= 3
            covers = own[pure].sum() >= (share / 2 if suspect else share) * side.sum()
            if covers and expected[pure].sum() > max(needed, floor) and not side.all():
                return text
        return None

    def _tracks_time(self, values: Floats, suspect: bool) -> bool:
        """Whether a number is the time in another unit, or a second time that often ends with it."""
        time, known = self.outcome.time, ~np.isnan(values)
        for rows, least in ((known, 0.7 if suspect else 0.95), (known & self.outcome.event, 0.98)):
            strength = abs(rank_correlation(values[rows], time[rows]))
            if (
                strength >= least
                and (1 - strength**2 + 1e-3) ** (rows.sum() / 2 - 1) < 1e-3 * self.chance
            ):
                return True
        rows = known & (time > 0)
        same = values[rows] == time[rows]
        by_chance = (np.roll(values[rows], len(same) // 2) == time[rows]).sum()
        varied = len(np.unique(time[rows][same])) >= 10
        return bool(varied and same.sum() >= max(0.3 * len(same), 5 * by_chance))

    def _bands_time(self, levels: Ints) -> bool:
        """Whether the events' levels follow one another in time, as in 'died within a year'."""
        event = self.outcome.event
        levels, time = levels[event], self.outcome.time[event]
        rows = np.bincount(levels)
        orderings = gammaln(len(levels) + 1) - gammaln(rows + 1).sum()
        if orderings - gammaln(np.count_nonzero(rows) + 1) < -2 * np.log(self.chance):
            return False
        typical = (np.bincount(levels, time) / rows.clip(1))[levels]
        in_time_order = typical[np.lexsort((typical, time))]
        misplaced = (in_time_order != np.sort(typical)).sum()
        return bool(misplaced <= 0.01 * (len(levels) - rows.max()))


def _as_floats(column: pd.Series) -> Floats:
    column = column / pd.Timedelta(days=1) if column.dtype.kind == "m" else column
    values = column.to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def _levels(column: pd.Series, values: Floats | None) -> Ints:
    """A code per row: 0 for blanks, 1 for rare levels. Many numbers become 'commonest or not'."""
    codes = pd.factorize(column)[0] + 2
    rows = np.bincount(codes, minlength=2)
    if values is not None and len(rows) - 2 > _MAX_LISTED_NUMBERS:
        commonest = 2 + rows[2:].argmax()
        usual = (codes == commonest) & (rows[commonest] >= 0.1 * len(codes))
        return np.where(codes == 1, 0, 1 + usual)
    rare = (rows[codes] < MIN_LEVEL_ROWS) & (len(rows) > 4)
    return np.where(codes == 1, 0, np.where(rare, 1, codes))


def _entropy(events: Floats | int, rows: Floats | int) -> Floats:
    """Minus the log-likelihood of the statuses in a group, at its own event rate."""
    return xlogy(rows, rows) - xlogy(events, events) - xlogy(rows - events, rows - events)


def _cumulative_hazard(time: Floats, ended: Bools, after: Bools | None = None) -> Floats:
    """Nelson-Aalen at each row's own time. Rows in `after` leave just before ties with them."""
    _, at = np.unique(time, return_inverse=True)
    steps = np.bincount(at, ended) / np.cumsum(np.bincount(at)[::-1])[::-1]
    return np.cumsum(steps)[at] - (0 if after is None else after * steps[at])
