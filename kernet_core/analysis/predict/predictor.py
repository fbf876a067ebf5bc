"""One output row per record: its group, risks, support and leading clusters."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from kernet_core.analysis.groups.grouping import Groups
from kernet_core.analysis.predict.activity import Standing
from kernet_core.analysis.predict.levels import mapped, parse_maps
from kernet_core.analysis.predict.request import Request
from kernet_core.analysis.predict.totals import Active
from kernet_core.analysis.record.support import (
    FEW_RECORDS,
    join_reasons,
    support_flags,
    unfamiliar_values,
)
from kernet_core.arrays import Floats, Ints
from kernet_core.data.features.kinds import number_label
from kernet_core.data.rows import CLOCK
from kernet_core.models.kernet.net import row_blocks
from kernet_core.storage.context import context_of

N_LEADING = 3
NO_MEDIAN = "median not reached"
BLANK_VALUE = "the value is blank or no number, and counts as 0"
_BATCH_CELLS = 2**17
_LEADING = [f"{what}_{n + 1}" for n in range(N_LEADING) for what in ("cluster", "share")]


def column_at(what: str, horizon: float) -> str:
    """The name of an output column, such as risk_30."""
    return f"{what}_{number_label(horizon)}"


@dataclass(frozen=True, eq=False)
class Forecasts:
    """The output for some rows, with the features as the model saw them.

    `active` holds the figures of the rows that count in totals and lists, which `counted` finds.
    `evidence` is how many similar records were followed through each one's first horizon.
    """

    table: pd.DataFrame
    features: pd.DataFrame
    counted: Ints
    active: Active
    evidence: Floats


@dataclass(frozen=True, eq=False)
class Predictor:
    """Forecasts frames alike, however a file is cut into them. Columns have the model's names."""

    groups: Groups
    request: Request

    @cached_property
    def maps(self) -> dict[str, dict[str, str]]:
        return parse_maps(self.groups.model.encoding_, self.request.map)

    @property
    def risk_columns(self) -> list[str]:
        return [column_at("risk", horizon) for horizon in self.request.at]

    @property
    def competing_columns(self) -> dict[str, tuple[str, float]]:
        """Each competing event's column, with that cause and the horizon."""
        return {
            f"{column_at('risk', horizon)}_{cause}": (cause, horizon)
            for cause in self.groups.model.causes_[1:]
            for horizon in self.request.at
        }

    def forecast(self, frame: pd.DataFrame, standing: Standing) -> Forecasts:
        """The frame's index holds its rows' positions in the file."""
        model, request = self.groups.model, self.request
        features = mapped(frame, self.maps)
        if standing.clock is not None:
            features[CLOCK] = standing.clock
        points, elapsed = model.embed(features), standing.elapsed
        group = self.groups.label(points)
        ahead = np.zeros(len(frame)) if elapsed is None else elapsed
        covered = np.minimum(model.clusters_.follow_up - ahead, max(request.at)).clip(0)
        numbers = self._numbers(points, elapsed, np.flatnonzero(standing.wanted & (covered > 0)))
        notes = standing.notes | self._notes(numbers, standing, covered)
        numbers["median"][np.isinf(numbers["median"])] = np.nan

        columns: dict[str, Any] = {"group": pd.Categorical.from_codes(group, self.groups.names)}
        if elapsed is not None:
            columns["time_survived"] = standing.time_survived
        columns |= {name: numbers[name] for name in (*self.risk_columns, *self.competing_columns)}
        if elapsed is not None:
            columns["covered_for"] = np.where(standing.wanted, covered, np.nan)
        value = None
        if request.value:
            value = columns["value"] = _amounts(frame[request.value])
            notes[BLANK_VALUE] = np.isnan(value)
            for horizon, risk in zip(request.at, self.risk_columns, strict=True):
                columns[column_at("value_at_risk", horizon)] = value * numbers[risk]
        columns |= {name: numbers[name] for name in self._summaries}
        unfamiliar = unfamiliar_values(model, features)
        columns["support"] = support_flags(model, numbers["similar_records"], unfamiliar)
        columns["note"] = join_reasons(_those_met(notes), otherwise="")
        for name in _LEADING:
            columns[name] = _whole(numbers[name]) if name.startswith("cluster") else numbers[name]

        rows = np.flatnonzero(standing.active)
        risks = np.column_stack([numbers[name][rows] for name in self.risk_columns])
        worth = None if value is None else value[rows]
        active = Active(group[rows], standing.units[rows], ahead[rows], covered[rows], risks, worth)
        table = pd.DataFrame(self._copied(frame, columns) | columns, frame.index, copy=False)
        return Forecasts(table, features, rows, active, numbers["evidence"][rows])

    @property
    def _summaries(self) -> list[str]:
        return ["median", column_at("restricted_mean", max(self.request.at)), "similar_records"]

    def _numbers(self, points: Floats, elapsed: Floats | None, rows: Ints) -> dict[str, Floats]:
        """The numeric columns, which are NaN outside these rows."""
        names = [
            *self.risk_columns,
            *self.competing_columns,
            *self._summaries,
            "evidence",
            "at_end",
            *_LEADING,
        ]
        values = np.full((len(names), len(points)), np.nan)
        if elapsed is not None:
            # Rows that have come equally far share a batch, which skips the steps behind them.
            rows = rows[np.argsort(elapsed[rows], kind="stable")]
        for batch in row_blocks(len(rows), max(_BATCH_CELLS // len(self.groups.model.grid_), 1)):
            some = rows[batch]
            values[:, some] = self._batch(
                points[some], None if elapsed is None else elapsed[some]
            ).T
        return dict(zip(names, values, strict=True))

    def _batch(self, points: Floats, elapsed: Floats | None) -> Floats:
        clusters, horizons = self.groups.model.clusters_, self.request.at
        found = clusters.outlook(points, elapsed, [horizons[0], max(horizons)], N_LEADING)
        curves, left = found.curves, clusters.follow_up - (0 if elapsed is None else elapsed)
        # A horizon that no record could reach stays blank, and is not cut short for them all.
        spans = [h if h > clusters.follow_up else np.minimum(h, left) for h in horizons]
        risks = [curves.risk_each(span, cause) for cause in clusters.causes for span in spans]
        summaries = curves.median, curves.restricted_mean(max(horizons)), found.similar
        leading = np.dstack([found.leading, found.shares]).reshape(len(points), -1)
        # Those who leave by an event have told what they could. Only censoring thins the evidence.
        at_first, at_end = found.similar_at_end
        staying = curves.at_each(np.minimum(horizons[0], left)).clip(1e-9)
        evidence = np.minimum(found.similar, at_first / staying)
        return np.column_stack([*risks, *summaries, evidence, at_end, leading])

    def _notes(
        self, numbers: dict[str, Floats], standing: Standing, covered: Floats
    ) -> dict[str, Any]:
        model, horizons = self.groups.model, self.request.at
        follow_up = model.clusters_.follow_up
        end = f"{number_label(follow_up)} {context_of(model).unit}".strip()
        longest = max((h for h in horizons if h <= follow_up), default=0)
        known = standing.wanted & ~np.isnan(covered)
        blank = known & np.isnan(numbers[column_at("risk", max(horizons))])
        thins_out = (numbers["at_end"] < FEW_RECORDS) & (numbers["similar_records"] >= FEW_RECORDS)
        return {
            "time survived is blank, unreadable or negative": standing.wanted & ~known,
            f"at least: risk only up to the end of the training follow-up ({end})": (
                known & (covered > 0) & (covered < longest)
            ),
            f"blank past the training follow-up ({end})": blank,
            "few similar records remain by the last horizon": thins_out
            & (covered == max(horizons)),
            NO_MEDIAN: np.isinf(numbers["median"]),
        }

    def _copied(self, frame: pd.DataFrame, results: dict[str, Any]) -> dict[str, Any]:
        """The ID and the carried columns, under names that no result has."""
        key, reserved = self.request.id, {*results, "rank", "reasons"}
        reserved |= {column_at(what, h) for what in ("lower", "upper") for h in self.request.at}
        if key is None:
            copied: dict[str, Any] = {"row": frame.index.to_numpy() + 1}
        else:
            copied = {key + "_id" * (key in reserved): frame[key].array}
        for name in self.request.carry:
            if name != key:
                copied[name + "_carried" * (name in reserved or name in copied)] = frame[name].array
        return copied


def _those_met(notes: dict[str, Any]) -> dict[str, Any]:
    """Each reason doubles the texts to be built, so those that apply to no row are left out."""
    return {text: rows for text, rows in notes.items() if rows.any()} or dict([notes.popitem()])


def _amounts(column: pd.Series) -> Floats:
    values = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def _whole(numbers: Floats) -> pd.arrays.IntegerArray:
    whole = np.nan_to_num(numbers, nan=-1).astype(np.int32)
    return pd.arrays.IntegerArray(whole, whole < 0)
