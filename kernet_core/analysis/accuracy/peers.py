"""Fitting the models that the one under review is compared with."""

from collections.abc import Collection
from typing import Any

import numpy as np

from kernet_core.analysis.accuracy.verdict import NO_FEATURES
from kernet_core.data.rows import Rows
from kernet_core.errors import Cancelled, SettingError
from kernet_core.models.base import SurvivalModel
from kernet_core.models.baselines import Cox, NoFeatures, XGBoostCox
from kernet_core.progress import ProgressCallback, Tracker
from kernet_core.survival.splits import sample_with_events

BASELINES: dict[str, type[SurvivalModel]] = {
    NO_FEATURES: NoFeatures,
    "Cox": Cox,
    "XGBoost": XGBoostCox,
}
BASELINE_ROWS = 50_000
BASELINE_CELLS = 5_000_000
# By class name, so that naming a model does not import torch.
_NAMES = {"SurvivalKernet": "Kernet", "GaussianProcessSurvival": "Gaussian process"}


class Baselines(dict[str, SurvivalModel]):
    """Fitted baselines by name. `notes` tells of a sample being used, and of any that failed."""

    notes: tuple[str, ...] = ()


def fit_baselines(
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    seed: int = 0,
    progress: ProgressCallback | None = None,
) -> Baselines:
    """Fit "No features", "Cox" and "XGBoost" on these rows, or on a sample if there are many."""
    given = Rows.of(X, y, groups)
    frame, y = given.frame, given.y
    limit = min(BASELINE_ROWS, BASELINE_CELLS // max(frame.shape[1], 1))
    rows = sample_with_events(y, limit, np.random.default_rng(seed))
    sample = frame.iloc[rows]
    fitted, tracker = Baselines(), Tracker(progress, "Fitting the baselines")
    if len(rows) < len(y):
        fitted.notes += (
            f"The baselines learned from a random sample of {len(rows):,} of the {len(y):,} "
            "training rows. With them all, they might do a little better.",
        )
    for done, (name, kind) in enumerate(BASELINES.items()):
        fitting = tracker.part(done / len(BASELINES), (done + 1) / len(BASELINES))
        try:
            fitted[name] = kind(random_state=seed).fit(sample, y[rows], progress=fitting.forward)
        except Cancelled:
            raise
        except ValueError as error:
            # Our errors are ValueErrors, as are those of lifelines, XGBoost and NumPy's solvers.
            fitted.notes += (f"{name} is left out, as it could not be fitted. {error}",)
    return fitted


def model_name(model: SurvivalModel, others: Collection[str]) -> str:
    """What tables call the model under review."""
    names = (_NAMES.get(kind.__name__) for kind in type(model).__mro__)
    name = next(filter(None, names), "Model")
    if name in others:
        raise SettingError(f"'{name}' names the model under review. Rename it in others.")
    return name
