"""The accuracy benchmark: one table of functions, named regions and exact references.

The same table drives the tests, the reference cases that other programs can answer, and the
accuracy page of the manual. Run ``python -m stablelik.accuracy --help`` for the commands.
"""

try:
    import mpmath  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "stablelik.accuracy needs mpmath: pip install 'stablelik[accuracy]'", name="mpmath"
    ) from error
