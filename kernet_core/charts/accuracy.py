"""The charts of an `Accuracy` at one horizon, as the page, the report and `kc.study` draw them."""

from contextlib import suppress

from kernet_core.analysis.accuracy.results import Accuracy
from kernet_core.analysis.accuracy.review import middle_horizon
from kernet_core.charts.calibration import calibration_chart, decision_chart
from kernet_core.charts.chart import Chart
from kernet_core.charts.wording import horizon_text
from kernet_core.errors import NotComputable


def calibration_plot(accuracy: Accuracy, horizon: float | None = None) -> Chart:
    """With too few events for a smooth curve, the groups alone."""
    time, smooth = horizon or middle_horizon(accuracy), None
    with suppress(NotComputable):
        smooth = accuracy.calibration_curve(time)
    return calibration_chart(accuracy.calibration(time), horizon_text(time, accuracy.unit), smooth)


def decision_plot(accuracy: Accuracy, horizon: float | None = None) -> Chart:
    time = horizon or middle_horizon(accuracy)
    return decision_chart(accuracy.decision_curve(time), horizon_text(time, accuracy.unit))
