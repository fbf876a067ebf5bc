"""A fitted kernet, with the refits that test it on rows which they never saw."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from kernet_core.analysis.design import Design, fingerprint
from kernet_core.analysis.groups.descriptions import Describer
from kernet_core.analysis.groups.folds import Anchors, Fold
from kernet_core.analysis.groups.grouping import Groups, cut_tree, grow_tree
from kernet_core.analysis.groups.populations import Placed, Population, StoredCounts
from kernet_core.analysis.groups.stability import Stability, stability
from kernet_core.analysis.refits import Refits, refitting, saved_refits
from kernet_core.arrays import Ints
from kernet_core.data.features.screening import Selection
from kernet_core.data.outcome.cohort import Cohort
from kernet_core.data.rows import CLOCK
from kernet_core.phrases import counted
from kernet_core.progress import ProgressCallback, Tracker
from kernet_core.storage.cache import cached_fit
from kernet_core.storage.context import Split, context_of, with_context
from kernet_core.storage.model_file import to_bytes
from kernet_core.survival.splits import sample_rows

if TYPE_CHECKING:
    from kernet_core.models.kernet.estimator import SurvivalKernet

_ANCHOR_ROWS = 5000


@dataclass(frozen=True, eq=False)
class Fit:
    """A kernet, with the design that it came from unless it was opened from a file."""

    model: "SurvivalKernet"
    design: Design | None = None
    refitted: Refits = ()
    _stabilities: dict[Hashable, Stability] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def train(
        cls, design: Design, estimator: "SurvivalKernet", progress: ProgressCallback | None = None
    ) -> "Fit":
        """Fit the model and its refits, or fetch them from the cache."""
        tracker = Tracker(progress)
        refitted: list[SurvivalKernet | None] = []

        def fit_now() -> "SurvivalKernet":
            sizes = [len(design.split[0]), *(len(rows) for rows, _ in design.refit_rows)]
            share = sizes[0] / sum(sizes)
            rows = design.rows[design.split[0]] if len(design.split[1]) else design.rows
            testing = tracker.part(share, 1, "Refitting, to test the model")
            with refitting(estimator, design, testing) as finish:
                model = estimator.fit(rows.frame, rows.y, progress=tracker.part(0, share).forward)
                refitted.extend(finish())
            testing.report(1)
            split = Split(
                fingerprint(design.cohort),
                design.seed,
                design.hold_out,
                design.split_column,
                design.features_hash(model.encoding_),
                tuple(b"" if refit is None else to_bytes(refit) for refit in refitted),
            )
            return with_context(model, split=split)

        model = with_context(
            cached_fit(estimator, design.key, fit_now), origin=design.cohort.origin
        )
        return cls(model, design, tuple(refitted) or saved_refits(model))

    @classmethod
    def restore(
        cls, model: "SurvivalKernet", cohort: Cohort, excluded: dict[str, str]
    ) -> "Fit | None":
        """The fit that a saved model came from, if this is the cohort that it was trained on."""
        context, encoding = context_of(model), model.encoding_
        split, features = context.split, [name for name in encoding.seen if name != CLOCK]
        trained_id = context.origin.outcome.id
        same_people = cohort.definition.id == trained_id or not (
            trained_id or cohort.outcome.has_repeats
        )
        needed = [*features, *([split.column.rpartition("=")[0]] if split.column else [])]
        if not (same_people and fingerprint(cohort) == split.fingerprint):
            return None
        if not {*needed} <= {*cohort.frame.columns}:
            return None
        design = Design(
            cohort, Selection(features, excluded), split.seed, split.hold_out, split.column
        )
        if split.features not in ("", design.features_hash(encoding)):
            return None
        return cls(model, design, saved_refits(model))

    @cached_property
    def refits(self) -> tuple[Fold, ...]:
        if self.design is None:
            return ()
        # A file of format 1 holds no refits.
        if not (models := self.refitted):
            with refitting(self.model, self.design, Tracker()) as finish:
                models = finish()
        pairs = zip(models, self.design.refit_rows, strict=True)
        return tuple(
            Fold(model, *rows, self._anchors) for model, rows in pairs if model is not None
        )

    @cached_property
    def folds(self) -> tuple[Fold, ...]:
        """The models behind `held_out`. No row is tested by two."""
        if self.design and len(self.design.split[1]):
            return (Fold(self.model, *self.design.split, self._anchors),)
        return self.refits

    @cached_property
    def training(self) -> Population:
        """The rows that `model` learned from."""
        if self.design is None:
            return StoredCounts(self.model)
        return self._placed("training rows", self.design.split[0], ())

    @cached_property
    def held_out(self) -> Placed | None:
        """Rows that are placed and forecast by a model that never saw them."""
        if not self.folds:
            return None
        rows = np.sort(np.concatenate([fold.tested for fold in self.folds]))
        label = "cross-fitted rows" if len(self.folds) > 1 else "held-out rows"
        return self._placed(label, rows, self.folds)

    @property
    def shown(self) -> Population:
        """The rows whose outcomes are shown unless others are chosen."""
        return self.held_out or self.training

    @property
    def rows(self) -> list[Placed]:
        """The training rows, then the held-out ones, as far as there are any."""
        return [side for side in (self.training, self.held_out) if isinstance(side, Placed)]

    @property
    def sentence(self) -> str:
        """What the model learned from, and what tests it."""
        if self.design is None:
            return "A saved model, without its rows."
        learned, held = (len(rows) for rows in self.design.split)
        tested = sum(len(fold.tested) for fold in self.folds)
        if held:
            which = f" ({self.design.split_column})" * bool(self.design.split_column)
            return f"Trained on {counted(learned, 'row')}, with {held:,} held out{which}."
        if not tested:
            return f"Trained on all {counted(learned, 'row')}, which are too few to test it on."
        if tested == learned:
            return f"Trained on all {learned:,} rows. Each is tested by a refit that never saw it."
        return f"Trained on all {learned:,} rows. A refit tests {tested:,} that it never saw."

    @cached_property
    def describer(self) -> Describer:
        return Describer.of(self.training)

    @property
    def unit(self) -> str:
        return context_of(self.model).unit

    def relabelled(self, cohort: Cohort) -> "Fit":
        """The same fit, for a cohort that differs only in a label such as its unit's name."""
        design = self.design and replace(self.design, cohort=cohort)
        return replace(self, model=with_context(self.model, origin=cohort.origin), design=design)

    def stability(self, groups: Groups) -> Stability:
        key = groups.linkage, groups.sets.key
        if key not in self._stabilities:
            self._stabilities[key] = stability(self.refits, groups)
        return self._stabilities[key]

    def recurring_groups(self, linkage: str) -> Groups:
        """The likeliest number of groups that recurs, or the fewest if none does."""
        tree = grow_tree(self.model, linkage)
        for count in tree.likely_counts():
            groups = cut_tree(self.model, tree, linkage, count)
            if self.stability(groups).recurs:
                break
        return groups

    def has_seen(self, row: int) -> bool:
        """Whether `model` learned from this row of the design."""
        return self.design is not None and row not in self.design.split[1]

    def same_fit(self, other: "Fit") -> bool:
        same_design = self.design and other.design and self.design.key == other.design.key
        return bool(same_design) and self.model.get_params() == other.model.get_params()

    @cached_property
    def _anchors(self) -> Anchors:
        assert self.design is not None
        rows = self.design.split[0]
        chosen = sample_rows(len(rows), _ANCHOR_ROWS, np.random.default_rng(0))
        return Anchors(self.model, self.design.rows.frame, rows[chosen])

    def _placed(self, label: str, positions: Ints, folds: tuple[Fold, ...]) -> Placed:
        assert self.design is not None
        every = self.design.rows
        rows = every if len(positions) == len(every) else every[positions]
        return Placed(label, self.model, rows, bool(folds), positions, folds)


def own_rows(model: "SurvivalKernet", cohort: Cohort) -> Placed | None:
    """The rows that test a saved model, if this is the cohort that it was trained on."""
    fit = Fit.restore(model, cohort, {})
    return fit.held_out if fit else None
