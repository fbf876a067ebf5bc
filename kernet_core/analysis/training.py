"""One analysis: a cohort, its split, and the kernet fitted on the training part."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import pandas as pd

from kernet_core.analysis.groups.descriptions import Describer
from kernet_core.analysis.groups.populations import Population, Rows, StoredCounts
from kernet_core.arrays import Ints
from kernet_core.data.features.screening import Selection
from kernet_core.data.outcome.cohort import Cohort
from kernet_core.progress import ProgressCallback
from kernet_core.storage.cache import cached_fit
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.splits import hold_out

if TYPE_CHECKING:
    from kernet_core.models.base import ModelCard, SurvivalModel
    from kernet_core.models.kernet.estimator import SurvivalKernet

HOLD_OUT_ONE_IN = 4
Model = TypeVar("Model", bound="SurvivalModel")


@dataclass(frozen=True, eq=False)
class Design:
    """A cohort and its features, with a quarter of the people held out from all fitting."""

    cohort: Cohort
    selection: Selection
    seed: int

    @cached_property
    def split(self) -> tuple[Ints, Ints]:
        """The training rows and the held-out rows."""
        rng = np.random.default_rng(self.seed)
        return hold_out(self.cohort.outcome, HOLD_OUT_ONE_IN, rng, self.cohort.people)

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

    def take(self, rows: Ints | slice) -> tuple[pd.DataFrame, Outcome, Ints]:
        """These rows' features, outcome and people."""
        cohort = self.cohort
        columns = {name: cohort.frame[name].array[rows] for name in self.selection.features}
        return pd.DataFrame(columns, copy=False), cohort.outcome[rows], cohort.people[rows]

    def fit(self, model: Model, progress: ProgressCallback | None = None) -> Model:
        """Fit on the training rows, or fetch that very fit from the cache."""

        def fit_now() -> Model:
            frame, y, people = self.take(self.split[0])
            return model.fit(frame, y, groups=people, progress=progress)

        cohort = self.cohort
        fitted = cached_fit(model, repr((self._data_key, self.seed)), fit_now)
        card = card_for(fitted.card_, cohort)
        fitted.card_ = replace(card, fingerprint=fingerprint(cohort), split_seed=self.seed)
        return fitted


@dataclass(frozen=True, eq=False)
class Study:
    """A fitted kernet, with the design that it came from unless it was opened from a file."""

    model: "SurvivalKernet"
    design: Design | None = None

    @cached_property
    def training(self) -> Population:
        if self.design is None:
            return StoredCounts(self.model)
        return Rows("training rows", self.model, *self.design.take(self.design.split[0]), False)

    @cached_property
    def held_out(self) -> Rows | None:
        if self.design is None or not len(self.design.split[1]):
            return None
        return Rows("held-out rows", self.model, *self.design.take(self.design.split[1]), True)

    def same_fit(self, other: "Study") -> bool:
        same_data = self.design and other.design and self.design.same_data(other.design)
        return bool(same_data) and self.model.get_params() == other.model.get_params()

    @property
    def rows(self) -> list[Rows]:
        """The training rows, then the held-out ones, as far as there are any."""
        return [side for side in (self.training, self.held_out) if isinstance(side, Rows)]

    @cached_property
    def describer(self) -> Describer:
        return Describer.of(self.training)

    @property
    def unit(self) -> str:
        """The time unit's name, or an empty string."""
        return self.model.card_.unit


def card_for(card: "ModelCard", cohort: Cohort) -> "ModelCard":
    """The card with what it takes to read another file as this cohort was read."""
    return replace(
        card,
        outcome=cohort.definition,
        reading=cohort.table.options,
        censored_values=cohort.censored_values,
        caveats=cohort.caveats,
    )


def fingerprint(cohort: Cohort) -> str:
    """The same for the same outcomes in the same order, whatever the file's format."""
    outcome = cohort.outcome
    return hashlib.sha256(outcome.time.tobytes() + outcome.event.tobytes()).hexdigest()
