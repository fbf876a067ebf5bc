"""The contract that every model keeps."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from kernet_core.arrays import Floats, Ints
from kernet_core.data.features.encoding import Encoding
from kernet_core.data.features.sketch import Sketch
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.read.options import ReadOptions
from kernet_core.data.rows import as_frame
from kernet_core.errors import OutcomeError, SettingError
from kernet_core.models.threads import one_blas_thread
from kernet_core.progress import ProgressCallback, Tracker
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.metrics.concordance import concordance
from kernet_core.survival.outcome import Outcome, as_outcome
from kernet_core.survival.splits import person_codes

State: TypeAlias = dict[str, Any]
"""What a model learned, as nested dicts whose leaves are JSON values or numeric arrays."""


@dataclass(frozen=True)
class ModelCard:
    """What travels with a model besides what it learned: how its file was read, and its groups.

    `fingerprint` is a hash of the cohort's outcomes and `split_seed` repeats its split, so that
    a validation on the training file can keep to the rows that were held out. `sketch` tells
    when another file repeats training rows. `date_features` are the features that were dates,
    which another file must be read as too, and `censored_values` the statuses that meant active.
    """

    outcome: OutcomeDefinition | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    caveats: tuple[str, ...] = ()
    fingerprint: str = ""
    split_seed: int = 0
    linkage: str = "ward"
    group_names: tuple[str, ...] = ()
    group_of_cluster: tuple[int, ...] = ()
    date_features: tuple[str, ...] = ()
    censored_values: tuple[str, ...] = ()
    sketch: Sketch = field(default_factory=Sketch, repr=False)

    @property
    def unit(self) -> str:
        return self.outcome.unit if self.outcome else ""


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """Validated rows to learn from. `people` gives rows of one person the same code."""

    frame: pd.DataFrame
    y: Outcome
    people: Ints

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Ints) -> "TrainingRows":
        return TrainingRows(self.frame.iloc[rows], self.y[rows], self.people[rows])


class SurvivalModel(BaseEstimator, ABC):
    """A scikit-learn estimator that takes a raw table and forecasts survival curves."""

    random_state: int | None
    encoding_: Encoding
    card_: ModelCard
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
        rng, rows = seeded_generator(self.random_state), _training_rows(X, y, groups)
        draft = type(self)(**self.get_params(deep=False))
        draft.encoding_ = Encoding.fit(rows.frame)
        dates = (name for name in draft.encoding_.columns if rows.frame[name].dtype.kind == "M")
        draft.card_ = ModelCard(date_features=tuple(dates))
        draft.horizon_ = float(np.quantile(rows.y.time, 0.9) or rows.y.time.max())
        tracker = Tracker(progress, "Training")
        with one_blas_thread():
            draft._fit(rows, rng, tracker)
        tracker.part(1, 1, "Done").report(1)
        self.__dict__.update(vars(draft))
        return self

    def predict_survival(self, X: Any) -> SurvivalCurves:
        """One survival curve per row, in order."""
        return self._predict_survival(self._features(X))

    def predict(self, X: Any) -> Floats:
        """A risk score, higher for a worse outlook: the expected time lost within `horizon_`."""
        return self.risk_score(self.predict_survival(X))

    def risk_score(self, curves: SurvivalCurves) -> Floats:
        return self.horizon_ - curves.restricted_mean(self.horizon_)

    def score(self, X: Any, y: Any) -> float:
        """Antolini's concordance: 0.5 is chance and 1 is perfect."""
        return concordance(self.predict_survival(X), as_outcome(y))

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array(self.encoding_.columns, dtype=object)

    @property
    def n_features_in_(self) -> int:
        return len(self.encoding_.columns)

    def get_state(self) -> State:
        """What `_fit` learned, for the model file. The encoding and card are stored for it."""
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
        return as_frame(X)

    @abstractmethod
    def _fit(self, rows: TrainingRows, rng: np.random.Generator, tracker: Tracker) -> None:
        """Set the learned attributes. `encoding_` and `horizon_` are already fitted."""

    @abstractmethod
    def _predict_survival(self, frame: pd.DataFrame) -> SurvivalCurves: ...


def seeded_generator(seed: Any) -> np.random.Generator:
    whole = isinstance(seed, Integral) and not isinstance(seed, bool)
    if seed is not None and not (whole and seed >= 0):
        raise SettingError(f"random_state must be None or a whole number from 0, but is {seed!r}.")
    return np.random.default_rng(seed)


def _training_rows(X: Any, y: Any, groups: Any) -> TrainingRows:
    frame, outcome = as_frame(X), as_outcome(y)
    if len(frame) != len(outcome):
        raise OutcomeError(
            f"X has {len(frame):,} rows and y has {len(outcome):,}. Give one outcome per row."
        )
    if not outcome.n_events:
        raise OutcomeError(
            "There are no events: every row is censored, so there is nothing to learn. "
            "Check which status value means the event."
        )
    if not outcome.time.max():
        raise OutcomeError("Every time is 0. Choose the column that holds the length of follow-up.")
    return TrainingRows(frame, outcome, person_codes(groups, len(frame)))
