"""`study.plot`: each of the dashboard's charts in a line."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from kernet_core.analysis.groups.cluster_map import cluster_table
from kernet_core.analysis.groups.findings import Findings
from kernet_core.analysis.groups.moves import Moves
from kernet_core.charts.accuracy import calibration_plot, decision_plot
from kernet_core.charts.bars import importance_chart
from kernet_core.charts.chart import Chart, set_colours
from kernet_core.charts.course import course_chart
from kernet_core.charts.differences import by_column_chart
from kernet_core.charts.evidence import evidence_chart, stacked_chart
from kernet_core.charts.features import contrast_chart, heatmap_chart
from kernet_core.charts.flowchart import flowchart, rule_curves_chart
from kernet_core.charts.interactive import dendrogram_figure, map_figure
from kernet_core.charts.kaplan_meier import Drawing, cohort_chart, findings_chart
from kernet_core.charts.ledger import risk_title
from kernet_core.charts.lines import score_chart
from kernet_core.charts.moves import moves_chart
from kernet_core.charts.reasons import why_chart
from kernet_core.charts.stacks import fates_chart

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from kernet_core.analysis.accuracy.validation import Validation
    from kernet_core.workflow.study import Study


@dataclass(frozen=True, eq=False)
class Plots:
    """`on` takes a result of `study.validate`, and draws its rows in place of the study's."""

    study: "Study"

    def cohort(self) -> Chart:
        return cohort_chart(self.study.design.cohort.curve, self._unit)

    def curves(
        self,
        cause: object = None,
        marks: bool = False,
        p_value: bool = False,
        on: "Validation | None" = None,
    ) -> Chart:
        """Each group's curve out of sample. `marks` adds a tick for each censoring."""
        findings = self._findings(on)
        return findings_chart(findings, self._unit, cause=cause, marks=marks, p_value=p_value)

    def fates(self, on: "Validation | None" = None) -> Chart:
        """What becomes of each group, with all causes stacked."""
        return fates_chart(self._findings(on), self._unit)

    def by(self, column: str, group: int | None = None) -> Chart:
        """The curve of a group (0 is the first), or of everyone, split by a column."""
        return by_column_chart(self.study.by(column), group, self._unit)

    def contrast(self, first: int = 0, second: int = -1) -> Chart:
        """The features that set two groups apart."""
        findings = self.study.findings
        pair = [range(len(findings.sets))[number] for number in (first, second)]
        names = [findings.sets.names[number] for number in pair]
        colours = [set_colours(findings.sets)[number] for number in pair]
        return contrast_chart(findings.profiles.contrast(*pair), names, colours)

    def rules(self) -> Chart:
        return flowchart(self.study.rules)

    def rule_curves(self) -> Chart:
        return rule_curves_chart(self.study.rules, Drawing(self._unit))

    def moves(self) -> Chart:
        return moves_chart(Moves.of(self.study.findings), self.study.findings)

    def forecast(self, record: Any, cause: object = None) -> Chart:
        return evidence_chart(self.study.explain(record), cause)

    def stacked_forecast(self, record: Any) -> Chart:
        return stacked_chart(self.study.explain(record))

    def why(self, record: Any, horizon: float | None = None, cause: object = None) -> Chart:
        """How each feature moves the record's risk from the cohort's average."""
        evidence, horizon = self.study.explain(record), horizon or self.study.horizons[0]
        heading = risk_title(evidence.model, horizon, cause, evidence.from_now)
        return why_chart(evidence.why(horizon, cause), heading)

    def course(self, record: Any, horizon: float | None = None, cause: object = None) -> Chart:
        return course_chart(self.study.course(record, horizon, cause))

    def heatmap(self, lines: int = 60) -> Chart:
        return heatmap_chart(self.study.findings, self.study.findings.profiles, lines)

    def map(self) -> "Figure":
        return map_figure(cluster_table(self.study.groups), self.study.groups, ())

    def dendrogram(self) -> "Figure":
        groups = self.study.groups
        return dendrogram_figure(groups.tree, groups)

    def calibration(
        self, horizon: float | None = None, cause: object = None, on: "Validation | None" = None
    ) -> Chart:
        return calibration_plot((on or self.study).accuracy.for_cause(cause), horizon)

    def decision(
        self, horizon: float | None = None, cause: object = None, on: "Validation | None" = None
    ) -> Chart:
        """The net benefit of acting on the forecasts, at each threshold of risk."""
        return decision_plot((on or self.study).accuracy.for_cause(cause), horizon)

    def brier(self) -> Chart:
        return score_chart(self.study.accuracy.brier, "Brier score", self._unit)

    def auc(self) -> Chart:
        return score_chart(self.study.accuracy.auc, "AUC", self._unit)

    def importance(self) -> Chart:
        return importance_chart(self.study.importance)

    def _findings(self, on: "Validation | None") -> Findings:
        return Findings(on.rows, self.study.groups.sets) if on else self.study.findings

    @property
    def _unit(self) -> str:
        return self.study.fit.unit
