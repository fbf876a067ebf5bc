"""The time steps on which clusters keep their counts."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from kernet_core.arrays import Floats, Ints
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.outcome import Outcome

TimeSteps: TypeAlias = int | Literal["auto", "all"]


@dataclass(frozen=True, eq=False)
class TimeGrid:
    """Step j covers the times after `ends[j - 1]` up to `ends[j]`.

    A row censored inside a step is at risk in it if it lasted to `middles[j]`, the step's median
    event time. Counting it always would lower every hazard, and counting it never would raise
    them. With a step per event time, this is exactly the Kaplan-Meier risk set.
    """

    ends: Floats
    middles: Floats
    follow_up: float

    @classmethod
    def fit(cls, y: Outcome, time_steps: TimeSteps) -> "TimeGrid":
        """Steps at every event time, at this many quantiles of them, or chosen from the data."""
        events = np.sort(y.time[y.event])
        if time_steps == "all":
            ends = np.unique(events)
        else:
            count = 32 if time_steps == "auto" else time_steps
            ends = np.unique(np.quantile(events, np.arange(1, count + 1) / count, method="lower"))
        stops = np.searchsorted(events, ends, side="right")
        middles = events[(np.r_[0, stops[:-1]] + stops - 1) // 2]
        return cls(ends, middles, float(y.time.max()))

    def __len__(self) -> int:
        return len(self.ends)

    def last_step(self, y: Outcome) -> Ints:
        """The last step in which each row is at risk, or -1. An event falls in that step.

        An event after the last step (in rows that the grid was not fitted on) also gives the
        last step: `has_event` tells the two apart.
        """
        by_event = np.minimum(np.searchsorted(self.ends, y.time), len(self) - 1)
        return np.where(y.event, by_event, np.searchsorted(self.middles, y.time, "right") - 1)

    def has_event(self, y: Outcome) -> np.ndarray:
        """Whether each row's event falls within the grid."""
        return y.event & (y.time <= self.ends[-1])

    def curves(self, hazard: Floats) -> SurvivalCurves:
        """Equation 3.4: curves from hazards shaped (rows, steps)."""
        return SurvivalCurves.from_steps(self.ends, np.cumprod(1 - hazard, axis=1), self.follow_up)
