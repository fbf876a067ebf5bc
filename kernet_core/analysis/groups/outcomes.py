"""How each of several labelled sets of people fared: a table of estimates, and their curves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from kernet_core.analysis.groups.outlines import Outlines, stacked
from kernet_core.arrays import Bools, Ints
from kernet_core.storage.summary import Columns, SavedCurves
from kernet_core.survival.causes import Causes, cause_position
from kernet_core.survival.incidence import CumulativeIncidence, cumulative_incidence
from kernet_core.survival.kaplan_meier import Z_95, KaplanMeier, RestrictedMean
from kernet_core.survival.outcome import Outcome

MIN_PEOPLE, MIN_EVENTS = 30, 10
OUTLIER_PEOPLE = 5
TOO_SMALL = "too small to read"
LIMITS = ("", "_lower", "_upper")


@dataclass(frozen=True, eq=False)
class Observed:
    """Outcomes from real rows. A set with nobody in it has no curve."""

    names: tuple[str, ...]
    causes: Causes
    curves: list[CumulativeIncidence | None]
    is_history: bool = False
    _known: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def by_label(
        cls, names: Sequence[str], y: Outcome, labels: Ints, is_history: bool
    ) -> "Observed":
        members = (y[labels == number] for number in range(len(names)))
        curves = [cumulative_incidence(own) if len(own) else None for own in members]
        return cls(tuple(names), y.causes, curves, is_history)

    @property
    def thin_until(self) -> float:
        """The last early event that fell among a handful at risk, in a set large enough to read."""
        free = [curve.event_free for curve in self.curves if curve]
        return max((curve.thin_until for curve in free if curve.n >= MIN_PEOPLE), default=0.0)

    def without_the_smallest(self) -> "Observed":
        """For what is passed on: the curve of a handful of people comes close to their rows."""
        enough = [
            c if c and c.event_free.y.n_people >= OUTLIER_PEOPLE else None for c in self.curves
        ]
        return replace(self, curves=enough)

    def table(self, horizons: Sequence[float], cause: object = None) -> pd.DataFrame:
        """A row per set, with 95% limits. Mean times run to the last horizon.

        With competing events it gives one cause's risk and the time lost to it, in place of the
        median, the event-free share and the restricted mean.
        """
        position = cause_position(self.causes, cause)
        if (key := (*horizons, position)) not in self._known:
            lines = [self._line(number, horizons, position) for number in range(len(self.names))]
            self._known[key] = _labelled(pd.DataFrame(lines), self, position)
        return self._known[key].copy()

    def outlines(self, cause: object = None) -> Outlines:
        if (key := cause_position(self.causes, cause)) not in self._known:
            self._known[key] = Outlines.of(self.curves, cause)
        return self._known[key]

    def stacked(self) -> pd.DataFrame:
        return stacked(self.curves)

    def known_until(self, number: int) -> float:
        """The end of a set's follow-up, or for ever if nobody is left event-free."""
        if (curve := self.curves[number]) is None:
            return np.nan
        return curve.event_free.follow_up if curve.event_free.survival[-1] > 0 else np.inf

    def mean_time(self, number: int, horizon: float, cause: object = None) -> RestrictedMean:
        """Time lost to the cause if there are competing events, and otherwise time event-free."""
        curve = self.curves[number]
        if not (curve and curve.event_free.y.entries.min() <= horizon <= self.known_until(number)):
            return RestrictedMean(np.nan, np.nan)
        if len(self.causes) > 1:
            return curve.time_lost(horizon, cause)
        return curve.event_free.restricted_mean(horizon)

    def to_save(self, horizons: Sequence[float]) -> tuple[SavedCurves, ...]:
        shared, saved = self.without_the_smallest(), []
        for cause in self.causes:
            outlines = Outlines.of(shared.curves, cause, exact=False)
            table = self.table(horizons, cause).select_dtypes("number").astype(float)
            table.loc[table["people"].between(1, OUTLIER_PEOPLE - 1), "events":] = np.nan
            saved.append(SavedCurves(*map(as_columns, (table, outlines.points, outlines.counts))))
        return tuple(saved)

    def _line(self, number: int, horizons: Sequence[float], position: int) -> dict[str, float]:
        curve, cause, several = self.curves[number], self.causes[position], len(self.causes) > 1
        line = dict.fromkeys(["people", "rows", "events", *["competing"] * several], 0.0)
        triples: dict[str, Any] = dict.fromkeys(_estimate_names(horizons, several), (np.nan,) * 3)
        follow_up = np.nan
        if curve:
            free, times = curve.event_free, sorted(set(horizons))
            y, own = free.y, free.y.cause == position + 1
            events = [count_events(y, rows, self.is_history) for rows in (own, y.ended & ~own)]
            line = dict(zip(line, (y.n_people, y.n_units, *events), strict=False))
            if several:
                shares = curve.risk(times, cause), *curve.band_at(times, cause)
            else:
                shares = free.at(times), *free.band_at(times)
            # Nothing is known of the time before anyone has entered.
            known = np.where(np.less(times, y.entries.min()), np.nan, shares)
            mean = self.mean_time(number, times[-1], cause)
            # One person, or no event, leaves nothing from which to judge the error.
            limits = np.clip(mean.interval, 0, times[-1]) if mean.standard_error else [np.nan] * 2
            found: list[Any] = [] if several else [(free.median, *free.median_interval)]
            found += [*known.T, (mean.estimate, *limits)]
            triples, follow_up = dict(zip(triples, found, strict=True)), median_follow_up(free.y)
        return line | _spread(triples) | {"follow_up": follow_up}


@dataclass(frozen=True, eq=False)
class Saved:
    """Outcomes as a model file keeps them. Other horizons are read off the saved curves."""

    names: tuple[str, ...]
    causes: Causes
    saved: tuple[SavedCurves, ...]

    def table(self, horizons: Sequence[float], cause: object = None) -> pd.DataFrame:
        position, several = cause_position(self.causes, cause), len(self.causes) > 1
        kept, times = pd.DataFrame(self.saved[position].table), np.array(sorted(set(horizons)))
        names, lines = _estimate_names(horizons, several), []
        for number in range(len(self.names)):
            shares = self.outlines(cause).at(number, times)[["value", "lower", "upper"]]
            mean = self.mean_time(number, times[-1], cause).estimate
            found = [*shares.to_numpy(), (mean, np.nan, np.nan)]
            lines.append(_spread(dict(zip(names[-len(found) :], found, strict=True))))
        read = pd.DataFrame(lines)
        counts = list(kept.columns.intersection(["people", "rows", "events", "competing"]))
        columns = [*counts, *(name + limit for name in names for limit in LIMITS), "follow_up"]
        table = pd.DataFrame({name: (kept if name in kept else read)[name] for name in columns})
        return _labelled(table, self, position)

    def outlines(self, cause: object = None) -> Outlines:
        saved = self.saved[cause_position(self.causes, cause)]
        medians = np.array(saved.table.get("median", [np.nan] * len(self.names)))
        return Outlines.saved(pd.DataFrame(saved.points), pd.DataFrame(saved.counts), medians)

    def stacked(self) -> pd.DataFrame:
        tables = [self.outlines(name).points.assign(cause=k) for k, name in enumerate(self.causes)]
        return pd.concat(tables)[["set", "cause", "time", "value"]]

    def known_until(self, number: int) -> float:
        points = self.outlines().points
        return float(points["time"][points["set"] == number].max())

    def mean_time(self, number: int, horizon: float, cause: object = None) -> RestrictedMean:
        several = len(self.causes) > 1
        table = self.saved[cause_position(self.causes, cause)].table
        if (name := _estimate_names([horizon], several)[-1]) in table:
            mean, low, high = (table[name + limit][number] for limit in LIMITS)
            return RestrictedMean(mean, max(mean - low, high - mean) / Z_95)
        if not horizon <= self.known_until(number):
            return RestrictedMean(np.nan, np.nan)
        times = np.linspace(0, horizon, 501)
        values = self.outlines(cause).at(number, times)["value"].fillna(float(not several))
        return RestrictedMean(float(np.trapezoid(values, times)), np.nan)


Outcomes = Observed | Saved


def count_events(y: Outcome, rows: Bools, is_history: bool) -> int:
    """In a history one event follows every earlier row of its person, and counts once."""
    return y[rows].n_people if is_history else y[rows].n_units


def median_follow_up(y: Outcome) -> float:
    """By the reverse Kaplan-Meier curve, so that early events do not shorten it."""
    return KaplanMeier(y.censoring()).median


def as_columns(table: pd.DataFrame) -> Columns:
    return {str(name): tuple(table[name].astype(float).tolist()) for name in table.columns}


def _estimate_names(horizons: Sequence[float], several: bool) -> list[str]:
    share, mean = ("risk", "time_lost") if several else ("survival", "restricted_mean")
    shares = [f"{share}_{time:g}" for time in sorted(set(horizons))]
    return [*["median"] * (not several), *shares, f"{mean}_{max(horizons):g}"]


def _spread(triples: Mapping[str, Any]) -> dict[str, float]:
    return {
        name + limit: value
        for name, triple in triples.items()
        for limit, value in zip(LIMITS, triple, strict=True)
    }


def _labelled(table: pd.DataFrame, outcomes: Outcomes, position: int) -> pd.DataFrame:
    counts = table.columns.intersection(["people", "rows", "events", "competing"])
    table = table.astype({name: int for name in counts if table[name].notna().all()})
    if len(outcomes.causes) > 1:
        table.insert(0, "cause", outcomes.causes[position])
    table.insert(0, "name", list(outcomes.names))
    small = (table["people"] < MIN_PEOPLE) | (table["events"] < MIN_EVENTS)
    return table.assign(note=np.where(small, TOO_SMALL, ""))
