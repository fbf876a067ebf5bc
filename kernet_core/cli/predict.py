"""`kernet predict`."""

from collections.abc import Iterator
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
        groups = open_model(model)
        scorer = Scorer(groups, horizons, options["given"], options["as_of"], options["id_column"])
        run, top = ScoringRun(scorer), options["top"]
        with runtime.scoring_threads() as threads:
            scored = _score(run, file, output, options, Tracker(show, "Scoring"), threads)
            write_table([scorer.highest_risk(scored, top)] if top else scored, output)
    lines = [*context_of(groups.model).origin.caveats, *run.summary()]
    if scorer.given is None:
        lines.append("Risks count from time zero. For records already under way, add --given.")
    click.echo("\n".join([*lines, f"Wrote {output}"]))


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
    from kernet_core.workflow.prepare import example_named

    reading = run.scorer.read_options.updated(options)
    if runtime.uses_dask(file, options["scheduler"]):
        from kernet_core.analysis.distributed.running import check_outside, scored_parts

        check_outside(output, file)
        parts = scored_parts(run.scorer, file, options["scheduler"], reading)
        return run.tally(parts, tracker)
    if example := example_named(file):
        return run.score(in_parts(example.load().frame), tracker, threads)
    return run.score(iter_frames(file, reading), tracker, threads)
