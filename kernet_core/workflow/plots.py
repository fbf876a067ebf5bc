"""`study.plot`: each of the dashboard's charts in a line."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from kernet_core.charts.chart import Chart
from kernet_core.charts.kaplan_meier import findings_chart

if TYPE_CHECKING:
    from kernet_core.workflow.study import Study


@dataclass(frozen=True, eq=False)
class Plots:
    study: "Study"

    def curves(self) -> Chart:
        return findings_chart(self.study.findings, self.study.fit.unit)
