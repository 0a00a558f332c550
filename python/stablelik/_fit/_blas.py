"""The fits' use of BLAS, whose threads must be kept from spinning against OpenMP's.

Each pool spins for milliseconds after its work, on the cores that the other needs. A fit alternates
between them hundreds of times, and its passes are the part that is worth threading.
"""

import threading
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

from .._config import get_num_threads

P = ParamSpec("P")
T = TypeVar("T")


@cache
def _pools() -> Any:
    """The libraries with threads of their own. One that shares OpenMP's does no harm."""
    from threadpoolctl import ThreadpoolController

    scipy_linalg()  # it brings a second BLAS
    return ThreadpoolController().select(threading_layer=["pthreads", "intel"])


def serial_blas(function: Callable[P, T]) -> Callable[P, T]:
    """Hold BLAS to one thread during each call."""

    @wraps(function)
    def limited(*args: P.args, **kwargs: P.kwargs) -> T:
        # The limit is the whole process's, so calls that overlap could not each restore it.
        if get_num_threads() == 1 or threading.current_thread() is not threading.main_thread():
            return function(*args, **kwargs)
        with _pools().limit(limits=1):
            return function(*args, **kwargs)

    return limited


@cache
def scipy_linalg() -> Any:
    """SciPy's `blas` and `lapack`. NumPy's wrappers would take a third of a small fit's time."""
    import scipy.linalg

    return scipy.linalg
