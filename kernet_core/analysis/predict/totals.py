"""The events and value to expect among the active records, overall and by group.

An interval allows for three things: chance in who has the event, chance in the training events
behind the forecasts, and the model's bias. benchmarks/forecasts.py measures its coverage.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd
from scipy.special import gammaincinv

from kernet_core.analysis.groups.grouping import Groups
from kernet_core.arrays import Floats, Ints
from kernet_core.survival.risk_table import ratio

EVERYONE = "Everyone"
# The standard deviation of a total's relative bias: one that all groups share, and each group's
# own. They were set on simulations, and the benchmark reports other seeds.
_SHARED_BIAS, _GROUP_BIAS = 0.02, 0.05
_PSEUDO_EVENTS = 0.25


@dataclass(frozen=True, eq=False)
class Active:
    """Active records: each one's group, its units, its time survived and its value per unit.

    `risks` is shaped (rows, horizons), and NaN where there is no forecast. `covered` says how far
    ahead the training follow-up reaches.
    """

    group: Ints
    units: Floats
    elapsed: Floats
    covered: Floats
    risks: Floats
    value: Floats | None


@dataclass(frozen=True, eq=False)
class Sums:
    """By group and horizon. The sums of a file's parts add up to the file's.

    `leverage` has a last axis of time steps: the change in `expected` for one more training event
    of that group in that step.
    """

    active: Floats
    partly_covered: Floats
    not_covered: Floats
    expected: Floats
    chance: Floats
    value: Floats
    value_chance: Floats
    leverage: Floats

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))

    @classmethod
    def of(cls, rows: Active, groups: Groups, horizons: Sequence[float]) -> "Sums":
        events = _training_events(groups)
        columns = []
        for horizon, known in zip(horizons, rows.risks.T, strict=True):
            blank, risk = np.isnan(known), np.nan_to_num(known)
            value, chance = (
                np.nan_to_num(0 if rows.value is None else rows.value),
                risk * (1 - risk),
            )
            partly = ~blank & (rows.covered < horizon)
            amounts = (1, partly, blank, risk, chance, value * risk, value**2 * chance)
            sums = [np.bincount(rows.group, rows.units * a, groups.n_groups) for a in amounts]
            columns.append([*sums, _leverage(rows, risk, horizon, groups, events)])
        return cls(*(np.stack(parts, axis=1) for parts in zip(*columns, strict=True)))

    def table(self, groups: Groups, horizons: Sequence[float], valued: bool) -> pd.DataFrame:
        """A row per horizon for everyone, and then for each group, with 95% intervals."""
        own = (self.leverage**2 * _training_events(groups)[:, None]).sum(axis=2)
        own = _with_total(own + (_GROUP_BIAS * self.expected) ** 2)
        sums = replace(self, **{f.name: _with_total(getattr(self, f.name)) for f in fields(self)})
        # As a share of the total squared, which serves for the value too.
        error = ratio(own, sums.expected**2) + _SHARED_BIAS**2
        low, high = _limits(sums.expected, sums.chance + error * sums.expected**2)
        forecast = sums.active - sums.not_covered
        figures = {
            "expected": sums.expected,
            "lower": np.floor(low + 0.5),
            "upper": np.minimum(np.ceil(high), forecast),
        }
        if valued:
            limits = _limits(sums.value, sums.value_chance + error * sums.value**2)
            names = ("value_at_risk", "value_lower", "value_upper")
            figures |= dict(zip(names, (sums.value, *limits), strict=True))
        unknown = (forecast == 0) & (sums.active > 0)
        return pd.DataFrame(
            {
                "group": np.repeat([EVERYONE, *groups.names], len(horizons)),
                "horizon": np.tile(horizons, groups.n_groups + 1),
                "active": sums.active.ravel().astype(int),
                **{name: np.where(unknown, np.nan, v).ravel() for name, v in figures.items()},
                "partly_covered": sums.partly_covered.ravel().astype(int),
                "not_covered": sums.not_covered.ravel().astype(int),
            }
        )


def _training_events(groups: Groups) -> Floats:
    """Shaped (groups, steps). A step with none is not thereby known to be safe."""
    counts = groups.model.counts_
    # A history repeats a person's event on each of their rows.
    distinct = counts.outcomes.events * ratio(counts.people, counts.sizes)[:, None]
    return groups.sets.pool(distinct) + _PSEUDO_EVENTS


def _leverage(rows: Active, risk: Floats, horizon: float, groups: Groups, events: Floats) -> Floats:
    """A row's cumulative hazard is taken to follow its group's training events in its stretch."""
    n_groups, width = len(events), events.shape[1] + 1
    knots, so_far = (
        np.r_[0, groups.model.grid_.ends],
        np.pad(events.cumsum(axis=1), [(0, 0), (1, 0)]),
    )
    starts = np.nan_to_num(rows.elapsed)
    places = [np.interp(time, knots, np.arange(width)) for time in (starts, starts + horizon)]
    places[0][starts == 0] = 0
    # With the groups' steps end to end, one line serves them all.
    first, last = (place + width * rows.group for place in places)
    line = np.arange(so_far.size), so_far.ravel()
    behind = np.interp(last, *line) - np.interp(first, *line)
    slopes = ratio(-(1 - risk) * np.log1p(-risk.clip(max=1 - 1e-12)) * rows.units, behind)

    def reached(place: Floats) -> Floats:
        """The slopes' sum, each times the share of a step that lies before its row's place."""
        step, part = np.divmod(place, 1)
        whole, partial = (
            np.bincount(step.astype(np.intp), amounts, so_far.size).reshape(n_groups, width)
            for amounts in (slopes, slopes * part)
        )
        return (whole.sum(axis=1, keepdims=True) - whole.cumsum(axis=1) + partial)[:, :-1]

    return reached(last) - reached(first)


def _with_total(by_group: Floats) -> Floats:
    return np.concatenate([by_group.sum(axis=0, keepdims=True), by_group])


def _limits(mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """The middle 95% of a gamma distribution, which stays above 0 when few events are expected."""
    scale = ratio(variance, mean)
    shape = np.where(scale > 0, ratio(mean, scale), 1)
    low, high = (np.where(scale > 0, gammaincinv(shape, q) * scale, mean) for q in (0.025, 0.975))
    return low, high
