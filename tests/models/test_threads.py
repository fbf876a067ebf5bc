import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import torch
from threadpoolctl import threadpool_info, threadpool_limits

from kernet_core.models.threads import in_background, one_blas_thread, one_torch_thread


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_the_limit_holds_until_the_last_of_two_overlapping_fits_ends(kernet):
    first, second = one_blas_thread(), one_blas_thread()
    with threadpool_limits(2, "blas"):
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == {2}


def test_torch_gets_one_thread_here_and_keeps_its_threads_elsewhere():
    def threads():
        return torch.get_num_threads()

    def inside_and_around():
        with threadpool_limits(threads() and 2, "openmp"):
            with one_torch_thread(), ThreadPoolExecutor(1) as other:
                seen = threads(), other.submit(threads).result()
            return *seen, threads()

    with ThreadPoolExecutor(1) as pool:
        usual = pool.submit(threads).result()
        assert pool.submit(inside_and_around).result() == (1, usual, 2)


def test_background_jobs_come_back_in_order_and_are_dropped_on_leaving():
    with in_background([partial(int, n) for n in range(50)]) as results:
        assert list(results) == list(range(50))
    done = []
    with in_background([lambda: done.append(time.sleep(0.01))] * 500):
        pass
    assert len(done) < 500
