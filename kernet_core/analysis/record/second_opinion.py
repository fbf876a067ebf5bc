"""Whether the Gaussian process and the kernet disagree about a record."""

from typing import TYPE_CHECKING

import numpy as np

from kernet_core.analysis.record.evidence import Evidence
from kernet_core.arrays import Floats

if TYPE_CHECKING:
    from kernet_core.models.gp.forecast import CredibleBand

# A smaller gap in survival would change no decision, however narrow the bands.
_MATERIAL_GAP = 0.05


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
