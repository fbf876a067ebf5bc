"""The evidence behind one record's forecast: a ledger of clusters that adds up to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kernet_core.analysis.horizons import usual_horizons
from kernet_core.analysis.record.display import as_html, as_text
from kernet_core.analysis.record.intervals import ANY_CAUSE, Uncertainty, each_row
from kernet_core.analysis.record.members import describe_members
from kernet_core.analysis.record.reasons import Why, reasons
from kernet_core.analysis.record.support import FEW_RECORDS, support_flags, unfamiliar_values
from kernet_core.analysis.record.words import value_texts
from kernet_core.arrays import Floats, Ints
from kernet_core.data.rows import CLOCK
from kernet_core.errors import FeatureError, NotComputable, SettingError
from kernet_core.models.kernet.clusters import POPULATION, Ledger
from kernet_core.phrases import counted
from kernet_core.storage.context import context_of
from kernet_core.survival.causes import cause_position
from kernet_core.survival.curves import SurvivalCurves

if TYPE_CHECKING:
    from kernet_core.models.kernet.estimator import SurvivalKernet


@dataclass(frozen=True, eq=False, repr=False)
class Evidence:
    """One record's forecast, from `elapsed` on if that is set, and all that it is made of.

    A `cause` is a status value, and None is the event. `horizons` serve wherever none is given.
    `seen` says that the model is known to have learned from this record. `unseen` is then the
    evidence of a model that did not, if the study has one.
    """

    model: "SurvivalKernet"
    record: pd.DataFrame
    point: Floats
    elapsed: float | None
    horizons: tuple[float, ...]
    seen: bool = False
    unseen: "Evidence | None" = None

    @cached_property
    def curve(self) -> SurvivalCurves:
        return self._from_now(self.model.clusters_.forecast(self.point))

    @property
    def population_curve(self) -> SurvivalCurves:
        return self._from_now(self.model.clusters_.population)

    @property
    def cluster(self) -> int:
        """The record's nearest cluster."""
        return int(self.model.clusters_.nearest(self.point)[0])

    @property
    def unit(self) -> str:
        return context_of(self.model).unit

    @property
    def has_competing(self) -> bool:
        return len(self.model.causes_) > 1

    @property
    def is_history(self) -> bool:
        """Whether the model learned from many rows per person, each timed from its own start."""
        return CLOCK in self.model.encoding_.columns

    @property
    def from_now(self) -> bool:
        """Whether times count from the record's present, and not from the start of follow-up."""
        return bool(self.elapsed) or self.is_history

    @property
    def time_left(self) -> float:
        """How far ahead the training follow-up lets the forecast reach."""
        return max(self.curve.follow_up - (self.elapsed or 0), 0.0)

    def risks(self, horizons: ArrayLike | None = None) -> pd.DataFrame:
        """Each cause's risk by each horizon with its interval, beside the whole cohort's.

        A column `unseen` has the risk from a model that never saw the record, if there is one.
        """
        times = np.asarray(self.horizons if horizons is None else horizons, dtype=float).ravel()
        tables = []
        for cause in self.model.causes_:
            lower, upper = self.risk_band(times, cause)
            columns = {"horizon": times, "risk": self.curve.risk(times, cause)[0]}
            columns |= {"lower": lower, "upper": upper}
            columns["overall"] = self.population_curve.risk(times, cause)[0]
            if self.unseen:
                columns["unseen"] = self.unseen.curve.risk(times, cause)[0]
            tables.append(pd.DataFrame({"cause": cause} | columns))
        return pd.concat(tables, ignore_index=True).iloc[:, 1 - self.has_competing :]

    def band(self, times: ArrayLike) -> tuple[Floats, Floats]:
        """An approximate pointwise 95% band around `curve.at(times)`."""
        lower, upper = self.risk_band(times, ANY_CAUSE)
        return 1 - upper, 1 - lower

    def risk_band(self, times: ArrayLike, cause: object = None) -> tuple[Floats, Floats]:
        """An approximate pointwise 95% band around `curve.risk(times, cause)`."""
        lower, upper = self._uncertainty.limits(times, cause)
        return lower[0], upper[0]

    def why(self, horizon: float | None = None, cause: object = None) -> Why:
        """Each feature's contribution, from the cohort's risk by the horizon to this record's."""
        if not self.time_left:
            raise NotComputable("The training follow-up ends before this forecast begins.")
        horizon = self.horizons[0] if horizon is None else horizon
        why, causes = (
            reasons(self.model, self.record, horizon, self.elapsed, cause)[0],
            self.model.causes_,
        )
        of_cause = f" of '{causes[cause_position(causes, cause)]}'" * (len(causes) > 1)
        within = f"{why.horizon:g} {self.unit}" if self.unit else f"a time of {why.horizon:g}"
        return replace(why, subject=f"The risk{of_cause} within {within}")

    @cached_property
    def clusters(self) -> pd.DataFrame:
        """A row per cluster in reach and one for the pseudo-records, largest share first.

        `people` and `events` are the cluster's real members, and so are `rows` if people have
        several. `at_risk` and `share` are those of the step in which the forecast begins.
        """
        terms, counts = self._terms, self.model.counts_
        real = terms.clusters[:-1]
        members = {"people": counts.people[real]}
        if self.is_history or (counts.people != counts.sizes).any():
            members["rows"] = counts.sizes[real]
        members |= self._by_cause(counts.outcomes.by_cause[:, real].sum(axis=2))
        table = pd.DataFrame(
            {"cluster": terms.clusters, "kernel_weight": terms.weights}
            | {name: np.r_[values, 0].astype(int) for name, values in members.items()}
            | {"at_risk": terms.at_risk[:, self._step], "share": terms.shares[:, self._step]}
        )
        # Clusters whose members all enter later have no share yet, and follow by their weight.
        order = ["share", "kernel_weight"]
        return table.sort_values(order, ascending=False, kind="stable", ignore_index=True)

    def sources(self, horizon: float | None = None, cause: object = None) -> pd.DataFrame:
        """`clusters`, with `who` the members of each are and their own `risk` by the horizon.

        That risk is blank if none of them was at risk for a part of the time.
        """
        clusters, table = self.model.clusters_, self.clusters
        horizon = self.horizons[0] if horizon is None else horizon
        real = table["cluster"] != POPULATION
        ids, outcomes = table["cluster"][real].to_numpy(), clusters.counts.outcomes
        who = np.full(len(table), "the whole cohort", dtype=object)
        who[real] = describe_members(self.model, ids)
        risk = np.repeat(self.population_curve.risk([horizon], cause), len(table))
        own = clusters.curves(outcomes.hazards[:, ids])
        own = own if self.elapsed is None else own.given(np.full(len(ids), self.elapsed))
        last = np.searchsorted(clusters.grid.ends[:-1], horizon + (self.elapsed or 0))
        watched = (outcomes.at_risk[ids, self._step : last + 1] > 0).all(axis=1)
        known = watched | (own.at([horizon])[:, 0] == 0)
        risk[real] = np.where(known, own.risk([horizon], cause)[:, 0], np.nan)
        return table.assign(who=who, risk=risk)

    @cached_property
    def ledger(self) -> pd.DataFrame:
        """A row per time step and cluster, with times counted from zero.

        A step's hazard is sum(kernel_weight * events) / sum(kernel_weight * at_risk), and
        survival at a step's end is the product of 1 - hazard up to it. Each competing event has
        a column `events_<status>` and a hazard of its own. All hazards then count against
        survival, and a cause's risk grows by its hazard times the survival before the step.
        """
        terms, ends = self._terms, self.model.clusters_.grid.ends
        count = len(terms.clusters)
        return pd.DataFrame(
            {
                "step_start": np.r_[0, ends[:-1]].repeat(count),
                "step_end": ends.repeat(count),
                "cluster": np.tile(terms.clusters, len(ends)),
                "kernel_weight": np.tile(terms.weights, len(ends)),
                **self._by_cause([events.T.ravel() for events in terms.by_cause]),
                "at_risk": terms.at_risk.T.ravel(),
                "share": terms.shares.T.ravel(),
            }
        )

    @property
    def similar_records(self) -> float:
        """The effective number of records behind the forecast: those at risk, kernel-weighted.

        A person's rows in one cluster count as one record.
        """
        return float(self._terms.similar[self._step])

    @property
    def similar_rows(self) -> float:
        """The same, with every row counted."""
        return float(self._terms.weights[:-1] @ self._terms.at_risk[:-1, self._step])

    @cached_property
    def shared_traits(self) -> pd.DataFrame:
        """Per feature, the record's bin and its share among the similar records and `overall`.

        The most over-represented come first. Members count by their cluster's kernel weight.
        A value that training never met is shared with nobody.
        """
        encoding, counts = self.model.encoding_, self.model.counts_
        own = encoding.bins(self.record)[:, 0]
        profiles = counts.profiles[:, own + [where.start for where in encoding.bin_slices]]
        values = [f.bin_labels[code] for f, code in zip(encoding.features, own, strict=True)]
        for number, feature in enumerate(encoding.features):
            if feature.name in self.unfamiliar_features:
                values[number] = value_texts(feature, self.record[feature.name])[0]
                profiles[:, number] = 0
        near, weights = self._terms.clusters[:-1], self._terms.weights[:-1]
        similar = weights @ profiles[near] / (weights @ counts.sizes[near] or np.nan)
        overall = profiles.sum(axis=0) / counts.sizes.sum()
        columns = {"feature": encoding.columns, "value": values}
        table = pd.DataFrame(columns | {"similar": similar, "overall": overall})
        return table.iloc[np.argsort(overall - similar, kind="stable")].reset_index(drop=True)

    @property
    def supported_for(self) -> float:
        """How long, from the forecast's start, enough similar records remain at risk."""
        # With late entry their number can rise, but a thin step weakens every later time too.
        thin = np.r_[self._terms.similar < FEW_RECORDS, True]
        first_thin = self._step + int(thin[self._step :].argmax())
        return max(float(self._step_edges[first_thin]) - (self.elapsed or 0), 0.0)

    @property
    def supported_from(self) -> float | None:
        """The time survived that would give enough similar records, if they entered later."""
        enough = self._step + np.flatnonzero(self._terms.similar[self._step :] >= FEW_RECORDS)
        late = len(enough) and enough[0] > self._step
        return float(self._step_edges[enough[0]]) if late else None

    @cached_property
    def unfamiliar_features(self) -> list[str]:
        return [name for name, rows in self._unfamiliar.items() if rows[0]]

    @property
    def support(self) -> str:
        """Either "ok" or the reasons for caution."""
        return str(support_flags(self.model, np.array([self.similar_records]), self._unfamiliar)[0])

    def __repr__(self) -> str:
        return as_text(*self._display)

    def _repr_html_(self) -> str:
        return as_html(*self._display)

    @property
    def _display(self) -> tuple[list[str], dict[str, pd.DataFrame]]:
        given = "" if self.elapsed is None else f", given {self.elapsed:g} {self.unit}".rstrip()
        lines = [
            f"Evidence for one record{given}{' survived' * bool(given)}.",
            f"It rests on {self.similar_records:,.0f} similar records in "
            f"{counted(len(self.clusters) - 1, 'cluster')}. Support: {self.support}.",
        ]
        if self.seen:
            other = " The column 'unseen' is from a model that did not." * bool(self.unseen)
            lines.append(f"The model learned from this record's own outcome.{other}")
        if self.time_left:
            lines.append(self.why().sentence())
        return lines, {"Risk": self.risks(), "Leading clusters": self.sources().head(5)}

    @cached_property
    def _terms(self) -> Ledger:
        return self.model.clusters_.ledger(self.point)

    @cached_property
    def _uncertainty(self) -> Uncertainty:
        return Uncertainty(self.model.clusters_, self.point, each_row(self.elapsed, 1))

    @cached_property
    def _unfamiliar(self) -> dict[str, Ints]:
        return unfamiliar_values(self.model, self.record)

    @property
    def _step(self) -> int:
        return int(self.model.clusters_.step_after(each_row(self.elapsed, 1))[0])

    @property
    def _step_edges(self) -> Floats:
        grid = self.model.clusters_.grid
        return np.r_[0, grid.ends[:-1], grid.follow_up]

    def _by_cause(self, events: Any) -> dict[str, Floats]:
        names = ["events", *(f"events_{cause}" for cause in self.model.causes_[1:])]
        return dict(zip(names, events, strict=True))

    def _from_now(self, curves: SurvivalCurves) -> SurvivalCurves:
        return curves if self.elapsed is None else curves.given(self.elapsed)


def explain(
    model: "SurvivalKernet",
    X: Any,
    elapsed: float | None = None,
    horizons: Sequence[float] | None = None,
) -> Evidence:
    """The evidence for the one record in X, optionally given a time already survived."""
    if not hasattr(model, "clusters_"):
        raise SettingError("Only a fitted SurvivalKernet has clusters to explain a forecast with.")
    record = model.encoding_.align(X)
    if len(record) != 1:
        raise FeatureError(f"explain takes one record, not {len(record):,}. Pass X.iloc[[i]].")
    if elapsed is not None and not 0 <= elapsed < np.inf:
        raise SettingError(f"A time already survived is a number from 0, and not {elapsed}.")
    times = usual_horizons(model) if horizons is None else horizons
    return Evidence(model, record, model.embed(record), elapsed, tuple(times))
