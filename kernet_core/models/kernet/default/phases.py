"""A few phases of follow-up, in each of which a record's hazard is a multiple of the cohort's."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kernet_core.arrays import Floats
from kernet_core.models.kernet.grid import TimeGrid, filling
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.risk_table import RiskTable

# No hazard ratio worth modelling is beyond exp(±this), and the limit keeps exp finite.
MAX_LOG_RATIO = 15.0


@dataclass(frozen=True, eq=False)
class Phases:
    """Each row's events, and the events expected of it at the cohort's hazard, by phase.

    Both are shaped (rows, phases). Expected events follow the Nelson-Aalen estimate up to the
    row's own time, so even one phase keeps the order of events. `hazard` is the cohort's
    cumulative hazard across each phase.
    """

    events: Floats
    expected: Floats
    hazard: Floats

    @classmethod
    def fit(cls, y: Outcome, count: int) -> "Phases":
        table, grid = RiskTable.tally(y), TimeGrid.fit(y, count)
        cumulative = np.r_[0, table.hazards[0].cumsum()]
        stops = np.r_[0, np.searchsorted(table.steps.middles, grid.ends, "right")]
        edges = cumulative[stops]
        hazard, spans = np.diff(edges), table.steps.spans(y)
        expected = np.clip(cumulative[spans.last + 1, None] - edges[:-1], 0, hazard)
        if y.entry is not None:
            expected -= np.clip(cumulative[spans.first, None] - edges[:-1], 0, hazard)
        events = (grid.spans(y).last[:, None] == np.arange(len(grid))) & y.event[:, None]
        filled, enough = filling(table.at_risk)
        steady = np.r_[0, table.events[:filled] / enough, table.hazards[0, filled:]].cumsum()
        return cls(events.astype(np.float32), expected.astype(np.float32), np.diff(steady[stops]))

    def __getitem__(self, rows: Any) -> "Phases":
        return replace(self, events=self.events[rows], expected=self.expected[rows])

    def waves(self, limit: int) -> Floats:
        """Ways for an effect to vary, shaped (waves, phases): constant, then ever finer cosines."""
        n_phases = len(self.hazard)
        order = np.arange(min(limit, n_phases))[:, None]
        waves = np.cos(np.pi * order * (np.arange(n_phases) + 0.5) / n_phases)
        return np.where(order > 0, np.sqrt(2) * waves, waves)

    def residuals(self, limit: int) -> Floats:
        """Events less those expected, summed along each wave and standardised."""
        residuals = (self.events - self.expected) @ self.waves(limit).T
        return (residuals - residuals.mean(axis=0)) / (residuals.std(axis=0) + 1e-9)

    def level(self, log_ratios: Floats) -> Floats:
        """The log hazard ratios, shifted so that each phase expects the events that it had."""
        tiny = 1e-3  # A sample of the rows can leave a phase empty.
        events, expected = self.events.sum(axis=0), self.expected_at(log_ratios).sum(axis=0)
        return log_ratios + np.log((events + tiny) / (expected + tiny))

    def expected_at(self, log_ratios: Floats) -> Floats:
        return self.expected * np.exp(np.minimum(log_ratios, MAX_LOG_RATIO))

    def loss(self, log_ratios: Floats) -> float:
        """The Poisson negative log likelihood of log hazard ratios shaped (rows, phases)."""
        return float((self.expected_at(log_ratios) - self.events * log_ratios).sum(dtype=float))
