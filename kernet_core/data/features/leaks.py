"""Columns that give the outcome away, told apart from columns that predict it well.

An honest predictor shifts the odds. A leak settles the status or rebuilds the time, and does so
on more rows than chance could arrange in any of the file's columns.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc, xlogy

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.data.features.kinds import MIN_LEVEL_ROWS
from kernet_core.data.features.leak_pairs import find_rebuilders, rank_correlation
from kernet_core.data.names import name_words
from kernet_core.data.read.table import column_type
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.risk_table import RiskTable, ratio

_MAX_LISTED_NUMBERS = 12
_AFTERMATH = re.compile(
    r"dead|death|\b(died|deceased|vital status|alive|churn(ed)?|cancell?(ed|ation)|relapsed?"
    r"|recurrence|recurred|progression|censor(ed)?|cnsr|outcome|event|follow ?up|fu|survival"
    r"|os|pfs|dfs|rfs|dss|efs|dfi|pfi|[a-z]{0,2}time)\b"
)
_ACCUMULATED = re.compile(
    r"\b(total|cum(ulative)?|lifetime|ltv|tenure|duration|to date|so far"
    r"|payments|invoices|renewals|orders|visits|logins|sessions|cycles)\b"
)
_BEFOREHAND = re.compile(
    r"\b(prior|previous|past|history|family|baseline|score|risk|predicted|expected|estimated?)\b"
)


def find_leaks(frame: pd.DataFrame, outcome: Outcome) -> dict[str, str]:
    """The leaking columns, each with its reason."""
    judge = _Judge(
        outcome,
        chance=min(1e-4, 0.002 / max(frame.shape[1], 1)),
        due_events=_due(outcome, censoring=False),
        due_censorings=_due(outcome, censoring=True),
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
    for name, values in numbers.items():
        if _ACCUMULATED.search(name_words(name)) and judge.tracks_time(values, suspect=True):
            rebuilders.setdefault(name, "it builds up over the follow-up time")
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
        pattern = blank.astype(int)
        if blank.any() and (
            self._settles_status(pattern, 0.7)
            or self._only_events(pattern, 0.03, suspect)
            or self._only_censored(pattern, 0.1, suspect)
        ):
            return "whether it is blank tells whether the event happened"
        if blank.any() and self._needs_survival(pattern):
            return "whether it is blank tells that the follow-up passed a certain time"
        if values is not None and self.tracks_time(values, suspect):
            return "it follows the time to the event or to censoring"
        if self._settles_status(levels, 0.25 if suspect else 0.7):
            return "its values tell whether the event happened"
        if values is not None and self._settles_status(self._best_cut(values), 0.8, len(values)):
            return "its size tells whether the event happened"
        share = 0.1 if suspect else 0.25
        # The first year of a scale of years can hold nothing but events, and honestly so.
        scale = values is not None and levels.max() > 3
        if self._only_events(levels, share if scale else 0.05, suspect) or (
            values is not None and self._only_events(_tenths(values), share, False)
        ):
            return "some of its values occur only in rows that had the event"
        if self._only_censored(levels, share, suspect):
            return "some of its values occur only in censored rows"
        if self._bands_time(levels, suspect):
            return "its values mark off stretches of the follow-up time"
        if self._needs_survival(levels):
            return "some of its values occur only once the follow-up has passed a certain time"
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

    def _only_events(self, levels: Ints, share: float, suspect: bool) -> bool:
        """Whether levels that hold this share of the events all but never hold a censored row.

        A high-risk group may all die before anyone is censored, so censoring must have been due.
        The first to enrol may all die at the usual rate, so their events must exceed those due.
        """
        event = self.outcome.event
        pure = self._pure_rows(levels, event, share, None if suspect else self.due_censorings)
        due = self.due_events[pure].sum()
        return bool(pure.any() and (suspect or event[pure].sum() > due + 3 * np.sqrt(due)))

    def _only_censored(self, levels: Ints, share: float, suspect: bool) -> bool:
        """The same for censored rows. The safe end of an honest scale can be all but immune, so
        many events must be missing, and no other level may be a step on the way there.
        """
        event = self.outcome.event
        pure = self._pure_rows(levels, ~event, share, None if suspect else self.due_events)
        if suspect or not pure.any():
            return bool(pure.any())
        seen, due = (np.bincount(levels[~pure], part[~pure]) for part in (event, self.due_events))
        graded = (seen < 0.5 * due) & (due >= 5)
        return bool(self.due_events[pure].sum() > 50 and not graded.any())

    def _pure_rows(self, levels: Ints, side: Bools, share: float, due: Floats | None) -> Bools:
        """The rows of the levels that lie on one side, if they are too many for chance."""
        rows, own = np.bincount(levels), np.bincount(levels, side)
        # Minus the log of the chance that no row of a level is on the other side.
        surprise = (
            -np.log(max(side.mean(), 1e-9)) * rows if due is None else np.bincount(levels, due)
        )
        pure = (rows >= MIN_LEVEL_ROWS) & (surprise >= 3)
        pure &= rows - own <= 0.01 * np.minimum(surprise, rows)
        convincing = surprise[pure].sum() > np.count_nonzero(rows) - np.log(self.chance)
        return pure[levels] & convincing & (own[pure].sum() >= share * side.sum())

    def tracks_time(self, values: Floats, suspect: bool) -> bool:
        """Whether a number is the time in another unit, or another time that often equals it."""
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

    def _bands_time(self, levels: Ints, suspect: bool) -> bool:
        """Whether a level has a stretch of event times to itself, as 'died within a year' has."""
        event = self.outcome.event
        levels, time = levels[event], self.outcome.time[event]
        rows = np.bincount(levels)
        smaller = np.minimum(rows, len(levels) - rows)
        bands = []
        for level in np.flatnonzero(smaller >= max(10, 0.05 * len(levels))):
            own = np.sort(time[levels == level])
            low, high = own[len(own) // 200], own[-1 - len(own) // 200]
            intruders = ((time >= low) & (time <= high) & (levels != level)).sum()
            if low < high and intruders <= 0.015 * smaller[level]:
                bands.append(smaller[level])
        # Two small honest groups can fail to overlap.
        return bool(bands) and (len(bands) > 2 or max(bands) >= (15 if suspect else 100))

    def _needs_survival(self, levels: Ints) -> bool:
        """Whether a level is absent up to some time and common after it, as 'renewed once' is.

        An honest level can put off the event, as a year's contract does, but not censoring too.
        """
        time, event = self.outcome.time, self.outcome.event
        first = np.full(levels.max() + 1, np.inf)
        np.minimum.at(first, levels, time)
        sudden = np.bincount(levels) >= 0.05 * len(levels)
        for rows in (event, ~event):
            order = np.argsort(time[rows])
            before, ordered = np.searchsorted(time[rows][order], first), levels[rows][order]
            for level in np.flatnonzero(sudden):
                sudden[level] = (ordered[before[level] : 2 * before[level]] == level).sum() >= 10
        return bool(sudden.any())


def _tenths(values: Floats) -> Ints:
    known = np.sort(values[~np.isnan(values)])
    cuts = known[np.arange(1, 10) * len(known) // 10] if len(known) else known
    return np.where(np.isnan(values), 10, np.searchsorted(cuts, values))


def _as_floats(column: pd.Series) -> Floats:
    column = column.dt.total_seconds() if column.dtype.kind == "m" else column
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
    others = rows - events
    return np.asarray(xlogy(rows, rows) - xlogy(events, events) - xlogy(others, others))


def _due(y: Outcome, censoring: bool) -> Floats:
    """The cumulative hazard over each row's time at risk. Events come before tied censorings."""
    table = RiskTable.tally(y)
    spans = table.steps.spans(y)
    steps = ratio(table.censored if censoring else table.events, table.at_risk)
    total = np.r_[0, steps.cumsum()]
    return total[spans.last + 1 - (censoring & y.ended)] - total[spans.first]
