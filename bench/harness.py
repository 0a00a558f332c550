"""Times stablelik beside its peers, interleaved, so that a ratio comes from one run."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import stablelik as sl

OURS = "stablelik"
#: The contender that only reads a call's arguments and writes results of the same size.
FLOOR = "memory floor"
SIZES = (8, 1_000, 1_000_000, 10_000_000)
#: Kernels' goals are for AVX-512, and this share of them holds on narrower vectors.
SHARE_OF_GOAL = 1.0 if sl.simd_target() == "avx512" else 0.6
Call = Callable[[], object]
Contenders = Iterator[tuple[str, Call]]


class Seconds(float):
    """A call that returns this has timed itself, as a peer in another process does."""


@dataclass(frozen=True)
class Feature:
    """One row of the benchmark."""

    section: str
    name: str
    #: Makes n elements of input, and yields (OURS, call) and then (peer, call) for each peer.
    contenders: Callable[[int, np.random.Generator], Contenders]
    sizes: tuple[int, ...] = SIZES
    threads: int = 1
    #: Contenders that do another job, and are there for scale.
    yardsticks: tuple[str, ...] = ()
    #: The least ratio to a contender that counts as good, where that is not 2. The goal for
    #: fewer than 1,000 elements is 1, unless the contender is named with its size: (name, size).
    goals: Mapping[Any, float] = field(default_factory=dict)

    def is_yardstick(self, peer: str) -> bool:
        return peer == FLOOR or peer in self.yardsticks

    def falls_short(self, peer: str, size: int, seconds: Mapping[str, float]) -> bool:
        """A goal named with its size must be met. Any other yields to twice the floor."""
        ratio = seconds[peer] / seconds[OURS]
        if (peer, size) in self.goals:
            return ratio < self.goals[peer, size]
        goal = self.goals.get(peer, 0.0 if self.is_yardstick(peer) else 2.0)
        near_floor = seconds[OURS] <= 2 * seconds.get(FLOOR, 0.0)
        return ratio < (goal if size >= 1000 else min(goal, 1.0)) and not near_floor


def floor(*arguments: Any, results: int = 1) -> Contenders:
    """The FLOOR of a call with these arrays that returns so many arrays of doubles, or a total."""
    if np.size(arguments[0]) < 1000:  # NumPy's own overhead would be most of it
        return
    doubles = [array for array in arguments if array.dtype == np.float64]
    others = [array for array in arguments if array.dtype != np.float64]
    # A subtraction reads two arrays and writes one, and a dot product just reads two.
    pairs = list(zip(doubles[::2], [*doubles[1::2], doubles[-1]], strict=False))
    pairs += [(doubles[0], doubles[0])] * (results - len(pairs))
    calls: list[Call] = [
        partial(np.subtract if at < results else np.vdot, *pair) for at, pair in enumerate(pairs)
    ]
    calls += [array.max for array in others]
    yield FLOOR, calls[0] if len(calls) == 1 else lambda: [call() for call in calls]


def optional(name: str, prepare: Callable[[], Call]) -> Contenders:
    """A peer that is left out if `prepare` cannot import it or find its program."""
    try:
        yield name, prepare()
    except (ImportError, OSError):
        return


def resident_bytes(field: str) -> int:
    """This process's memory: "VmRSS" now, or "VmHWM" at its peak. Linux only."""
    return 1024 * int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0])


def _time(call: Call, repeats: int) -> float:
    start = time.perf_counter()
    result = call()
    if isinstance(result, Seconds):
        return result
    for _ in range(repeats - 1):
        result = call()
    return (time.perf_counter() - start) / repeats


def _turn(call: Call, seconds: float) -> float:
    """Short calls are repeated, so that one on a cold cache does not decide the turn."""
    if seconds < 1e-3:
        return _time(call, min(int(3e-3 / seconds), 500))
    return min(_time(call, 1) for _ in range(3 if seconds < 0.02 else 1))


def measure(feature: Feature, size: int, seed: int) -> dict[str, float]:
    """Each contender's least seconds for a call, over rounds in which all take turns."""
    calls = dict(feature.contenders(size, np.random.default_rng(seed)))
    with threadpool_limits(feature.threads), np.errstate(all="ignore"):
        # The first call may compile. One that is slow the second time too takes no further turns.
        best = {name: min(_time(call, 1), _time(call, 1)) for name, call in calls.items()}
        quick = [name for name in calls if best[name] < 0.3]
        end = time.perf_counter() + 0.3
        for _ in range(15):
            for name in quick:
                best[name] = min(best[name], _turn(calls[name], best[name]))
            if time.perf_counter() > end:
                break
    return best
