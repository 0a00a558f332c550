"""The fits' use of BLAS, whose threads must be kept from spinning against OpenMP's.

Each pool spins for milliseconds after its work, on the cores that the other needs. A fit alternates
between them hundreds of times, and its passes are the part that is worth threading.
"""

import threading
from collections.abc import Callable
from functools import cache, partial, wraps
from typing import Any, ParamSpec, TypeVar

from .. import _core

P = ParamSpec("P")
T = TypeVar("T")


@cache
def _pools(threading_layer: str) -> Any:
    """The libraries with such threads of their own. One that shares OpenMP's does no harm."""
    from threadpoolctl import ThreadpoolController

    scipy_linalg()  # it brings a second BLAS
    return ThreadpoolController().select(threading_layer=threading_layer)


class _ProcessLimit:
    """OpenBLAS has one limit for the whole process, so calls that overlap share it.

    The first to begin sets it, and the last to end restores it.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._calls = 0
        self._limiter: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if self._calls == 0:
                self._limiter = _pools("pthreads").limit(limits=1)
                self._hand_over()
            self._calls += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._calls -= 1
            if self._calls == 0:
                self._limiter.restore_original_limits()
                self._hand_over()

    @staticmethod
    def _hand_over() -> None:
        """threadpoolctl heeds only the thread that set a limit, until it leaves a `with` block."""
        with _pools("none").limit():
            pass


_PROCESS_LIMIT = _ProcessLimit()


def serial_blas(function: Callable[P, T]) -> Callable[P, T]:
    """Hold BLAS to one thread during each call, and round as by default, in NumPy's steps too."""

    @wraps(function)
    def limited(*args: P.args, **kwargs: P.kwargs) -> T:
        call = partial(function, *args, **kwargs)
        if _core.get_num_threads() == 1:
            return _core.in_default_arithmetic(call)
        with _PROCESS_LIMIT, _pools("intel").limit(limits=1):  # MKL's limit is the thread's own
            return _core.in_default_arithmetic(call)

    return limited


@cache
def scipy_linalg() -> Any:
    """SciPy's `blas` and `lapack`. NumPy's wrappers would take a third of a small fit's time."""
    import scipy.linalg

    return scipy.linalg
