"""Columns that give the outcome away, told apart from columns that predict it well.

An honest predictor changes when events come, however strongly, but not who is censored and when.
A leak does, or it rebuilds the time, on more rows than chance could arrange in any column.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import chdtrc, xlogy

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.data.features.leak_pairs import clocks, find_rebuilders, follows
from kernet_core.data.features.sample import Column
from kernet_core.data.names import named_like_aftermath, named_like_total
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.risk_table import RiskTable, ratio


def find_leaks(columns: dict[str, Column], y: Outcome, n_tried: int) -> dict[str, str]:
    """How each leaking column gives the outcome away. These are among `n_tried` columns."""
    judge, leaks = _Judge(y, chance=min(1e-4, 0.002 / max(n_tried, 1))), {}
    for name, column in columns.items():
        if column.is_scale and (quiet := judge.endpoint(column.values)) is not None:
            leaks[name] = "it is the time of another event during the follow-up"
            flags = [
                flag
                for flag, other in columns.items()
                if judge.is_flag(other, quiet) or _accompanies(flag, other, column)
            ]
            leaks |= dict.fromkeys(flags, f"it is the status that goes with '{name}'")
        elif reason := judge.reason(column, named_like_aftermath(name)):
            leaks.setdefault(name, reason)
    leaks |= find_rebuilders({name: columns[name] for name in columns if name not in leaks}, y)
    for name in filter(named_like_total, columns):
        if name not in leaks and judge.tracks_time(columns[name], 0.7):
            leaks[name] = "it builds up over the follow-up time"
    return leaks


def _accompanies(name: str, column: Column, time: Column) -> bool:
    """Whether levels describe another event: by their name, or by being filled just when its
    time is. A later event, such as death after a relapse, leaves no other trace in the values.
    """
    together = time.blank.mean() > 0.2 and (column.blank == time.blank).all()
    return not column.is_scale and bool(together or named_like_aftermath(name))


def find_endings(columns: dict[str, Column], y: Outcome) -> dict[str, str]:
    """The columns of a history that mark the very row in which an event happens."""
    judge, found = _Judge(y, chance=min(1e-4, 0.002 / max(len(columns), 1))), {}
    for name, column in columns.items():
        usual = pd.Series(column.values[y.ended]).mode().max()
        for levels in (column.blank.astype(int), column.levels, 1 * (column.values == usual)):
            if judge.settles(levels, y.ended, 0.7) or judge.pure(levels, y.ended, 0.1).any():
                found[name] = "it marks the row in which an event happens"
    return found


@dataclass(frozen=True, eq=False)
class _Judge:
    """`chance` is the p-value below which a pattern is taken to be no accident."""

    y: Outcome
    chance: float

    def reason(self, column: Column, suspect: bool) -> str | None:
        """A `suspect` name, such as 'relapse', convicts nothing, but less evidence will do."""
        blank, sides = column.blank.astype(int), range(len(self.y.causes) + 1)
        if blank.any() and (
            self.settles(blank, self.y.ended, 0.7)
            or any(self._only(blank, side, 0.03 if side else 0.1, suspect, True) for side in sides)
        ):
            return "whether it is blank tells whether the event happened"
        if self.tracks_time(column, 0.7 if suspect else 0.95):
            return "it follows the time to the event or to censoring"
        cuts = [(column.levels, 1)]
        cuts += [(column.best_cut(self.y.ended), len(self.y))] if column.is_scale else []
        if any(self._copies_status(levels, tries, suspect) for levels, tries in cuts):
            return "its values tell whether the event happened"
        # The first year of a scale of years can hold nothing but events, and honestly so.
        share = 0.1 if suspect else 0.25
        least = share if column.is_number and column.levels.max() > 3 else 0.05
        for side in sides:
            if self._only(column.levels, side, least if side else share, suspect) or (
                side and column.is_scale and self._only(column.tenths, side, share, False)
            ):
                rows = "rows that had an event" if side else "censored rows"
                return f"some of its values occur only in {rows}"
        if self._needs_survival(blank) or self._needs_survival(column.levels):
            return "it tells that the follow-up passed a certain time"
        if not column.is_scale and self._bands_time(column.levels):
            return "its values mark off stretches of the follow-up time"
        return None

    def settles(self, levels: Ints, side: Bools, share: float, tries: int = 1) -> bool:
        """Whether the levels remove this share of the doubt about which rows are on one side."""
        rows, own = np.bincount(levels), np.bincount(levels, side)
        total = _entropy(side.sum(), len(side))
        gain, free = total - _entropy(own, rows).sum(), np.count_nonzero(rows) - 1
        # Each level fits some noise: half a unit of log-likelihood on average.
        if not free or gain <= 0 or gain - free / 2 < share * (total - free / 2):
            return False
        return bool(chdtrc(free, 2 * gain) * tries < self.chance)

    def pure(self, levels: Ints, side: Bools, share: float, due: Floats | None = None) -> Bools:
        """The rows of levels that lie all but wholly on one side, and hold this share of it.

        `due` is how many rows on the other side each row should bring, if it were honest.
        """
        rows, own = np.bincount(levels), np.bincount(levels, side)
        due = np.full(len(side), -np.log(max(side.mean(), 1e-9))) if due is None else due
        surprise = np.bincount(levels, due)
        pure = (rows >= 5) & (surprise >= 3) & (rows - own <= 0.01 * np.minimum(surprise, rows))
        convincing = surprise[pure].sum() > np.count_nonzero(rows) - np.log(self.chance)
        return pure[levels] & convincing & (own[pure].sum() >= share * side.sum())

    def tracks_time(self, column: Column, least: float) -> bool:
        """Whether a scale is the time in another unit, at least among the events."""
        if not column.is_scale:
            return False
        for y, (rows, bar) in product(clocks(self.y), ((True, least), (self.y.ended, 0.98))):
            rows = rows & ~column.blank
            strength = follows(column.values[rows], y[rows])
            luck = (1 - strength**2 + 1e-3) ** (rows.sum() / 2 - 1)
            if strength >= bar and luck < 1e-3 * self.chance:
                return True
        return False

    def endpoint(self, values: Floats) -> Bools | None:
        """If this is another event's time, the rows in which neither event happened.

        Such a time never passes the follow-up, or often equals it, perhaps in another unit.
        """
        y, blank = self.y, np.isnan(values)
        rows = ~blank & (values > 0) & (y.time > y.entries)
        own, time = values[rows], y.time[rows]
        if len(own) < 15 or (y.entry is not None and (own > y.entry[rows]).mean() < 0.2):
            return None
        shuffled, ratios = np.roll(time, len(time) // 2), np.sort(own / time)
        alike = ratios.searchsorted(1.01 * ratios) - np.arange(len(own))
        unit = ratios[alike.argmax() + alike.max() // 2]
        same, by_luck = (np.abs(own / unit - other) <= 0.01 * other for other in (time, shuffled))
        equal = same.sum() >= max(0.3 * len(own), 5 * by_luck.sum()) and len(set(time[same])) >= 10
        # A total paid is one of a few multiples of the time, and the time left is a single one.
        if min(len(np.unique(np.log(own / c.time[rows]).round(2))) for c in clocks(y)) < 10:
            return None
        due = (own > shuffled).sum()
        bounded = due > -np.log(self.chance) and (own > time).sum() <= 0.02 * due
        if not (equal or (bounded and np.quantile(ratios, 0.95) > 0.7)):
            return None
        blank[rows] = same if equal else own == time
        return blank & ~y.ended

    def is_flag(self, column: Column, quiet: Bools) -> bool:
        """Whether a level is common, but all but absent from the rows where nothing happened."""
        rows, own = np.bincount(column.levels), np.bincount(column.levels, quiet)
        due = (rows - own) / max((~quiet).sum(), 1) * quiet.sum()
        absent = (own <= 0.05 * due) & (due > -np.log(self.chance)) & (rows > 0.1 * (~quiet).sum())
        return bool(not column.is_scale and np.count_nonzero(rows) <= 3 and absent.any())

    def _copies_status(self, levels: Ints, tries: int, suspect: bool) -> bool:
        """A heavy load settles the status too, but then all fail before any could be censored."""
        ended = self.y.ended
        if suspect and tries == 1:
            return any(self.settles(levels, side, 0.25) for side in (ended, self.y.event))
        mortal = (np.bincount(levels, ended) > 0.1 * np.bincount(levels))[levels]
        leeway = 0 if tries > 1 or len(np.unique(levels)) == 2 else 2
        missing = 8 * (mortal & ~ended).sum() + leeway < self._owed[mortal].sum()
        return missing and self.settles(levels, ended, 0.7 if tries == 1 else 0.8, tries)

    def _only(
        self, levels: Ints, side: int, share: float, suspect: bool, blanks: bool = False
    ) -> bool:
        """Whether some levels end in one way only: by a cause, or if `side` is 0, by censoring.

        The other endings must have been due. And theirs must come sooner than due, for the first
        to enrol may all die at the usual rate, and a year's contract may last the study out.
        """
        own, due = self.y.cause == side, self._due
        others = due.sum(axis=0) - due[side] + (self._owed - due[0]) * bool(side)
        pure = self.pure(levels, own, share, None if suspect else others)
        if suspect or not pure.any():
            return bool(pure.any())
        expected, time = due[side, pure].sum(), self.y.time
        sooner = own[pure].sum() > expected + 3 * np.sqrt(expected)
        if side:
            return bool(sooner)
        # A plan that is new has had no time for events, and its rows are censored early.
        lasts = (own & (time > time[pure].max())).sum() * own[pure].sum() < 5 * own.sum()
        return bool(others[pure].sum() > 50 and (blanks or sooner) and lasts)

    def _needs_survival(self, levels: Ints) -> bool:
        """Whether a level has no exit of any kind up to some time, as 'renewed once' has none."""
        y = self.y
        first = pd.Series(y.time).groupby(levels).transform("min").to_numpy()
        before = _due(self._table, y.censored_at(np.nextafter(first, -1)))
        missed = np.minimum(np.bincount(levels, before[0]), np.bincount(levels, before[1:].sum(0)))
        for level in np.flatnonzero((missed >= 10) & (np.bincount(levels) >= 0.05 * len(y))):
            # A life test may run longer for a light load, but then stops for all its units at once.
            if len(np.unique(y.time[(levels == level) & ~y.ended])) >= 3:
                return True
        return False

    def _bands_time(self, levels: Ints) -> bool:
        """Whether levels cut the times into stretches. Honest groups overlap, or leave a gap."""
        by_level, time = pd.Series(self.y.time).groupby(levels), np.sort(self.y.time)
        ends = np.array([by_level.quantile(0.01), by_level.quantile(0.99), by_level.size()])
        low, high, rows = ends[:, ends[0].argsort()]
        apart, below = np.maximum.accumulate(high)[:-1] < low[1:], rows.cumsum()[:-1].astype(int)
        apart &= np.minimum(below, len(time) - below) >= (
            10 if len(rows) > 2 and apart.all() else 100
        )
        gaps, near = np.diff(times := np.unique(time)), max(len(times) // (20 * len(rows)), 1)
        widening = [
            gaps[max(at - near, 0) : at + near - 1].mean()
            / gaps[max(at - 10 * near, 0) : at + 10 * near].mean()
            for at in times.searchsorted(time[below[apart]]).clip(1)
        ]
        return bool(widening and np.median(widening) < 1.3 and self.y.entry is None)

    @cached_property
    def _table(self) -> RiskTable:
        return RiskTable.tally(self.y)

    @cached_property
    def _due(self) -> Floats:
        return _due(self._table, self.y)

    @cached_property
    def _owed(self) -> Floats:
        """The censorings due. Where events go on until follow-up ends, some should outlast it."""
        return self._due[0] + (self.y.ended & (self.y.time > 2 / 3 * self.y.time.max()))


def _due(table: RiskTable, y: Outcome) -> Floats:
    """The censorings, then each cause's events, that each row's time at risk brings on average."""
    hazards = np.vstack([ratio(table.censored, table.at_risk - table.ended), table.hazards])
    total, spans = np.pad(hazards.cumsum(axis=1), ((0, 0), (1, 0))), table.steps.spans(y)
    due = total[:, spans.last + 1] - total[:, spans.first]
    # An event comes before the censorings that tie with it.
    due[0] -= y.ended * hazards[0, spans.last]
    return due


def _entropy(events: Floats | int, rows: Floats | int) -> Floats:
    """Minus the log-likelihood of the statuses in a group, at its own event rate."""
    others = rows - events
    return np.asarray(xlogy(rows, rows) - xlogy(events, events) - xlogy(others, others))
