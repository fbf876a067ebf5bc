"""One output row per record: risks, group, leading clusters and support."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kernet_core.analysis.groups import Groups
from kernet_core.analysis.support import (
    backing,
    join_reasons,
    step_after,
    support_flags,
    unfamiliar_values,
)
from kernet_core.arrays import Bools, Floats
from kernet_core.data.definition import ColumnType, OutcomeDefinition, ReadOptions
from kernet_core.data.encoding import as_frame
from kernet_core.data.features import NumberFeature, number_label
from kernet_core.data.levels import level_key
from kernet_core.data.outcome_columns import time_survived
from kernet_core.errors import FeatureError, SettingError

N_LEADING = 3
HAD_EVENT = "already had the event"


@dataclass(frozen=True, eq=False)
class Scorer:
    """Scores frames alike, however a file is cut into them.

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

    @property
    def read_options(self) -> ReadOptions:
        """Reads a new file's columns as the kinds that they were in training."""
        return reading_like_training(self.groups, self._id)

    def risk_column(self, horizon: float) -> str:
        return f"risk_{number_label(horizon)}"

    def score(self, X: pd.DataFrame, first_row: int = 0) -> pd.DataFrame:
        frame, model = as_frame(X), self.groups.model
        if self.id_column is not None and self.id_column not in frame:
            raise FeatureError(f"There is no column '{self.id_column}' to take IDs from.")
        elapsed = self.elapsed(frame)
        points = model.embed(frame)
        forecasts = self._forecasts(points, elapsed)
        unknown = np.zeros(len(frame), dtype=bool) if elapsed is None else np.isnan(elapsed)
        cut_short = np.isnan(forecasts[self.risk_column(max(self.horizons))]) & ~unknown
        end = f"{number_label(model.grid_.follow_up)} {self._outcome.unit}".strip()
        notes = {
            HAD_EVENT: self._had_event(frame),
            "time survived is blank or negative": unknown,
            f"blank past the training follow-up ({end})": cut_short,
            "median not reached": np.isinf(forecasts["median"]),
        }
        forecasts["median"][np.isinf(forecasts["median"])] = np.nan
        group = self.groups.of_cluster[model.net_.nearest(points)]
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
            cluster = forecasts[f"cluster_{place}"].astype(np.int32)
            columns[f"cluster_{place}"] = pd.arrays.IntegerArray(cluster, cluster < 0)
        if self._id is not None and self._id in frame:
            key = {self._id + "_id" * (self._id in columns): frame[self._id].array}
        else:
            key = {"row": np.arange(len(frame)) + first_row + 1}
        return pd.DataFrame(key | columns, index=frame.index, copy=False)

    def elapsed(self, frame: pd.DataFrame) -> Floats | None:
        if self.given is None:
            return None
        day_first = self.groups.model.card_.reading.day_first
        return time_survived(frame, self.given, self.as_of, self._outcome.unit, day_first)

    def highest_risk(self, scored: Iterable[pd.DataFrame], count: int | None) -> pd.DataFrame:
        """Those who have not had the event, by their risk at the first horizon, highest first."""
        best = None
        for part in scored:
            active = part[~part["note"].str.contains(HAD_EVENT)]
            best = pd.concat([best, active]).sort_values(
                self.risk_column(self.horizons[0]), ascending=False, kind="stable"
            )[:count]
        return pd.DataFrame(best)

    def _forecasts(self, points: Floats, elapsed: Floats | None) -> dict[str, Floats]:
        model, last = self.groups.model, max(self.horizons)
        names = [*map(self.risk_column, self.horizons), "median"]
        names += [f"restricted_mean_{number_label(last)}"]
        names += [f"{what}_{n + 1}" for n in range(N_LEADING) for what in ("cluster", "share")]
        values = np.empty((len(names) + 1, len(points)))
        at_risk = np.ascontiguousarray(model.summaries_.at_risk.T)
        for rows, weights in model.net_.weights(points):
            survived = None if elapsed is None else elapsed[rows]
            curves = model.forecast_from_weights(weights)
            curves = curves if survived is None else curves.given(survived)
            behind = backing(weights, at_risk[step_after(model, survived)], N_LEADING)
            leading = np.stack([behind.clusters, behind.shares], axis=2).reshape(len(curves), -1)
            risks = 1 - curves.at(self.horizons)
            summaries = [curves.median, curves.restricted_mean(last)]
            values[:, rows] = np.column_stack([risks, *summaries, leading, behind.similar]).T
        return dict(zip([*names, "similar_records"], values, strict=True))

    @property
    def _outcome(self) -> OutcomeDefinition:
        return self.groups.model.card_.outcome or OutcomeDefinition()

    @property
    def _id(self) -> str | None:
        return self.id_column or self._outcome.id

    def _had_event(self, frame: pd.DataFrame) -> Bools:
        outcome = self._outcome
        if outcome.event in frame:
            codes, statuses = pd.factorize(frame[outcome.event])
            events = set(map(level_key, outcome.event_values))
            return np.array([*(level_key(value) in events for value in statuses), False])[codes]
        if outcome.event is None and outcome.end in frame and self.as_of is not None:
            day_first = self.groups.model.card_.reading.day_first
            return time_survived(frame, str(outcome.end), self.as_of, "days", day_first) >= 0
        return np.zeros(len(frame), dtype=bool)


def reading_like_training(groups: Groups, id_column: str | None = None) -> ReadOptions:
    """The training file's blank markers and column kinds, for reading another file."""
    model = groups.model
    types: dict[str, ColumnType] = {
        feature.name: "number" if isinstance(feature, NumberFeature) else "category"
        for feature in model.encoding_.features
    }
    if id_column:
        types[id_column] = "category"
    return replace(model.card_.reading, types=types | model.card_.reading.types, sheet=None)
