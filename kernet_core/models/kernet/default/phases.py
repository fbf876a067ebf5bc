"""A few phases of follow-up, in each of which a record's hazard is a multiple of the cohort's."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from kernet_core.arrays import Floats, Ints
from kernet_core.models.kernet.grid import TimeGrid, filling
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.risk_table import RiskTable

# No hazard ratio worth modelling is beyond exp(±this), and the limit keeps exp finite.
MAX_LOG_RATIO = 15.0


@dataclass(frozen=True, eq=False)
class Phases:
    """Each row's events of one cause, and those expected of it at the cohort's hazard, by phase.

    Both are shaped (rows, phases). Expected events follow the Nelson-Aalen estimate up to the
    row's own time, so even one phase keeps the order of events. `hazard` is the cohort's
    cumulative hazard across each phase.

    A model's outputs are a log hazard ratio for each phase. With `spikes`, which say how far a
    history's clock raises each row's hazard in each phase, one more output multiplies them.
    """

    events: Floats
    expected: Floats
    hazard: Floats
    people: Ints
    spikes: Floats | None = None

    @classmethod
    def of_each_cause(cls, y: Outcome, grid: TimeGrid) -> list["Phases"]:
        table, found = RiskTable.tally(y), []
        spans, (filled, enough) = table.steps.spans(y), filling(table.at_risk)
        stops = np.r_[0, np.searchsorted(table.steps.middles, grid.ends, "right")]
        ends_in = grid.spans(y).last[:, None] == np.arange(len(grid))
        for k, (counts, hazards) in enumerate(zip(table.by_cause, table.hazards, strict=True)):
            cumulative = np.r_[0, hazards.cumsum()]
            starts, across = cumulative[stops[:-1]], np.diff(cumulative[stops])
            expected = np.clip(cumulative[spans.last + 1, None] - starts, 0, across)
            if y.entry is not None:
                expected -= np.clip(cumulative[spans.first, None] - starts, 0, across)
            events = (ends_in & (y.cause == k + 1)[:, None]).astype(np.float32)
            steady = np.r_[0, counts[:filled] / enough, hazards[filled:]].cumsum()
            found.append(cls(events, expected.astype(np.float32), np.diff(steady[stops]), y.people))
        return found

    def __getitem__(self, rows: Any) -> "Phases":
        spikes = None if self.spikes is None else self.spikes[rows]
        return replace(
            self,
            events=self.events[rows],
            expected=self.expected[rows],
            people=self.people[rows],
            spikes=spikes,
        )

    @cached_property
    def n_events(self) -> int:
        """The people who had an event, however many of their rows lead up to it."""
        return len(np.unique(self.people[self.events.any(axis=1)]))

    @cached_property
    def worth(self) -> float:
        """The share of its rows' evidence that is left once each person counts once."""
        return max(self.n_events, 1) / max(float(self.events.sum()), 1)

    def waves(self, limit: int) -> Floats:
        """Ways for an effect to vary, shaped (waves, outputs).

        They are a constant, then ever finer cosines, and last the way that follows the spikes.
        """
        n_phases = len(self.hazard)
        order = np.arange(min(limit, n_phases))[:, None]
        waves = np.cos(np.pi * order * (np.arange(n_phases) + 0.5) / n_phases)
        waves = np.where(order > 0, np.sqrt(2) * waves, waves)
        return waves if self.spikes is None else block_diag(waves, 1)

    def log_ratios(self, outputs: Floats) -> Floats:
        return outputs if self.spikes is None else with_spikes(outputs, self.spikes)

    def by_output(self, by_phase: Floats) -> Floats:
        """The transpose of `log_ratios`, which turns a gradient by phase into one by output."""
        if self.spikes is None:
            return by_phase
        return np.column_stack([by_phase, np.einsum("ij,ij->i", by_phase, self.spikes)])

    def residuals(self, limit: int) -> Floats:
        """Events less those expected, summed along each wave, and standardised by their worth."""
        residuals = self.by_output(self.events - self.expected) @ self.waves(limit).T
        residuals -= residuals.mean(axis=0)
        return residuals * (np.sqrt(self.worth) / (residuals.std(axis=0) + 1e-9))

    def level(self, log_ratios: Floats) -> Floats:
        """The log hazard ratios, shifted so that each phase expects the events that it had."""
        tiny = 1e-3  # A sample of the rows can leave a phase empty.
        events, expected = self.events.sum(axis=0), self.expected_at(log_ratios).sum(axis=0)
        return log_ratios + np.log((events + tiny) / (expected + tiny))

    def expected_at(self, log_ratios: Floats) -> Floats:
        return self.expected * np.exp(np.minimum(log_ratios, MAX_LOG_RATIO))

    def loss(self, log_ratios: Floats) -> float:
        """The Poisson negative log likelihood of log hazard ratios shaped (rows, phases)."""
        losses = self.expected_at(log_ratios) - self.events * log_ratios
        return self.worth * float(losses.sum(dtype=float))


def with_spikes(outputs: Any, spikes: Any) -> Any:
    """Log hazard ratios from outputs whose last multiplies the spikes, as arrays or tensors."""
    return outputs[..., :-1] + outputs[..., -1:] * spikes
