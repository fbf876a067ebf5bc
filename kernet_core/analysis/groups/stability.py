"""Whether the groups come back when the model is fitted again, on other rows with another seed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from kernet_core.analysis.groups.folds import Fold
from kernet_core.analysis.groups.grouping import Groups, superclusters
from kernet_core.arrays import Floats, Ints
from kernet_core.phrases import counted

# Hennig's (2007) reading of the mean Jaccard overlap.
_STABLE, _DISSOLVED = 0.75, 0.5
# Cuts through one cloud leave about a fifth of it this close to an edge, as a part of the way
# between two centres. Gaps between real groups leave next to none.
_NEAR_AN_EDGE, _CROWDED_EDGES = 0.1, 0.06
# The part of the groups' spread that lies along one line, if they are bands.
_IN_LINE = 0.85


@dataclass(frozen=True, eq=False)
class Stability:
    """Each refit's adjusted Rand index with the groups, and each group's mean best overlap."""

    agreement: tuple[float, ...]
    groups: pd.DataFrame
    shape: str = ""

    @property
    def recurs(self) -> bool:
        return len(self.groups) > 1 and bool((self.groups["overlap"] >= _STABLE).all())

    @property
    def sentence(self) -> str:
        table = self.groups
        if len(table) < 2:
            return ""
        if not self.agreement:
            return "The rows are too few to refit, so whether the groups recur is untested."
        refits = f"{counted(len(self.agreement), 'refit')} on part of the rows"
        weak = table[table["overlap"] < _STABLE]
        if self.recurs:
            found = f"The groups recur in {refits} (overlap {table['overlap'].min():.0%} or more)."
        else:
            named = ", ".join(f"{row.group} {row.overlap:.0%}" for row in weak.itertuples())
            found = (
                f"{len(weak)} of the {len(table)} groups {'does' if len(weak) == 1 else 'do'} not "
                f"recur reliably in {refits} (overlap: {named})."
            )
        return f"{found} {self.shape}".strip()


def stability(refits: Sequence[Fold], groups: Groups) -> Stability:
    """Group each refit afresh, and compare where it puts the same rows."""
    from sklearn.metrics import adjusted_rand_score

    count, agreement, overlaps, shape = groups.n_groups, [], [], ""
    if refits:
        ours = groups.label(points := refits[0].anchors.points)
        shape = _shape(points, ours)
    for refit in refits:
        theirs = superclusters(refit.model, count, groups.linkage).label(refit.anchor_points)
        both = np.bincount(ours * count + theirs, minlength=count**2).reshape(count, count)
        either = both.sum(axis=0) + both.sum(axis=1, keepdims=True) - both
        overlaps.append((both / np.maximum(either, 1)).max(axis=1))
        agreement.append(float(adjusted_rand_score(ours, theirs)))
    overlap = np.mean(overlaps, axis=0) if overlaps else np.full(count, np.nan)
    readings = ["stable", "its edges move", "does not recur"]
    reading = np.select(
        [overlap >= _STABLE, overlap > _DISSOLVED, overlap >= 0], readings, "untested"
    )
    table = pd.DataFrame({"group": groups.names, "overlap": overlap, "reading": reading})
    return Stability(tuple(agreement), table, shape)


def _shape(points: Floats, labels: Ints) -> str:
    """What to say if the groups are cuts through one cloud, and not separate kinds."""
    present, labels = np.unique(labels, return_inverse=True)
    if len(present) < 2:
        return ""
    centres = np.array([points[labels == group].mean(axis=0) for group in range(len(present))])
    squared = cdist(points, centres, "sqeuclidean")
    first, second = np.argsort(squared, axis=1)[:, :2].T
    lead = np.diff(np.sort(squared, axis=1)[:, :2])[:, 0]
    near = lead < 2 * _NEAR_AN_EDGE * cdist(centres, centres, "sqeuclidean")[first, second]
    if near.mean() < _CROWDED_EDGES:
        return ""
    spreads = np.linalg.eigvalsh(np.atleast_2d(np.cov(centres[labels].T)))
    parts = "bands" if spreads[-1] > _IN_LINE * spreads.sum() else "regions"
    return f"Risk is a continuum here: the groups are {parts} of it, not separate kinds."
