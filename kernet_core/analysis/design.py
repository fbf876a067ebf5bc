"""A cohort with its features, and which of its rows each fit may learn from."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from kernet_core.arrays import Ints
from kernet_core.data.features.encoding import Encoding
from kernet_core.data.features.screening import Selection
from kernet_core.data.names import find_column
from kernet_core.data.outcome.cohort import Cohort
from kernet_core.data.outcome.statuses import Statuses
from kernet_core.data.rows import Rows
from kernet_core.errors import SettingError
from kernet_core.progress import ProgressCallback
from kernet_core.storage.cache import cached_fit
from kernet_core.survival import splits

if TYPE_CHECKING:
    from kernet_core.models.base import SurvivalModel

CROSS_FIT_PEOPLE = 20_000
"""Up to this many people, each is tested by a refit. Of more, one refit tests a quarter."""
# A small cohort's refits need most of its rows to stand for the model, and cost little.
_FOLDS, _FOLDS_IF_SMALL, _SMALL = 4, 5, 3000
# A huge cohort's one refit learns from, and tests, no more than these rows.
_REFIT_ROWS, _TESTED_ROWS = 150_000, 100_000
_HASHED_ROWS = 20_000
Model = TypeVar("Model", bound="SurvivalModel")


@dataclass(frozen=True, eq=False)
class Design:
    """The model learns from every row, unless some are held out from all fitting.

    `hold_out` is the share of people to hold out at random. `split_column` is COL=VALUE, and holds
    out the people who have that value.
    """

    cohort: Cohort
    selection: Selection
    seed: int = 0
    hold_out: float | None = None
    split_column: str | None = None

    @cached_property
    def rows(self) -> Rows:
        return self.cohort.rows(self.selection.features)

    @cached_property
    def split(self) -> tuple[Ints, Ints]:
        """The rows that the model learns from, and those held out, which may be none."""
        y = self.rows.y
        if self.hold_out:
            return splits.hold_out(y, 1 / self.hold_out, np.random.default_rng(self.seed))
        held = np.zeros(len(y), dtype=bool)
        if self.split_column:
            held = np.isin(y.people, y.people[self._marked(self.split_column)])
            if not y.event[~held].any():
                raise SettingError(
                    f"Holding out {self.split_column} leaves no event to learn from. Name the "
                    "part to test on, such as one site or the latest year."
                )
        return np.flatnonzero(~held), np.flatnonzero(held)

    @cached_property
    def refit_rows(self) -> list[tuple[Ints, Ints]]:
        """For each refit, the model's rows that it learns from, and those that it leaves out."""
        rows, rng = self.split[0], np.random.default_rng([self.seed, 1])
        y = self.rows.y[rows] if len(self.split[1]) else self.rows.y
        if y.n_people <= CROSS_FIT_PEOPLE:
            folds = splits.assign_folds(y, _FOLDS_IF_SMALL if len(y) < _SMALL else _FOLDS, rng)
            return [(rows[folds != fold], rows[folds == fold]) for fold in np.unique(folds)]
        lots = splits.assign_folds(y, n_lots := 100, rng)
        tested = lots >= n_lots * (1 - np.clip(_TESTED_ROWS / len(y), 0.01, 0.25))
        # Rare events need more rows, and a history's rows tell less than as many people would.
        enough = _REFIT_ROWS * np.clip(0.1 * len(y) / len(np.unique(y.people[y.event])), 1, 4)
        return [(rows[~tested & (lots < max(n_lots * enough / len(y), 1))], rows[tested])]

    @property
    def exclusions(self) -> dict[str, list[str]]:
        """The columns left out, by reason."""
        columns: dict[str, list[str]] = {}
        for column, reason in self.selection.excluded.items():
            columns.setdefault(reason, []).append(column)
        return columns

    @property
    def key(self) -> str:
        """The same for the same rows, features and splits."""
        choices = self.seed, self.hold_out, self.split_column
        return repr((self.cohort.digest, self.selection.features, choices))

    def same_data(self, other: "Design") -> bool:
        """Whether the two share their cohort and features, leaving aside a column to split by."""
        marks = {d.split_column.rpartition("=")[0] for d in (self, other) if d.split_column}
        differing = {*self.selection.features} ^ {*other.selection.features}
        return self.cohort.digest == other.cohort.digest and differing <= marks

    def fit(
        self, model: Model, progress: ProgressCallback | None = None, rows: Ints | None = None
    ) -> Model:
        """Fit any model on these rows, by default the kernet's, through the cache."""
        chosen = self.split[0] if rows is None else rows

        def fit_now() -> Model:
            taken = self.rows[chosen]
            return model.fit(taken.frame, taken.y, progress=progress)

        return cached_fit(model, self.key + hashlib.sha256(chosen.tobytes()).hexdigest(), fit_now)

    def features_hash(self, encoding: Encoding) -> str:
        """The same for the same features in the same order, whatever the file's format."""
        frame = self.rows.frame.iloc[:: len(self.rows) // _HASHED_ROWS + 1]
        values = np.nan_to_num(encoding.read(frame), nan=-1e30).clip(-1e38, 1e38) + 0.0
        return hashlib.sha256(values.astype(np.float32).tobytes()).hexdigest()

    def _marked(self, condition: str) -> Ints:
        name, _, value = condition.rpartition("=")
        frame = self.cohort.frame
        values = Statuses.of(frame[find_column(frame, name, SettingError)])
        if values.absent((value,)):
            raise SettingError(
                f"The column '{name}' never holds '{value}'. Choose among {values.listing}."
            )
        return np.flatnonzero(values.among((value,))[self.cohort.unit_rows])


def fingerprint(cohort: Cohort) -> str:
    """The same for the same outcomes in the same order, whatever the file's format."""
    y = cohort.outcome
    columns = (y.time, y.cause, y.entry, y.count)
    return hashlib.sha256(b"".join(c.tobytes() for c in columns if c is not None)).hexdigest()
