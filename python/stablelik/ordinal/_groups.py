"""Group labels, and the quadrature rule for a random intercept."""

import operator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from numpy.typing import NDArray

from .. import _core
from .._errors import DomainError
from .._fit import Floats
from .._fit._columns import refuse_column_name, refuse_entry
from ._records import Indices, Records

_MAX_NODES = 100


@dataclass(frozen=True)
class Grouping:
    """Group g holds the records members[starts[g]:starts[g + 1]]; `codes` is each record's g."""

    codes: Indices
    starts: Indices
    members: Indices
    nodes: Floats
    log_weights: Floats

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def first_members(self) -> Indices:
        return self.members[self.starts[:-1]]

    @cached_property
    def modes(self) -> Floats:
        """Each group's latest mode, in standard deviations: where the next search starts."""
        return np.zeros(len(self))


@dataclass(frozen=True)
class Coupling:
    """What the groups add to the records' own information (see ordinal_groups.hpp).

    The last parameter is the standard deviation: `sigma_row` is its row, less the base's entry.
    """

    records: Records
    grouping: Grouping
    factors: Floats
    reflected: Floats
    sigma_row: Floats

    def __call__(self, vector: Floats) -> Floats:
        product: Floats = self.sigma_row * vector[-1]
        product[-1] = self.sigma_row @ vector
        movements = self.records.movements(vector)
        slopes = _core.ordinal_couple(self.grouping, self.factors, self.reflected, movements)
        product[:-1] += self.records.pull_back(slopes)
        return product


def read_labels(name: str, labels: Any, n_records: int) -> tuple[NDArray[Any], Indices]:
    """The distinct labels in ascending order, and each record's position among them."""
    if np.ma.is_masked(labels):
        refuse_entry(name, int(np.ma.getmaskarray(labels).argmax()), "masked")
    # NumPy would turn a list of texts with a NaN in it into texts.
    values = np.asarray(labels, dtype=object if isinstance(labels, list | tuple) else None)
    values = np.broadcast_to(values, n_records) if values.ndim == 0 else values
    if values.shape != (n_records,):
        raise DomainError(f"{name} has shape {values.shape}, but there are {n_records} records.")
    if values.dtype == object:
        return _read_objects(name, values.tolist())
    missing = values != values
    if missing.any():
        refuse_entry(name, int(missing.argmax()), values[missing][0])
    return np.unique(values, return_inverse=True)


def _read_objects(name: str, values: list[Any]) -> tuple[NDArray[Any], Indices]:
    """Hashing Python objects is far quicker than sorting them all."""
    distinct = dict.fromkeys(values)
    for label in distinct:
        # pandas' NA is neither equal nor unequal to itself.
        if label is None or str(label == label) != "True":
            refuse_entry(name, next(i for i, entry in enumerate(values) if entry is label), label)
    try:
        ascending = sorted(distinct)
    except TypeError as error:
        raise DomainError(f"{name} mixes labels of different types: {error}.") from None
    positions = {label: index for index, label in enumerate(ascending)}
    codes = np.fromiter(map(positions.__getitem__, values), np.intp, len(values))
    is_number = all(isinstance(label, int | float | np.number) for label in ascending)
    return np.array(ascending) if is_number else np.fromiter(ascending, object), codes


def read_groups(
    groups: Any, order: Indices, n_records: int, n_nodes: int
) -> tuple[NDArray[Any], Grouping]:
    """The labels of the groups that have weight, and the grouping of the records in `order`."""
    if not 1 <= operator.index(n_nodes) <= _MAX_NODES:
        raise DomainError(f"nodes is {n_nodes}: it must lie between 1 and {_MAX_NODES}.")
    refuse_column_name("groups", groups)
    labels, codes = read_labels("groups", groups, n_records)
    codes = codes[order]
    sizes = np.bincount(codes, minlength=len(labels))
    used = sizes > 0
    if used.sum() < 2:
        raise DomainError("groups has a single group: a random intercept needs at least two.")
    codes = (np.cumsum(used) - 1)[codes]
    starts = np.concatenate([[0], np.cumsum(sizes[used])])
    nodes, weights = hermegauss(n_nodes)
    log_weights = np.log(weights / weights.sum()) + nodes**2 / 2
    members = np.argsort(codes * len(codes) + np.arange(len(codes)))
    return labels[used], Grouping(codes, starts, members, nodes, log_weights)
