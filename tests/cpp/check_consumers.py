"""An outside project builds against stablelik by each route, and so does the manual's example."""

import shutil
from pathlib import Path

import pytest
from toolchain import EXAMPLE, HERE, ROOT, WARNINGS, run

import stablelik as sl

SCALAR_OUTPUT = f"{sl.__version__} {sl.__version__} -804.6084420138\n"
# From mpmath.
EXAMPLE_OUTPUT = """\
log_ndtr(-40) = -804.6084420138
narrow cell   = -46.9706403931
loglik        = -12.2807728174
"""
NO_PYTHON = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("Python", "Python3")]


def consumer(build, route, source, *options):
    settings = [f"-DROUTE={route}", f"-DSOURCE={source}", f"-DREPOSITORY={ROOT}", *NO_PYTHON]
    run("cmake", "-S", HERE / "consumer", "-B", build, *settings, *options)
    run("cmake", "--build", build)
    return run(build / "consumer")


@pytest.fixture(scope="module")
def own_xsimd(tmp_path_factory):
    """A folder with xsimd as its makers lay it out, and a mark to tell it from the wheel's."""
    folder = tmp_path_factory.mktemp("own")
    shutil.copytree(Path(sl.get_include(), "stablelik/bundled/xsimd"), folder / "xsimd")
    for header in folder.rglob("*.hpp"):
        text = header.read_text(encoding="utf-8").replace("stablelik/bundled/", "")
        header.write_text(f"#define OWN_XSIMD\n{text}", encoding="utf-8")
    return folder


def test_find_package_after_an_install_that_was_moved(tmp_path, own_xsimd):
    run("cmake", "-S", ROOT, "-B", tmp_path / "build", *NO_PYTHON)
    run("cmake", "--install", tmp_path / "build", "--prefix", tmp_path / "first")
    prefix = f"-DCMAKE_PREFIX_PATH={(tmp_path / 'first').rename(tmp_path / 'moved here')}"
    assert consumer(tmp_path / "a", "find_package", "scalar.cpp", prefix) == SCALAR_OUTPUT
    xsimd = f"-DCMAKE_CXX_FLAGS=-I{own_xsimd}"
    assert consumer(tmp_path / "b", "find_package", "threads.cpp", prefix, xsimd) == "2\n"


def test_add_subdirectory(tmp_path):
    assert consumer(tmp_path, "add_subdirectory", "scalar.cpp") == SCALAR_OUTPUT


def test_fetch_content(tmp_path, own_xsimd):
    xsimd = f"-DSTABLELIK_XSIMD_INCLUDE={own_xsimd}"
    assert consumer(tmp_path, "FetchContent", EXAMPLE, xsimd) == EXAMPLE_OUTPUT


@pytest.mark.parametrize(("openmp", "threads"), [("ON", "2\n"), ("OFF", "1\n")])
def test_the_wheels_cmake_package(tmp_path, openmp, threads):
    options = [f"-Dstablelik_DIR={sl.get_cmake_dir()}", f"-DSTABLELIK_OPENMP={openmp}"]
    assert consumer(tmp_path, "find_package", "threads.cpp", *options) == threads


def test_the_manuals_example_builds_with_the_wheels_headers_alone(tmp_path):
    page = (ROOT / "docs/cpp.md").read_text(encoding="utf-8")
    assert f"```cpp\n{EXAMPLE.read_text(encoding='utf-8')}```" in page
    assert EXAMPLE_OUTPUT in page
    program = tmp_path / "example"
    run("g++", "-std=c++17", "-O2", *WARNINGS, f"-I{sl.get_include()}", EXAMPLE, "-o", program)
    assert run(program) == EXAMPLE_OUTPUT


def macros_with(folder):
    """The macros after array.hpp, with `folder` searched after the wheel's, as /usr/include is."""
    command = ["g++", "-std=c++17", f"-I{sl.get_include()}", "-isystem", folder, "-dM", "-E"]
    return run(*command, HERE / "consumer/threads.cpp")


def test_a_consumers_own_xsimd_comes_first(own_xsimd):
    assert "#define OWN_XSIMD" in macros_with(own_xsimd)


def test_an_xsimd_that_is_too_old_is_passed_over(tmp_path):
    (tmp_path / "xsimd/config").mkdir(parents=True)
    for header in ("xsimd.hpp", "config/xsimd_config.hpp"):
        (tmp_path / "xsimd" / header).write_text("#error too old\n")
    assert "#define XSIMD_VERSION_MAJOR" in macros_with(tmp_path)
