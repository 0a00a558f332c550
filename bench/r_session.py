"""An R process that holds a benchmark's data and times its own calls."""

import os
import subprocess
import tempfile
import weakref
from pathlib import Path
from typing import Any

import numpy as np

from harness import Seconds


class RSession:
    """Runs `setup` with each array as a numeric vector or matrix of its name.

    Raises OSError if Rscript is not on the PATH or the setup fails, as a missing package makes it.
    """

    def __init__(self, setup: str, **arrays: Any) -> None:
        loop = 'input <- file("stdin", "r"); while (length(line <- readLines(input, 1))) '
        self._process = subprocess.Popen(
            ["Rscript", "-e", loop + 'cat(eval(parse(text = line)), "\\n")'],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            bufsize=1,
            env={**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        )
        weakref.finalize(self, self._process.communicate)
        with tempfile.TemporaryDirectory() as folder:
            for name, array in arrays.items():
                path = Path(folder, name)
                np.asarray(array, np.float64).T.tofile(path)
                values = f'readBin("{path.as_posix()}", "double", {np.size(array)})'
                shaped = f"matrix({values}, {len(array)})" if np.ndim(array) == 2 else values
                self.number(f"{name} <- {shaped}; 0")
        self.number(f"{setup}; 0")

    def number(self, code: str) -> float:
        """The value of one line of R."""
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        print(code, file=self._process.stdin)
        answer = self._process.stdout.readline()
        if not answer:
            raise OSError(f"R stopped at: {code}")
        return float(answer)

    def time(self, code: str) -> Seconds:
        return Seconds(
            self.number(f'began <- Sys.time(); {code}; as.numeric(Sys.time() - began, "secs")')
        )
