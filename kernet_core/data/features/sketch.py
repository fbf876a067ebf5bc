"""A count sketch of the training rows: it shows that a file holds many of them, and no one row."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kernet_core.arrays import Floats, Ints
from kernet_core.data.features.encoding import Encoding
from kernet_core.survival.outcome import Outcome

# With two buckets per row, one row's trace is hardly above the noise of the others.
_BUCKETS_PER_ROW, _MAX_BUCKETS = 2, 4096
_CLEAR_Z = 3.5


@dataclass(frozen=True)
class Sketch:
    """Each row that is unlike all the others adds 1 or -1 to a bucket, as its hash decides.

    `coincidence` bounds the chance that a stranger's row equals one of those (Good-Turing).
    """

    buckets: tuple[int, ...] = ()
    coincidence: float = 0.0

    @classmethod
    def of(cls, encoding: Encoding, frame: pd.DataFrame, y: Outcome) -> "Sketch":
        hashes, counts = np.unique(_hashes(encoding, frame, y), return_counts=True)
        pairs, size = int((counts == 2).sum()), min(_BUCKETS_PER_ROW * len(y), _MAX_BUCKETS)
        buckets = _tally(hashes[counts == 1], size).astype(int)
        return cls(tuple(buckets.tolist()), 2 * (pairs + 1 + 2 * pairs**0.5) / len(y))

    def overlaps(self, encoding: Encoding, frame: pd.DataFrame, y: Outcome) -> bool:
        """Whether clearly more of these rows were sketched than coincidence explains."""
        if not self.buckets:
            return False
        ours = np.array(self.buckets, dtype=float)
        theirs = _tally(np.unique(_hashes(encoding, frame, y)), len(ours))
        by_chance = self.coincidence * len(y)
        variance = (ours @ ours) * (theirs @ theirs) / len(ours) + by_chance
        return bool(ours @ theirs - by_chance > _CLEAR_Z * np.sqrt(variance))


def _hashes(encoding: Encoding, frame: pd.DataFrame, y: Outcome) -> Ints:
    """A censored row's time is left out, since it grows with every later export."""
    mixed = np.zeros(len(y), dtype=np.uint64)
    for values in (*encoding.read(frame), np.where(y.event, y.time, -1)):
        # Single precision forgives the last digits that a change of file format can alter.
        bits = np.where(np.isnan(values), -1e30, values + 0.0).clip(-1e38, 1e38).astype(np.float32)
        mixed = mixed * np.uint64(0x9E3779B97F4A7C15) + bits.view(np.uint32)
    return pd.util.hash_array(mixed)


def _tally(hashes: Ints, size: int) -> Floats:
    signs = np.where(hashes >> 63, 1.0, -1.0)
    return np.bincount((hashes % size).astype(np.intp), signs, size)
