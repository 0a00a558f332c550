"""Time and extra memory of a Tobit fit at two sizes, and the time to plot a million records."""

import io
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import stablelik as sl
from features.censored_fit import regression_data


def least_seconds(call: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def extra_bytes(call: Callable[[], object]) -> int:
    """The rise in the peak resident memory, which counts C++ allocations too. Linux only.

    Memory that the allocator has kept is not seen, so trust the larger size.
    """

    def peak() -> int:
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])

    Path("/proc/self/clear_refs").write_text("5")  # resets this process's peak
    before = peak()
    call()
    return peak() - before


def main() -> None:
    rng = np.random.default_rng(0)
    for n in (250_000, 2_500_000):
        obs, X = regression_data(n, rng, 10)
        frame = pd.DataFrame(X).add_prefix("x")
        for kind, call in {
            "array": partial(sl.censored.fit, obs, X),
            "frame": partial(sl.censored.fit, obs, frame),
            "formula": partial(sl.censored.fit, obs, " + ".join(frame.columns), data=frame),
        }.items():
            seconds, copies = least_seconds(call), extra_bytes(call) / X.nbytes
            print(f"{n:>9,} records, {kind:7}  {seconds:6.3f} s  {copies:4.2f} copies of X")

    prediction = rng.uniform(0, 3, 1_000_000)
    y = rng.normal(prediction, 0.5)
    obs = sl.Observations.from_limits(y, lloq=1.0, below=y < 1)

    def plot() -> None:
        figure = sl.plot.censored_diagnostics(obs, prediction, 0.5, figure=Figure((11, 8.7)))
        figure.savefig(io.BytesIO(), format="png")

    print(f"diagnostics of 1,000,000 records, saved as PNG  {least_seconds(plot):.2f} s")


if __name__ == "__main__":
    main()
