"""Calls in a process that others have set up: its arithmetic, its stacks and its signals."""

import ctypes
import platform
import struct
import sys
import sysconfig
from contextlib import contextmanager
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

from processes import run_python
from varied_calls import array_calls, fit_calls

x86_linux = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="sets an x86 register"
)
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
IMPORTS = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})"

#: The control bits of MXCSR, which is the last field of fenv_t.
DEFAULT = 0x1F80
MODES = {"upward": 0x5F80, "downward": 0x3F80, "toward zero": 0x7F80, "flush subnormals": 0x9FC0}


def control(new=None):
    libc, environment = ctypes.CDLL(None), ctypes.create_string_buffer(32)
    libc.fegetenv(environment)
    if new is not None:
        struct.pack_into("I", environment, 28, new)
        libc.fesetenv(environment)
    return struct.unpack_from("I", environment, 28)[0] & ~0x3F


@contextmanager
def arithmetic(mode):
    control(mode)
    try:
        yield
    finally:
        control(DEFAULT)


@x86_linux
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("n", [60, 2000])
def test_results_ignore_the_callers_mode_and_keep_it(mode, n):
    for name, call in (array_calls(n) | fit_calls(300)).items():
        right = call()
        with arithmetic(MODES[mode]):
            got, after = call(), control()
        assert_array_equal(got, right, name)
        assert after == MODES[mode], name


@x86_linux
@pytest.mark.parametrize("mode", [MODES["upward"], MODES["flush subnormals"]])
def test_threads_that_started_in_another_mode(mode):
    done = run_python(f"""
        {IMPORTS}
        import stablelik as sl
        from test_process import *
        calls = array_calls(40_000)
        sl.set_num_threads(1)
        right = {{name: call() for name, call in calls.items()}}
        sl.set_num_threads(2)
        with arithmetic({mode}):
            calls["ndtr"]()
        for name, call in calls.items():
            assert_array_equal(call(), right[name], name)
    """)
    assert done.returncode == 0, done.stderr


@x86_linux
def test_a_caller_who_traps_exceptions_gets_none_from_discarded_lanes():
    done = run_python(f"""
        {IMPORTS}
        from test_process import *
        call = array_calls(2000)["log_ndtr"]
        with arithmetic(DEFAULT & ~0x680):
            call()
    """)
    assert done.returncode == 0, done.stderr


def test_a_stack_of_64_kib():
    """The widest instruction set, which is the default, needs the most."""
    code = f"""
        {IMPORTS}
        import threading
        from concurrent.futures import ThreadPoolExecutor
        import stablelik as sl
        from varied_calls import array_calls, fit_calls
        sl.set_num_threads(2)
        calls = array_calls(40_000) | fit_calls(600)
        right = [call() for call in calls.values()]  # which also imports what the fits need
        threading.stack_size(64 * 1024)
        with ThreadPoolExecutor(1) as pool:
            for (name, call), expected in zip(calls.items(), right):
                print(name, flush=True)
                assert pool.submit(call).result().__repr__() == expected.__repr__()
    """
    done = run_python(code, OMP_STACKSIZE="64K")
    assert done.returncode == 0, done.stdout.splitlines()[-1:] + done.stderr.splitlines()[-9:]


#: Each would take many seconds, and holds little memory before it is stopped.
LONG_CALLS = [
    "sl.poisson.loglik(np.arange(10**5), repeated(2.0, 40_000, 10**5))",
    "sl.poisson.loglik(np.arange(500), repeated(2.0, 10**7, 500))",
    "sl.binomial.pointwise(0, 3, eta=repeated(800.0, 2 * 10**8), link='probit')",
    "sl.sum(repeated(1.0, 10**11))",
    "sl.sum(np.lib.stride_tricks.as_strided(np.ones(10**9 // 64), (10**7, 6400), (8, 8)).T, 0)",
    "sl._core.sum_columns(sl._core.kernel('identity'), repeated(np.ones(64), 10**9, 64), 1)",
    "sl.special.log_binom(9, repeated(0.5, 2 * 10**8))",
    "sl.special.log_binom(repeated(9, 2 * 10**8), 0.5)",
    "sl.special.logdiffexp.reduce(repeated(1.0, 10**9), initial=99)",
]


@posix
@pytest.mark.parametrize("threads", [1, 2])
def test_an_interrupt_stops_a_long_call(threads):
    """The delay is the main thread's processor time, which a busy machine leaves alone."""
    done = run_python(f"""
        import signal, time
        import numpy as np, stablelik as sl
        sl.set_num_threads({threads})
        repeated = lambda value, *shape: np.broadcast_to(value, shape)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for call in {LONG_CALLS}:
            start = time.thread_time()
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.03)
                eval(compile(call, "call", "eval"))
            except KeyboardInterrupt:
                assert time.thread_time() - start < 0.5, call
            else:
                raise SystemExit(call + " was not stopped")
            assert sl.special.ndtr(np.zeros(99)).sum() == 49.5 == sl.sum(np.full(990, 0.05))
    """)
    assert done.returncode == 0, done.stderr


@posix
@pytest.mark.parametrize(
    "fit",
    [
        "sl.ordinal.fit(level, X[:, :2], groups=np.arange(len(X)) % 2, nodes=41)",
        "sl.ordinal.fit(np.arange(len(X)) % 50, X[:, :2], nonproportional=X[:, 2:])",
        "sl.censored.fit(sl.Observations(level, level + 1), X[:, 1:])",
        "sl.binomial.fit(level, X[:, 1:], trials=3)",
        "sl.poisson.fit(level, X[:, 1:], groups=np.arange(len(X)) % 3)",
    ],
)
def test_an_interrupt_at_any_moment_of_a_fit_is_raised(fit):
    done = run_python(f"""
        import signal, time
        import numpy as np, scipy.linalg, stablelik as sl
        X = np.random.default_rng(0).normal(size=(100_000, 40))
        level = np.digitize(X[:, 0] + X[:, 3], [-1, 0, 1])
        fit = compile({fit!r}, "fit", "eval")
        def interrupt(*_):
            longest[:] = max(longest[0], time.thread_time() - longest[1]), time.thread_time()
            if longest[1] > end:
                raise KeyboardInterrupt
        signal.signal(signal.SIGALRM, interrupt)
        longest, end = [0, time.thread_time()], time.thread_time() + 0.6
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
            while True:
                eval(fit)
        except KeyboardInterrupt:
            signal.setitimer(signal.ITIMER_REAL, 0)
        assert longest[0] < 0.5, longest
    """)
    assert done.returncode == 0, done.stderr


@posix
def test_a_handler_that_returns_leaves_the_result_alone():
    done = run_python("""
        import signal
        import numpy as np, stablelik as sl
        seen = []
        signal.signal(signal.SIGALRM, lambda *_: seen.append(sl.sum(np.ones((600, 600)))))
        signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
        total = sl.sum(np.broadcast_to(1.0, 3 * 10**9))
        signal.setitimer(signal.ITIMER_REAL, 0)
        assert total == 3e9 and set(seen) == {360_000}
    """)
    assert done.returncode == 0, done.stderr


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="this Python has a GIL")
def test_the_gil_stays_off():
    done = run_python("""
        import sys, stablelik as sl
        assert not sys._is_gil_enabled() and sl._core.xla_handler is not None
    """)
    assert done.returncode == 0, done.stderr


def test_every_call_from_many_threads_at_once():
    """In a new process, so that the threads also meet in whatever a first call sets up."""
    done = run_python(f"""
        {IMPORTS}
        import threading
        from concurrent.futures import ThreadPoolExecutor
        from numpy.testing import assert_array_equal
        from varied_calls import array_calls, fit_calls
        calls, together = array_calls(2000) | fit_calls(300), threading.Barrier(4)
        with ThreadPoolExecutor(4) as pool:
            for name, call in calls.items():
                for got in pool.map(lambda _: (together.wait(), call())[1], range(4)):
                    assert_array_equal(got, call(), name)
    """)
    assert done.returncode == 0, done.stderr
