"""`study.plot`: each of the dashboard's charts in a line."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from kernet_core.analysis.groups.cluster_map import cluster_table
from kernet_core.charts.bars import importance_chart
from kernet_core.charts.calibration import calibration_chart
from kernet_core.charts.chart import Chart
from kernet_core.charts.features import heatmap_chart
from kernet_core.charts.interactive import dendrogram_figure, map_figure
from kernet_core.charts.kaplan_meier import cohort_chart, findings_chart
from kernet_core.charts.lines import score_chart
from kernet_core.charts.wording import horizon_text

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from kernet_core.workflow.study import Study


@dataclass(frozen=True, eq=False)
class Plots:
    study: "Study"

    def cohort(self) -> Chart:
        return cohort_chart(self.study.design.cohort.curve.event_free, self._unit)

    def curves(self) -> Chart:
        return findings_chart(self.study.findings, self._unit)

    def heatmap(self, lines: int = 60) -> Chart:
        return heatmap_chart(self.study.findings, self.study.findings.profiles, lines)

    def map(self) -> "Figure":
        return map_figure(cluster_table(self.study.groups), self.study.groups, ())

    def dendrogram(self) -> "Figure":
        groups = self.study.groups
        return dendrogram_figure(groups.tree, groups)

    def calibration(self, horizon: float) -> Chart:
        table = self.study.accuracy.calibration(horizon)
        return calibration_chart(table, horizon_text(horizon, self._unit))

    def brier(self) -> Chart:
        return score_chart(self.study.accuracy.brier, "Brier score", self._unit)

    def auc(self) -> Chart:
        return score_chart(self.study.accuracy.auc, "AUC", self._unit)

    def importance(self) -> Chart:
        return importance_chart(self.study.importance)

    @property
    def _unit(self) -> str:
        return self.study.fit.unit
