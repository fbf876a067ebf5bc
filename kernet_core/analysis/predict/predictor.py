"""One output row per record: risks, group, leading clusters and support."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kernet_core.analysis.groups.grouping import Groups
from kernet_core.analysis.predict.activity import HAD_EVENT, OTHER_STATUS, activity
from kernet_core.analysis.predict.matching import reading_like_training
from kernet_core.analysis.record.support import (
    FEW_RECORDS,
    join_reasons,
    support_flags,
    unfamiliar_values,
)
from kernet_core.arrays import Floats
from kernet_core.data.features.kinds import number_label
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.outcome.durations import stated_date
from kernet_core.data.outcome.suggestions import time_survived
from kernet_core.data.read.options import ReadOptions
from kernet_core.data.rows import as_frame
from kernet_core.errors import FeatureError, SettingError
from kernet_core.models.kernet.net import row_blocks
from kernet_core.phrases import quoted_list
from kernet_core.storage.context import context_of

N_LEADING = 3
_BATCH_CELLS = 2**17


@dataclass(frozen=True, eq=False)
class Predictor:
    """Forecasts frames alike, however a file is cut into them.

    `given` names a column of times already survived, or of start dates counted up to `as_of`.
    """

    groups: Groups
    horizons: Sequence[float]
    given: str | None = None
    as_of: str | None = None
    id_column: str | None = None

    def __post_init__(self) -> None:
        if not len(self.horizons) or not all(0 < time < np.inf for time in self.horizons):
            raise SettingError("Give one or more horizons, each a time above 0, such as 30,90.")
        if self.as_of is not None:
            stated_date(self.as_of, "as-of date")
            if self.given is None:
                raise SettingError(
                    "An as-of date needs the column of start dates to count from. Name it as "
                    "the given column."
                )

    @property
    def read_options(self) -> ReadOptions:
        """Reads a new file's columns as the kinds that they were in training."""
        return reading_like_training(self.groups, self.id_column)

    def risk_column(self, horizon: float) -> str:
        return f"risk_{number_label(horizon)}"

    def predict(self, X: pd.DataFrame, first_row: int = 0) -> pd.DataFrame:
        frame, model = as_frame(X), self.groups.model
        key, ids = self._ids(frame, first_row)
        elapsed = self.elapsed(frame)
        points = model.embed(frame)
        forecasts = self._forecasts(points, elapsed)
        unknown = np.zeros(len(frame), dtype=bool) if elapsed is None else np.isnan(elapsed)
        cut_short = np.isnan(forecasts[self.risk_column(max(self.horizons))]) & ~unknown
        left = forecasts.pop("similar_at_end")
        thins_out = (left < FEW_RECORDS) & (forecasts["similar_records"] >= FEW_RECORDS)
        end = f"{number_label(model.clusters_.follow_up)} {self._outcome.unit}".strip()
        notes = {
            **activity(frame, context_of(model).origin, self.as_of),
            "time survived is blank, unreadable or negative": unknown,
            f"blank past the training follow-up ({end})": cut_short,
            "few similar records remain by the last horizon": thins_out & ~cut_short,
            "median not reached": np.isinf(forecasts["median"]),
        }
        forecasts["median"][np.isinf(forecasts["median"])] = np.nan
        group = self.groups.label(points)
        columns = {
            "group": pd.Categorical.from_codes(group, pd.Index(self.groups.names)),
            **({} if elapsed is None else {"time_survived": elapsed}),
            **forecasts,
            "support": support_flags(
                model, forecasts["similar_records"], unfamiliar_values(model, frame)
            ),
            "note": join_reasons(notes, otherwise=""),
        }
        for place in range(1, N_LEADING + 1):
            cluster = np.nan_to_num(forecasts[f"cluster_{place}"], nan=-1).astype(np.int32)
            columns[f"cluster_{place}"] = pd.arrays.IntegerArray(cluster, cluster < 0)
        key += "_id" * (key in columns)
        return pd.DataFrame({key: ids} | columns, index=frame.index, copy=False)

    def elapsed(self, frame: pd.DataFrame) -> Floats | None:
        if self.given is None:
            return None
        day_first = context_of(self.groups.model).origin.reading.day_first
        return time_survived(frame, self.given, self.as_of, self._outcome.unit, day_first)

    def highest_risk(self, scored: Iterable[pd.DataFrame], count: int | None) -> pd.DataFrame:
        """Those still event-free, each ID once, from the highest risk at the first horizon down."""
        best = None
        for part in scored:
            active = part[~part["note"].str.contains(f"{HAD_EVENT}|{OTHER_STATUS}")]
            best = pd.concat([best, active]).sort_values(
                self.risk_column(self.horizons[0]), ascending=False, kind="stable"
            )
            ids = best.iloc[:, 0]
            best = best[~ids.duplicated() | ids.isna()][:count]
        return pd.DataFrame(best)

    def _forecasts(self, points: Floats, elapsed: Floats | None) -> dict[str, Floats]:
        """The numeric columns. A row with nothing left to forecast is NaN in all of them."""
        names = [*map(self.risk_column, self.horizons), "median"]
        names += [f"restricted_mean_{number_label(max(self.horizons))}"]
        names += [f"{what}_{n + 1}" for n in range(N_LEADING) for what in ("cluster", "share")]
        names += ["similar_records", "similar_at_end"]
        values, order = np.full((len(names), len(points)), np.nan), np.arange(len(points))
        if elapsed is not None:
            # Rows that have come equally far share a batch, which skips the steps behind them.
            order = order[elapsed < self.groups.model.clusters_.follow_up]
            order = order[np.argsort(elapsed[order])]
        for batch in row_blocks(len(order), max(_BATCH_CELLS // len(self.groups.model.grid_), 1)):
            rows = order[batch]
            survived = None if elapsed is None else elapsed[rows]
            values[:, rows] = self._forecast_batch(points[rows], survived).T
        return dict(zip(names, values, strict=True))

    def _forecast_batch(self, points: Floats, elapsed: Floats | None) -> Floats:
        horizon = max(self.horizons)
        found = self.groups.model.clusters_.outlook(points, elapsed, horizon, N_LEADING)
        curves, leading = found.curves, np.dstack([found.leading, found.shares])
        summaries = curves.median, curves.restricted_mean(horizon)
        evidence = leading.reshape(len(points), -1), found.similar, found.similar_at_end
        return np.column_stack([curves.risk(self.horizons), *summaries, *evidence])

    def _ids(self, frame: pd.DataFrame, first_row: int) -> tuple[str, Any]:
        if self.id_column is not None and self.id_column not in frame:
            raise FeatureError(
                f"There is no column '{self.id_column}' to take IDs from. The columns are "
                f"{quoted_list(list(frame.columns))}."
            )
        if self._id is not None and self._id in frame:
            return self._id, frame[self._id].array
        return "row", np.arange(len(frame)) + first_row + 1

    @property
    def _outcome(self) -> OutcomeDefinition:
        return context_of(self.groups.model).origin.outcome

    @property
    def _id(self) -> str | None:
        return self.id_column or self._outcome.id
