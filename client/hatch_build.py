"""This build hook takes the package from core. A symbolic link would break in a checkout on Windows."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class IncludeCore(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # A source distribution already holds its own copy.
        if not Path(self.root, "stenopool").exists():
            build_data["force_include"]["../core/stenopool"] = "stenopool"
