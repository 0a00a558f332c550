"""Where the package keeps its C++ headers and its CMake package."""

from pathlib import Path

from . import _core

# They are installed beside the extension, which in an editable install is not beside this file.
_INSTALLED = Path(_core.__file__).parent


def get_include() -> str:
    """The folder to give a C++ compiler with ``-I``.

    It holds ``<stablelik/stablelik.hpp>``, ``<stablelik/array.hpp>`` and the xsimd that the package
    was built with, which is used where the compiler finds no xsimd 13 or newer of its own.

    >>> import os, stablelik as sl
    >>> os.path.basename(sl.get_include())
    'include'
    """
    return str(_INSTALLED / "include")


def get_cmake_dir() -> str:
    """The folder to give CMake as ``stablelik_DIR``, for ``find_package(stablelik)``.

    >>> import os, stablelik as sl
    >>> os.path.basename(sl.get_cmake_dir())
    'cmake'
    """
    return str(_INSTALLED / "cmake")
