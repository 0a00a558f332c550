"""Near-minimax polynomials and rationals whose coefficients are doubles."""

from collections.abc import Callable
from dataclasses import dataclass

import mpmath as mp

Function = Callable[[mp.mpf], mp.mpf]
NODES = 160
ITERATIONS = 24


@dataclass(frozen=True)
class Approximation:
    """Coefficients from the constant term up, and the worst weighted error at the nodes."""

    numerator: list[float]
    denominator: list[float]
    error: float


def chebyshev_nodes(low: float, high: float) -> list[mp.mpf]:
    middle, radius = (mp.mpf(low) + high) / 2, (mp.mpf(high) - low) / 2
    return [middle - radius * mp.cospi(mp.mpf(2 * i + 1) / (2 * NODES)) for i in range(NODES)]


def _horner(coefficients: list[mp.mpf], x: mp.mpf) -> mp.mpf:
    total = mp.mpf(0)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def _solve(gram: mp.matrix, fixed: dict[int, mp.mpf]) -> list[mp.mpf]:
    """Minimise c'Gc over the entries of c that are not fixed."""
    free = [i for i in range(gram.rows) if i not in fixed]
    solution = dict(fixed)
    if free:
        matrix = mp.matrix([[gram[i, j] for j in free] for i in free])
        right = mp.matrix([-mp.fsum(gram[i, j] * c for j, c in fixed.items()) for i in free])
        solution.update(zip(free, mp.lu_solve(matrix, right), strict=True))
    return [solution[i] for i in range(gram.rows)]


def fit(
    function: Function,
    weight: Function,
    nodes: list[mp.mpf],
    degree: int,
    denominator_degree: int = 0,
    denominator_constant: float = 1.0,
) -> Approximation:
    """Minimise the largest of weight * |N/D - function| over the nodes.

    Each pass solves the linearised problem N - function * D = 0 by least squares, divided by the
    last D (Loeb) and reweighted by the last errors (Lawson). The coefficients are then rounded to
    doubles one at a time, and those still free absorb each rounding.
    """
    values = [function(x) for x in nodes]
    weights = [weight(x) for x in nodes]
    columns = [[x**k for x in nodes] for k in range(degree + 1)]
    columns += [
        [-value * x**k for x, value in zip(nodes, values, strict=True)]
        for k in range(denominator_degree + 1)
    ]
    split = degree + 1
    fixed = {split: mp.mpf(denominator_constant)}

    def errors(c: list[mp.mpf]) -> list[mp.mpf]:
        return [
            abs(w * (_horner(c[:split], x) / _horner(c[split:], x) - value))
            for x, value, w in zip(nodes, values, weights, strict=True)
        ]

    emphasis = [mp.mpf(1)] * len(nodes)
    denominators = [(1 + abs(x)) ** denominator_degree for x in nodes]
    for iteration in range(ITERATIONS):
        rows = [mp.sqrt(e) * w / d for e, w, d in zip(emphasis, weights, denominators, strict=True)]
        scaled = [[r * v for r, v in zip(rows, column, strict=True)] for column in columns]
        gram = mp.matrix([[mp.fdot(a, b) for b in scaled] for a in scaled])
        c = _solve(gram, fixed)
        denominators = [abs(_horner(c[split:], x)) for x in nodes]
        if iteration >= 4:
            emphasis = [e * error for e, error in zip(emphasis, errors(c), strict=True)]
            total = mp.fsum(emphasis)
            emphasis = [e / total for e in emphasis]

    for index in sorted(range(len(c)), key=lambda i: i if i < split else i - split):
        fixed[index] = mp.mpf(float(c[index]))
        c = _solve(gram, fixed)
    rounded = [float(value) for value in c]
    return Approximation(rounded[:split], rounded[split:], float(max(errors(c))))
