"""A cohort with its features and split, and the kernet fitted to it."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from kernet_core.analysis.groups.descriptions import Describer
from kernet_core.analysis.groups.populations import Placed, Population, StoredCounts
from kernet_core.arrays import Ints
from kernet_core.data.features.screening import Selection
from kernet_core.data.outcome.cohort import Cohort
from kernet_core.data.rows import Rows
from kernet_core.progress import ProgressCallback
from kernet_core.storage.cache import cached_fit
from kernet_core.storage.context import Split, context_of, with_context
from kernet_core.survival.splits import hold_out

if TYPE_CHECKING:
    from kernet_core.models.base import SurvivalModel
    from kernet_core.models.kernet.estimator import SurvivalKernet

HOLD_OUT_ONE_IN = 4
Model = TypeVar("Model", bound="SurvivalModel")


@dataclass(frozen=True, eq=False)
class Design:
    """A cohort and its features, with a quarter of the people held out from all fitting."""

    cohort: Cohort
    selection: Selection
    seed: int = 0

    @cached_property
    def rows(self) -> Rows:
        return self.cohort.rows(self.selection.features)

    @cached_property
    def split(self) -> tuple[Ints, Ints]:
        """The training rows and the held-out rows."""
        return hold_out(self.rows.y, HOLD_OUT_ONE_IN, np.random.default_rng(self.seed))

    @property
    def exclusions(self) -> dict[str, list[str]]:
        """The columns left out, by reason."""
        columns: dict[str, list[str]] = {}
        for column, reason in self.selection.excluded.items():
            columns.setdefault(reason, []).append(column)
        return columns

    def same_data(self, other: "Design") -> bool:
        return self._data_key == other._data_key

    @property
    def _data_key(self) -> tuple[str, list[str]]:
        return self.cohort.digest, self.selection.features

    def fit(self, model: Model, progress: ProgressCallback | None = None) -> Model:
        """Fit on the training rows, or fetch that very fit from the cache."""

        def fit_now() -> Model:
            rows = self.rows[self.split[0]]
            return model.fit(rows.frame, rows.y, progress=progress)

        fitted = cached_fit(model, repr((self._data_key, self.seed)), fit_now)
        split = Split(fingerprint(self.cohort), self.seed)
        return with_context(fitted, origin=self.cohort.origin, split=split)


@dataclass(frozen=True, eq=False)
class Fold:
    """A kernet, the rows of the design that it learned from, and those that test it."""

    model: "SurvivalKernet"
    training: Ints
    tested: Ints


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted kernet, with the design that it came from unless it was opened from a file."""

    model: "SurvivalKernet"
    design: Design | None = None

    @cached_property
    def folds(self) -> tuple[Fold, ...]:
        """The models behind `held_out`. No row is tested by two."""
        return (Fold(self.model, *self.design.split),) if self.design else ()

    @cached_property
    def training(self) -> Population:
        """The rows that `model` learned from."""
        if self.design is None:
            return StoredCounts(self.model)
        rows = self.design.split[0]
        return Placed("training rows", self.model, self.design.rows[rows], False, rows)

    @cached_property
    def held_out(self) -> Placed | None:
        """Rows that are placed and forecast by a model that never saw them."""
        if self.design is None or not len(rows := self.design.split[1]):
            return None
        return Placed("held-out rows", self.model, self.design.rows[rows], True, rows)

    @property
    def shown(self) -> Population:
        """The rows whose outcomes are shown unless others are chosen."""
        return self.held_out or self.training

    def has_seen(self, row: int) -> bool:
        """Whether `model` learned from this row of the design."""
        return isinstance(self.training, Placed) and row in self.training.positions

    def same_fit(self, other: "Fit") -> bool:
        same_data = self.design and other.design and self.design.same_data(other.design)
        return bool(same_data) and self.model.get_params() == other.model.get_params()

    @property
    def rows(self) -> list[Placed]:
        """The training rows, then the held-out ones, as far as there are any."""
        return [side for side in (self.training, self.held_out) if isinstance(side, Placed)]

    @cached_property
    def describer(self) -> Describer:
        return Describer.of(self.training)

    @property
    def unit(self) -> str:
        return context_of(self.model).unit


def fingerprint(cohort: Cohort) -> str:
    """The same for the same outcomes in the same order, whatever the file's format."""
    y = cohort.outcome
    columns = (y.time, y.cause, y.entry, y.count)
    return hashlib.sha256(b"".join(c.tobytes() for c in columns if c is not None)).hexdigest()
