"""`kernet predict`."""

from pathlib import Path
from typing import Any

import click

from kernet_core.cli import options as shared
from kernet_core.cli import runtime
from kernet_core.cli.models import open_model
from kernet_core.storage.context import context_of


@click.command()
@click.argument("model", type=shared.PATH)
@click.argument("file")
@click.option("--at", metavar="T1,T2", required=True, help="Horizons, in the model's time unit.")
@click.option("--given", metavar="COL", help="The time already survived, or a start date.")
@click.option("--as-of", metavar="YYYY-MM-DD", help="The date that start dates are counted to.")
@click.option(
    "--id",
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
def predict(model: Path, file: str, output: Path, **options: Any) -> None:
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
    from kernet_core.storage.exports import table_format
    from kernet_core.workflow.predict import predict_to_file

    runtime.check_outputs([output], [model, file])
    table_format(output)
    with runtime.progress_bar("Reading") as show:
        groups = open_model(model)
        with runtime.scoring_threads() as threads:
            run = predict_to_file(groups, file, output, options, show, threads)
    lines = [*context_of(groups.model).origin.caveats, *run.summary()]
    if options["given"] is None:
        lines.append("Risks count from time zero. For records already under way, add --given.")
    click.echo("\n".join([*lines, f"Wrote {output}"]))
