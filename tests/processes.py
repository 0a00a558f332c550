"""Runs code in a process of its own, for what changes a whole process or may end it."""

import os
import subprocess
import sys
import textwrap


def run_python(code, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    return subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env=inherited | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )
