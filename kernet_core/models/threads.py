"""Keeps NumPy's threads out of torch's way while a model is fitted.

Each library's idle threads spin. When a fit alternates between the two, they fight for the cores,
and it takes up to four times as long.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_lock, _limit, _fits = threading.Lock(), ExitStack(), 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is process-wide: of several fits, the first sets it and the last lifts it."""
    global _fits
    with _lock:
        if not _fits:
            _limit.enter_context(_controller().limit(limits=1))
        _fits += 1
    try:
        yield
    finally:
        with _lock:
            _fits -= 1
            if not _fits:
                _limit.close()


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
