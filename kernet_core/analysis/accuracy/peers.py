"""Fitting the models that the one under review is compared with."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernet_core.analysis.accuracy.measures import COX, NO_FEATURES, XGBOOST
from kernet_core.arrays import Floats, Ints
from kernet_core.data.features.encoding import Encoding
from kernet_core.data.rows import Rows
from kernet_core.errors import Cancelled, SettingError
from kernet_core.models.base import SurvivalModel
from kernet_core.models.baselines import Baseline, Cox, NoFeatures, XGBoostCox
from kernet_core.models.baselines.base import curve_knots
from kernet_core.models.threads import one_blas_thread
from kernet_core.progress import ProgressCallback, Tracker
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.splits import sample_with_events

BASELINES: dict[str, type[Baseline]] = {NO_FEATURES: NoFeatures, COX: Cox, XGBOOST: XGBoostCox}
BASELINE_ROWS = 50_000
BASELINE_CELLS = 20_000_000
# By class name, so that naming a model does not import torch.
_NAMES = {"SurvivalKernet": "Kernet", "GaussianProcessSurvival": "Gaussian process"}


class Baselines(dict[str, Baseline]):
    """Fitted baselines by name. `notes` tells of a sample being used, and of any that failed."""

    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class FoldForecasts:
    """The baselines' forecasts for the scored rows, and those rows' encoded features."""

    forecasts: dict[str, SurvivalCurves]
    inputs: Floats
    notes: tuple[str, ...]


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
    sample = given[baseline_sample(given, np.arange(len(given)), seed)]
    encoding, tracker = Encoding.fit(sample.frame), Tracker(progress, "Fitting the baselines")
    fitted = _learned(encoding.transform(sample.frame), sample.y, len(given), seed, tracker)
    for model in fitted.values():
        model.encoding_ = encoding
    return fitted


def forecast_folds(
    rows: Rows,
    encoding: Encoding,
    trainings: Sequence[Ints],
    scored: Ints,
    folds: Ints,
    seed: int,
    tracker: Tracker,
) -> FoldForecasts:
    """Forecast each scored row by baselines fitted to its fold's training rows.

    All share one encoding, which knows no outcomes: on a wide table it costs more than the fits.
    """
    samples = [baseline_sample(rows, training, seed) for training in trainings]
    needed = np.unique(np.concatenate([*samples, scored]))
    inputs = encoding.transform(rows.frame if len(needed) == len(rows) else rows.frame.iloc[needed])
    inputs = np.ascontiguousarray(inputs)
    # Folds that share their knots pool into small curves.
    knots = curve_knots(rows.y[np.unique(np.concatenate(samples))])
    tested, parts = inputs[np.searchsorted(needed, scored)], []
    notes: tuple[str, ...] = ()
    for fold, (training, sample) in enumerate(zip(trainings, samples, strict=True)):
        part = tracker.part(fold / len(samples), (fold + 1) / len(samples), "Fitting the baselines")
        own = inputs[np.searchsorted(needed, sample)]
        fitted = _learned(own, rows.y[sample], len(training), seed, part, knots)
        parts.append({name: each.forecast(tested[folds == fold]) for name, each in fitted.items()})
        notes = (*notes, *fitted.notes) if len(fitted) < len(BASELINES) else notes or fitted.notes
    everywhere = [name for name in BASELINES if all(name in part for part in parts)]
    forecasts = {name: pooled([part[name] for part in parts], folds) for name in everywhere}
    return FoldForecasts(forecasts, tested, tuple(dict.fromkeys(notes)))


def pooled(parts: list[SurvivalCurves], folds: Ints) -> SurvivalCurves:
    """The folds' curves in row order."""
    return SurvivalCurves.stacked(parts)[np.argsort(folds, kind="stable").argsort()]


def baseline_sample(rows: Rows, training: Ints, seed: int) -> Ints:
    limit = min(BASELINE_ROWS, BASELINE_CELLS // max(rows.frame.shape[1], 1))
    return training[sample_with_events(rows.y[training], limit, np.random.default_rng(seed))]


def model_name(model: SurvivalModel, others: Collection[str]) -> str:
    """What tables call the model under review."""
    names = (_NAMES.get(kind.__name__) for kind in type(model).__mro__)
    name = next(filter(None, names), "Model")
    if name in others:
        raise SettingError(f"'{name}' names the model under review. Rename it in others.")
    return name


def _learned(
    inputs: Floats,
    y: Outcome,
    n_rows: int,
    seed: int,
    tracker: Tracker,
    knots: Floats | None = None,
) -> Baselines:
    fitted = Baselines()
    if len(y) < n_rows:
        fitted.notes += (
            f"The baselines learned from a random sample of {len(y):,} of the {n_rows:,} "
            "training rows. With them all, they might do a little better.",
        )
    for done, (name, kind) in enumerate(BASELINES.items()):
        part = tracker.part(done / len(BASELINES), (done + 1) / len(BASELINES))
        try:
            with one_blas_thread():
                fitted[name] = kind().learn(inputs, y, np.random.default_rng(seed), part, knots)
        except Cancelled:
            raise
        except ValueError as error:
            # Our errors are ValueErrors, as are those of XGBoost and NumPy's solvers.
            fitted.notes += (f"{name} is left out, as it failed to fit. {error}",)
    return fitted
