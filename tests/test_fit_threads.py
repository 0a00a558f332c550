"""A fit keeps BLAS to one thread while it runs."""

from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController, threadpool_limits

import stablelik as sl
from ordinal_oracle import simulate
from processes import run_python


def blas_threads():
    pools = ThreadpoolController().select(threading_layer="pthreads").info()
    return {pool["num_threads"] for pool in pools}


def test_blas_is_serial_during_a_fit_and_restored_after_it():
    X, y, _ = simulate(0, 200)
    y, seen = np.digitize(y, [-1, 0, 1]), []

    def constraint(levels):
        seen.append(blas_threads())
        return levels

    with threadpool_limits(2):
        if blas_threads() != {2} or sl.get_num_threads() != 2:
            pytest.skip("this needs OpenMP, and an OpenBLAS with its own threads")
        sl.ordinal.fit(y, X, nonproportional=X[:, 0] > 0, constraint=constraint)
        assert seen == [{1}]
        with pytest.raises(sl.DomainError):
            sl.ordinal.fit(y, X[1:])
        assert blas_threads() == {2}


def test_fits_that_overlap_in_other_threads_share_the_limit():
    """The first to begin is the first to end, and its thread lives on."""
    code = f"""
        import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})
        from threading import Event
        from concurrent.futures import ThreadPoolExecutor
        from test_fit_threads import *
        X, y, _ = simulate(0, 200)
        y = np.digitize(y, [-1, 0, 1])

        def fit(begun, go_on):
            def constraint(levels):
                begun.set(), go_on.wait()
                print(blas_threads())
                return levels
            sl.ordinal.fit(y, X, nonproportional=X[:, 0] > 0, constraint=constraint)

        begun, go_on = [Event(), Event()], [Event(), Event()]
        with ThreadPoolExecutor(2) as pool:
            fits = [(pool.submit(fit, *pair), pair[0].wait())[0] for pair in zip(begun, go_on)]
            for event, running in zip(go_on, fits):
                event.set(), running.result()
            print(blas_threads())
    """
    if max(blas_threads(), default=1) == 1 or not sl._core.has_openmp:
        pytest.skip("this needs OpenMP, and an OpenBLAS with its own threads")
    done = run_python(code, OMP_NUM_THREADS="2", OPENBLAS_NUM_THREADS="2")
    assert done.stdout == "{1}\n{1}\n{2}\n", done.stderr
