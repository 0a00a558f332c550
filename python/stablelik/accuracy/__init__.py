"""The accuracy benchmark: one table of functions, named regions and exact references.

The same table drives the tests, the reference cases that other programs can answer, and the
accuracy page of the manual. Run ``python -m stablelik.accuracy --help`` for the commands.
"""

from importlib.util import find_spec

for _name in ("mpmath", "matplotlib", "tqdm"):
    if find_spec(_name) is None:
        raise ModuleNotFoundError(
            f"stablelik.accuracy needs {_name}: pip install 'stablelik[accuracy]'", name=_name
        )
