"""Outcomes by set of clusters: curves, the summary table, replication and pairwise comparison."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from kernet_core.analysis.groups.grouping import Lineup
from kernet_core.analysis.groups.populations import Population, Rows
from kernet_core.analysis.groups.profiles import Profiles
from kernet_core.analysis.horizons import usual_horizons
from kernet_core.errors import NotComputable
from kernet_core.models.kernet.counts import step_hazard
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.kaplan_meier import KaplanMeier, RestrictedMean
from kernet_core.survival.log_rank import log_rank

MIN_PEOPLE, MIN_EVENTS = 30, 10
OUTLIER_PEOPLE = 5
MIN_AT_RISK = 10
SIGNIFICANCE = 0.05
# Curves are compared at many times, so a gap must pass a stricter limit than a single test's.
_CLEAR_GAP_Z = 2.58


@dataclass(frozen=True)
class Replication:
    """Whether the groups differ in rows that the model never saw, and the sentence that says so."""

    replicates: bool
    sentence: str
    p_value: float = np.nan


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
    """What one population shows about one lineup."""

    population: Population
    lineup: Lineup

    @cached_property
    def curves(self) -> list[KaplanMeier | None]:
        """Each set's Kaplan-Meier curve, or None if nobody on show is in it."""
        return self.population.curves(self.lineup)

    @cached_property
    def profiles(self) -> Profiles:
        return Profiles.of(self.population, self.lineup)

    @cached_property
    def predicted(self) -> SurvivalCurves | None:
        rows = self.population
        return rows.mean_forecasts(self.lineup) if isinstance(rows, Rows) else None

    @cached_property
    def fine_tuned(self) -> SurvivalCurves | None:
        """The size-weighted mean of the clusters' fine-tuned curves. No band holds for these."""
        model = self.population.model
        if model.tuned_ is None:
            return None
        own = model.grid_.curves(step_hazard(model.tuned_.events, model.tuned_.at_risk))
        sizes, pool = model.counts_.sizes[:, None], self.lineup.pool
        return SurvivalCurves(own.times, pool(sizes * own.survival) / pool(sizes))

    def table(self, horizons: Sequence[float]) -> pd.DataFrame:
        """A row per set, with 95% limits. The restricted mean runs to the last horizon."""
        outlying = self.lineup.pool(self.population.model.counts_.sizes) < OUTLIER_PEOPLE
        rows, counts = [], self.population.count_people(self.lineup)
        for name, curve, people, outlier in zip(
            self.lineup.names, self.curves, counts, outlying, strict=True
        ):
            n_rows, events = (curve.n, curve.n_events) if curve else (0, 0)
            small = people < MIN_PEOPLE or events < MIN_EVENTS
            note = "outlier" if outlier else "too small to read" if small else ""
            estimates = _estimates(curve or _NOBODY, horizons)
            figures = estimates if curve else dict.fromkeys(estimates, np.nan)
            sizes = {"people": people, "rows": n_rows, "events": events}
            rows.append({"name": name, **sizes, **figures, "note": note})
        return pd.DataFrame(rows)

    @cached_property
    def replication(self) -> Replication:
        rows = self.population
        if len(self.lineup) < 2:
            return Replication(False, "There is only one group: nothing sets these records apart.")
        if not isinstance(rows, Rows) or not rows.unseen:
            return Replication(
                False,
                "These are the rows that the groups were learned from, so their curves spread "
                "too far. They describe the groups, and test nothing.",
            )
        # A person's repeated rows are not independent evidence.
        chosen = rows.one_per_person
        try:
            test = log_rank(rows.y[chosen], self.lineup.of_cluster[rows.clusters[chosen]])
        except NotComputable as reason:
            return Replication(False, f"The groups are untested in the {rows.label}. {reason}")
        p = "p < 0.001" if test.p_value < 0.001 else f"p = {test.p_value:.3f}"
        result = f"log-rank χ² = {test.statistic:.1f} on {test.degrees} df, {p}"
        if not test.p_value < SIGNIFICANCE:
            sentence = f"The groups' differences could be chance in the {rows.label} ({result})."
        elif not self._keeps_order():
            sentence = f"The groups differ in the {rows.label} ({result}), but in another order."
        else:
            sentence = f"The groups' outcomes differ in the {rows.label} too ({result})."
            return Replication(True, sentence, test.p_value)
        return Replication(False, f"{sentence} Do not report them as findings.", test.p_value)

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

    def _keeps_order(self) -> bool:
        horizon = usual_horizons(self.population.model)[-1]
        found = [(rank, curve) for rank, curve in enumerate(self.curves) if curve]
        means = [curve.restricted_mean(horizon).estimate for _, curve in found]
        weights = [curve.n for _, curve in found]
        return bool(np.cov([rank for rank, _ in found], means, aweights=weights)[0, 1] > 0)


_NOBODY = KaplanMeier(np.zeros(1), np.zeros(1), np.ones(1))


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
    end = min(c.time[c.at_risk >= MIN_AT_RISK].max(initial=0) for c in (a, b))
    times = np.linspace(0, end, 1001)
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
