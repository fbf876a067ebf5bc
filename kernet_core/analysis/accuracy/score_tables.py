"""Each model's scores over the whole follow-up, laid out as the tables of an `Accuracy`."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from kernet_core.analysis.accuracy.measures import (
    BRIER,
    CONCORDANCE,
    D_CALIBRATION,
    MEAN_AUC,
    MIN_EVENTS,
)
from kernet_core.analysis.accuracy.tested import Tested
from kernet_core.arrays import Floats
from kernet_core.errors import NotComputable
from kernet_core.progress import Tracker
from kernet_core.survival.causes import cause_position
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.metrics.auc import auc_times, estimate_auc
from kernet_core.survival.metrics.brier import brier_times, estimate_brier
from kernet_core.survival.metrics.calibration import N_BINS, d_calibration
from kernet_core.survival.metrics.concordance import estimate_concordance
from kernet_core.survival.metrics.estimate import Estimate

_COLUMNS = {
    "scores": ["model", "measure", "estimate", "lower", "upper", "note"],
    "differences": ["model", "measure", "difference", "lower", "upper"],
    "brier": ["model", "time", "estimate", "lower", "upper"],
    "auc": ["model", "time", "estimate", "lower", "upper"],
    "d_calibration": ["model", "bin", "share", "lower", "upper"],
}
_TEXT = {"model": str, "measure": str, "note": str, "bin": int}
_BLANK = (np.nan,) * 3


class ScoreTables:
    """Scores models one after another on the same rows, times and bootstrap weights."""

    def __init__(self, tested: Tested, cause: str | None, tracker: Tracker | None = None) -> None:
        self._tested, self._cause, self._y = tested, cause, tested.y
        self._within = tested.y.censored_at(tested.reach)
        self.n_events = self._within.of_cause(cause_position(tested.y.causes, cause)).n_events
        self._rows: dict[str, list[tuple[Any, ...]]] = defaultdict(list)
        self._first: dict[str, Estimate | None] = {}
        for done, (name, curves) in enumerate(tested.forecasts.items()):
            (tracker or Tracker()).report(done / len(tested.forecasts))
            self._add(name, curves)

    def frame(self, table: str) -> pd.DataFrame:
        kinds = {column: _TEXT.get(column, float) for column in _COLUMNS[table]}
        return pd.DataFrame(self._rows[table], columns=list(kinds)).astype(kinds)

    def _add(self, name: str, curves: SurvivalCurves) -> None:
        """Score a model, and set it against the first one added."""
        measures: dict[str, Callable[[str, SurvivalCurves], Estimate]] = {
            CONCORDANCE: self._concordance,
            BRIER: self._brier,
            MEAN_AUC: self._auc,
        }
        for measure, score in measures.items():
            try:
                estimate = score(name, curves)
            except NotComputable as reason:
                self._rows["scores"].append((name, measure, *_BLANK, str(reason)))
                self._add_difference(name, measure, None)
            else:
                self._rows["scores"].append((name, measure, *self._limits(estimate)[0], ""))
                self._add_difference(name, measure, estimate)
        self._add_d_calibration(name, curves)

    def _concordance(self, name: str, curves: SurvivalCurves) -> Estimate:
        tested = self._tested
        return tested.widened(estimate_concordance(curves, self._within, tested.folds, self._cause))

    def _brier(self, name: str, curves: SurvivalCurves) -> Estimate:
        times, weights = brier_times(self._y, self._tested.reach, self._cause)
        by_time = estimate_brier(curves, self._y, times, self._cause, self._tested.censoring)
        self._add_series("brier", name, times, by_time)
        return by_time.average(weights)

    def _auc(self, name: str, curves: SurvivalCurves) -> Estimate:
        tested, cause = self._tested, self._cause
        times, weights = auc_times(self._y, tested.reach, cause)
        found = estimate_auc(curves, self._y, times, tested.folds, cause, tested.censoring)
        by_time = tested.widened(found)
        self._add_series("auc", name, times, by_time)
        return by_time.average(weights)

    def _add_d_calibration(self, name: str, curves: SurvivalCurves) -> None:
        try:
            test = d_calibration(curves, self._within)
        except NotComputable as reason:
            self._rows["scores"].append((name, D_CALIBRATION, *_BLANK, str(reason)))
        else:
            self._rows["scores"].append((name, D_CALIBRATION, test.p_value, np.nan, np.nan, ""))
            self._add_series("d_calibration", name, np.arange(1, N_BINS + 1), test.bins)

    def _add_difference(self, name: str, measure: str, theirs: Estimate | None) -> None:
        if measure not in self._first:
            self._first[measure] = theirs
            return
        ours = self._first[measure]
        gap = self._limits(ours - theirs, floor=-1)[0] if ours and theirs else _BLANK
        self._rows["differences"].append((name, measure, *gap))

    def _add_series(self, table: str, name: str, keys: Floats, estimate: Estimate) -> None:
        limits = self._limits(estimate)
        self._rows[table] += [(name, key, *row) for key, row in zip(keys, limits, strict=True)]

    def _limits(self, estimate: Estimate, floor: float = 0) -> Floats:
        """Each value with its lower and upper limit, shaped (values, 3)."""
        limits = self._tested.bootstrap.interval(estimate).clip(floor, 1)
        if self.n_events < MIN_EVENTS:
            limits[:] = np.nan
        return np.column_stack([estimate.values, *limits])
