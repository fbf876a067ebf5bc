"""The contract that every model keeps."""

from abc import ABC, abstractmethod
from numbers import Integral
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from kernet_core.arrays import Floats
from kernet_core.data.features.encoding import Encoding
from kernet_core.data.rows import Rows
from kernet_core.errors import OutcomeError, SettingError
from kernet_core.models.threads import one_blas_thread
from kernet_core.progress import ProgressCallback, Tracker
from kernet_core.survival.causes import Causes
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.metrics.concordance import concordance
from kernet_core.survival.outcome import Outcome, as_outcome

State: TypeAlias = dict[str, Any]
"""What a model learned, as nested dicts whose leaves are JSON values or numeric arrays."""


class SurvivalModel(BaseEstimator, ABC):
    """A scikit-learn estimator that takes a raw table and forecasts survival curves."""

    random_state: int | None
    encoding_: Encoding
    causes_: Causes
    horizon_: float
    """The 90th percentile of the training times: as far as curves are compared by default."""

    def fit(
        self, X: Any, y: Any, *, groups: Any = None, progress: ProgressCallback | None = None
    ) -> Self:
        """Learn from raw features and an outcome.

        Rows that share a value of `groups` (a person's ID) stay on one side of every inner
        split. `progress` receives reports, and cancels the fit by returning True. A fit that
        fails or is cancelled leaves the model as it was.
        """
        rng, rows = seeded_generator(self.random_state), Rows.of(X, y, groups)
        _check_learnable(rows.y)
        draft = type(self)(**self.get_params(deep=False))
        draft.encoding_ = Encoding.fit(rows.frame)
        draft.causes_ = rows.y.causes
        draft.horizon_ = float(np.quantile(rows.y.time, 0.9) or rows.y.time.max())
        tracker = Tracker(progress, "Training")
        with one_blas_thread():
            draft._fit(rows, rng, tracker)
        tracker.part(1, 1, "Done").report(1)
        for learned in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, learned)
        self.__dict__.update(vars(draft))
        return self

    def predict_survival(self, X: Any) -> SurvivalCurves:
        """One survival curve per row, in order."""
        return self._predict_survival(self._features(X))

    def predict(self, X: Any) -> Floats:
        """A risk score, higher for a worse outlook: the expected time lost within `horizon_`."""
        return self.risk_score(self.predict_survival(X))

    def risk_score(self, curves: SurvivalCurves) -> Floats:
        return curves.time_lost(self.horizon_)

    def score(self, X: Any, y: Any) -> float:
        """Antolini's concordance: 0.5 is chance and 1 is perfect."""
        return concordance(self.predict_survival(X), as_outcome(y))

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not self.encoding_.named:
            raise AttributeError("The model was fitted on columns without names.")
        return np.array(self.encoding_.seen, dtype=object)

    @property
    def n_features_in_(self) -> int:
        return len(self.encoding_.seen or self.encoding_.columns)

    def get_state(self) -> State:
        """What `_fit` learned, for the model file. The encoding is stored for it."""
        raise NotImplementedError(f"{type(self).__name__} cannot be saved")

    def set_state(self, state: State) -> None:
        """The inverse of `get_state`, called once the parameters and `encoding_` are in place."""
        raise NotImplementedError(f"{type(self).__name__} cannot be loaded")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        return tags

    def _features(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        return self.encoding_.align(X)

    @abstractmethod
    def _fit(self, rows: Rows, rng: np.random.Generator, tracker: Tracker) -> None:
        """Set the learned attributes. `encoding_` and `horizon_` are already fitted."""

    @abstractmethod
    def _predict_survival(self, frame: pd.DataFrame) -> SurvivalCurves: ...


def seeded_generator(seed: Any) -> np.random.Generator:
    whole = isinstance(seed, Integral) and not isinstance(seed, bool)
    if seed is not None and not (whole and seed >= 0):
        raise SettingError(f"random_state must be None or a whole number from 0, but is {seed!r}.")
    return np.random.default_rng(seed)


def _check_learnable(y: Outcome) -> None:
    if not y.n_events:
        raise OutcomeError(
            "There are no events: every row is censored, so there is nothing to learn. "
            "Check which status value means the event."
        )
    if not y.time.max():
        raise OutcomeError("Every time is 0. Choose the column that holds the length of follow-up.")


def refuse_shapes(y: Outcome, method: str, instead: str) -> None:
    """For a method that knows one kind of event, and follows everyone from time zero."""
    for present, shape in (
        (y.entry is not None, "late entry"),
        (y.has_competing, "competing events"),
    ):
        if present:
            raise OutcomeError(f"{method} cannot take {shape}. Use {instead}, which can.")
