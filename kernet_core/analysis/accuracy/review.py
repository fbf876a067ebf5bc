"""A kernet tested on the rows of its own cohort that it never saw."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from kernet_core.analysis.accuracy.comparison import (
    FEW_EVENTS,
    Accuracy,
    compare,
)
from kernet_core.analysis.cross_validation import N_FOLDS, cross_validate
from kernet_core.analysis.groups.populations import Placed
from kernet_core.analysis.training import Fit
from kernet_core.errors import NotComputable
from kernet_core.models.base import SurvivalModel
from kernet_core.progress import ProgressCallback, Tracker

if TYPE_CHECKING:
    pass


def needs_cross_validation(fit: Fit) -> bool:
    """With few held-out events, one split's scores are mostly noise. Each fold needs one."""
    if fit.design is None or fit.held_out is None:
        return False
    y = fit.design.rows.y
    few = fit.held_out.y.n_events < FEW_EVENTS
    return few and len(np.unique(y.people[y.event])) >= N_FOLDS


def middle_horizon(accuracy: Accuracy, horizons: Sequence[float]) -> float:
    """The one time at which calibration and capture are shown unless another is chosen."""
    return min(sorted(horizons)[len(horizons) // 2], accuracy.follow_up)


def fit_accuracy(
    fit: Fit,
    cross_validated: bool,
    others: dict[str, SurvivalModel] | None = None,
    progress: ProgressCallback | None = None,
) -> Accuracy:
    """The kernet beside the baselines, and `others` once fitted on the same training rows."""
    design, tracker = fit.design, Tracker(progress)
    if design is None or fit.held_out is None:
        raise NotComputable("There are no held-out rows to score. Train on a file with more rows.")
    if cross_validated:
        rows = design.rows
        return cross_validate(
            fit.model, rows.frame, rows.y, others=others, seed=design.seed, progress=progress
        )
    start, fitted = (0.5 if others else 0.0), {}
    for name, model in (others or {}).items():
        fitted[name] = design.fit(model, tracker.part(0, start, f"Fitting the {name}").forward)
    training, held_out = fit.training, fit.held_out
    assert isinstance(training, Placed)
    return compare(
        fit.model,
        training.frame,
        training.y,
        held_out.frame,
        held_out.y,
        others=fitted,
        seed=design.seed,
        progress=tracker.part(start, 1, "Comparing the models").forward,
    )
