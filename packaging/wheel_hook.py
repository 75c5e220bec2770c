"""Copies the manual into the wheel. An editable install reads `docs` in place, so it gets no copy."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ManualHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        docs = Path(self.root, "docs")
        for path in (*docs.glob("*.md"), docs / "images"):
            build_data["force_include"][str(path)] = f"dcod_resources/manual/{path.name}"
