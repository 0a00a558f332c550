"""A fit keeps BLAS to one thread while it runs."""

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController, threadpool_limits

import stablelik as sl
from ordinal_oracle import simulate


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
