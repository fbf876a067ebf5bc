"""Whether the Gaussian process and the kernet disagree about a record."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kernet_core.analysis.record.evidence import Evidence
from kernet_core.arrays import Floats
from kernet_core.survival.outcome import Outcome

if TYPE_CHECKING:
    from kernet_core.models.gp.forecast import CredibleBand

# A smaller gap in survival would change no decision, however narrow the bands.
_MATERIAL_GAP = 0.05
# Wide bands can overlap though the forecasts are far apart, which is no agreement.
_CLOSE = 0.1


def unavailable(y: Outcome) -> str | None:
    """Why the Gaussian process cannot be fitted to this outcome, or None if it can."""
    shapes = ["late entry"] * (y.entry is not None) + ["competing events"] * y.has_competing
    if not shapes:
        return None
    return (
        f"This comes from the Gaussian process, which cannot take {' or '.join(shapes)}, so it is "
        "not offered for this data. The kernet's own forecasts do allow for that."
    )


@dataclass(frozen=True)
class Opinion:
    """How two forecasts compare, up to `until`: as long as enough similar records remain.

    `apart` is the first and last time at which each lies well outside the other's band. `gap` is
    the largest difference in survival up to `until`, and `later_gap` the largest after it.
    """

    until: float
    apart: tuple[float, float] | None
    gap: float
    later_gap: float

    @property
    def agrees(self) -> bool:
        """Only forecasts that were compared, and are close throughout, agree."""
        return self.until > 0 and not self.apart and max(self.gap, self.later_gap) <= _CLOSE


def compare(evidence: Evidence, other: "CredibleBand", times: Floats) -> Opinion:
    ours, (our_low, our_high) = evidence.curve.at(times)[0], evidence.band(times)
    theirs, low, high = (curves.at(times)[0] for curves in (other.mean, other.lower, other.upper))
    gaps = np.abs(ours - theirs)
    compared = (times <= evidence.supported_for) & ~np.isnan(gaps)
    outside = ((ours < low) | (ours > high)) & ((theirs < our_low) | (theirs > our_high))
    apart = times[compared & outside & (gaps > _MATERIAL_GAP)]
    return Opinion(
        float(times[compared].max(initial=0)),
        (float(apart[0]), float(apart[-1])) if len(apart) else None,
        float(gaps[compared].max(initial=0)),
        float(np.nanmax(gaps[~compared], initial=0)),
    )
