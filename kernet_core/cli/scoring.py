"""`kernet predict` and `kernet validate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kernet_core.cli import options as shared
from kernet_core.progress import Tracker

if TYPE_CHECKING:
    import pandas as pd


@click.command()
@click.argument("model", type=shared.PATH)
@click.argument("file", type=shared.PATH)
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
    help="Write only the N highest risks among those without the event.",
)
@shared.reading_options
@click.option(
    "-o",
    "--output",
    type=shared.PATH,
    metavar="OUT",
    required=True,
    help="A .csv or .parquet file.",
)
def predict(
    model: Path, file: Path, at: str, top: int | None, output: Path, **options: Any
) -> None:
    """Score each row of FILE, in order.

    Writes the ID, group, risk at each horizon (risk_30, ...), median, restricted mean, leading
    clusters with their shares, a support flag, and a note that says why a value is blank.

    \b
    Example:
      kernet predict churn.kernet customers.csv --at 3,6 --given tenure -o scores.csv
    """
    from kernet_core.analysis.groups import superclusters
    from kernet_core.analysis.scoring import Scorer
    from kernet_core.analysis.scoring_run import ScoringRun
    from kernet_core.analysis.study import parse_horizons
    from kernet_core.data.reading import iter_frames
    from kernet_core.storage.exports import write_table
    from kernet_core.storage.model_file import load

    shared.check_outputs([output], [model, file])
    groups = superclusters(load(model))
    scorer = Scorer(
        groups, parse_horizons(at), options["given"], options["as_of"], options["id_column"]
    )
    run = ScoringRun(scorer)
    with shared.progress_bar() as show:
        parts = iter_frames(file, shared.reading_from(options, scorer.read_options))
        scored = run.score(parts, Tracker(show, "Scoring"))
        write_table([scorer.highest_risk(scored, top)] if top else scored, output)
    for line in [*groups.model.card_.caveats, *run.summary()]:
        click.echo(line)
    click.echo(f"Wrote {output}")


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
    from kernet_core.analysis import review
    from kernet_core.analysis.findings import Findings
    from kernet_core.analysis.groups import superclusters
    from kernet_core.analysis.scoring import reading_like_training
    from kernet_core.analysis.study import Study, parse_horizons
    from kernet_core.storage.model_file import load

    shared.check_outputs([report], [model, file])
    groups = superclusters(load(model))
    horizons = parse_horizons(at) if at else Study(groups.model).horizons
    with shared.progress_bar() as show:
        Tracker(show, "Reading").report(0)
        table = shared.open_table(file, shared.reading_from(options, reading_like_training(groups)))
        definition = shared.outcome_from(options, groups.model.card_.outcome)
        validation = review.validate(groups.model, table, definition, show)
    if report:
        from kernet_core.report.report import validation_report, write_report

        write_report(validation_report(validation, groups, horizons), report)
    cohort, accuracy = validation.cohort, validation.accuracy
    findings = Findings(validation.rows, groups.lineup)
    lines = [cohort.sentence, *cohort.caveats, *accuracy.notes, "", accuracy.verdict]
    lines += [_text(accuracy.scores), "", findings.replication.sentence]
    lines.append(_text(findings.table(horizons).filter(regex="(?<!_lower)(?<!_upper)$")))
    horizon = review.middle_horizon(accuracy, horizons)
    if accuracy.y.censored_at(horizon).n_events:
        captured = ", ".join(
            f"{share:.1%} in the top {top:.0%}"
            for top, share in accuracy.capture(horizon).to_numpy()
        )
        lines += ["", f"Events by time {horizon:g} captured: {captured}"]
    click.echo("\n".join([*lines, *([f"Wrote {report}"] if report else [])]))


def _text(table: "pd.DataFrame") -> str:
    shown = table.replace(float("inf"), "not reached")
    return shown.map(
        lambda v: f"{v:.4g}" if isinstance(v, float) else v, na_action="ignore"
    ).to_string(index=False, na_rep="-")
