"""What the C++ checks share. They are slow, so .ci/cpp runs them and a plain pytest does not."""

import shutil
import subprocess
from pathlib import Path

import pytest

import stablelik as sl

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
ADAPTER = ROOT / "bench/accuracy/answer_stablelik.cpp"
EXAMPLE = ROOT / "examples/cpp/bql.cpp"

# The checkout's headers, and behind them the installed package's for its copy of xsimd.
INCLUDES = ["-std=c++17", f"-I{ROOT / 'cpp/include'}", f"-I{sl.get_include()}"]
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]
AARCH64 = ["aarch64-linux-gnu-g++", "-static", "-Wno-psabi"]


def run(*command, **options):
    """The output of a command that must succeed. A tool that is not installed skips the test."""
    if shutil.which(command[0]) is None:
        pytest.skip(f"{command[0]} is not installed")
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, (result.stdout + result.stderr)[-4000:]
    return result.stdout


def launcher(compiler):
    return ["qemu-aarch64"] if compiler[0] == AARCH64[0] else []
