"""Stored results: the number of their format, and opening those of any release."""

import os
from typing import Any

from . import _format1

#: Raise it, and add a migration, with any change to what a pickle holds.
FORMAT = 2


def load(path: str | os.PathLike[str]) -> Any:
    """Open a pickle of `Observations` or fits, in any container, that any release has written.

    A restored fit keeps its stored estimates. Like `pickle.load`, this can run any code that the
    file names, so open only files that you trust.

    >>> import pathlib, pickle, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "fits.pickle")
    ...     _ = path.write_bytes(pickle.dumps({"pain": sl.ordinal.fit([1, 2, 2, 5])}))
    ...     sl.load(path)["pain"].levels
    array([1, 2, 5])
    """
    with open(path, "rb") as file:
        return _format1.Unpickler(file).load()


def read_state(kind: str, state: Any) -> dict[str, Any]:
    """What a pickle holds of the public class named `kind`, in today's format."""
    if not (isinstance(state, dict) and "format" in state):
        return _format1.MIGRATIONS[kind](state)
    if state["format"] > FORMAT:
        raise ValueError(
            f"This {kind} was stored in format {state['format']}, by a newer release of "
            f"stablelik. This one opens formats up to {FORMAT}."
        )
    return state
