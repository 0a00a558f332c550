"""The installed stablelik's answers, through the calls that its tests make."""

from collections.abc import Callable

from adapter import answer

import stablelik as sl
from stablelik.accuracy._rows import Array, Row
from stablelik.accuracy.families import table


def output(row: Row, index: int) -> Callable[..., Array]:
    return lambda *args: row.call(*args)[index]


if __name__ == "__main__":
    answer(
        f"stablelik {sl.__version__} ({sl.simd_target()})",
        {name: output(row, i) for row in table() for i, name in enumerate(row.functions)},
    )
