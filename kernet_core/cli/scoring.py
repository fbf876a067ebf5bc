"""`kernet predict` and `kernet validate`."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kernet_core.cli import options as shared
from kernet_core.cli import runtime
from kernet_core.errors import ModelFileError
from kernet_core.progress import Tracker

if TYPE_CHECKING:
    import pandas as pd

    from kernet_core.analysis.accuracy.review import Validation
    from kernet_core.analysis.groups.grouping import Groups
    from kernet_core.analysis.predict.run import ScoringRun


@click.command()
@click.argument("model", type=shared.PATH)
@click.argument("file")
@click.option("--at", metavar="T1,T2", required=True, help="Horizons, in the model's time unit.")
@click.option("--given", metavar="COL", help="The time already survived, or a start date.")
@click.option("--as-of", metavar="YYYY-MM-DD", help="The date that start dates are counted to.")
@click.option(
    "--id",
    "id_column",
    metavar="COL",
    help="Copied to the output. By default, the model's ID column.",
)
@click.option(
    "--top",
    type=click.IntRange(1),
    metavar="N",
    help="Write only the N highest risks at the first horizon, among those without the event.",
)
@shared.reading_options
@runtime.scheduler_option
@click.option(
    "-o",
    "--output",
    type=shared.PATH,
    metavar="OUT",
    required=True,
    help="A .csv or .parquet file.",
)
def predict(model: Path, file: str, at: str, output: Path, **options: Any) -> None:
    """Score each row of FILE, in order.

    Writes the ID, group, risk at each horizon (risk_30, ...), median, restricted mean, leading
    clusters with their shares, a support flag, and a note that says why a value is blank.

    Risks count from time zero. For records already under way, such as active customers, name
    their tenure with --given: horizons then count from now.

    \b
    Examples:
      kernet predict churn.kernet customers.csv --at 3,6 --given tenure -o scores.csv
      kernet predict churn.kernet folder/ --at 3,6 --scheduler tcp://HOST:8786 -o scores.parquet
    """
    from kernet_core.analysis.horizons import parse_horizons
    from kernet_core.analysis.predict.run import ScoringRun
    from kernet_core.analysis.predict.scorer import Scorer
    from kernet_core.storage.exports import table_format, write_table

    runtime.check_outputs([output], [model, file])
    table_format(output)
    horizons = parse_horizons(at)
    with runtime.progress_bar("Reading") as show:
        groups = _open_model(model)
        scorer = Scorer(groups, horizons, options["given"], options["as_of"], options["id_column"])
        run, top = ScoringRun(scorer), options["top"]
        with runtime.scoring_threads() as threads:
            scored = _score(run, file, output, options, Tracker(show, "Scoring"), threads)
            write_table([scorer.highest_risk(scored, top)] if top else scored, output)
    lines = [*groups.model.card_.caveats, *run.summary()]
    if scorer.given is None:
        lines.append("Risks count from time zero. For records already under way, add --given.")
    click.echo("\n".join([*lines, f"Wrote {output}"]))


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
    from kernet_core.analysis.predict.scorer import reading_like_training

    runtime.check_outputs([report], [model, file])
    chosen = parse_horizons(at) if at else None
    with runtime.progress_bar("Reading") as show:
        groups = _open_model(model)
        from kernet_core.analysis.accuracy import review

        horizons = chosen or usual_horizons(groups.model)
        reading = shared.reading_from(options, reading_like_training(groups, options["id"]))
        table = shared.open_table(file, reading)
        definition = shared.outcome_from(options, groups.model.card_.outcome)
        scoring = Tracker(show).part(0.3, 0.8 if report else 1).forward
        validation = review.validate(groups.model, table, definition, scoring)
        if report:
            from kernet_core.report.report import validation_report, write_report

            Tracker(show, "Writing the report").report(0.8)
            write_report(validation_report(validation, groups, horizons), report)
    lines = _findings(validation, groups, horizons)
    click.echo("\n".join([*lines, *([f"Wrote {report}"] if report else [])]))


def _open_model(path: Path) -> "Groups":
    from kernet_core.analysis.groups.grouping import superclusters
    from kernet_core.storage.model_file import load

    if path.is_file():
        runtime.import_models()
    if not hasattr(model := load(path), "net_"):
        raise ModelFileError(
            f"'{path}' holds a {type(model).__name__}, and this command needs a kernet's "
            "clusters. Open it in Python with kernet_core.load, or make a model with kernet fit."
        )
    return superclusters(model)


def _score(
    run: "ScoringRun",
    file: str,
    output: Path,
    options: dict[str, Any],
    tracker: Tracker,
    threads: int,
) -> Iterator["pd.DataFrame"]:
    from kernet_core.analysis.predict.run import in_parts
    from kernet_core.data.read.reading import iter_frames

    reading = shared.reading_from(options, run.scorer.read_options)
    if runtime.uses_dask(file, options["scheduler"]):
        from kernet_core.analysis.distributed.running import check_outside, scored_parts

        check_outside(output, file)
        parts = scored_parts(run.scorer, file, options["scheduler"], reading)
        return run.tally(parts, tracker)
    if example := shared.example_named(file):
        return run.score(in_parts(example.load().frame), tracker, threads)
    return run.score(iter_frames(file, reading), tracker, threads)


def _findings(validation: "Validation", groups: "Groups", horizons: list[float]) -> list[str]:
    from kernet_core.analysis.accuracy.review import middle_horizon
    from kernet_core.analysis.groups.findings import Findings
    from kernet_core.analysis.predict.drift import drift_sentences

    cohort, accuracy = validation.cohort, validation.accuracy
    findings = Findings(validation.rows, groups.lineup)
    lines = cohort.account
    lines += [*dict.fromkeys([*cohort.caveats, *groups.model.card_.caveats]), *accuracy.notes]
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
