"""The accuracy table. Every module in this package adds its list `ROWS` to it."""

import importlib
import pkgutil

from .._rows import Row


def table() -> list[Row]:
    """Every row: the elementwise functions first, then the models by name."""
    first = ["special", "links"]
    others = [module.name for module in pkgutil.iter_modules(__path__) if module.name not in first]
    return [
        row for name in first + others for row in importlib.import_module(f"{__name__}.{name}").ROWS
    ]
