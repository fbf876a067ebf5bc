"""The report's section on accuracy, for accuracy.html."""

from collections.abc import Sequence
from typing import Any

from kernet_core.analysis.accuracy.comparison import Accuracy
from kernet_core.analysis.accuracy.review import middle_horizon
from kernet_core.analysis.groups.grouping import Groups
from kernet_core.charts.accuracy_tables import capture_table, differences_table, scores_table
from kernet_core.charts.calibration import calibration_chart
from kernet_core.charts.lines import score_chart
from kernet_core.charts.wording import horizon_text
from kernet_core.errors import NotComputable
from kernet_core.storage.context import context_of


def accuracy_parts(accuracy: Accuracy, groups: Groups, horizons: Sequence[float]) -> dict[str, Any]:
    unit = context_of(groups.model).unit
    horizon = middle_horizon(accuracy, horizons)
    when = horizon_text(horizon, unit)
    try:
        charts = [calibration_chart(accuracy.calibration(horizon), when)]
        capture = capture_table(accuracy.capture(horizon))
    except NotComputable:
        charts, capture = [], None
    if len(accuracy.brier):
        charts.append(score_chart(accuracy.brier, "Brier score", unit))
    return {
        "accuracy": accuracy,
        "scores": scores_table(accuracy),
        "differences": differences_table(accuracy),
        "accuracy_charts": charts,
        "capture": capture,
        "when": when,
    }
