"""`kernet validate`."""

import json
import math
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kernet_core.cli import options as shared
from kernet_core.cli import runtime
from kernet_core.cli.models import open_model
from kernet_core.cli.predict import matching_options
from kernet_core.errors import NotComputable, SettingError
from kernet_core.progress import Tracker

if TYPE_CHECKING:
    import pandas as pd

    from kernet_core.analysis.accuracy.results import Accuracy
    from kernet_core.analysis.accuracy.validation import Validation
    from kernet_core.analysis.groups.grouping import Groups


@click.command()
@click.argument("model", type=shared.PATH)
@click.argument("file")
@click.option("--at", metavar="T1,T2", help="The horizons to score at. Chosen if left out.")
@click.option(
    "--compare",
    metavar="COL",
    multiple=True,
    help="An existing score or risk to set beside the model. Repeatable.",
)
@click.option("--by", metavar="COL", help="Also give the scores for each value of this column.")
@click.option(
    "--since", metavar="YYYY-MM-DD", help="Check the forecast for those active on this day."
)
@click.option(
    "--top", type=click.IntRange(1), metavar="N", help="With --since, count the hits in the top N."
)
@click.option("--value", metavar="COL", help="With --since, rank by risk times this column.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")
@shared.report_option
@shared.outcome_options
@shared.reading_options
@shared.drop_option
@matching_options
def validate(model: Path, file: str, report: Path | None, as_json: bool, **options: Any) -> None:
    """Test a saved model and its groups on FILE's outcomes, with nothing refitted.

    The outcome is read as in training, unless options say otherwise. A file with dates has its
    own cut-off.

    \b
    Examples:
      kernet validate model.kernet other_site.csv --at 5 --compare old_risk
      kernet validate churn.kernet june.csv --cutoff 2025-06-30 --since 2025-03-31
    """
    runtime.check_outputs([report], [model, file])
    if options["since"]:
        _look_back(model, file, as_json, options | {"report": report})
        return
    if options["top"] or options["value"]:
        raise SettingError("--top and --value rank a forecast from a given day. Add --since.")
    options = {name: options[name] for name in options.keys() - {"since", "top", "value", "accept"}}
    with runtime.progress_bar("Reading") as show:
        groups = open_model(model)
        from kernet_core.workflow import validate as workflow

        scoring = Tracker(show).part(0.3, 0.8 if report else 1).forward
        validation = workflow.validate(groups, file, options, scoring)
        if report:
            from kernet_core.report.report import validation_report, write_report

            Tracker(show, "Writing the report").report(0.8)
            write_report(
                validation_report(validation, groups, validation.accuracy.horizons), report
            )
    if as_json:
        from kernet_core.analysis.accuracy.as_json import validation_json

        click.echo(json.dumps(validation_json(validation), indent=2))
    else:
        click.echo("\n".join(_findings(validation, groups)))
    if report:
        click.echo(f"Wrote {report}", err=as_json)


def _look_back(model: Path, file: str, as_json: bool, options: dict[str, Any]) -> None:
    if other := next((name for name in ("compare", "by", "report") if options[name]), None):
        raise SettingError(f"--since checks one forecast, and takes no --{other}. Run them apart.")
    with runtime.progress_bar("Reading") as show:
        groups = open_model(model)
        from kernet_core.charts.forecasts import backtest_lines
        from kernet_core.workflow.predict import backtest

        found = backtest(groups, file, options, Tracker(show).part(0.3, 1).forward)
    click.echo(
        json.dumps(found.as_json(), indent=2) if as_json else "\n".join(backtest_lines(found))
    )


def _findings(validation: "Validation", groups: "Groups") -> list[str]:
    from kernet_core.analysis.groups.findings import Findings
    from kernet_core.analysis.predict.drift import drift_sentences
    from kernet_core.charts.causes import cause_text
    from kernet_core.storage.context import context_of

    cohort, accuracy = validation.cohort, validation.accuracy
    caveats = dict.fromkeys([*cohort.caveats, *context_of(groups.model).origin.caveats])
    lines = [*cohort.account, *caveats, *drift_sentences(validation.drift)]
    causes, findings = groups.model.causes_, Findings(validation.rows, groups.sets)
    for cause, each in ({causes[0]: accuracy} | accuracy.other_causes).items():
        heading = [f"Risk of {cause_text(causes, cause)}:"] * (len(causes) > 1)
        lines += ["", *heading, each.verdict, "", _measures(each)]
    lines += ["", *_details(accuracy), "", findings.replication.sentence]
    table = findings.table(accuracy.horizons).filter(regex="(?<!_lower)(?<!_upper)$")
    return [*lines, _text(table)]


def _measures(accuracy: "Accuracy") -> str:
    from kernet_core.charts import accuracy_tables as tables

    scores = _turned(tables.standard_table(accuracy, tables.in_brackets))
    if not accuracy.compared:
        return scores
    gaps = _turned(tables.standard_differences_table(accuracy, tables.in_brackets))
    return f"{scores}\n\n{accuracy.name} minus each, on the same rows:\n{gaps}"


def _details(accuracy: "Accuracy") -> list[str]:
    from kernet_core.analysis.accuracy.review import middle_horizon
    from kernet_core.charts import accuracy_tables as tables

    lines = [*accuracy.notes, *tables.blank_reasons(accuracy)]
    if accuracy.subgroup_column:
        subgroups = tables.subgroup_table(accuracy, tables.in_brackets)
        lines += ["", f"By {accuracy.subgroup_column}:", subgroups.to_string(index=False)]
    overall = tables.scores_table(accuracy, tables.in_brackets).to_string(index=False)
    lines += ["", "Over the whole follow-up:", overall]
    with suppress(NotComputable):
        horizon = middle_horizon(accuracy)
        tiers = accuracy.capture(horizon).to_numpy()
        captured = ", ".join(f"{share:.1%} in the top {top:.0%}" for top, share in tiers)
        lines += ["", f"Events by time {horizon:g} captured: {captured}"]
    return lines


def _turned(table: "pd.DataFrame") -> str:
    """A line per measure, since a terminal has no room for a column each."""
    horizons = table["Horizon"].mask(table["Horizon"] == "").ffill()
    blocks = (
        rows.iloc[:, 1:].set_index(table.columns[1]).rename_axis(horizon).T.to_string()
        for horizon, rows in table.groupby(horizons, sort=False)
    )
    return "\n\n".join(blocks)


def _text(table: "pd.DataFrame") -> str:
    def shown(value: object) -> object:
        if not isinstance(value, float):
            return value
        return "not reached" if value == math.inf else f"{value:{'.4g' if value < 1e3 else '.0f'}}"

    return table.map(shown, na_action="ignore").to_string(index=False, na_rep="-")
