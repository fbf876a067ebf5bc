"""`kernet predict`."""

from pathlib import Path
from typing import Any

import click

from kernet_core.cli import options as shared
from kernet_core.cli import runtime
from kernet_core.cli.models import open_model


def matching_options(command: Any) -> Any:
    """For a file that names things otherwise than the training file did."""
    for name, metavar, text in (
        ("--accept", "COL", "Go on with this column as it is, although it looks like a mistake."),
        ("--map", "COL:VALUE=LEVEL", "Read a value as this level of the training file."),
        ("--rename", "HEADER=NAME", "Read a column as this one of the training file."),
    ):
        option = click.option(name, metavar=metavar, multiple=True, help=f"{text} Repeatable.")
        command = option(command)
    return command


@click.command()
@click.argument("model", type=shared.PATH)
@click.argument("file")
@click.option("--at", metavar="T1,T2", required=True, help="Horizons, in the model's time unit.")
@click.option("--given", metavar="COL", help="The time already survived, or a start date.")
@click.option(
    "--as-of", metavar="YYYY-MM-DD", help="The day to forecast from, if the file has dates."
)
@click.option(
    "--id",
    metavar="COL",
    help="Copied to the output. By default, the model's ID column.",
)
@click.option(
    "--top",
    type=click.IntRange(1),
    metavar="N",
    help="Write only the N active records at highest risk, with intervals and reasons.",
)
@click.option("--value", metavar="COL", help="What a record is worth. Ranks by risk times value.")
@click.option("--carry", metavar="COL", multiple=True, help="Copied to the output. Repeatable.")
@matching_options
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
    """Forecast each row of FILE, in order, and print the events to expect.

    Writes the ID, group, risk at each horizon (risk_30, ...), median, restricted mean, a support
    flag, a note that says why a value is blank, and the leading clusters.

    Risks count from time zero. For records already under way, such as active customers, name
    their tenure with --given: horizons then count from now, and those who have left get no risk.
    Given a history, a model of histories forecasts each active person's latest row.

    \b
    Examples:
      kernet predict churn.kernet customers.csv --at 3,6 --given tenure -o scores.csv
      kernet predict churn.kernet customers.csv --at 3 --given tenure --top 100 -o calls.csv
      kernet predict churn.kernet folder/ --at 3,6 --scheduler tcp://HOST:8786 -o scores.parquet
    """
    from kernet_core.charts.forecasts import list_lines, totals_lines
    from kernet_core.storage.context import context_of
    from kernet_core.storage.exports import table_format
    from kernet_core.workflow.predict import predict_to_file

    runtime.check_outputs([output], [model, file])
    table_format(output)
    with runtime.progress_bar("Reading") as show:
        groups = open_model(model)
        with runtime.scoring_threads() as threads:
            run = predict_to_file(groups, file, output, options, show, threads)
    head = list_lines(run) if options["top"] else []
    lines = [*context_of(groups.model).origin.caveats, *totals_lines(run), *head, *run.summary()]
    click.echo("\n".join([*lines, f"Wrote {output}"]))
