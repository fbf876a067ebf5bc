"""One HTML file that opens offline: summaries of groups only, and never an individual's row."""

import logging
from collections.abc import Sequence
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from kernet_core.analysis.accuracy.results import Accuracy
from kernet_core.analysis.accuracy.validation import Validation
from kernet_core.analysis.groups.descriptions import Describer
from kernet_core.analysis.groups.findings import OUTLIER_PEOPLE
from kernet_core.analysis.groups.grouping import Groups
from kernet_core.analysis.groups.populations import StoredCounts
from kernet_core.analysis.training import Fit
from kernet_core.charts import tables
from kernet_core.charts.chart import Chart
from kernet_core.charts.drift import drift_table
from kernet_core.charts.figure import DrawingError
from kernet_core.data.outcome.cohort import Cohort
from kernet_core.errors import NotComputable
from kernet_core.report.accuracy import accuracy_parts
from kernet_core.report.command import changed_settings, fit_command, spellings, validate_command
from kernet_core.report.groups import group_parts
from kernet_core.report.methods import training_methods, validation_methods
from kernet_core.storage.atomic import atomic_write
from kernet_core.storage.context import context_of
from kernet_core.version import VERSION

_LIBRARIES = ("torch", "numpy", "scipy", "pandas", "scikit-learn", "lifelines")


def fit_report(fit: Fit, groups: Groups, accuracy: Accuracy, horizons: Sequence[float]) -> str:
    design, held_out = fit.design, fit.held_out
    if design is None or held_out is None:
        raise NotComputable("A report needs held-out rows. Train on a file first.")
    return _render(
        design.cohort,
        groups,
        group_parts(groups, held_out, fit.describer, horizons, fit=fit),
        accuracy_parts(accuracy, groups, horizons),
        title="Survival analysis",
        flow=design.cohort.flow,
        split=fit.sentence,
        excluded=design.exclusions,
        methods=training_methods(design, groups),
        command=fit_command(design, groups, horizons),
        drift=None,
    )


def validation_report(
    validation: Validation,
    groups: Groups,
    horizons: Sequence[float],
    describer: Describer | None = None,
) -> str:
    """The groups keep the descriptions that were saved with the model, or those of `describer`."""
    describer = describer or Describer.of(StoredCounts(groups.model))
    return _render(
        validation.cohort,
        groups,
        group_parts(groups, validation.rows, describer, horizons),
        accuracy_parts(validation.accuracy, groups, horizons),
        title="Validation",
        flow=validation.cohort.flow,
        split="",
        excluded={},
        methods=validation_methods(groups),
        command=validate_command(validation, horizons),
        drift=drift_table(validation.drift.head(15)),
    )


def write_report(report: str, path: Path) -> None:
    with atomic_write(path) as file:
        file.write(report.encode())


def _render(cohort: Cohort, groups: Groups, *parts: dict[str, Any], **fields: Any) -> str:
    pages = Environment(
        loader=PackageLoader("kernet_core.report", "."), autoescape=True, undefined=StrictUndefined
    )
    pages.filters.update(table=tables.html_table, figure=_figure, spellings=spellings)
    model = groups.model
    settings = {"random_state": model.random_state} | changed_settings(groups)
    return pages.get_template("report.html").render(
        cohort=cohort,
        caveats=list(dict.fromkeys([*cohort.caveats, *context_of(model).origin.caveats])),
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
    """A figure that cannot be drawn costs the report only that figure."""
    try:
        picture = Markup(chart.svg(titled=False))  # Vega escapes the text that it draws.
    except DrawingError as error:
        logging.getLogger(__name__).warning("The report lacks '%s'. %s", chart.title, error)
        picture = Markup('<p class="verdict caution">{}</p>').format(error)
    return Markup("<figure>{}<figcaption>{}</figcaption></figure>").format(picture, chart.title)
