"""Print versions that pyproject.toml declares: its oldest or newest Python, or pip constraints."""

import re
import sys
import tomllib
from pathlib import Path

declared = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
project = declared["project"]
build = declared["build-system"]["requires"]
groups = [build, project["dependencies"], *project["optional-dependencies"].values()]
requirements = "\n".join(requirement for group in groups for requirement in group)
bounds = set(re.findall(r"^([\w-]+)(?:\[.*\])?>=([\w.]+)", requirements, re.MULTILINE))
pythons = re.findall(r"Python :: (3\.\d+)", "\n".join(project["classifiers"]))

answers = {
    "oldest-python": [project["requires-python"].removeprefix(">=")],
    "newest-python": pythons[-1:],
    "lowest-versions": sorted(f"{name}=={version}" for name, version in bounds),
    "build-requirements": build,
}
print(*answers[sys.argv[1]], sep="\n")
