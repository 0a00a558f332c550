"""Where y-dependent effects give a level a negative width, so that exceedance curves cross."""

import numpy as np

from .._fit import Floats
from ._records import Records

_CHUNK = 2**17


def row_chunks(n_rows: int, n_columns: int) -> list[slice]:
    """Runs of rows whose blocks stay in the cache, or single rows."""
    size = max(1, _CHUNK // max(1, n_columns))
    return [slice(start, start + size) for start in range(0, n_rows, size)]


def find_crossing(intercepts: Floats, loadings: Floats, scores: Floats) -> tuple[int, int] | None:
    """A record and a level of negative width, when the ends are intercepts + loadings @ score."""
    if scores.size == 0 or len(intercepts) < 2:
        return None
    gaps, changes = -np.diff(intercepts), -np.diff(loadings, axis=0).T
    suspects = np.arange(len(scores))
    if scores.shape[1] == 1:  # widths are linear in the score, so its extremes decide
        suspects = np.array([scores.argmin(), scores.argmax()])
    for chunk in row_chunks(len(suspects), len(gaps)):
        widths = gaps + scores[suspects[chunk]] @ changes
        row, gap = np.unravel_index(widths.argmin(), widths.shape)
        if widths[row, gap] < 0:
            return int(suspects[chunk][row]), int(gap) + 1
    return None


def effect_factors(records: Records, parameters: Floats) -> tuple[Floats, Floats]:
    """The loadings of the intercepts and the scores of the records, as `find_crossing` takes."""
    if records.shape is not None:
        scores = records.effect_columns @ parameters[records.gamma_slice]
        return records.shape[:, np.newaxis], scores[:, np.newaxis]
    cuts = parameters[: records.n_cut_parameters].reshape(-1, records.cut_size)
    return cuts[:, 1:], records.effect_columns


def crossing_in_fit(records: Records, parameters: Floats) -> tuple[int, int] | None:
    return find_crossing(records.intercepts(parameters), *effect_factors(records, parameters))
