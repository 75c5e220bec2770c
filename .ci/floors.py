"""Prints the lowest version that pyproject.toml allows of each dependency, as constraints for pip."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
for requirements in (project["dependencies"], *project["optional-dependencies"].values()):
    for requirement in requirements:
        if not requirement.startswith("dcod["):
            floor = re.match(r"([\w-]+)>=([\w.]+)", requirement)
            assert floor, f"{requirement} states no lowest version"
            print(*floor.groups(), sep="==")
