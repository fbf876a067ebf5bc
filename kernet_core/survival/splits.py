"""Shuffled splits that balance events and keep each person on one side."""

from typing import Any

import numpy as np
import pandas as pd

from kernet_core.arrays import Ints
from kernet_core.errors import OutcomeError
from kernet_core.survival.outcome import Outcome


def person_codes(groups: Any, n_rows: int) -> Ints:
    """A code from 0 per row, shared by rows with one ID. A row without one is its own person."""
    if groups is None:
        return np.arange(n_rows)
    codes, ids = pd.factorize(np.asarray(groups))
    if len(codes) != n_rows:
        raise OutcomeError(
            f"There are {n_rows:,} rows, but {len(codes):,} IDs in groups. They must match."
        )
    return np.where(codes < 0, len(ids) + np.cumsum(codes < 0) - 1, codes)


def assign_folds(
    y: Outcome, n_folds: int, rng: np.random.Generator, people: Ints | None = None
) -> Ints:
    """Each row's fold. `people` holds a code from 0 per row; rows that share one share a fold."""
    people = np.arange(len(y)) if people is None else people
    had_event = np.bincount(people, weights=y.event) > 0
    present = rng.permutation(np.flatnonzero(np.bincount(people)))
    # Dealing the people with events first gives every fold its share of them.
    dealt = present[np.argsort(~had_event[present], kind="stable")]
    folds = np.empty(len(had_event), dtype=np.intp)
    folds[dealt] = np.arange(len(dealt)) % n_folds
    return folds[people]


def hold_out(
    y: Outcome, one_in: int, rng: np.random.Generator, people: Ints | None = None
) -> tuple[Ints, Ints]:
    """The rows kept and the rows held out. A lone event stays with the rows kept."""
    held = assign_folds(y, one_in, rng, people) == one_in - 1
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
