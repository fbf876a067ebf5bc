"""`kernet validate`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kernet_core.cli import options as shared
from kernet_core.cli import runtime
from kernet_core.cli.models import open_model
from kernet_core.progress import Tracker
from kernet_core.storage.context import context_of

if TYPE_CHECKING:
    import pandas as pd

    from kernet_core.analysis.accuracy.validation import Validation
    from kernet_core.analysis.groups.grouping import Groups


@click.command()
@click.argument("model", type=shared.PATH)
@click.argument("file")
@shared.outcome_options
@shared.reading_options
@click.option("--at", metavar="T1,T2", help="Horizons for the groups' table. Chosen if left out.")
@shared.report_option
def validate(model: Path, file: str, at: str | None, report: Path | None, **options: Any) -> None:
    """Test a saved model and its groups on FILE's outcomes, with nothing refitted.

    The outcome is read as in training, unless options say otherwise.

    \b
    Example:
      kernet validate churn.kernet last_year.csv --report validation.html
    """
    from kernet_core.analysis.horizons import parse_horizons, usual_horizons

    runtime.check_outputs([report], [model, file])
    chosen = parse_horizons(at) if at else None
    with runtime.progress_bar("Reading") as show:
        groups = open_model(model)
        from kernet_core.workflow import validate as workflow

        horizons = chosen or usual_horizons(groups.model)
        scoring = Tracker(show).part(0.3, 0.8 if report else 1).forward
        validation = workflow.validate(groups, file, options, scoring)
        if report:
            from kernet_core.report.report import validation_report, write_report

            Tracker(show, "Writing the report").report(0.8)
            write_report(validation_report(validation, groups, horizons), report)
    lines = _findings(validation, groups, horizons)
    click.echo("\n".join([*lines, *([f"Wrote {report}"] if report else [])]))


def _findings(validation: "Validation", groups: "Groups", horizons: list[float]) -> list[str]:
    from kernet_core.analysis.accuracy.review import middle_horizon
    from kernet_core.analysis.groups.findings import Findings
    from kernet_core.analysis.predict.drift import drift_sentences

    cohort, accuracy = validation.cohort, validation.accuracy
    findings = Findings(validation.rows, groups.sets)
    lines = cohort.account
    lines += [
        *dict.fromkeys([*cohort.caveats, *context_of(groups.model).origin.caveats]),
        *accuracy.notes,
    ]
    lines += [*drift_sentences(validation.drift), "", accuracy.verdict]
    lines += [_text(accuracy.scores), "", findings.replication.sentence]
    lines.append(_text(findings.table(horizons).filter(regex="(?<!_lower)(?<!_upper)$")))
    horizon = middle_horizon(accuracy, horizons)
    if accuracy.y.censored_at(horizon).n_events:
        captured = ", ".join(
            f"{share:.1%} in the top {top:.0%}"
            for top, share in accuracy.capture(horizon).to_numpy()
        )
        lines += ["", f"Events by time {horizon:g} captured: {captured}"]
    return lines


def _text(table: "pd.DataFrame") -> str:
    def shown(value: object) -> object:
        if not isinstance(value, float):
            return value
        return "not reached" if value == math.inf else f"{value:{'.4g' if value < 1e3 else '.0f'}}"

    return table.map(shown, na_action="ignore").to_string(index=False, na_rep="-")
