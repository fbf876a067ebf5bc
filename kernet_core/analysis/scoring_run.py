"""Scoring a file part by part, with a tally of what was met on the way."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from kernet_core.analysis.drift import drift, profile_of
from kernet_core.analysis.scoring import Scorer
from kernet_core.analysis.support import SUPPORTED
from kernet_core.arrays import Ints
from kernet_core.progress import Tracker

_PART_ROWS = 100_000


def in_parts(frame: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, float]]:
    """A table in memory, cut up as a file on disk would be."""
    for start in range(0, len(frame), _PART_ROWS):
        yield frame.iloc[start : start + _PART_ROWS], min(1, (start + _PART_ROWS) / len(frame))


@dataclass
class ScoringRun:
    """One pass over a file. Memory does not grow with the rows."""

    scorer: Scorer
    n_rows: int = 0
    remarks: Counter[str] = field(default_factory=Counter)
    profile: Ints = field(default_factory=lambda: np.zeros((), dtype=np.intp))

    def score(
        self, parts: Iterable[tuple[pd.DataFrame, float]], tracker: Tracker
    ) -> Iterator[pd.DataFrame]:
        """The scores of each part, in order. A part comes with the share of the file it ends at."""
        for frame, done in parts:
            scores = self.scorer.score(frame, self.n_rows)
            self.n_rows += len(frame)
            self.profile = self.profile + profile_of(self.scorer.groups.model, frame)
            for column in ("support", "note"):
                for reasons, count in scores[column].value_counts().items():
                    self.remarks += dict.fromkeys(
                        set(str(reasons).split("; ")) - {"", SUPPORTED}, count
                    )
            tracker.report(done)
            yield scores

    @property
    def drift(self) -> pd.DataFrame:
        return drift(self.scorer.groups.model, self.profile)

    def summary(self) -> list[str]:
        lines = [f"Scored {self.n_rows:,} rows."]
        lines += [f"{count:,} rows: {reason}." for reason, count in self.remarks.most_common()]
        for row in self.drift.query("notable").head(10).itertuples():
            lines.append(
                f"Differs from training: {row.feature} is {row.level} in {row.new:.0%} of these "
                f"rows, against {row.training:.0%}."
            )
        return lines
