"""The headers compile alone and without warnings, and link safely across instruction sets."""

import platform
import re
import subprocess

import pytest
from toolchain import ADAPTER, HERE, INCLUDES, ROOT, WARNINGS, run

import stablelik as sl

HEADERS = sorted((ROOT / "cpp/include/stablelik").rglob("*.hpp"))

both_compilers = pytest.mark.parametrize("compiler", ["g++", "clang++"])
x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")


def check_syntax(compiler, source, *flags):
    run(compiler, *flags, *WARNINGS, "-fsyntax-only", "-xc++", "-", input=source)


@both_compilers
@pytest.mark.parametrize("header", HEADERS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_header_compiles_alone(compiler, header):
    check_syntax(compiler, f'#include "{header}"\n', *INCLUDES)


@x86_only
@pytest.mark.parametrize(
    "command",
    [
        "g++ -std=c++20",
        "g++ -DANSWER_WITH_ARRAYS -fopenmp -march=skylake-avx512",
        "g++ -DANSWER_WITH_ARRAYS -march=sandybridge",
        "clang++ -DANSWER_WITH_ARRAYS -fopenmp",
        "clang++ -DANSWER_WITH_ARRAYS -march=skylake-avx512 -std=c++20",
    ],
)
def test_every_template_instantiates_without_warnings(command):
    compiler, *flags = command.split()
    check_syntax(compiler, f'#include "{ADAPTER}"\n', *INCLUDES, *flags)


def test_the_scalar_header_needs_only_the_standard_library():
    used = run("g++", *INCLUDES, "-fopenmp", "-M", HERE / "consumer/scalar.cpp")
    assert not re.search(r"xsimd|\bomp\.h", used)


@both_compilers
def test_fast_math_is_refused(compiler):
    command = [compiler, *INCLUDES, "-ffast-math", "-fsyntax-only", HERE / "consumer/scalar.cpp"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "stablelik needs IEEE arithmetic" in result.stderr


def functions_of(path):
    """The machine code of each function in an object, by its symbol."""
    listing = run("objdump", "--disassemble", "--no-show-raw-insn", path)
    return dict(re.findall(r"^[0-9a-f]+ <(\S+)>:\n((?:.+\n)+)", listing, re.MULTILINE))


@x86_only
@both_compilers
def test_two_instruction_sets_link_safely(compiler, tmp_path):
    """The linker keeps any one copy of a shared function, so none may use the wider set.

    Without optimisation nothing is inlined, and the most functions are shared.
    """
    wide, narrow, program = tmp_path / "wide.o", tmp_path / "narrow.o", tmp_path / "program"
    build = [compiler, *INCLUDES, "-O0", "-fopenmp", "-c", HERE / "one_target.cpp"]
    run(*build, "-DENTRY=wide", "-march=haswell", "-o", wide)
    run(*build, "-DENTRY=narrow", "-DWITH_MAIN", "-o", narrow)

    weak = set(re.findall(r" W (\S+)", run("nm", narrow)))
    using_avx = {name for name, code in functions_of(wide).items() if re.search(r":\s+v", code)}
    assert using_avx
    assert not using_avx & weak

    run(compiler, "-fopenmp", wide, narrow, "-o", program)
    # log Φ(−40) + log(Φ(10) − Φ(9)) + 2000 (log φ(0) + log tanh(1/2)), from mpmath.
    expected = "-4229.987391\n"
    assert run("qemu-x86_64", "-cpu", "qemu64", program) == expected  # A CPU without AVX.
    if sl.simd_target() != "baseline":
        assert run(program, "wide") == expected
