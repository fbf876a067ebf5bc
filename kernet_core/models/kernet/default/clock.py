"""What a history's clock says about the time ahead of each row, such as a renewal in two months.

Timed from their rows, renewals fall everywhere. On the clock's own scale they line up, so spikes
are found there, and each row then looks up those that lie in its phases.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from kernet_core.arrays import Bools, Floats
from kernet_core.data.features.encoding import Encoding
from kernet_core.data.features.kinds import NumberFeature
from kernet_core.data.rows import CLOCK, Rows
from kernet_core.models.kernet.grid import TimeGrid
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.risk_table import RiskTable, ratio

# The latest that each first phase may end, in usual gaps between a person's rows.
_FIRST_ENDS = np.array([1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 18, 24, 32, 48, 64])
# The least share of the events that a phase holds, however close together the rows are.
_LEAST_SHARE = 1 / 64
_NEIGHBOURS = 3
# A spike has this many times its neighbours' hazard, and this Poisson deviance against it.
_SPIKE_RATIO = 1.3
_SPIKE_EVIDENCE = 12.0
_SPIKE_PRIOR_EVENTS = 100


@dataclass(frozen=True, eq=False)
class Clock:
    """Each row's clock, and the feature and the input that hold it."""

    values: Floats
    y: Outcome
    feature: NumberFeature
    input: int

    @classmethod
    def of(cls, rows: Rows, encoding: Encoding) -> "Clock | None":
        for feature, where in zip(encoding.features, encoding.input_slices, strict=True):
            if feature.name == CLOCK and isinstance(feature, NumberFeature):
                values = np.nan_to_num(feature.read(rows.frame[CLOCK]), nan=feature.median)
                return cls(values.clip(0), rows.y, feature, where.start)
        return None

    def phase_ends(self, count: int) -> Floats:
        """Short phases first, since the next few rows' time is what a history is asked about."""
        gaps = np.diff(self.values)[np.diff(self.y.people) == 0]
        # Rows in another order than by person give few gaps, or wrong ones.
        if len(gaps) < len(self.y) - self.y.n_people or (gaps < 0).any():
            order = np.lexsort((self.values, self.y.people))
            gaps = np.diff(self.values[order])[np.diff(self.y.people[order]) == 0]
        events, steps = np.sort(self.y.time[self.y.ended]), np.arange(1, count)
        # Months differ in length.
        wanted = 1.03 * np.median(gaps) * _FIRST_ENDS[: count - 1] if len(gaps) else np.inf
        shares = np.searchsorted(events, wanted, "right") / len(events)
        shares = np.clip(shares, steps * _LEAST_SHARE, steps / count)
        places = np.maximum(np.round(shares * len(events)).astype(int) - 1, 0)
        return np.unique(events[np.r_[places, -1]])

    def spikes(self, phase_ends: Floats) -> dict[str, Floats]:
        """The arrays that `spikes_ahead` takes, or none where the hazard has no spike."""
        first = pd.Series(self.values).groupby(self.y.people).idxmin().to_numpy()
        y, start = self.y[first], self.values[first]
        # Rounded, since a time from one row plus that row's clock should equal another's.
        end = (start + y.time).round(6)
        entry = start.round(6) * (end > start.round(6))
        people = Outcome(end, y.event, entry).with_causes(y.cause, y.causes)
        if not people.ended.any():
            return {}
        grid = TimeGrid.fit(people, "auto")
        table, knots = RiskTable.tally(people, grid), np.r_[0, grid.ends]
        usual = np.stack([_usual(hazards, np.diff(knots)) for hazards in table.hazards])
        expected = np.maximum(usual * table.at_risk, 0.5)
        counts = np.maximum(table.by_cause, expected)
        deviance = 2 * (counts * np.log(counts / expected) - counts + expected)
        spiking = (counts > _SPIKE_RATIO * expected) & (deviance > _SPIKE_EVIDENCE)
        if not spiking.any():
            return {}
        usual = np.where(spiking, ratio(expected, table.at_risk), usual)
        spiking_hazards = [
            _evened(events, table.at_risk, at)
            for events, at in zip(table.by_cause, spiking, strict=True)
        ]
        steps = np.stack([usual, (np.stack(spiking_hazards) - usual).clip(0)])
        return {
            "clock": np.array(self.input),
            "knots": (knots - self.feature.mean) / self.feature.scale,
            "ahead": np.r_[0, phase_ends] / self.feature.scale,
            "cumulative": np.pad(steps.cumsum(axis=2), ((0, 0), (0, 0), (1, 0))),
        }


def spikes_ahead(
    inputs: Tensor, clock: Tensor, knots: Tensor, ahead: Tensor, cumulative: Tensor
) -> Tensor:
    """The log of the hazard with its spikes over that without, shaped (rows, causes, phases).

    `cumulative`, shaped (2, causes, knots), sums the usual hazard and the spikes up to each knot.
    """
    # Rows share few values of the clock.
    values, row = torch.unique(inputs[:, int(clock)], return_inverse=True)
    edges = (values[:, None] + ahead).clamp(knots[0], knots[-1])
    left = torch.searchsorted(knots, edges).sub(1).clamp(0, len(knots) - 2)
    part = (edges - knots[left]) / (knots[left + 1] - knots[left]).clamp(min=1e-12)
    usual, extra = torch.lerp(cumulative[..., left], cumulative[..., left + 1], part).diff()
    # The floor keeps a rounding error at the edge of a phase from counting as a spike.
    return torch.log1p(extra.clamp(min=0) / (usual + 1e-4)).transpose(0, 1)[row]


def _evened(events: Floats, at_risk: Floats, spiking: Bools) -> Floats:
    """Each spike's hazard, drawn toward the usual spike's by as much as its people are few."""
    if not spiking.any():
        return np.zeros(len(events))
    common = np.median(events[spiking] / at_risk[spiking])
    return spiking * (events + _SPIKE_PRIOR_EVENTS) / (at_risk + _SPIKE_PRIOR_EVENTS / common)


def _usual(hazards: Floats, widths: Floats) -> Floats:
    """Each step's hazard if it had the median rate of the time around it."""
    rates, usual = ratio(hazards, widths), hazards.copy()
    for step in np.flatnonzero(widths):
        near = slice(max(step - _NEIGHBOURS, 0), step + _NEIGHBOURS + 1)
        rate = np.quantile(rates[near], 0.4, weights=widths[near], method="inverted_cdf")
        usual[step] = rate * widths[step]
    return usual
