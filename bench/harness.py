"""Times stablelik beside its peers, interleaved, so that a ratio comes from one run."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import stablelik as sl

OURS = "stablelik"
#: The least that reading one array and writing another can cost.
FLOOR = "np.negative"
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

    def goal(self, peer: str, size: int) -> float:
        general = self.goals.get(peer, 0.0 if peer in self.yardsticks else 2.0)
        return self.goals.get((peer, size), general if size >= 1000 else min(general, 1.0))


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
    for _ in range(repeats):
        result = call()
    return result if isinstance(result, Seconds) else (time.perf_counter() - start) / repeats


def measure(feature: Feature, size: int, seed: int) -> dict[str, float]:
    """Each contender's least seconds for a call, over rounds in which all take turns."""
    calls = dict(feature.contenders(size, np.random.default_rng(seed)))
    with threadpool_limits(feature.threads), np.errstate(all="ignore"):
        first = {name: _time(call, 1) for name, call in calls.items()}
        # A quick call is timed again, now that it is warm, to find how often to repeat it.
        warm = {name: _time(calls[name], 1) if t < 0.3 else t for name, t in first.items()}
        rounds = int(np.clip(0.3 / sum(warm.values()), 1, 15))
        best = warm
        # A turn lasts some milliseconds, so that one call on a cold cache does not decide it.
        for _ in range(rounds):
            for name, call in calls.items():
                best[name] = min(best[name], _time(call, int(np.clip(3e-3 / best[name], 1, 500))))
    return best
