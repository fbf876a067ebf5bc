"""Approximate pointwise 95% intervals around forecasts.

Two errors each give an interval: chance in the weighted counts, and the encoder's misplacing the
record. On each side, their distances from the forecast add as squares.
benchmarks/bands.py measures the coverage.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from kernet_core.arrays import Floats
from kernet_core.models.kernet.clusters import PSEUDO_RECORDS, Clusters
from kernet_core.models.kernet.net import row_blocks
from kernet_core.survival.causes import ONE_CAUSE
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.kaplan_meier import Z_95
from kernet_core.survival.risk_table import ratio

if TYPE_CHECKING:
    from kernet_core.models.kernet.estimator import SurvivalKernet

ANY_CAUSE = object()
"""In place of a cause: an event of any kind."""

# The standard error assumed for a record's place on each axis, in the kernel's units, with 1,000
# events and a usual spread along the lesser axes. These were all set on simulations, and the
# benchmark reports other seeds.
_PLACEMENT_ERROR, _EVENTS_POWER = 0.42, -0.075
_USUAL_LESSER, _LESSER_RANGE, _LESSER_POWER = 0.2, (0.05, 0.4), 0.35
_MAX_AXES, _PROBES, _NUDGE = 8, 24, 0.25
_MAX_LOG_ERROR = 5.0
_TINY, _FOR_EVER = 1e-9, 1e300
_BLOCK_CELLS = 2**17


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """The forecasts at these points, each from its own time survived if `elapsed` is set.

    With `to_the_end`, a time past the training follow-up gets the limits at the end of it.
    """

    clusters: Clusters
    points: Floats
    elapsed: Floats | None
    to_the_end: bool = False

    def limits(self, times: ArrayLike, cause: object = None) -> tuple[Floats, Floats]:
        """Lower and upper limits of the cause's risk by each time, shaped (rows, times)."""
        times = np.asarray(times, dtype=float).ravel()
        risk = _risk(self._curves, self.elapsed, times, cause)
        spread = risk * (1 - risk)
        # Where nobody had the event, or everybody did, the counts vary by nothing yet prove little.
        per_record = np.where(
            spread > _TINY,
            ratio(self.counting_variance(times, cause), spread),
            (times > 0) / self._sizes_at(times),
        )
        counted = _wilson_limits(risk, per_record)
        factor = np.exp(Z_95 * self._log_hazard_error(times, cause))
        placed = -np.expm1(-_hazard(risk) / factor), -np.expm1(-_hazard(risk) * factor)
        below, above = (np.hypot(a - risk, b - risk) for a, b in zip(counted, placed, strict=True))
        return (risk - below).clip(0), (risk + above * (above > _TINY)).clip(max=1)

    def counting_variance(self, times: Floats, cause: object = None) -> Floats:
        """The delta method for each step's weighted counts. With one cause it is Greenwood's."""
        curves, ends = self._curves, self.clusters.grid.ends
        start_free, start_risk = np.ones((len(curves), 1, 1)), np.zeros((len(curves), 1, 1))
        if self.elapsed is not None:
            start_free = curves.at_each(self.elapsed)[:, None, None]
            start_risk = _of_cause(curves, cause).risk_each(self.elapsed, _named(cause))
            start_risk = start_risk[:, None, None]
        # Both curves are monotone, so clipping their values cuts each step to the span asked for.
        free = np.pad(curves.at(ends), ((0, 0), (1, 0)), constant_values=1)[:, None]
        risk = np.pad(_risk(curves, None, ends, cause), ((0, 0), (1, 0)))[:, None]
        by_then = _risk(curves, self.elapsed, times, cause)[..., None]
        ended_by_then = _risk(curves, self.elapsed, times, ANY_CAUSE)[..., None]
        free = ratio(free, start_free).clip(1 - ended_by_then, 1)
        risk = ratio(risk - start_risk, start_free).clip(0, by_then)
        # Had it come through a step, this would be a record's chance of the cause by then.
        later = ratio(by_then - risk[..., 1:], free[..., 1:]).clip(0, 1)
        own, ended = np.diff(risk), -np.diff(free)
        squares = free[..., :-1] * (own * (1 - later) ** 2 + (ended - own) * later**2)
        spread = (squares - (own - ended * later) ** 2).clip(0)
        return (spread / self._effective_sizes[:, None]).sum(axis=2)

    def _log_hazard_error(self, times: Floats, cause: object) -> Floats:
        """What misplacing a typical record does to its log cumulative hazard.

        A record's own slope says less about its error, since it is mostly the clusters' bumps.
        """
        probes = self._probes
        probed = _risk(probes, None, times, cause)[:, None]
        if self.elapsed is not None:
            ends, free = self.elapsed[:, None] + times, probes.at(self.elapsed)[..., None]
            by_end = _risk(probes, None, ends.ravel(), cause).reshape(-1, *ends.shape)
            probed = ratio(by_end - _risk(probes, None, self.elapsed, cause)[..., None], free)
        logs = np.log(_hazard(probed)).reshape(-1, _PROBES, *probed.shape[1:])
        slopes = np.square(logs[1:] - logs[0]).sum(axis=0) / (2 * _NUDGE**2)
        error = _placement_error(self.clusters, self._principal[0])
        return np.minimum(error * np.sqrt(np.median(slopes, axis=0)), _MAX_LOG_ERROR)

    @cached_property
    def _curves(self) -> SurvivalCurves:
        return self._forecast(self.points)

    @cached_property
    def _principal(self) -> tuple[Floats, Floats]:
        """The clusters' variances along their principal axes, largest first, and those axes."""
        centres = self.clusters.net.exemplars
        spread = np.atleast_2d(np.cov(centres.T, aweights=self.clusters.sizes, bias=True))
        variances, axes = np.linalg.eigh(spread)
        return variances[::-1].clip(0), axes.T[::-1]

    @cached_property
    def _probes(self) -> SurvivalCurves:
        """Forecasts at clusters that span the cohort, and then a nudge each way along each axis."""
        centres, axes = self.clusters.net.exemplars, self._principal[1][:_MAX_AXES]
        order = np.argsort(centres @ axes[0])
        below = self.clusters.sizes[order].cumsum() / self.clusters.sizes.sum()
        probes = centres[order[np.searchsorted(below, (np.arange(_PROBES) + 0.5) / _PROBES)]]
        nudged = [probes + _NUDGE * step for step in (*axes, *-axes)]
        return self._forecast(np.vstack([probes, *nudged]))

    @cached_property
    def _effective_sizes(self) -> Floats:
        """Kish's number of real records at risk behind each row, in each step.

        The rows of one person in a cluster share an outcome, so together they count as one.
        """
        at_risk = self.clusters.counts.outcomes.at_risk
        repeated = ratio(at_risk, _people_per_row(self.clusters)[:, None])
        sizes = np.empty((len(self.points), at_risk.shape[1]))
        for rows, weights in self.clusters.weights(self.points):
            total = weights @ at_risk + PSEUDO_RECORDS
            sizes[rows] = total**2 / (weights**2 @ repeated + PSEUDO_RECORDS)
        return sizes

    def _sizes_at(self, times: Floats) -> Floats:
        until = (
            times + (np.zeros(len(self.points)) if self.elapsed is None else self.elapsed)[:, None]
        )
        steps = np.searchsorted(self.clusters.grid.ends[:-1], until)
        return np.take_along_axis(self._effective_sizes, steps, axis=1)

    def _forecast(self, points: Floats) -> SurvivalCurves:
        curves = self.clusters.forecast(points)
        if not self.to_the_end:
            return curves
        level = np.r_[: len(curves.times), -1]
        incidence = None if curves.incidence is None else curves.incidence[..., level]
        times = np.r_[curves.times, _FOR_EVER]
        return replace(curves, times=times, survival=curves.survival[:, level], incidence=incidence)


def risk_intervals(
    model: "SurvivalKernet",
    frame: Any,
    horizons: ArrayLike,
    elapsed: ArrayLike | None = None,
    cause: object = None,
) -> tuple[Floats, Floats]:
    """Lower and upper limits of each row's risk, shaped (rows, horizons).

    A horizon that passes the training follow-up gets the limits at the end of it. A row with
    nothing left to forecast gets NaN.
    """
    points, times = model.embed(frame), np.asarray(horizons, dtype=float).ravel()
    survived = each_row(elapsed, len(points))
    limits = np.empty((2, len(points), len(times)))
    block = max(_BLOCK_CELLS // (len(times) * len(model.clusters_.grid)), 1)
    for rows in row_blocks(len(points), block):
        so_far = None if survived is None else survived[rows]
        limits[:, rows] = Uncertainty(model.clusters_, points[rows], so_far, True).limits(
            times, cause
        )
    if survived is not None:
        limits[:, survived >= model.clusters_.follow_up] = np.nan
    return limits[0], limits[1]


def each_row(elapsed: ArrayLike | None, n_rows: int) -> Floats | None:
    return None if elapsed is None else np.broadcast_to(np.asarray(elapsed, dtype=float), n_rows)


def _placement_error(clusters: Clusters, variances: Floats) -> float:
    """More events place records better. Effects that need many axes were harder to learn."""
    events = clusters.counts.outcomes.events.sum(axis=1) @ _people_per_row(clusters)
    # Proportional hazards lay records out on an arc, which takes two axes for each cause.
    lesser = np.sqrt(variances[2 * len(clusters.causes) :].sum() / (variances[0] or 1))
    intricacy = (np.clip(lesser, *_LESSER_RANGE) / _USUAL_LESSER) ** _LESSER_POWER
    return float(_PLACEMENT_ERROR * (max(events, 1) / 1000) ** _EVENTS_POWER * intricacy)


def _hazard(risk: Floats) -> Floats:
    return -np.log1p(-risk.clip(1e-12, 1 - 1e-12))


def _people_per_row(clusters: Clusters) -> Floats:
    return ratio(clusters.counts.people, clusters.sizes)


def _risk(curves: SurvivalCurves, elapsed: Floats | None, times: Floats, cause: object) -> Floats:
    curves = _of_cause(curves, cause)
    return (curves if elapsed is None else curves.given(elapsed)).risk(times, _named(cause))


def _of_cause(curves: SurvivalCurves, cause: object) -> SurvivalCurves:
    return replace(curves, incidence=None, causes=ONE_CAUSE) if cause is ANY_CAUSE else curves


def _named(cause: object) -> object:
    return None if cause is ANY_CAUSE else cause


def _wilson_limits(share: Floats, per_record: Floats) -> tuple[Floats, Floats]:
    """Wilson's interval for a share among 1 / `per_record` records.

    Unlike a log-log band, it stays tight while the similar records have had hardly any events.
    """
    spread, slack = (share * (1 - share)).clip(0), Z_95**2 * per_record
    centre, margin = share + slack / 2, np.sqrt(slack * spread + slack**2 / 4)
    return (centre - margin) / (1 + slack), (centre + margin) / (1 + slack)
