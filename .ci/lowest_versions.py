"""Print pip constraints that hold each requirement of pyproject.toml to its lower bound."""

import re
import tomllib
from pathlib import Path

declared = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
extras = declared["project"]["optional-dependencies"].values()
groups = [declared["build-system"]["requires"], declared["project"]["dependencies"], *extras]
for requirement in sorted({requirement for group in groups for requirement in group}):
    if bound := re.match(r"([\w-]+)(?:\[.*\])?>=([\w.]+)", requirement):
        print(f"{bound[1]}=={bound[2]}")
