"""The evidence behind one record's forecast: a ledger of clusters that adds up to it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kernet_core.analysis.horizons import usual_horizons
from kernet_core.analysis.record.display import as_html, as_text
from kernet_core.analysis.record.support import (
    FEW_RECORDS,
    support_flags,
    unfamiliar_values,
)
from kernet_core.arrays import Floats
from kernet_core.errors import FeatureError, SettingError
from kernet_core.models.kernet.clusters import PSEUDO_RECORDS, Ledger
from kernet_core.phrases import counted
from kernet_core.storage.context import context_of
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.kaplan_meier import Z_95

if TYPE_CHECKING:
    from kernet_core.models.kernet.estimator import SurvivalKernet

# The standard error assumed for a record's place on each axis of the embedding, in the kernel's
# units. It was set on simulations; benchmarks/findings.py measures the coverage on others.
_PLACEMENT_ERROR = 0.9


@dataclass(frozen=True, eq=False, repr=False)
class Evidence:
    """One record's forecast, from `elapsed` on if that is set, and all that it is made of."""

    model: "SurvivalKernet"
    record: pd.DataFrame
    point: Floats
    elapsed: float | None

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

    @cached_property
    def clusters(self) -> pd.DataFrame:
        """A row per cluster in reach and one for the pseudo-records, largest share first.

        `people` and `events` are the cluster's real members. `at_risk` and `share` are those of
        the step in which the forecast begins.
        """
        ids, weights, at_risk = self._terms.clusters, self._terms.weights, self._terms.at_risk
        counts, real = self.model.counts_, ids[:-1]
        table = pd.DataFrame(
            {
                "cluster": ids,
                "kernel_weight": weights,
                "people": np.r_[counts.sizes[real], 0],
                "events": np.r_[counts.outcomes.events[real].sum(axis=1), 0].astype(int),
                "at_risk": at_risk[:, self._step],
                "share": self._terms.shares[:, self._step],
            }
        )
        # Clusters whose members all enter later have no share yet, and follow by their weight.
        order = ["share", "kernel_weight"]
        return table.sort_values(order, ascending=False, kind="stable", ignore_index=True)

    @cached_property
    def ledger(self) -> pd.DataFrame:
        """A row per time step and cluster, with times counted from zero.

        A step's hazard is sum(kernel_weight * events) / sum(kernel_weight * at_risk), and
        survival at a step's end is the product of 1 - hazard up to it.
        """
        ids, weights, at_risk = self._terms.clusters, self._terms.weights, self._terms.at_risk
        ends = self.model.grid_.ends
        return pd.DataFrame(
            {
                "step_start": np.r_[0, ends[:-1]].repeat(len(ids)),
                "step_end": ends.repeat(len(ids)),
                "cluster": np.tile(ids, len(ends)),
                "kernel_weight": np.tile(weights, len(ends)),
                "events": self._terms.by_cause[0].T.ravel(),
                "at_risk": at_risk.T.ravel(),
                "share": self._terms.shares.T.ravel(),
            }
        )

    @property
    def similar_records(self) -> float:
        """The effective number of records behind the forecast: people at risk, kernel-weighted."""
        return float(self._terms.similar[self._step])

    @cached_property
    def shared_traits(self) -> pd.DataFrame:
        """Per feature, the record's bin and its share among the similar records and `overall`.

        The most over-represented come first. Members count by their cluster's kernel weight.
        """
        encoding, counts = self.model.encoding_, self.model.counts_
        own = encoding.bins(self.record)[:, 0]
        profiles = counts.profiles[:, own + [where.start for where in encoding.bin_slices]]
        near, weights = self._terms.clusters[:-1], self._terms.weights[:-1]
        similar = weights @ profiles[near] / (weights @ counts.sizes[near] or np.nan)
        overall = profiles.sum(axis=0) / counts.sizes.sum()
        values = [f.bin_labels[code] for f, code in zip(encoding.features, own, strict=True)]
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

    @property
    def unfamiliar_features(self) -> list[str]:
        return [
            name for name, rows in unfamiliar_values(self.model, self.record).items() if rows[0]
        ]

    @property
    def support(self) -> str:
        """Either "ok" or the reasons for caution."""
        unfamiliar = unfamiliar_values(self.model, self.record)
        return str(support_flags(self.model, np.array([self.similar_records]), unfamiliar)[0])

    @property
    def unit(self) -> str:
        return context_of(self.model).unit

    def risks(self, horizons: ArrayLike | None = None) -> pd.DataFrame:
        """The risk by each horizon with its interval, beside the whole cohort's."""
        times = np.asarray(usual_horizons(self.model) if horizons is None else horizons, float)
        lower, upper = self.band(times)
        columns = {"horizon": times, "risk": self.curve.risk(times)[0]}
        limits = {"lower": 1 - upper, "upper": 1 - lower}
        return pd.DataFrame(columns | limits | {"overall": self.population_curve.risk(times)[0]})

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
        return lines, {"Risk": self.risks(), "Leading clusters": self.clusters.head(5)}

    def band(self, times: ArrayLike) -> tuple[Floats, Floats]:
        """An approximate pointwise 95% band around `curve.at(times)`.

        It joins the sampling error of the weighted real counts with how far the forecast moves
        when the record is misplaced in the embedding. It is no exact confidence interval.
        """
        times = np.asarray(times, dtype=float)
        survival = self.curve.at(times)[0]
        shifts = _PLACEMENT_ERROR * np.eye(self.point.shape[1])
        moved = self._from_now(
            self.model.clusters_.forecast(self.point + np.vstack([shifts, -shifts]))
        )
        placement = np.nansum(np.square(moved.at(times) - survival), axis=0) / 2
        return _wilson_limits(survival, survival**2 * self._counting_variance(times) + placement)

    def _counting_variance(self, times: Floats) -> Floats:
        """The variance of log survival: Greenwood's sum, for weighted counts."""
        real = replace(self.model.clusters_, tuned=None).ledger(self.point)
        hazard = real.weights @ real.by_cause.sum(axis=0) / (real.weights @ real.at_risk)
        w, at_risk = real.weights[:-1], real.at_risk[:-1]
        effective = (w @ at_risk + PSEUDO_RECORDS) ** 2 / (w**2 @ at_risk + PSEUDO_RECORDS)
        total = np.r_[0, np.cumsum(hazard / np.maximum(1 - hazard, 1e-9) / effective)]
        knots, start = np.r_[0, self.model.grid_.ends], self.elapsed or 0.0
        before = 0.0 if self.elapsed is None else np.interp(start, knots, total)
        return np.interp(start + times, knots, total) - before

    @cached_property
    def _terms(self) -> Ledger:
        return self.model.clusters_.ledger(self.point)

    @property
    def _step(self) -> int:
        elapsed = None if self.elapsed is None else np.array([self.elapsed])
        return int(self.model.clusters_.step_after(elapsed)[0])

    @property
    def _step_edges(self) -> Floats:
        grid = self.model.clusters_.grid
        return np.r_[0, grid.ends[:-1], grid.follow_up]

    def _from_now(self, curves: SurvivalCurves) -> SurvivalCurves:
        return curves if self.elapsed is None else curves.given(self.elapsed)


def _wilson_limits(survival: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """Wilson's interval for a share with this variance.

    Unlike a log-log band, it stays tight while the similar records have had hardly any events.
    """
    spread = survival * (1 - survival)
    slack = Z_95**2 * np.divide(variance, spread, out=np.zeros(spread.shape), where=spread > 0)
    centre, margin = survival + slack / 2, np.sqrt(slack * spread + slack**2 / 4)
    return (centre - margin) / (1 + slack), (centre + margin) / (1 + slack)


def explain(model: "SurvivalKernet", X: Any, elapsed: float | None = None) -> Evidence:
    """The evidence for the one record in X, optionally given a time already survived."""
    if not hasattr(model, "clusters_"):
        raise SettingError("Only a fitted SurvivalKernet has clusters to explain a forecast with.")
    record = model.encoding_.align(X)
    if len(record) != 1:
        raise FeatureError(f"explain takes one record, not {len(record):,}. Pass X.iloc[[i]].")
    return Evidence(model, record, model.embed(record), elapsed)
