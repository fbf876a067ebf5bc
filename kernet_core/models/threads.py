"""Keeps the libraries' own threads from wasting the cores.

Their idle threads spin. On a busy machine, or when a fit alternates between NumPy and torch, that
makes it take several times as long. So each library gets one thread, and work that can be shared
goes to Python's threads, which sleep while they wait.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")

_lock, _limit, _fits = threading.Lock(), ExitStack(), 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is process-wide: of several fits, the first sets it and the last lifts it."""
    global _fits
    with _lock:
        if not _fits:
            _limit.enter_context(_controller("blas").limit(limits=1))
        _fits += 1
    try:
        yield
    finally:
        with _lock:
            _fits -= 1
            if not _fits:
                _limit.close()


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """OpenMP's limit belongs to the calling thread, so no other code's setting changes.

    `torch.set_num_threads` would also set it for every thread that starts later.
    """
    import torch

    torch.get_num_threads()  # torch sets a thread's limit at first use, which would undo ours.
    with _controller("openmp").limit(limits=1):
        yield


@contextmanager
def in_background(jobs: Sequence[Callable[[], T]]) -> Iterator[Iterator[T]]:
    """Start the jobs on another thread, and give their results in order.

    Reading the results lends a hand with the jobs that have not begun. Leaving drops them.
    """
    pool = ThreadPoolExecutor(1)
    # The other thread works from the last job back, and the reader from the first on.
    futures = [pool.submit(job) for job in jobs[::-1]][::-1]
    try:
        yield (job() if f.cancel() else f.result() for job, f in zip(jobs, futures, strict=True))
    finally:
        pool.shutdown(cancel_futures=True)


@cache
def _controller(kind: str) -> ThreadpoolController:
    return ThreadpoolController().select(user_api=kind)
