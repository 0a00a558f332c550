"""What the C++ checks share. They are slow, so .ci/cpp runs them and a plain pytest does not."""

import platform
import shutil
import subprocess
import sys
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
MINGW = ["x86_64-w64-mingw32-g++-posix", "-static"]
#: Zig is Clang with the C and C++ libraries of many systems.
ZIG = [sys.executable, "-m", "ziglang", "c++"]
MUSL = [*ZIG, "-target", f"{platform.machine()}-linux-musl"]

x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
needs_cuda = pytest.mark.skipif(shutil.which("nvcc") is None, reason="nvcc is not installed")


def run(*command, **options):
    """The output of a command that must succeed."""
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, (result.stdout + result.stderr)[-4000:]
    return result.stdout


def launcher(compiler):
    wine = ["env", "WINEDEBUG=-all", "wine"]
    return {AARCH64[0]: ["qemu-aarch64"], MINGW[0]: wine}.get(compiler[0], [])
