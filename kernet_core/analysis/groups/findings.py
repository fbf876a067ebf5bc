"""Outcomes by set of clusters: curves, the summary table, replication and pairwise comparison."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from kernet_core.analysis.groups.descriptions import saved_summary
from kernet_core.analysis.groups.grouping import ClusterSets
from kernet_core.analysis.groups.outcomes import (
    OUTLIER_PEOPLE,
    Observed,
    Outcomes,
    Saved,
)
from kernet_core.analysis.groups.outlines import Outlines
from kernet_core.analysis.groups.populations import Placed, Population
from kernet_core.analysis.groups.profiles import Profiles
from kernet_core.analysis.groups.replication import SIGNIFICANCE, Replication, replication
from kernet_core.arrays import Bools
from kernet_core.data.rows import CLOCK
from kernet_core.errors import NotComputable
from kernet_core.storage.summary import Summary
from kernet_core.survival.causes import Causes, cause_position
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.incidence import CumulativeIncidence
from kernet_core.survival.kaplan_meier import Z_95, KaplanMeier, RestrictedMean
from kernet_core.survival.outcome import Outcome

__all__ = ["OUTLIER_PEOPLE", "THE_REST", "Comparison", "Findings", "p_text", "with_the_rest"]

THE_REST = "All others"
MAX_FEATURES = 200
# Curves are compared at many times, so a gap must pass a stricter limit than a single test's.
_CLEAR_GAP_Z = 2.58


@dataclass(frozen=True, eq=False)
class Comparison:
    """Two sets: the first's mean time minus the second's, and where their curves cross.

    The time is that event-free, or with competing events that lost to the cause. Its standard
    error is NaN where a set is too small to give one.
    """

    horizon: float
    difference: RestrictedMean
    crossings: tuple[float, ...]
    ever_apart: bool
    features: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Findings:
    """What one population shows about some sets of clusters.

    Curves and their estimates are of those still event-free after the time `given`. They keep
    the time scale, so a median is counted from zero. Without rows, a model's saved groups show
    the outcomes that were saved with them.
    """

    population: Population
    sets: ClusterSets
    given: float = 0.0

    @cached_property
    def summary(self) -> Summary | None:
        rows = self.population
        return None if isinstance(rows, Placed) else saved_summary(rows, self.sets)

    @cached_property
    def curves(self) -> list[KaplanMeier | None]:
        """Each set's Kaplan-Meier curve in the population, or None if nobody is in it."""
        curves = self.population.curves(self.sets)
        if not self.given:
            return curves
        later = [curve.y.given(self.given) if curve else None for curve in curves]
        return [KaplanMeier(y) if y and y.n_units else None for y in later]

    @cached_property
    def outcomes(self) -> Outcomes:
        if self.summary:
            return Saved(self.sets.names, self.causes, self.summary.curves)
        curves = [CumulativeIncidence(curve) if curve else None for curve in self.curves]
        return Observed(self.sets.names, self.causes, curves, self.is_history)

    @property
    def rows(self) -> Placed:
        if not isinstance(self.population, Placed):
            raise NotComputable("A saved model holds no rows for this. Open its data file too.")
        return self.population

    @cached_property
    def followed(self) -> tuple[Bools, Outcome]:
        """Which rows are still event-free after `given`, and their outcome from then on."""
        y = self.rows.y
        return (y.time > self.given) | (not self.given), y.given(self.given)

    @property
    def label(self) -> str:
        """Whose outcomes these are."""
        if self.summary:
            return f"{self.summary.rows}, as saved"
        return self.population.label + f", given no event by {self.given:g}" * bool(self.given)

    @property
    def causes(self) -> Causes:
        return self.population.model.causes_

    @cached_property
    def is_history(self) -> bool:
        """Whether each row is a state of a person, from which its curve runs."""
        return CLOCK in self.population.model.encoding_.columns

    @cached_property
    def has_late_entry(self) -> bool:
        return not self.summary and any(c and c.y.entries.any() for c in self.curves)

    @property
    def thin_until(self) -> float:
        return self.outcomes.thin_until if isinstance(self.outcomes, Observed) else 0.0

    @cached_property
    def profiles(self) -> Profiles:
        """Of a very wide table, only the features that differ most."""
        return Profiles.of(self.population, self.sets, MAX_FEATURES)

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
        members = self.sets.of_cluster == np.arange(len(self.sets))[:, None]
        return model.clusters_.curves(model.tuned_.hazards).mean(members * model.counts_.sizes)

    def table(self, horizons: Sequence[float], cause: object = None) -> pd.DataFrame:
        """A row per set: its counts, its estimates with 95% limits, and its median follow-up."""
        table = self.outcomes.table(horizons, cause)
        outlying = self.sets.pool(self.population.model.counts_.sizes) < OUTLIER_PEOPLE
        return table.assign(note=table["note"].mask(outlying, "outlier"))

    def by_cause(self, horizons: Sequence[float]) -> pd.DataFrame:
        """`table` for every cause, with each set's rows together."""
        tables = [self.table(horizons, cause) for cause in self.causes]
        return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)

    @cached_property
    def replication(self) -> Replication:
        if self.summary:
            saved = self.summary.verdict
            return Replication(saved.differ, saved.on_outcomes, saved.p_value)
        return replication(self.population, self.sets)

    def test_text(self, cause: object = None) -> str:
        """The test that the curves differ, in a few words. Empty where no test is valid."""
        if self.given:
            return ""
        test = self._test(cause)
        name = "Gray's test" if len(self.causes) > 1 else "Log-rank test"
        if isinstance(self.population, Placed) and self.population.fold_of is not None:
            name += " allowing for cross-fitting"
        return "" if np.isnan(test.p_value) else f"{name}, {p_text(test.p_value)}"

    def caution(self, cause: object = None) -> str:
        """Why intervals for differences between these sets deserve less trust, if they do."""
        if not (self.population.unseen or self.summary):
            return "The model learned from these rows, so the differences are overstated."
        if self._test(cause).p_value >= SIGNIFICANCE:
            return "Overall the differences could be chance, so do not rely on one pair's interval."
        return ""

    def _test(self, cause: object) -> Replication:
        if cause_position(self.causes, cause) == 0:
            return self.replication
        return replication(self.population, self.sets, cause)

    def compare(
        self, first: int, second: int, horizon: float, cause: object = None
    ) -> Comparison | None:
        """None if either set has no curve by then. The horizon shrinks to both sets' follow-up."""
        outcomes, pair = self.outcomes, [first, second]
        people = self.table([horizon], cause)["people"][pair]
        horizon = min(horizon, *map(outcomes.known_until, pair))
        ours, theirs = (outcomes.mean_time(number, horizon, cause) for number in pair)
        if np.isnan(ours.estimate - theirs.estimate):
            return None
        error = float(np.hypot(ours.standard_error, theirs.standard_error))
        if people.min() < OUTLIER_PEOPLE or not error:
            error = np.nan
        difference = RestrictedMean(ours.estimate - theirs.estimate, error)
        crossings = _crossings(outcomes.outlines(cause), first, second)
        return Comparison(horizon, difference, *crossings, self.profiles.contrast(first, second))


def p_text(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def with_the_rest(sets: ClusterSets) -> ClusterSets:
    """A lone cluster beside everyone else, since alone it has nothing to be compared with."""
    if len(sets) > 1 or (sets.of_cluster >= 0).all():
        return sets
    return replace(sets, names=(*sets.names, THE_REST), of_cluster=np.abs(sets.of_cluster))


def _crossings(outlines: Outlines, first: int, second: int) -> tuple[tuple[float, ...], bool]:
    """Times between a clear lead for one curve and a clear lead for the other."""
    times = np.linspace(outlines.points["time"].min(), outlines.points["time"].max(), 2001)
    a, b = outlines.at(first, times), outlines.at(second, times)
    gap = (a["value"] - b["value"]).to_numpy()
    error = np.hypot(*((c["upper"] - c["lower"]).to_numpy() / (2 * Z_95) for c in (a, b)))
    steady = (a["steady"] + b["steady"]).to_numpy() == 2
    clear = np.flatnonzero((np.abs(gap) > _CLEAR_GAP_Z * error) & (error > 0) & steady)
    flips = np.flatnonzero(np.diff(np.sign(gap[clear])))
    crossings = []
    for start, stop in zip(clear[flips], clear[flips + 1], strict=True):
        lead = np.cumsum(gap[start:stop] * np.sign(gap[start]))
        crossings.append(float(times[start + lead.argmax() + 1]))
    return tuple(crossings), bool(len(clear))
