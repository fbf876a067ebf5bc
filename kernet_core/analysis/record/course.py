"""One person's course through a history: their values and risk at each visit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from kernet_core.analysis.groups.grouping import Groups
from kernet_core.analysis.record.intervals import risk_intervals
from kernet_core.analysis.record.subjects import Subject
from kernet_core.data.rows import CLOCK
from kernet_core.errors import NotComputable


@dataclass(frozen=True, eq=False)
class Course:
    """Each visit's risk is the forecast from that visit, with the values known then."""

    groups: Groups
    visits: Sequence[Subject]
    horizon: float
    cause: object = None

    def __post_init__(self) -> None:
        if CLOCK not in self.visits[0].features:
            raise NotComputable(
                "Only a history has a course. Train with several rows per person, and "
                "repeats='history'."
            )

    @cached_property
    def values(self) -> pd.DataFrame:
        return pd.concat([visit.features for visit in self.visits], ignore_index=True)

    @cached_property
    def risks(self) -> pd.DataFrame:
        """A row per visit: its `time`, the group, and the risk within the horizon of it."""
        model, values, times = self.groups.model, self.values, [self.horizon]
        lower, upper = risk_intervals(model, values, times, cause=self.cause)
        risk = model.predict_survival(values).risk(times, self.cause)[:, 0]
        lower[np.isnan(risk)] = upper[np.isnan(risk)] = np.nan
        return pd.DataFrame(
            {
                "visit": np.arange(len(values)) + 1,
                "time": values[CLOCK].astype(float),
                "group": np.take(self.groups.names, self.groups.assign(values)),
                "risk": risk,
                "lower": lower[:, 0],
                "upper": upper[:, 0],
            }
        )

    @property
    def table(self) -> pd.DataFrame:
        """`risks`, then the values that change from visit to visit, and then the others."""
        values = self.values.drop(columns=CLOCK)
        changing_first = (values.nunique(dropna=False) == 1).sort_values(kind="stable").index
        return self.risks.join(values[changing_first], rsuffix=" (feature)")
