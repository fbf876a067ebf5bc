"""How far the groups hold when the model is fitted again on other rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kernet_core.analysis.groups.grouping import Groups, superclusters
from kernet_core.analysis.training import Design
from kernet_core.progress import ProgressCallback, Tracker
from kernet_core.survival.splits import assign_folds, sample_rows

N_REFITS = 5
_COMPARED_ROWS = 20_000
# Hennig's (2007) reading of the mean Jaccard overlap.
_STABLE, _DISSOLVED = 0.75, 0.5


@dataclass(frozen=True, eq=False)
class Stability:
    """Each refit's adjusted Rand index with the groups, and each group's mean best overlap."""

    agreement: tuple[float, ...]
    groups: pd.DataFrame


def stability(
    design: Design, groups: Groups, progress: ProgressCallback | None = None
) -> Stability:
    """Refit with new seeds, each time without a fifth of the training rows, and regroup."""
    from sklearn.base import clone
    from sklearn.metrics import adjusted_rand_score

    training, held_out = design.split
    rng = np.random.default_rng(design.seed)
    folds = assign_folds(design.rows.y[training], N_REFITS, rng)
    compared = design.rows[held_out[sample_rows(len(held_out), _COMPARED_ROWS, rng)]].frame
    ours, count = groups.assign(compared), groups.n_groups
    agreement, overlaps = [], []
    for fold in range(N_REFITS):
        stage = f"Refit {fold + 1} of {N_REFITS}"
        tracker = Tracker(progress).part(fold / N_REFITS, (fold + 1) / N_REFITS, stage)
        rows = design.rows[training[folds != fold]]
        model = clone(groups.model).set_params(random_state=design.seed + fold + 1)
        model.fit(rows.frame, rows.y, progress=tracker.forward)
        theirs = superclusters(model, count, groups.linkage).assign(compared)
        both = np.bincount(ours * count + theirs, minlength=count**2).reshape(count, count)
        either = both.sum(axis=0) + both.sum(axis=1, keepdims=True) - both
        overlaps.append((both / np.maximum(either, 1)).max(axis=1))
        agreement.append(float(adjusted_rand_score(ours, theirs)))
    overlap = np.mean(overlaps, axis=0)
    reading = np.select(
        [overlap >= _STABLE, overlap > _DISSOLVED], ["stable", "its edges move"], "does not recur"
    )
    table = pd.DataFrame({"group": groups.names, "overlap": overlap, "reading": reading})
    return Stability(tuple(agreement), table)
