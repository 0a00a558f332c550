"""The catalogue's distributions of censored data."""

from typing import NamedTuple

from . import _core, links
from ._arguments import choose


class Distribution(NamedTuple):
    """Y = eta + scale * Z, or that for log Y if `logarithmic`, where Z follows the link."""

    link: links.Link
    logarithmic: bool


DISTRIBUTIONS: dict[str, Distribution] = {
    each["name"]: Distribution(links.get(each["link"]), each["logarithmic"])
    for each in _core.distributions
}


def distribution_name(dist: object) -> str:
    """The distribution's name in lower case."""
    return choose("dist", dist, {name: name for name in DISTRIBUTIONS})
