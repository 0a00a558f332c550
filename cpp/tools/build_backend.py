"""scikit-build-core's backend, which also asks for jaxlib wherever jaxlib has a wheel.

jaxlib carries the header of XLA's foreign function interface; without it everything but
stablelik.jax is built. An environment marker cannot tell glibc from musl, so this compares tags.
"""

from typing import Any

from packaging.tags import sys_tags
from scikit_build_core import build
from scikit_build_core.build import *  # noqa: F403

LINUX = ("manylinux_2_27_x86_64", "manylinux_2_27_aarch64")
JAXLIB_TAGS = {
    f"{python}-{python}-{platform}"
    for python in ("cp311", "cp312", "cp313", "cp314", "cp315")
    for platform in (*LINUX, "macosx_11_0_arm64", "win_amd64")
} | {
    f"{python}-{python}t-{platform}" for python in ("cp313", "cp314", "cp315") for platform in LINUX
}


def _jaxlib() -> list[str]:
    return ["jaxlib>=0.8.1"] if JAXLIB_TAGS.intersection(map(str, sys_tags())) else []


def get_requires_for_build_wheel(config_settings: Any = None) -> list[str]:  # type: ignore[no-redef]
    return build.get_requires_for_build_wheel(config_settings) + _jaxlib()


def get_requires_for_build_editable(config_settings: Any = None) -> list[str]:  # type: ignore[no-redef]
    return build.get_requires_for_build_editable(config_settings) + _jaxlib()
