import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from sevenfold.core.errors import InputError
from sevenfold.core.threads import map_threads, row_blocks, serial, thread_budget, thread_count


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def test_results_keep_their_order():
    assert map_threads(lambda number: number**2, range(50), None) == [n**2 for n in range(50)]


def test_a_failure_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        map_threads(lambda number: 1 / (number - 7), range(20), None)


@pytest.mark.parametrize("n_jobs", [1, None])
def test_work_inside_a_loop_gets_one_thread(n_jobs):
    assert map_threads(lambda _: thread_count(None), range(4), n_jobs) == [1] * 4


def test_helper_threads_share_the_callers_context():
    both_work = threading.Barrier(min(2, thread_count(None)))

    def handling(_):
        both_work.wait()
        return np.geterr()["over"]

    with np.errstate(over="raise"):
        assert map_threads(handling, range(2), 2) == ["raise", "raise"]


def test_a_budget_holds_blas_to_one_thread_and_gives_it_back():
    before, cores = blas_threads(), thread_count(None)
    with thread_budget(None):
        assert thread_count(None) == cores
        with serial():
            assert thread_count(-1) == 1
        assert set(blas_threads()) == {1}
    assert blas_threads() == before


def test_zero_jobs_is_refused():
    with pytest.raises(InputError, match="n_jobs"):
        thread_count(0)


def test_blocks_cover_the_rows():
    assert row_blocks(5, 2) == [slice(0, 2), slice(2, 4), slice(4, 5)]
