"""Why a risk is what it is: each feature's part in the way from the cohort's average to it.

These are sampled Shapley values. A made-up record is turned into the real one a feature at a
time, and each feature is credited with the change in risk at its turn. That is averaged over the
background's records, each of which takes the features in another order.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kernet_core.analysis.record.background import Background
from kernet_core.analysis.record.display import as_html, as_text
from kernet_core.analysis.record.intervals import each_row
from kernet_core.analysis.record.words import points_text, value_texts
from kernet_core.arrays import Floats, Ints
from kernet_core.errors import SettingError
from kernet_core.models.kernet.net import row_blocks
from kernet_core.phrases import counted
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.risk_table import ratio

if TYPE_CHECKING:
    from kernet_core.models.kernet.estimator import SurvivalKernet

N_MAIN, _SHOWN = 3, 10
NO_REASON = "no value stands out"
# A contribution is worth naming from this share of the risk, or of its complement if smaller.
_NOTABLE = 0.03
_BLOCK_CELLS, _BLOCK_RECORDS = 2**22, 4096


@dataclass(frozen=True, eq=False, repr=False)
class Why:
    """The cohort's `average` risk by the `horizon`, plus the contributions, is a record's `risk`.

    `parts` has an entry for each of `features`, whose `values` are in words, and a last one for
    the `n_others` features of a wide table that are not named.
    """

    horizon: float
    average: float
    risk: float
    features: list[str]
    values: tuple[str, ...]
    parts: Floats
    n_others: int
    subject: str = "The risk"

    @property
    def table(self) -> pd.DataFrame:
        """Every contribution, largest first."""
        return self.largest(len(self.features))

    def largest(self, count: int) -> pd.DataFrame:
        """The largest contributions, and then all the others as one."""
        order = np.argsort(-np.abs(self.parts[:-1]), kind="stable")
        lines = [(self.features[j], self.values[j], self.parts[j]) for j in order[:count]]
        if others := self.n_others + len(order[count:]):
            rest = self.parts[order[count:]].sum() + self.parts[-1]
            lines.append((counted(others, "other feature"), "", rest))
        return pd.DataFrame(lines, columns=["feature", "value", "contribution"])

    @property
    def main(self) -> str:
        """The values that most set the risk above the average, or below it."""
        if np.isnan(self.risk):
            return ""
        return "; ".join(self._leading(1 if self.risk >= self.average else -1)) or NO_REASON

    def sentence(self, subject: str = "") -> str:
        ways = [("Raised", self._leading(1)), ("Lowered", self._leading(-1))]
        ways = ways if self.risk >= self.average else ways[::-1]
        named = " ".join(f"{way} by {', '.join(values)}." for way, values in ways if values)
        return (
            f"{subject or self.subject} is {self.risk:.1%}, against {self.average:.1%} for the "
            "whole cohort. "
            f"{named or f'{NO_REASON.capitalize()}.'}"
        )

    def __repr__(self) -> str:
        return as_text([self.sentence()], {"Contributions": self.largest(_SHOWN)})

    def _repr_html_(self) -> str:
        return as_html([self.sentence()], {"Contributions": self.largest(_SHOWN)})

    def _leading(self, direction: int) -> list[str]:
        """The few values that most raise (1) or lower (-1) the risk, each with its size."""
        parts = direction * self.parts[:-1]
        least = _NOTABLE * max(min(share, 1 - share) for share in (self.risk, self.average))
        return [
            f"{self.features[j]} = {self.values[j]} ({points_text(self.parts[j])})"
            for j in np.argsort(-parts, kind="stable")[:N_MAIN]
            if parts[j] > least
        ]


def reasons(
    model: "SurvivalKernet",
    frame: Any,
    horizon: float,
    elapsed: ArrayLike | None = None,
    cause: object = None,
) -> list[Why]:
    """Each row's contributions to its risk. They do not depend on the other rows.

    A row whose horizon would pass the training follow-up is explained up to the end of it.
    """
    if not 0 < horizon < np.inf:
        raise SettingError(f"A horizon is a time above 0, and not {horizon}.")
    encoding, background = model.encoding_, Background.of(model)
    frame = encoding.align(frame)
    survived = each_row(elapsed, len(frame))
    walk = _Walk(model, background, _turns(background), horizon, cause)
    records = min(_BLOCK_CELLS // background.inputs.shape[1], _BLOCK_RECORDS)
    inputs, lines = encoding.transform(frame), np.empty((len(frame), walk.turns.shape[1] + 2))
    for rows in row_blocks(len(frame), max(records // walk.turns.size, 1)):
        lines[rows] = walk.explain(inputs[rows], None if survived is None else survived[rows])
    named = [encoding.features[number] for number in background.named]
    names, n_others = [feature.name for feature in named], len(encoding.features) - len(named)
    values = zip(*(value_texts(feature, frame[feature.name]) for feature in named), strict=True)
    horizons = np.broadcast_to(walk.horizons(survived), len(frame))
    return [
        Why(float(until), float(line[0]), float(line[1]), names, texts, line[2:], n_others)
        for until, line, texts in zip(horizons, lines, values, strict=True)
    ]


def main_reasons(
    model: "SurvivalKernet", frame: Any, horizon: float, elapsed: ArrayLike | None = None
) -> list[str]:
    """For each row, such as "plan = monthly (+12 points); hours = 1.5 (+4.2 points)"."""
    return [why.main for why in reasons(model, frame, horizon, elapsed)]


def _turns(background: Background) -> Ints:
    """For each made-up record, the turn of each named feature and of the rest together."""
    rng, count = np.random.default_rng(0), len(background.named) + 1
    turns = np.array([rng.permutation(count) for _ in range(len(background.inputs) // 2)])
    # An order and its reverse share the effect of any pair of features equally between the two.
    return np.vstack([turns, count - 1 - turns])


@dataclass(frozen=True, eq=False)
class _Walk:
    """The way from each made-up record to a real one."""

    model: "SurvivalKernet"
    background: Background
    turns: Ints
    horizon: float
    cause: object

    def horizons(self, elapsed: Floats | None) -> Floats:
        left = self.model.clusters_.follow_up - (np.zeros(1) if elapsed is None else elapsed)
        return np.where(left > 0, np.minimum(self.horizon, left), np.nan)

    def explain(self, inputs: Floats, elapsed: Floats | None) -> Floats:
        """A line per row: the cohort's risk, its own, and the contributions."""
        rows = np.arange(len(inputs))
        average = self._risk(self.model.clusters_.population[0 * rows], elapsed, rows)
        risk = self._risk(self._forecast(inputs), elapsed, rows)
        changes, weights = self._changes(inputs, elapsed)
        parts, sizes = ((weights * each).sum(axis=1) for each in (changes, changes**2))
        # A few made-up records miss the cohort's average a little, and mostly through the features
        # with the largest effects. So those make up the gap, and an unused feature stays at zero.
        sizes[sizes.sum(axis=1) == 0] = 1 - (np.arange(sizes.shape[1]) == sizes.shape[1] - 1)
        gap = risk - average - parts.sum(axis=1)
        parts += gap[:, None] * sizes / sizes.sum(axis=1, keepdims=True)
        return np.column_stack([average, risk, parts])

    def _changes(self, inputs: Floats, elapsed: Floats | None) -> tuple[Floats, Floats]:
        """The change in risk for each row, made-up record and feature, and its weight."""
        made_up, (count, n_turns) = self.background.inputs, self.turns.shape
        turn_of_input = self.turns[:, self._owners]
        # A feature whose value is the same in both records changes nothing, and needs no forecast.
        changed = np.zeros((len(inputs), count, n_turns + 1), dtype=bool)
        row, record, column = np.nonzero(inputs[:, None] != made_up)
        changed[row, record, turn_of_input[record, column] + 1] = True
        row, record, done = np.nonzero(changed)
        mixed = np.where(turn_of_input[record] < done[:, None], inputs[row], made_up[record])
        risks = np.zeros(changed.shape)
        risks[changed] = self._risk(self._forecast(mixed), elapsed, row)
        row, record = np.indices((len(inputs), count)).reshape(2, -1)
        starts = self._forecast(made_up)[record]
        risks[row, record, 0] = self._risk(starts, elapsed, row)
        latest = np.maximum.accumulate(changed * np.arange(n_turns + 1), axis=2)
        steps = np.nan_to_num(np.diff(np.take_along_axis(risks, latest, axis=2)))
        # The average is that of the people who got this far, so a record counts by its chance to.
        weights = np.ones(len(row)) if elapsed is None else starts.at_each(elapsed[row])
        weights = np.nan_to_num(weights).reshape(len(inputs), count, 1)
        changes = np.take_along_axis(steps, self.turns[None], axis=2)
        return changes, ratio(weights, weights.sum(axis=1, keepdims=True))

    @property
    def _owners(self) -> Ints:
        """Each input's place among the named features, or the place after them."""
        named, slices = self.background.named, self.model.encoding_.input_slices
        owners = np.full(slices[-1].stop, len(named))
        for place, feature in enumerate(named):
            owners[slices[feature]] = place
        return owners

    def _forecast(self, inputs: Floats) -> SurvivalCurves:
        return self.model.clusters_.forecast(self.model.embed_inputs(inputs))

    def _risk(self, curves: SurvivalCurves, elapsed: Floats | None, rows: Ints) -> Floats:
        if elapsed is None:
            return curves.risk(self.horizons(None), self.cause)[:, 0]
        return curves.given(elapsed[rows]).risk_each(self.horizons(elapsed[rows]), self.cause)
