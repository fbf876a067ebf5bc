"""The `kernet` command. Each subcommand imports what it needs, so that --help is instant."""

import signal
import sys

import click

from kernet_core.cli.dashboard import app
from kernet_core.cli.scoring import predict, validate
from kernet_core.cli.training import fit, inspect
from kernet_core.errors import KernetError
from kernet_core.version import VERSION


@click.group(
    commands=[app, inspect, fit, predict, validate], context_settings={"max_content_width": 100}
)
@click.version_option(VERSION, prog_name="kernet")
def kernet() -> None:
    """Interpretable survival analysis: every forecast traced to clusters of real records.

    FILE is a CSV, TSV, gzip, Excel or Parquet file, or one of example:support, example:breast
    and example:subscribers.
    """


def main() -> None:
    # Leaving by an exception lets a half-written output be removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        kernet(prog_name="kernet")
    except KernetError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2)
