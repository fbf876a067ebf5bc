"""Restricted cubic splines (Harrell), which bend between their knots and are straight outside."""

import numpy as np

from kernet_core.arrays import Floats

_KNOT_SHARES = {3: (0.1, 0.5, 0.9), 4: (0.05, 0.35, 0.65, 0.95), 5: (0.05, 0.275, 0.5, 0.725, 0.95)}


def spline_knots(values: Floats, count: int) -> Floats:
    """Knots at the usual quantiles, or at those of the distinct values if ties merge them."""
    distinct = np.unique(values)
    knots = np.unique(np.quantile(values, _KNOT_SHARES[count]))
    if len(knots) < 3 and len(distinct) > 2:
        return np.unique(np.quantile(distinct, _KNOT_SHARES[3]))
    return knots if len(distinct) > 2 else knots[:0]


def bends(values: Floats, knots: Floats) -> Floats:
    """The terms beside the straight one, shaped (values, knots - 2)."""
    if len(knots) < 3:
        return np.empty((len(values), 0))
    past = ((values[:, None] - knots) / (knots[-1] - knots[0])).clip(0)
    cubes = past * past * past
    lean = (knots[-1] - knots[:-2]) / (knots[-1] - knots[-2])
    return cubes[:, :-2] - cubes[:, -2:-1] * lean + cubes[:, -1:] * (lean - 1)
