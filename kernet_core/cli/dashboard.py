"""`kernet app`."""

import os
import runpy
import sys
from pathlib import Path

import click

from kernet_core.ui import FILE_VARIABLE


@click.command()
@click.argument(
    "file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option(
    "--port", type=click.IntRange(1, 65535), help="The port. By default, the first free from 8501."
)
@click.option("--no-browser", is_flag=True, help="Do not open a browser.")
def app(file: Path | None, port: int | None, no_browser: bool) -> None:
    """Open the dashboard on 127.0.0.1.

    FILE is read straight from disk. The address then holds a token, which keeps it from other
    accounts on this machine.
    """
    package = Path(__file__).parents[1]
    # A wheel carries the dashboard inside the package; a clone has it one level up.
    root = package / "_app" if (package / "_app").is_dir() else package.parent
    if file:
        os.environ[FILE_VARIABLE] = str(file.resolve())
    sys.argv = ["streamlit", "run", str(root / "app.py")]
    sys.argv += [f"--server.port={port}"] * bool(port) + ["--server.headless=true"] * no_browser
    runpy.run_module("streamlit", run_name="__main__")
