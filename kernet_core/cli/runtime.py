"""How a command uses the machine: its imports, its cores, and Dask."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import click

from kernet_core.cli.options import check_outputs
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


def check_destinations(outputs: list[Path | None], inputs: list[str | Path]) -> None:
    """Whatever would stop an output from being written stops the command before its work."""
    check_outputs(outputs, inputs)
    for output in filter(None, outputs):
        check_writable(output)


def begin(show: ProgressCallback, stage: str) -> None:
    """The bar names a stage only when it moves, so the first one starts a little way in."""
    show(Progress(stage, 0.01))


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
