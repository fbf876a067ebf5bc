"""How a command uses the machine: its outputs, its terminal, its cores, and Dask."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from kernet_core.errors import FileError
from kernet_core.progress import Progress, ProgressCallback
from kernet_core.storage.atomic import check_writable

# Reading and writing keep up with about this many, and each holds a part of the file in memory.
_MAX_SCORING_THREADS = 4

scheduler_option = click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Do the work on this Dask scheduler, such as tcp://HOST:8786. FILE must be Parquet.",
)


def uses_dask(file: str, scheduler: str | None) -> bool:
    return scheduler is not None or Path(file).is_dir()


def check_outputs(outputs: list[Path | None], inputs: list[str | Path]) -> None:
    """Refuse before any work, and never overwrite something that this command also uses."""
    used = {Path(path).resolve() for path in inputs}
    for output in filter(None, outputs):
        if output.resolve() in used:
            raise FileError(f"'{output}' is also used by this command. Write to another file.")
        if not output.resolve().parent.is_dir():
            raise FileError(
                f"Cannot write '{output}': the folder '{output.parent}' does not exist."
            )
        check_writable(output)
        used.add(output.resolve())


@contextmanager
def progress_bar(first_stage: str) -> Iterator[ProgressCallback]:
    """A bar on a terminal, and nothing in a pipe or log."""
    bar: Any = click.progressbar(
        length=1000,
        file=sys.stderr,
        hidden=not sys.stderr.isatty(),
        item_show_func=lambda stage: stage or first_stage,
        update_min_steps=0,
    )

    def show(progress: Progress) -> None:
        bar.update(max(round(1000 * progress.fraction) - bar.pos, 0), progress.stage)

    with bar:
        yield show
        show(Progress("Done", 1))


def import_models() -> None:
    """Import torch and scikit-learn, sparing the garbage collector their million objects."""
    gc.disable()
    try:
        import_module("kernet_core.models.kernet.estimator")
        gc.freeze()
    finally:
        gc.enable()


@contextmanager
def scoring_threads() -> Iterator[int]:
    """How many parts to score at once. One core each beats sharing every small product."""
    import torch
    from threadpoolctl import threadpool_limits

    cores = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield min(cores, _MAX_SCORING_THREADS)
    finally:
        torch.set_num_threads(cores)
