"""The optional packages that these tests need."""

import importlib
import os

import pytest


def need(module):
    """The module. Without it the tests skip or, under STABLELIK_REQUIRE_EXTRAS, fail."""
    if os.environ.get("STABLELIK_REQUIRE_EXTRAS"):
        return importlib.import_module(module)
    return pytest.importorskip(module, exc_type=ImportError)
