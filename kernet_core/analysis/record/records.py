"""A study's records: what happened to each, the worst forecasts, and a record's neighbours."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from kernet_core.analysis.design import Design
from kernet_core.analysis.groups.grouping import Groups
from kernet_core.analysis.groups.populations import Placed
from kernet_core.analysis.record.evidence import Evidence
from kernet_core.analysis.record.subjects import Subjects
from kernet_core.analysis.record.words import value_texts
from kernet_core.arrays import Floats, Ints
from kernet_core.data.features.kinds import NumberFeature
from kernet_core.data.levels import level_label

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

    @cached_property
    def subjects(self) -> Subjects:
        return Subjects(self.design)

    def prepare(self) -> None:
        self.subjects.prepare()

    def outcomes(self, rows: Ints) -> pd.DataFrame:
        """Each record's row in the file, its ID if it has one, and what happened to it.

        In a history, `time` counts from the row's `start` to the end of the person's follow-up.
        """
        cohort = self.design.cohort
        places = cohort.unit_rows[rows]
        table = {"row": cohort.source_rows[places] + 1}
        if cohort.definition.id:
            table["ID"] = (
                cohort.frame[cohort.definition.id].iloc[places].map(level_label).to_numpy()
            )
        y = self.design.rows.y[rows]
        if cohort.definition.is_history:
            table["start"] = cohort.outcome.entries[places]
        if y.entry is not None:
            table["entry"] = y.entry
        names = ["censored", *(y.causes if y.has_competing else ["event"])]
        return pd.DataFrame(table | {"time": y.time, "outcome": np.take(names, y.cause)}, rows)

    def memberships(self, groups: Groups, *sides: Placed) -> pd.DataFrame:
        """Every record's outcome, side of the split, cluster and group: enough to check a curve.

        A record on two sides is listed as the later one places it.
        """
        tables = []
        for side in sides:
            tested = "cross-fitted" if len(side.folds) > 1 else "held-out"
            tables.append(
                self.outcomes(side.positions).assign(
                    split=tested if side.unseen else "training",
                    cluster=side.clusters,
                    group=np.array(groups.names, dtype=object)[side.labels(groups.sets)],
                )
            )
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
        # The units of a counted row, or the rows of one person, would fill the list with copies.
        owners = self.design.cohort.outcome.people[self.design.cohort.unit_rows[positions[worst]]]
        worst = worst[~pd.Index(owners).duplicated()][:count]
        return self.outcomes(positions[worst]).assign(forecast_survival=survival[worst])

    def neighbours(self, training: Placed, evidence: Evidence, without: int | None) -> Neighbours:
        """Nearest in the embedding, which is the likeness that forecasts rest on.

        The person of row `without` is left out. Anyone else is listed once, at their nearest row,
        and a counted row once with its units.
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

    def similar_people(self, training: Placed, evidence: Evidence) -> float:
        """`evidence.similar_records`, with each person counted once, at their nearest row."""
        real, y = evidence.clusters.query("cluster >= 0"), training.y
        by_cluster = np.bincount(real["cluster"], real["kernel_weight"], evidence.model.n_clusters_)
        start = evidence.elapsed or 0
        weights = by_cluster[training.clusters] * ((y.time >= start) & (y.entries <= start))
        nearest = np.zeros(y.people.max() + 1)
        np.maximum.at(nearest, y.people, weights)
        return float(nearest.sum())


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
        bins, (value,) = feature.bin(theirs), value_texts(feature, evidence.record[feature.name])
        usual = feature.bin_labels[int(np.bincount(bins, minlength=1).argmax())]
        # Unseen and rare levels share a bin, but are not one value.
        alike = np.mean(bins == feature.bin(own)[0]) * (not feature.unfamiliar(own)[0])
        if isinstance(feature, NumberFeature):
            known = theirs[~np.isnan(theirs)]
            if feature.listed and not np.isnan(own[0]):
                alike = np.mean(theirs == own[0])
            elif len(known) and not np.isnan(own[0]):
                low, middle, high = (f"{q:,.5g}" for q in np.quantile(known, [0.25, 0.5, 0.75]))
                usual = f"{middle} ({low} to {high})"
                alike = min(1.0, 2 * min(np.mean(known <= own[0]), np.mean(known >= own[0])))
        rows.append((feature.name, value, usual, alike))
    table = pd.DataFrame(rows, columns=["feature", "record", "usual", "alike"])
    return table.sort_values("alike", kind="stable", ignore_index=True)
