"""Inverse-probability-of-censoring weights, and the times at which they can be trusted."""

import numpy as np
from numpy.typing import ArrayLike

from kernet_core.arrays import Floats
from kernet_core.errors import NotComputable
from kernet_core.survival.outcome import Outcome


class Censoring:
    """The Kaplan-Meier chance of staying uncensored. At a tied time, events come first."""

    def __init__(self, y: Outcome) -> None:
        self._y = y
        self._times, self._step = np.unique(y.time, return_inverse=True)
        left = len(y) - np.bincount(self._step).cumsum()
        exposed = left + np.bincount(self._step, ~y.event)
        # Only the last time can have nobody left, and no weight depends on it.
        self._left, self._exposed = np.maximum(left, 1), np.maximum(exposed, 1)
        self._inverse = np.r_[1, np.cumprod(self._exposed / self._left)]
        self._event_weights = y.event * self._inverse[self._step]

    def weights(self, time: float) -> Floats:
        """How many rows each stands for at this time: none once it is censored. The mean is 1."""
        passed = np.searchsorted(self._times, time, "right")
        return np.where(self._y.time > time, self._inverse[passed], self._event_weights)

    def influence(self, direct: Floats, time: float) -> Floats:
        """A row's influence on a weighted statistic, adding its effect on the others' weights.

        `direct` is the derivative of the statistic by the log of each row's `weights(time)`.
        """
        later = direct.sum() - np.bincount(self._step, direct).cumsum()
        later[self._times > time] = 0
        on_leaving = later / self._exposed
        on_staying = np.r_[0, np.cumsum(on_leaving - later / self._left)]
        return direct + on_staying[self._step] + ~self._y.event * on_leaving[self._step]


def scoring_window(y: Outcome, follow_up: float) -> tuple[float, float]:
    """From the first event to the 90th percentile of the times, inside both follow-ups."""
    if not y.n_events:
        raise NotComputable("These rows have no events.")
    first, outlasted = y.time[y.event].min(), y.time[y.time < y.time.max()]
    if first > follow_up:
        raise NotComputable("Every event comes after the end of the model's follow-up.")
    if first == y.time.max():
        raise NotComputable("No row is followed for longer than the first event.")
    last = min(np.quantile(y.time, 0.9), outlasted.max(), follow_up)
    return float(first), float(max(first, last))


def valid_times(times: ArrayLike, y: Outcome, follow_up: float) -> Floats:
    """The times as an array, if the curves reach each and some row is followed past it."""
    chosen = np.asarray(times, dtype=float).ravel()
    if not ((chosen >= 0) & (chosen < y.time.max()) & (chosen <= follow_up * (1 + 1e-12))).all():
        raise NotComputable(
            f"Scores need times from 0 that are before the last of these rows ({y.time.max():g}) "
            f"and within the model's follow-up ({follow_up:g}). Choose earlier times."
        )
    return chosen
