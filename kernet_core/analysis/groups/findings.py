"""Outcomes by set of clusters: curves, the summary table, replication and pairwise comparison."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from kernet_core.analysis.groups.grouping import ClusterSets
from kernet_core.analysis.groups.populations import Placed, Population
from kernet_core.analysis.groups.profiles import Profiles
from kernet_core.analysis.groups.replication import Replication, replication
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.kaplan_meier import KaplanMeier, RestrictedMean
from kernet_core.survival.outcome import Outcome

MIN_PEOPLE, MIN_EVENTS = 30, 10
OUTLIER_PEOPLE = 5
MIN_AT_RISK = 10
# Curves are compared at many times, so a gap must pass a stricter limit than a single test's.
_CLEAR_GAP_Z = 2.58


@dataclass(frozen=True, eq=False)
class Comparison:
    """Two sets: the first's restricted mean minus the second's, and where their curves cross."""

    horizon: float
    difference: RestrictedMean
    crossings: tuple[float, ...]
    ever_apart: bool
    features: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Findings:
    """What one population shows about some sets of clusters.

    Curves and their estimates are of those still event-free after the time `given`. They keep
    the time scale, so a median is counted from zero.
    """

    population: Population
    sets: ClusterSets
    given: float = 0.0

    @cached_property
    def curves(self) -> list[KaplanMeier | None]:
        """Each set's Kaplan-Meier curve, or None if nobody on show is in it."""
        curves = self.population.curves(self.sets)
        if not self.given:
            return curves
        later = [curve.y.given(self.given) if curve else None for curve in curves]
        return [KaplanMeier(y) if y and y.n_units else None for y in later]

    @property
    def label(self) -> str:
        given = f", given no event by {self.given:g}" if self.given else ""
        return self.population.label + given

    @property
    def has_late_entry(self) -> bool:
        return any(curve and curve.y.entries.any() for curve in self.curves)

    @property
    def thin_until(self) -> float:
        """The last early event that fell among a handful at risk, in a set large enough to read."""
        readable = [curve for curve in self.curves if curve and curve.n >= MIN_PEOPLE]
        return max((curve.thin_until for curve in readable), default=0.0)

    @cached_property
    def profiles(self) -> Profiles:
        return Profiles.of(self.population, self.sets)

    @cached_property
    def predicted(self) -> SurvivalCurves | None:
        rows = self.population
        return rows.mean_forecasts(self.sets) if isinstance(rows, Placed) else None

    @cached_property
    def fine_tuned(self) -> SurvivalCurves | None:
        """The size-weighted mean of the clusters' fine-tuned curves. No band holds for these."""
        model = self.population.model
        if model.tuned_ is None:
            return None
        own = model.clusters_.curves(model.tuned_.hazards)
        sizes, pool = model.counts_.sizes[:, None], self.sets.pool
        return SurvivalCurves(own.times, pool(sizes * own.survival) / pool(sizes))

    def table(self, horizons: Sequence[float]) -> pd.DataFrame:
        """A row per set, with 95% limits. The restricted mean runs to the last horizon."""
        outlying = self.sets.pool(self.population.model.counts_.sizes) < OUTLIER_PEOPLE
        rows = []
        for name, curve, outlier in zip(self.sets.names, self.curves, outlying, strict=True):
            people, n_rows, events = (
                (curve.y.n_people, curve.n, curve.n_events) if curve else (0, 0, 0)
            )
            small = people < MIN_PEOPLE or events < MIN_EVENTS
            note = "outlier" if outlier else "too small to read" if small else ""
            estimates = _estimates(curve or _NOBODY, horizons)
            figures = estimates if curve else dict.fromkeys(estimates, np.nan)
            sizes = {"people": people, "rows": n_rows, "events": events}
            rows.append({"name": name, **sizes, **figures, "note": note})
        return pd.DataFrame(rows)

    @cached_property
    def replication(self) -> Replication:
        return replication(self.population, self.sets)

    def compare(self, first: int, second: int, horizon: float) -> Comparison | None:
        """None when either set is empty. The horizon shrinks to the follow-up of both."""
        a, b = self.curves[first], self.curves[second]
        if a is None or b is None:
            return None
        horizon = min([horizon, *(c.follow_up for c in (a, b) if c.survival[-1] > 0)])
        ours, theirs = a.restricted_mean(horizon), b.restricted_mean(horizon)
        error = float(np.hypot(ours.standard_error, theirs.standard_error))
        difference = RestrictedMean(ours.estimate - theirs.estimate, error)
        features = self.profiles.contrast(first, second)
        return Comparison(horizon, difference, *_crossings(a, b), features)


_NOBODY = KaplanMeier(Outcome([0], [False]))


def _estimates(curve: KaplanMeier, horizons: Sequence[float]) -> dict[str, float]:
    last = max(horizons)
    mean = curve.restricted_mean(last)
    # Past its follow-up a curve is unknown, and so is the area under it.
    known = 1.0 if np.isfinite(curve.at([last])[0]) else np.nan
    triples = {"median": (curve.median, *curve.median_interval)}
    for horizon, *triple in zip(
        horizons, curve.at(horizons), *curve.band_at(horizons), strict=True
    ):
        triples[f"survival_{horizon:g}"] = tuple(triple)
    low, high = np.clip(mean.interval, 0, last)
    triples[f"restricted_mean_{last:g}"] = (mean.estimate * known, low * known, high * known)
    return {
        name + suffix: value
        for name, triple in triples.items()
        for suffix, value in zip(("", "_lower", "_upper"), triple, strict=True)
    }


def _crossings(a: KaplanMeier, b: KaplanMeier) -> tuple[tuple[float, ...], bool]:
    """Times between a clear lead for one curve and a clear lead for the other."""
    steady = [curve.time[curve.at_risk >= MIN_AT_RISK] for curve in (a, b)]
    if not all(map(len, steady)):
        return (), False
    times = np.linspace(max(t[0] for t in steady), min(t[-1] for t in steady), 1001)
    gap = a.at(times) - b.at(times)
    margins = [np.subtract(*curve.band_at(times)) / (2 * 1.96) for curve in (a, b)]
    error = np.hypot(*np.nan_to_num(margins))
    clear = np.flatnonzero((np.abs(gap) > _CLEAR_GAP_Z * error) & (error > 0))
    flips = np.flatnonzero(np.diff(np.sign(gap[clear])))
    crossings = []
    for start, stop in zip(clear[flips], clear[flips + 1], strict=True):
        lead = np.cumsum(gap[start:stop] * np.sign(gap[start]))
        crossings.append(float(times[start + lead.argmax() + 1]))
    return tuple(crossings), bool(len(clear))
