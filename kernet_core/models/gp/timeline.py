"""Follow-up cut into steps, within each of which the coefficients hold still."""

from dataclasses import dataclass

import numpy as np

from kernet_core.arrays import Floats, Ints
from kernet_core.survival.outcome import Outcome

MAX_STEPS = 32
# The rest of the clock is plain time, which keeps a long quiet tail from being a single step.
EVENT_SHARE_OF_CLOCK = 0.75
MIN_AT_RISK = 10


@dataclass(frozen=True, eq=False)
class Timeline:
    """Step g covers the times after `ends[g - 1]` up to `ends[g]`; the first includes time 0.

    The kernel measures distance on `clock`, which runs from 0 to 1 mostly with the share of
    events so far, so that effects can change fastest where there are events to show it.
    The first `n_supported` steps have enough rows at risk, and events to come, to report on.
    """

    ends: Floats
    clock: Floats
    n_supported: int

    @classmethod
    def fit(cls, y: Outcome) -> "Timeline":
        times, which = np.unique(y.time, return_inverse=True)
        events = np.bincount(which, weights=y.event).cumsum() / y.n_events
        clock = EVENT_SHARE_OF_CLOCK * events + (1 - EVENT_SHARE_OF_CLOCK) * times / times[-1]
        # Steps end on observed times, so times in whole months leave no step without them.
        lasts = np.searchsorted(clock, np.arange(1, MAX_STEPS) / MAX_STEPS)
        at_zero = np.flatnonzero((times == 0) & (events > 0))
        # A spike of tied events gets a step of its own, or it would be smeared over earlier times.
        before_spikes = np.flatnonzero(np.diff(clock) > 2 / MAX_STEPS)
        lasts = np.unique(np.r_[at_zero, before_spikes, lasts, len(times) - 1])
        ends, ticks = times[lasts], np.r_[0, clock[lasts]]
        enough = np.sort(y.time)[-min(MIN_AT_RISK, len(y))]
        n_supported = np.searchsorted(ends, min(enough, y.time[y.event].max())) + 1
        return cls(ends, (ticks[:-1] + ticks[1:]) / 2, int(n_supported))

    def __len__(self) -> int:
        return len(self.ends)

    @property
    def middles(self) -> Floats:
        return (np.r_[0, self.ends[:-1]] + self.ends) / 2

    def step_of(self, times: Floats) -> Ints:
        return np.searchsorted(self.ends, times)
