"""Shuffled splits that balance events and keep each person on one side."""

import numpy as np

from kernet_core.arrays import Ints
from kernet_core.survival.outcome import Outcome


def assign_folds(y: Outcome, n_folds: int, rng: np.random.Generator) -> Ints:
    """Each row's fold. The rows of one person share a fold."""
    return _dealing_order(y, rng) % n_folds


def _dealing_order(y: Outcome, rng: np.random.Generator) -> Ints:
    """Each row's person's place in a shuffled line."""
    people, never = y.people, len(y.causes) + 1
    first_cause = np.full(people.max() + 1, never, dtype=np.int8)
    for cause in range(len(y.causes), 0, -1):
        first_cause[people[y.cause == cause]] = cause
    present = rng.permutation(np.flatnonzero(np.bincount(people)))
    # Dealing the people cause by cause gives every fold its share of them.
    dealt = present[np.argsort(first_cause[present], kind="stable")]
    places = np.empty(len(first_cause), dtype=np.intp)
    places[dealt] = np.arange(len(dealt))
    return places[people]


def hold_out(y: Outcome, one_in: float, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """The rows kept and the rows held out. A lone event stays with the rows kept."""
    place = _dealing_order(y, rng)
    # The allowance keeps 30% of 400 at 120 despite rounding.
    held = (place + 1 + 1e-6) // one_in > (place + 1e-6) // one_in
    return np.flatnonzero(~held), np.flatnonzero(held)


def sample_rows(n_rows: int, limit: int, rng: np.random.Generator) -> Ints:
    """At most `limit` distinct rows, in file order."""
    if n_rows <= limit:
        return np.arange(n_rows)
    return np.sort(rng.choice(n_rows, limit, replace=False))


def sample_with_events(y: Outcome, limit: int, rng: np.random.Generator) -> Ints:
    """A uniform sample of `limit` rows, or up to four times that if under a tenth are events."""
    growth = np.clip(0.1 * len(y) / max(y.n_events, 1), 1, 4)
    return sample_rows(len(y), int(limit * growth), rng)
