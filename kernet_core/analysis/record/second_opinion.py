"""Whether the Gaussian process and the kernet disagree about a record."""

from typing import TYPE_CHECKING

import numpy as np

from kernet_core.analysis.record.evidence import Evidence
from kernet_core.arrays import Floats
from kernet_core.survival.outcome import Outcome

if TYPE_CHECKING:
    from kernet_core.models.gp.forecast import CredibleBand

# A smaller gap in survival would change no decision, however narrow the bands.
_MATERIAL_GAP = 0.05


def unavailable(y: Outcome) -> str | None:
    """Why the Gaussian process cannot be fitted to this outcome, or None if it can."""
    shapes = ["late entry"] * (y.entry is not None) + ["competing events"] * y.has_competing
    if not shapes:
        return None
    return (
        f"This comes from the Gaussian process, which cannot take {' or '.join(shapes)}, so it is "
        "not offered for this data. The kernet's own forecasts do allow for that."
    )


def disagreement(
    evidence: Evidence, other: "CredibleBand", times: Floats
) -> tuple[float, float] | None:
    """The first and last time at which each forecast lies well outside the other's band.

    Times at which few similar records remain are left out: the kernet claims little there.
    """
    times = times[times <= evidence.supported_for]
    ours, (our_low, our_high) = evidence.curve.at(times)[0], evidence.band(times)
    theirs, low, high = (curves.at(times)[0] for curves in (other.mean, other.lower, other.upper))
    outside = ((ours < low) | (ours > high)) & ((theirs < our_low) | (theirs > our_high))
    apart = times[outside & (np.abs(ours - theirs) > _MATERIAL_GAP)]
    return (float(apart[0]), float(apart[-1])) if len(apart) else None
