"""The `kernet` command. Each subcommand imports what it needs, so that --help is instant."""

import io
import signal
import sys

import click

from kernet_core.cli import fit, inspect, predict, validate
from kernet_core.cli.dashboard import app
from kernet_core.errors import KernetError
from kernet_core.version import VERSION


@click.group(
    commands=[app, inspect.inspect, fit.fit, predict.predict, validate.validate],
    context_settings={"max_content_width": 100},
)
@click.version_option(VERSION, prog_name="kernet")
def kernet() -> None:
    """Interpretable survival analysis: every forecast traced to clusters of real records.

    FILE is a CSV, TSV, gzip, Excel, Parquet, SAS, SPSS or Stata file, or an example:
    example:support, example:breast, example:causes, example:subscribers or example:snapshots.
    fit and predict also take a folder of Parquet files, through Dask.
    """


def main() -> None:
    # Leaving by an exception lets a half-written output be removed.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A column's name may have letters that the terminal lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        kernet(prog_name="kernet")
    except KernetError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2)
