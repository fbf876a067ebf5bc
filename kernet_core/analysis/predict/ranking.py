"""The list to act on: active records by risk, or by risk times value."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kernet_core.analysis.predict.predictor import Forecasts, Predictor, column_at
from kernet_core.analysis.record.intervals import risk_intervals
from kernet_core.analysis.record.reasons import main_reasons
from kernet_core.arrays import Floats, Ints

USUAL_TOP = 100
AMPLE_RECORDS = 40
_LOWERED = "ranked below its risk, which rests on few records"
MOST_EXPLAINED = 1_000
"""Reasons take a few hundred forecasts each, so a longer list has them for its head only."""


@dataclass(frozen=True, eq=False)
class Ranking:
    """Rows of the output with their features, from the first to act on down."""

    table: pd.DataFrame
    features: pd.DataFrame
    elapsed: Floats
    priority: Floats

    @classmethod
    def of(cls, predictor: Predictor, forecasts: Forecasts, most: int | None) -> "Ranking":
        active = forecasts.active
        priority = active.risks[:, 0].copy()
        thin = np.flatnonzero((forecasts.evidence < AMPLE_RECORDS) & (most != 0))
        average = _average_risk(predictor, active.elapsed[thin])
        priority[thin] = cautious_risk(priority[thin], forecasts.evidence[thin], average)
        lowered = priority < active.risks[:, 0]
        priority *= active.units
        if active.value is not None:
            priority *= np.nan_to_num(active.value)
        best = _highest(priority, most)
        rows, columns = forecasts.counted[best], predictor.groups.model.encoding_.columns
        features = forecasts.features.iloc[rows][columns]
        table = forecasts.table.iloc[rows]
        notes = table["note"].astype(str)
        marked = (notes + f"; {_LOWERED}").str.removeprefix("; ")
        table = table.assign(note=notes.mask(lowered[best], marked))
        return cls(table, features, active.elapsed[best], priority[best])

    @classmethod
    def merged(cls, parts: list["Ranking"], most: int | None) -> "Ranking":
        """Ties keep the order of the file."""
        parts = [part for part in parts if len(part)] or parts[:1]
        priority = np.concatenate([part.priority for part in parts])
        best = _highest(priority, most)
        return cls(
            pd.concat([part.table for part in parts]).iloc[best],
            pd.concat([part.features for part in parts]).iloc[best],
            np.concatenate([part.elapsed for part in parts])[best],
            priority[best],
        )

    def __len__(self) -> int:
        return len(self.priority)

    def numbered(self, count: int | None = None) -> pd.DataFrame:
        table = self.table[:count].copy()
        table.insert(1, "rank", np.arange(len(table)) + 1)
        return table

    def explained(self, predictor: Predictor, count: int | None) -> pd.DataFrame:
        """The top of the list, with each risk's 95% interval and the first one's main reasons."""
        model, horizons = predictor.groups.model, predictor.request.at
        table, features = self.numbered(count), self.features[:count]
        elapsed = self.elapsed[:count] if "time_survived" in table else None
        lower, upper = risk_intervals(model, features, horizons, elapsed)
        for place, horizon in enumerate(horizons):
            after = list(table).index(risk := column_at("risk", horizon)) + 1
            blank = table[risk].isna()
            # A risk that is "at least" has no upper limit.
            open_ended = blank | (table.get("covered_for", horizon) < horizon)
            for what, limits, unknown in (("upper", upper, open_ended), ("lower", lower, blank)):
                known = np.where(unknown, np.nan, limits[:, place])
                table.insert(after, column_at(what, horizon), known)
        head = slice(MOST_EXPLAINED)
        so_far = None if elapsed is None else elapsed[head]
        words = main_reasons(model, features[head], horizons[0], so_far) if len(table) else []
        blanks = [""] * (len(table) - len(words))
        table.insert(list(table).index("median"), "reasons", pd.array([*words, *blanks], "string"))
        return table


def cautious_risk(risk: Floats, similar: Floats, average: Floats) -> Floats:
    """The risk to rank by. It is the forecast itself, unless that rests on few records.

    The highest of many noisy forecasts are mostly those that chance has raised. So a thin one is
    ranked as if the records that it lacks, up to `AMPLE_RECORDS`, had the cohort's average risk.
    """
    return risk - (risk - average).clip(0) * (1 - similar / AMPLE_RECORDS).clip(0)


def _average_risk(predictor: Predictor, elapsed: Floats) -> Floats:
    """The cohort's risk at the first horizon, or up to the end of follow-up, from these times."""
    times, place = np.unique(elapsed, return_inverse=True)
    cohort = predictor.groups.model.clusters_.population[np.zeros(len(times), dtype=np.intp)]
    ahead = np.minimum(predictor.request.at[0], cohort.follow_up - times)
    return cohort.given(times).risk_each(ahead)[place]


def _highest(priority: Floats, most: int | None) -> Ints:
    """A row with no forecast has no place."""
    rows = np.flatnonzero(~np.isnan(priority) & (most != 0))
    return rows[np.argsort(-priority[rows], kind="stable")[:most]]
