"""Each group's outcomes split by a column of the cohort, such as the arm of a trial."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kernet_core.analysis.groups.findings import Findings, p_text
from kernet_core.analysis.groups.hazard_ratios import Ratios, interaction_p
from kernet_core.analysis.groups.outcomes import Observed
from kernet_core.analysis.groups.profiles import EVERYONE
from kernet_core.analysis.groups.replication import SIGNIFICANCE
from kernet_core.analysis.groups.rules import feature_named
from kernet_core.arrays import Ints
from kernet_core.data.features.kinds import OTHER, NumberFeature, fit_feature, quantile_edges
from kernet_core.data.names import find_column
from kernet_core.errors import NotComputable, SettingError
from kernet_core.phrases import counted, quoted_list

if TYPE_CHECKING:
    from kernet_core.analysis.design import Design
    from kernet_core.analysis.training import Fit

MAX_LEVELS = 6


@dataclass(frozen=True, eq=False, repr=False)
class Effects:
    """A row per group and level, everyone first, and the test that the ratios are all alike."""

    table: pd.DataFrame
    interaction_p: float
    sentence: str

    def __repr__(self) -> str:
        return f"{self.sentence}\n{self.table.round(3).to_string(index=False)}"


@dataclass(frozen=True, eq=False, repr=False)
class ByColumn:
    """`codes` holds each row's level, or -1 for a blank, and `labels` its set.

    `cautions` are what a reader must know about this column.
    """

    findings: Findings
    column: str
    levels: tuple[str, ...]
    codes: Ints
    labels: Ints
    randomised: bool
    cautions: tuple[str, ...]
    _outcomes: dict[int | None, Observed] = field(default_factory=dict)

    @classmethod
    def of(
        cls, fit: "Fit", findings: Findings, column: str, randomised: bool = False
    ) -> "ByColumn":
        if (design := fit.design) is None:
            raise NotComputable("A saved model holds no rows to split. Open its data file too.")
        cohort, rows, sets = design.cohort, findings.rows, findings.sets
        column = find_column(cohort.frame, column, SettingError)
        if column not in splitting_columns(design):
            raise SettingError(
                f"'{column}' is the ID or part of the outcome. Choose another column."
            )
        levels, codes = _levels(column, cohort.frame[column])
        codes, labels, cautions = codes[cohort.unit_rows[rows.positions]], rows.labels(sets), []
        if randomised and (findings.is_history or findings.given):
            cautions.append("These rows are chosen by what happened after randomisation.")
            randomised = False
        if column in rows.model.encoding_.columns:
            cautions.append(_NEUTRAL if randomised else _FEATURE.format(column))
            labels = _placed_without(findings, column) if randomised else labels
        elif reason := design.selection.excluded.get(column):
            cautions.append(f"The model leaves '{column}' out: {reason.rstrip('.')}.")
        if blanks := int((codes < 0).sum()):
            cautions.append(f"Left out for a blank: {counted(blanks, 'row')}.")
        kept = findings.followed[0]
        return cls(findings, column, levels, codes[kept], labels[kept], randomised, tuple(cautions))

    def outcomes(self, group: int | None = None) -> Observed:
        """Each level's outcomes within a group, or among everyone."""
        if group not in self._outcomes:
            y, codes = self.findings.followed[1], self._codes_in(group)
            self._outcomes[group] = Observed.by_label(
                self.levels, y, codes, self.findings.is_history
            )
        return self._outcomes[group]

    def effects(self, reference: str | None = None, cause: object = None) -> Effects:
        """Each level's hazard ratio against the reference level, by default the first."""
        if reference is not None and reference not in self.levels:
            raise SettingError(f"Choose the reference among {quoted_list(list(self.levels))}.")
        base = self.levels.index(reference or self.levels[0])
        groups = [None, *range(len(self.findings.sets))]
        ratios = [
            Ratios.among(self.findings, self._codes_in(g), self.levels, base, cause) for g in groups
        ]
        names = [EVERYONE, *self.findings.sets.names]
        tables = [r.table.rename(columns={"name": "level"}) for r in ratios]
        table = pd.concat(tables, keys=names, names=["name"]).reset_index(0).reset_index(drop=True)
        p = interaction_p(ratios[1:]) if self.findings.rows.unseen else np.nan
        return Effects(table, p, self._sentence(p))

    def __repr__(self) -> str:
        split = f"The groups by '{self.column}': {quoted_list(list(self.levels))}."
        return "\n".join([f"{split} .effects() gives the hazard ratios.", *self.cautions])

    def _codes_in(self, group: int | None) -> Ints:
        return self.codes if group is None else np.where(self.labels == group, self.codes, -1)

    def _sentence(self, p: float) -> str:
        column = f"'{self.column}'"
        link = f"the effect of {column}" if self.randomised else f"the association with {column}"
        if not self.findings.rows.unseen:
            finding = "The groups were learned from these rows, so there is no test of interaction."
        elif np.isnan(p):
            finding = (
                "There are too few groups with events on both sides for a test of interaction."
            )
        elif p < SIGNIFICANCE:
            finding = f"On the hazard-ratio scale, {link} differs between the groups"
        else:
            finding = f"There is no clear sign that {link} differs between the groups"
        finding += "" if np.isnan(p) else f" (test of interaction, {p_text(p)})."
        if self.randomised:
            return f"{finding} You said that {column} was randomised, so these are its effects."
        return (
            f"{finding} These are associations: people who differ in {column} differ in other ways."
        )


_FEATURE = "The groups were formed partly from '{}', so its levels are unevenly spread over them."
_NEUTRAL = (
    "The model uses this column. To keep the randomisation, people are grouped here as if all had "
    "the same value of it, so the groups' sizes differ from the other tabs'."
)


def splitting_columns(design: "Design") -> list[str]:
    definition = design.cohort.definition
    taken = {*definition.sources, definition.id}
    return [name for name in design.cohort.frame.columns if name not in taken]


def _levels(name: str, column: pd.Series) -> tuple[tuple[str, ...], Ints]:
    """A measurement is cut at its median, and the rarest of many levels are pooled."""
    feature = fit_feature(name, column)
    if feature is None:
        raise NotComputable(f"'{name}' has no two values that several rows share. Choose another.")
    values = feature.read(column)
    if isinstance(feature, NumberFeature) and not feature.listed:
        middle = quantile_edges(values[~np.isnan(values)], 2)
        feature = replace(feature, edges=tuple(middle.tolist()))
    names, codes = feature.bin_labels[:-1], feature.bin(values).astype(int)
    codes[codes == len(names)] = -1
    if codes.max() >= MAX_LEVELS:
        names, codes = [*names[: MAX_LEVELS - 1], OTHER], np.minimum(codes, MAX_LEVELS - 1)
    if codes.max() < 1:
        raise NotComputable(f"'{name}' has only one value besides blanks. Choose another column.")
    return tuple(names[: codes.max() + 1]), codes


def _placed_without(findings: Findings, column: str) -> Ints:
    """Groups that depend on the arm would compare unlike people, however the arm was drawn."""
    rows, sets = findings.rows, findings.sets
    frame = rows.frame.assign(**{column: feature_named(rows.model.encoding_, column).typical})
    if not rows.folds:
        points = rows.model.embed(frame)
        return sets.labels(points, rows.model.clusters_.nearest(points))
    labels = np.full(len(frame), -1)
    for fold in rows.folds:
        tested = np.isin(rows.positions, fold.tested)
        labels[tested] = fold.labels(frame[tested], sets)
    return labels
