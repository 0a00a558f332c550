"""The time and peak memory of a censored total over generated records, on a local Dask cluster."""

import argparse
import time

import dask.array as da
from distributed import Client

import stablelik as sl
from harness import resident_bytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=float, default=1e9)
    records = int(parser.parse_args().records)

    values = da.random.default_rng(0).normal(0.5, 0.7, size=records, chunks=2_000_000)
    obs = sl.Observations.from_limits(values, lloq=0.0, below=values < 0)
    local = {"host": "127.0.0.1", "dashboard_address": None}
    with Client(n_workers=2, threads_per_worker=1, processes=True, **local) as client:
        start = time.perf_counter()
        total = sl.censored.loglik(obs, 0.5, 0.7).compute()
        seconds = time.perf_counter() - start
        peaks = [resident_bytes("VmHWM"), *client.run(resident_bytes, "VmHWM").values()]
    print(f"{records:,} records on 2 workers: {total / records:.6f} a record, in {seconds:.1f} s")
    print(f"the peak memories of the client and the workers add up to {sum(peaks) / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
