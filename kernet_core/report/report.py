"""One HTML file that opens offline: summaries of groups only, and never an individual's row."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from kernet_core.analysis.accuracy.comparison import Accuracy
from kernet_core.analysis.accuracy.review import Validation, middle_horizon
from kernet_core.analysis.groups.descriptions import Describer
from kernet_core.analysis.groups.findings import OUTLIER_PEOPLE, Findings
from kernet_core.analysis.groups.grouping import Groups
from kernet_core.analysis.groups.populations import Rows
from kernet_core.analysis.training import Study
from kernet_core.charts import tables
from kernet_core.charts.calibration import calibration_chart
from kernet_core.charts.chart import Chart
from kernet_core.charts.features import heatmap_chart
from kernet_core.charts.kaplan_meier import findings_chart
from kernet_core.charts.lines import score_chart
from kernet_core.data.outcome.cohort import Cohort
from kernet_core.errors import NotComputable
from kernet_core.report.command import changed_settings, fit_command, validate_command
from kernet_core.report.methods import training_methods, validation_methods
from kernet_core.storage.atomic import atomic_write
from kernet_core.version import VERSION

_LIBRARIES = ("torch", "numpy", "scipy", "pandas", "scikit-learn", "lifelines")


def study_report(
    study: Study, groups: Groups, accuracy: Accuracy, horizons: Sequence[float]
) -> str:
    design, held_out = study.design, study.held_out
    if design is None or held_out is None:
        raise NotComputable("A report needs held-out rows. Train on a file first.")
    training_rows, held_out_rows = design.split
    split = {"Training rows": len(training_rows), "Held-out rows": len(held_out_rows)}
    flow = pd.concat([design.cohort.flow, pd.DataFrame(split.items(), columns=["step", "rows"])])
    return _render(
        design.cohort,
        groups,
        _group_parts(groups, held_out, study.describer, horizons),
        _accuracy_parts(accuracy, groups, horizons),
        title="Survival analysis",
        flow=flow,
        excluded=design.exclusions,
        methods=training_methods(design, groups, cross_validated=accuracy.folds is not None),
        command=fit_command(design, groups, horizons),
        drift=None,
    )


def validation_report(validation: Validation, groups: Groups, horizons: Sequence[float]) -> str:
    rows = validation.rows
    return _render(
        validation.cohort,
        groups,
        _group_parts(groups, rows, Describer.of(rows), horizons),
        _accuracy_parts(validation.accuracy, groups, horizons),
        title="Validation",
        flow=validation.cohort.flow,
        excluded={},
        methods=validation_methods(groups),
        command=validate_command(validation.cohort),
        drift=tables.drift_table(validation.drift.head(15)),
    )


def write_report(report: str, path: Path) -> None:
    with atomic_write(path) as file:
        file.write(report.encode())


def _group_parts(
    groups: Groups, rows: Rows, describer: Describer, horizons: Sequence[float]
) -> dict[str, Any]:
    every_group, unit = Findings(rows, groups.lineup), groups.model.card_.unit
    # A profile or curve of a handful of people comes close to their rows.
    sizes = rows.count_people(groups.lineup)
    hidden = np.flatnonzero((sizes > 0) & (sizes < OUTLIER_PEOPLE))
    of_cluster = np.where(np.isin(groups.of_cluster, hidden), -1, groups.of_cluster)
    findings = Findings(rows, replace(groups.lineup, of_cluster=of_cluster))
    descriptions = describer.describe(findings.lineup, rows)
    outcomes = tables.outcome_table(
        findings.table(horizons), findings.lineup, descriptions, horizons, unit
    )
    # With the whole cohort beside the other groups, a hidden one could be had by subtraction.
    profiles = findings.profiles.of_sets_only() if len(hidden) else findings.profiles
    return {
        "rows_label": rows.label,
        "replication": every_group.replication,
        "hidden": [groups.names[number] for number in hidden],
        "outcomes": outcomes.drop(index=hidden),
        "curves": findings_chart(findings, unit),
        "heatmap": heatmap_chart(findings, profiles, max_rows=40),
        "table_one": tables.features_table(profiles.table_one()),
    }


def _accuracy_parts(
    accuracy: Accuracy, groups: Groups, horizons: Sequence[float]
) -> dict[str, Any]:
    unit = groups.model.card_.unit
    horizon = middle_horizon(accuracy, horizons)
    when = tables.horizon_text(horizon, unit)
    try:
        charts = [calibration_chart(accuracy.calibration(horizon), when)]
        capture = tables.capture_table(accuracy.capture(horizon))
    except NotComputable:
        charts, capture = [], None
    if len(accuracy.brier):
        charts.append(score_chart(accuracy.brier, "Brier score", unit))
    return {
        "accuracy": accuracy,
        "scores": tables.scores_table(accuracy),
        "differences": tables.differences_table(accuracy),
        "accuracy_charts": charts,
        "capture": capture,
        "when": when,
    }


def _render(cohort: Cohort, groups: Groups, *parts: dict[str, Any], **fields: Any) -> str:
    pages = Environment(
        loader=PackageLoader("kernet_core.report", "."), autoescape=True, undefined=StrictUndefined
    )
    pages.filters.update(table=tables.html_table, figure=_figure)
    model = groups.model
    settings = {"random_state": model.random_state} | changed_settings(groups)
    return pages.get_template("report.html").render(
        cohort=cohort,
        caveats=list(dict.fromkeys([*cohort.caveats, *model.card_.caveats])),
        features=model.encoding_.columns,
        settings=", ".join(f"{name}={value!r}" for name, value in settings.items()),
        versions=", ".join(
            [f"Kernet {VERSION}", *(f"{name} {version(name)}" for name in _LIBRARIES)]
        ),
        today=date.today().isoformat(),
        table_style=Markup(tables.TABLE_STYLE),
        least_shown=OUTLIER_PEOPLE,
        **{name: value for part in (*parts, fields) for name, value in part.items()},
    )


def _figure(chart: Chart) -> Markup:
    # Vega escapes the text that it draws.
    figure = Markup("<figure>{}<figcaption>{}</figcaption></figure>")
    return figure.format(Markup(chart.svg(titled=False)), chart.title)
