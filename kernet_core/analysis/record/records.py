"""Single records of a study: finding one, the worst forecasts, and a record's neighbours."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from kernet_core.analysis.groups.grouping import Groups
from kernet_core.analysis.groups.populations import Placed
from kernet_core.analysis.record.evidence import Evidence
from kernet_core.analysis.training import Design
from kernet_core.arrays import Floats, Ints
from kernet_core.data.features.kinds import NumberFeature, number_label
from kernet_core.data.levels import level_label
from kernet_core.errors import SettingError

N_NEIGHBOURS = 50


@dataclass(frozen=True, eq=False)
class Neighbours:
    """The training records nearest to one record, and where it differs from them."""

    records: pd.DataFrame
    differences: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Records:
    """A design's rows, by their position in `design.rows`."""

    design: Design

    def find(self, text: str, by_id: bool) -> int:
        """The record with this ID, or on this row of the file (the first data row is 1)."""
        cohort, wanted = self.design.cohort, text.strip()
        if by_id:
            found = self._ids.get_indexer_for([wanted])
        elif not wanted.isdecimal() or len(wanted) > 15:
            raise SettingError(f"A row is a whole number, and '{wanted}' is not.")
        else:
            found = np.flatnonzero(cohort.source_rows == int(wanted) - 1)
            reasons = cohort.left_out.loc[cohort.left_out["row"] == int(wanted), "reason"]
            if len(reasons):
                raise SettingError(f"Row {wanted} was left out: {reasons.iloc[0]}.")
        if not len(found) or found[0] < 0:
            raise SettingError(f"No record has the {'ID' if by_id else 'row number'} '{wanted}'.")
        return int(np.searchsorted(cohort.unit_rows, found[0]))

    def prepare(self) -> None:
        """Index the IDs now rather than at the first search."""
        if self.design.cohort.definition.id:
            self._ids.get_indexer_for([""])

    def features(self, row: int) -> pd.DataFrame:
        return self.design.rows.frame.iloc[[row]]

    def survived(self, row: int) -> float | None:
        """Where a record's forecast starts by default: one that entered late had got that far."""
        return float(self.design.rows.y[row].entries[0]) or None

    def outcomes(self, rows: Ints) -> pd.DataFrame:
        """Each record's row in the file, its ID if it has one, and what happened to it."""
        cohort = self.design.cohort
        places = cohort.unit_rows[rows]
        table = {"row": cohort.source_rows[places] + 1}
        if cohort.definition.id:
            table["ID"] = (
                cohort.frame[cohort.definition.id].iloc[places].map(level_label).to_numpy()
            )
        y = self.design.rows.y[rows]
        if y.entry is not None:
            table["entry"] = y.entry
        names = ["censored", *(y.causes if y.has_competing else ["event"])]
        return pd.DataFrame(table | {"time": y.time, "outcome": np.take(names, y.cause)}, rows)

    def memberships(self, groups: Groups, *sides: Placed) -> pd.DataFrame:
        """Every record's outcome, side of the split, cluster and group: enough to check a curve."""
        tables = [
            self.outcomes(side.positions).assign(
                split="held-out" if side.unseen else "training",
                cluster=side.clusters,
                group=np.array(groups.names, dtype=object)[side.labels(groups.sets)],
            )
            for side in sides
        ]
        table = pd.concat(tables)
        return table[~table.index.duplicated(keep="last")].sort_index()

    def worst_predicted(self, held_out: Placed, count: int = 25) -> pd.DataFrame:
        """Held-out records by the size of their deviance residual, which allows for censoring."""
        y, curves = held_out.y[held_out.sample], held_out.forecasts
        until = np.minimum(y.time, curves.follow_up)
        if y.entry is not None:
            entry = np.minimum(y.entry, until)
            curves, until = curves.given(entry), until - entry
        survival = curves.at_each(until)
        hazard = -np.log(survival.clip(1e-12, 1 - 1e-6))
        deviance = 2 * (hazard - y.ended - y.ended * np.log(hazard))
        worst = np.argsort(-deviance, kind="stable")
        positions = held_out.positions[held_out.sample]
        # The units of one counted row would fill the list with copies.
        worst = worst[~pd.Index(self.design.cohort.unit_rows[positions[worst]]).duplicated()][
            :count
        ]
        return self.outcomes(positions[worst]).assign(forecast_survival=survival[worst])

    def neighbours(self, training: Placed, evidence: Evidence, without: int | None) -> Neighbours:
        """Nearest in the embedding, which is the likeness that forecasts rest on.

        The person of row `without` is left out. A counted row is listed once, with its units.
        """
        points, point, cohort = training.points, evidence.point[0], self.design.cohort
        closeness = points @ (2 * point) - training.squared_norms
        if without is not None:
            people = self.design.rows.y.people
            closeness[people[training.positions] == people[without]] = -np.inf
        places = cohort.unit_rows[training.positions]
        nearest = _nearest_distinct(closeness, cohort.outcome.people[places])
        outcomes = self.outcomes(training.positions[nearest]).reset_index(drop=True)
        units = np.ones(len(nearest), dtype=int)
        if cohort.outcome.count is not None:
            units = np.bincount(places[closeness > -np.inf])[places[nearest]]
            outcomes["units"] = units
        outcomes["similarity"] = np.exp(-np.square(points[nearest] - point).sum(axis=1))
        frame = training.frame.iloc[nearest].reset_index(drop=True)
        nearest_units = frame.iloc[np.arange(len(frame)).repeat(units.clip(max=N_NEIGHBOURS))]
        differences = _differences(evidence, nearest_units[:N_NEIGHBOURS])
        return Neighbours(outcomes.join(frame, rsuffix=" (feature)"), differences)

    @cached_property
    def _ids(self) -> pd.Index:
        cohort = self.design.cohort
        ids = cohort.frame[cohort.definition.id]
        return pd.Index(
            (ids.astype("Int64", errors="ignore") if ids.dtype.kind == "f" else ids).astype(str)
        )


def _nearest_distinct(closeness: Floats, owners: Ints) -> Ints:
    """The closest rows, closest first, with only the closest of each owner."""
    searched = N_NEIGHBOURS
    while True:
        searched = min(8 * searched, len(closeness))
        rows = np.sort(np.argpartition(-closeness, searched - 1)[:searched])
        rows = rows[np.argsort(-closeness[rows], kind="stable")]
        rows = rows[closeness[rows] > -np.inf]
        rows = rows[~pd.Index(owners[rows]).duplicated()]
        if len(rows) >= N_NEIGHBOURS or searched == len(closeness):
            return rows[:N_NEIGHBOURS]


def _differences(evidence: Evidence, neighbours: pd.DataFrame) -> pd.DataFrame:
    """Per feature, most unusual first: the share of neighbours that are like the record."""
    encoding, rows = evidence.model.encoding_, []
    values = zip(encoding.read(evidence.record), encoding.read(neighbours), strict=True)
    for feature, (own, theirs) in zip(encoding.features, values, strict=True):
        labels, bins, own_bin = feature.bin_labels, feature.bin(theirs), feature.bin(own)[0]
        value, usual = labels[own_bin], labels[int(np.bincount(bins, minlength=1).argmax())]
        alike = np.mean(bins == own_bin)
        if isinstance(feature, NumberFeature) and not feature.listed:
            known = theirs[~np.isnan(theirs)]
            if len(known) and not np.isnan(own[0]):
                low, middle, high = (f"{q:,.5g}" for q in np.quantile(known, [0.25, 0.5, 0.75]))
                value, usual = number_label(own[0]), f"{middle} ({low} to {high})"
                alike = min(1.0, 2 * min(np.mean(known <= own[0]), np.mean(known >= own[0])))
        rows.append((feature.name, value, usual, alike))
    table = pd.DataFrame(rows, columns=["feature", "record", "usual", "alike"])
    return table.sort_values("alike", kind="stable", ignore_index=True)
