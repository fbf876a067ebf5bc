"""The report's section on accuracy, for accuracy.html."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from kernet_core.analysis.accuracy.measures import COX
from kernet_core.analysis.accuracy.results import Accuracy
from kernet_core.analysis.accuracy.review import middle_horizon
from kernet_core.analysis.groups.grouping import Groups
from kernet_core.charts import accuracy_tables as tables
from kernet_core.charts.accuracy import calibration_plot, decision_plot
from kernet_core.charts.causes import cause_text
from kernet_core.charts.chart import Chart
from kernet_core.charts.wording import horizon_text
from kernet_core.errors import NotComputable


def _measures_text(accuracy: Accuracy) -> str:
    """The methods' sentences on how the forecasts were scored."""
    competing, stratified = accuracy.y.has_competing, accuracy.tested.censoring_curves is not None
    sentences = {
        "The measures at each horizon were the time-dependent AUC, Uno's and Harrell's "
        "concordance, the scaled Brier score, observed over expected risk, the calibration slope, "
        "the integrated calibration index (ICI), a smooth calibration curve and net benefit "
        "(McLernon et al. 2023).": True,
        "A competing event counted as a known non-event, and calibration used pseudo-values (van "
        "Geloven et al. 2022).": competing,
        "Censoring weights came from Kaplan-Meier curves within strata of a Cox model of "
        "censoring.": stratified,
        "A Cox model found no clear link between the features and censoring, so censoring weights "
        "came from Kaplan-Meier.": not stratified,
        "The baselines were Cox's model with restricted cubic splines (a cross-validated elastic "
        f"net on a wide table) and XGBoost{', both cause-specific' * competing}.": (
            COX in accuracy.forecasts
        ),
        "Models were compared over the whole follow-up by Antolini's concordance and the "
        "integrated Brier score. Intervals are 95% limits from a multiplier bootstrap over people, "
        "paired across models.": True,
    }
    return " ".join(sentence for sentence, holds in sentences.items() if holds)


def accuracy_parts(accuracy: Accuracy, groups: Groups, horizons: Sequence[float]) -> dict[str, Any]:
    accuracy = accuracy.for_cause(None).at(horizons)
    horizon, capture = middle_horizon(accuracy), None
    with suppress(NotComputable):
        capture = tables.capture_table(accuracy.capture(horizon))
    causes = groups.model.causes_
    return {
        "accuracy": accuracy,
        "measures": _measures_text(accuracy),
        "accuracy_notes": [*accuracy.notes, *tables.blank_reasons(accuracy)],
        "scored_cause": cause_text(causes) if len(causes) > 1 else "",
        "standard": tables.standard_table(accuracy),
        "standard_differences": tables.standard_differences_table(accuracy),
        "subgroup_scores": tables.subgroup_table(accuracy) if accuracy.subgroup_column else None,
        "scores": tables.scores_table(accuracy),
        "differences": tables.differences_table(accuracy),
        "accuracy_charts": _charts(accuracy, accuracy.horizons),
        "capture": capture,
        "when": horizon_text(horizon, accuracy.unit),
        "competing_scores": [
            (cause_text(causes, c), each.verdict, tables.standard_table(each), _charts(each, ()))
            for c, each in accuracy.other_causes.items()
        ],
    }


def _charts(accuracy: Accuracy, horizons: Sequence[float]) -> list[Chart]:
    charts = []
    for time in horizons or [middle_horizon(accuracy)]:
        with suppress(NotComputable):
            charts += [calibration_plot(accuracy, time), decision_plot(accuracy, time)]
    return charts
