"""Turn each input into ramps: terms that rise between two of its values and are flat outside.

Sums of ramps make any piecewise-linear effect, and no outlier can move one past its end.
"""

from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

import numpy as np
import torch
from sklearn.tree import DecisionTreeRegressor
from torch import Tensor

from kernet_core.arrays import Floats, Ints
from kernet_core.data.features.encoding import Encoding
from kernet_core.progress import Tracker

_KNOTS = (0.002, 0.03, 0.12, 0.3, 0.5, 0.7, 0.88, 0.97, 0.998)
_MAX_CURVED_INPUTS = 40
# The chi-square that a threshold must earn, alone and then beside a smooth curve.
_STEP_EVIDENCE = 30.0
_SHARP_EVIDENCE = 16.0
_MAX_STEPS = 3


class Kind(IntEnum):
    TREND = 0
    """Spans the input's usual range."""
    BEND = 1
    """Spans two neighbouring quantiles."""
    STEP = 2
    """Spans two neighbouring values, where the outlook changes."""
    FLAG = 3
    """Spans the only two values that the input takes."""


@dataclass(frozen=True, eq=False)
class Ramps:
    """Ramp i is `(clip(inputs[:, source[i]], low[i], high[i]) - centre[i]) * gain[i]`.

    `feature` is the column of the user's table that it comes from.
    """

    source: Ints
    low: Floats
    high: Floats
    centre: Floats
    gain: Floats
    kind: Ints
    feature: Ints

    @classmethod
    def fit(
        cls, inputs: Floats, columns: Ints, residuals: Floats, encoding: Encoding, tracker: Tracker
    ) -> "Ramps":
        """A trend or flag for each of these columns of the inputs, then their bends and steps."""
        graded = [j for j in columns if len(np.unique(inputs[:, j])) > 2]
        spans = [
            (j, *_usual_range(inputs[:, j]), Kind.TREND if j in graded else Kind.FLAG)
            for j in columns
        ]
        if len(graded) > _MAX_CURVED_INPUTS:
            graded.sort(key=lambda j: -_association(inputs[:, j], residuals))
        for done, j in enumerate(graded[:_MAX_CURVED_INPUTS]):
            tracker.report(done / len(graded))
            knots = np.unique(np.quantile(inputs[:, j], _KNOTS, method="nearest"))
            spans += [(j, *span, Kind.BEND) for span in pairwise(knots)]
            spans += [(j, *span, Kind.STEP) for span in _steps(inputs[:, j], residuals)]
        source, low, high, kind = map(np.array, zip(*spans, strict=True))
        width = np.where(high > low, high - low, 1)
        rise = (inputs[:, source].clip(low, high) - low) / width
        # Trends are standardised, and flags as if balanced, so that a rare level stays small.
        standard = 1 / np.maximum(rise.std(axis=0, dtype=float), 0.1)
        gain = np.select([kind == Kind.TREND, kind == Kind.FLAG], [standard, 2], 1) / width
        widths = [where.stop - where.start for where in encoding.input_slices]
        feature = np.repeat(np.arange(len(widths)), widths)[source]
        centre = low + width * rise.mean(axis=0)
        return cls(source, low, high, centre, gain.astype(np.float32), kind, feature)

    @property
    def shape(self) -> dict[str, Floats]:
        """The arrays that `ramp_terms` takes."""
        return {name: getattr(self, name) for name in ("source", "low", "high", "centre", "gain")}

    def __call__(self, inputs: Floats) -> Floats:
        shape = {name: torch.from_numpy(values) for name, values in self.shape.items()}
        return ramp_terms(torch.from_numpy(inputs), **shape).contiguous().numpy()


def ramp_terms(
    inputs: Tensor, source: Tensor, low: Tensor, high: Tensor, centre: Tensor, gain: Tensor
) -> Tensor:
    """Each row's value on each ramp, shaped (rows, ramps)."""
    # Inputs are stored column by column, and whole columns are the quickest to gather.
    return inputs.T[source].T.clamp_(low, high).sub_(centre).mul_(gain)


def _usual_range(values: Floats) -> tuple[float, float]:
    """The range without the far tails, which would otherwise set a trend on their own."""
    low, lower, upper, high = np.quantile(values, [0.005, 0.25, 0.75, 0.995], method="nearest")
    if low == high:
        return values.min(), values.max()
    reach = 4 * (upper - lower) or np.inf
    return max(low, lower - reach), min(high, upper + reach)


def _association(values: Floats, residuals: Floats) -> float:
    """How far the mean residual differs among an input's quartiles."""
    quartile = np.searchsorted(np.quantile(values, [0.25, 0.5, 0.75]), values)
    sums = np.array([np.bincount(quartile, wave) for wave in residuals.T])
    return float((sums**2 / np.maximum(np.bincount(quartile), 1)).sum())


def _steps(values: Floats, residuals: Floats) -> list[tuple[float, float]]:
    """The pairs of neighbouring values between which the residuals clearly jump."""
    distinct, ranks = np.unique(values, return_inverse=True)
    tree = DecisionTreeRegressor(
        max_leaf_nodes=_MAX_STEPS + 1,
        min_samples_leaf=20,
        min_impurity_decrease=_STEP_EVIDENCE / residuals.size,
        random_state=0,
    ).fit(ranks[:, None], residuals)
    cuts = tree.tree_.threshold[tree.tree_.feature == 0].astype(int)
    # A tree also cuts a smooth slope, so each cut must add to a cubic in the input's rank.
    share_below = np.bincount(ranks).cumsum()[ranks] / len(ranks)
    smooth, above = np.vander(share_below - 0.5, 4), (ranks[:, None] > cuts).astype(float)
    jumps = above - smooth @ (np.linalg.pinv(smooth) @ above)
    evidence = np.square(residuals.T @ jumps).sum(axis=0) / (np.square(jumps).sum(axis=0) + 1e-6)
    return [(distinct[cut], distinct[cut + 1]) for cut in cuts[evidence > _SHARP_EVIDENCE]]
