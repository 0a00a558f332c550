"""Threads and instruction sets."""

import operator

from . import _core

_MOST_THREADS = 1024


def get_num_threads() -> int:
    """The number of threads that a large call from this thread would use.

    It follows `set_num_threads`, ``OMP_NUM_THREADS`` and threadpoolctl. By default it is the number
    of processors that the process's affinity and its container's quota allow. It is 1 in a forked
    child, where OpenMP would hang, and in a build without OpenMP.

    >>> import stablelik as sl
    >>> sl.get_num_threads() >= 1
    True
    """
    return _core.get_num_threads()


def set_num_threads(n: int) -> None:
    """Set the number of threads, from 1 to 1024, for calls from every Python thread.

    Results have the same bits for any number. The limit is OpenMP's, so libraries that share the
    OpenMP runtime follow it too.

    >>> import stablelik as sl
    >>> sl.set_num_threads(sl.get_num_threads())
    """
    n = operator.index(n)
    if not 1 <= n <= _MOST_THREADS:
        raise ValueError(f"n is {n}: the number of threads must be from 1 to {_MOST_THREADS}")
    _core.set_num_threads(n)


def simd_target() -> str:
    """The instruction set in use: "avx512", "avx2", "neon" or "baseline".

    It is the best that the processor has. The environment variable ``STABLELIK_SIMD``, read at
    import, selects a lower one.

    >>> import stablelik as sl
    >>> sl.simd_target() in ("avx512", "avx2", "neon", "baseline")
    True
    """
    return _core.simd_target


def show_config() -> None:
    """Print the version, the instruction set, the threads and how the package was built.

    >>> import stablelik as sl
    >>> sl.show_config()  # doctest: +ELLIPSIS
    stablelik ...
    """
    threading = "OpenMP" if _core.has_openmp else "built without OpenMP"
    print(
        f"stablelik {_core.version}\n"
        f"instruction set: {simd_target()}\n"
        f"threads: {get_num_threads()} ({threading})\n"
        f"built with: {_core.compiler}, xsimd {'.'.join(map(str, _core.xsimd_version))}"
    )
