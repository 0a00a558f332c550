import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_limits

import stablelik as sl
from processes import run_python

needs_openmp = pytest.mark.skipif(not sl._core.has_openmp, reason="built without OpenMP")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
X = np.random.default_rng(0).normal(0, 3, 300_007)
OBS = sl.Observations.left_censored(X, censored=X < -1)
LEVEL = np.arange(X.size) % 4


@pytest.mark.parametrize(
    "call",
    [
        lambda: sl.special.log_ndtr(X),
        lambda: sl.sum(X),
        lambda: sl.sum(X[:300_000].reshape(-1, 1000), axis=0),
        lambda: sl.censored.loglik(OBS, 0.5, 2.0, weights=LEVEL),
        lambda: sl.censored.loglik(OBS[:7], X[:, None], 2.0),
        lambda: sl.censored.derivatives(OBS, 0.5, 2.0).d2_scale,
        lambda: sl.ordinal.loglik(LEVEL, [1, 0, -1], X, link="probit"),
        lambda: sl.ordinal.gradient(LEVEL, [1, 0, -1], X).d_intercepts,
    ],
)
def test_same_bits_on_any_number_of_threads(call, on_threads):
    first, *others = on_threads(call)
    for other in others:
        assert_array_equal(other, first)


def test_the_first_bad_record_is_named_on_any_number_of_threads(on_threads):
    scale = np.ones(X.size)
    scale[[140_000, 160_000, -1]] = -1

    def call():
        with pytest.raises(sl.DomainError, match=r"scale\[140000\]"):
            sl.censored.loglik(OBS, 0.0, scale)

    on_threads(call)


def test_many_python_threads():
    def call(scale):
        return sl.censored.loglik(OBS, 0.0, scale), sl.special.log_ndtr(X / scale).sum()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(call, range(1, 17))) == [call(scale) for scale in range(1, 17)]


def test_the_gil_is_released():
    # With no forced switches, the other thread can only run while this one lets it.
    ran, start = [], threading.Lock()
    start.acquire()
    other = threading.Thread(target=lambda: (start.acquire(), ran.append(True)))
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        start.release()
        for _ in range(2000):
            sl.censored.loglik(OBS, 0.0, 1.0)
            if ran:
                break
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


@needs_openmp
def test_setting_reaches_other_threads_and_threadpoolctl_overrides_it(on_threads):
    def from_another_thread():
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(sl.get_num_threads).result()

    assert on_threads(from_another_thread) == [1, 2, 5]
    with threadpool_limits(3):
        assert sl.get_num_threads() == 3
    assert sl.get_num_threads() == 5


@needs_openmp
@pytest.mark.parametrize("limit", [1, 7])
def test_threadpoolctl_overrides_a_setting_that_its_thread_has_not_met(limit):
    code = f"""
        from concurrent.futures import ThreadPoolExecutor
        import stablelik as sl, threadpoolctl
        def work():
            with threadpoolctl.threadpool_limits({limit}):
                print(sl.get_num_threads())
            print(sl.get_num_threads())
        with ThreadPoolExecutor(1) as pool:
            for setting in 4, 5:
                sl.set_num_threads(setting)
                pool.submit(work).result()
    """
    assert run_python(code, OMP_NUM_THREADS="3").stdout == f"{limit}\n4\n{limit}\n5\n"


@needs_openmp
def test_omp_thread_limit():
    code = "import stablelik as sl; sl.set_num_threads(8); print(sl.get_num_threads())"
    assert run_python(code, OMP_THREAD_LIMIT="3").stdout == "3\n"


@pytest.mark.parametrize("n", [0, -1, 10**6])
def test_bad_thread_count(n):
    with pytest.raises(ValueError, match="from 1 to 1024"):
        sl.set_num_threads(n)


@needs_openmp
def test_omp_num_threads():
    code = "import stablelik as sl; print(sl.get_num_threads())"
    assert run_python(code, OMP_NUM_THREADS="3").stdout == "3\n"


@linux_only
def test_affinity():
    code = """
        import os, stablelik as sl
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(sl.get_num_threads())
    """
    assert run_python(code).stdout == "1\n"


@needs_openmp
@linux_only
@pytest.mark.parametrize(
    "parent",
    [
        "import stablelik; stablelik.special.ndtr(x)",
        # Another library has used OpenMP, and stablelik is first imported in the child.
        "ctypes.CDLL('libgomp.so.1').GOMP_parallel(ctypes.CDLL(None).getpid, None, 2, 0)",
    ],
)
def test_a_forked_child_does_not_hang(parent):
    code = f"""
        import ctypes, os, signal, numpy as np
        x = np.zeros(200_000)
        {parent}
        if os.fork() == 0:
            signal.alarm(60)
            import stablelik as sl
            print(sl.special.ndtr(x).sum(), flush=True)
            os._exit(0)
        os.wait()
    """
    assert run_python(code, OMP_NUM_THREADS="2").stdout == "100000.0\n"


def test_an_unknown_instruction_set_is_named():
    assert "STABLELIK_SIMD is 'mmx'" in run_python("import stablelik", STABLELIK_SIMD="mmx").stderr


def test_import_loads_only_numpy():
    code = """
        import sys
        before = set(sys.modules)
        import stablelik
        loaded = {name.partition(".")[0] for name in set(sys.modules) - before}
        loaded -= {*sys.stdlib_module_names, "_missing_stdlib_info"}  # Python 3.15's own
        print(*sorted(name for name in loaded if "cython" not in name))
    """
    assert run_python(code).stdout == "numpy stablelik\n"


def test_show_config(capsys):
    sl.show_config()
    printed = capsys.readouterr().out
    assert f"instruction set: {sl.simd_target()}" in printed
    assert f"threads: {sl.get_num_threads()}" in printed
