"""This module takes an earlier release from git, so that its processes can run beside today's."""

import subprocess
import sys
import tarfile
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from rig.servers import REPOSITORY, MissingProgram, program

RELEASED_COMMIT = "0ab5c19"
STORED_FORMATS = ["1cfeae3", RELEASED_COMMIT]  # What each of these releases stored must open.
SOURCE_FOLDERS = ("core", "api", "worker", "cli", "migrations")


@dataclass(frozen=True)
class SourceTree:
    """This is a copy of the product's source, which runs on this environment's dependencies."""

    folder: Path

    @property
    def python(self):
        path = ":".join(str(self.folder / name) for name in SOURCE_FOLDERS)
        return ["env", f"PYTHONPATH={path}", sys.executable]

    @property
    def command(self):
        return [*self.python, "-m", "stenopool_cli"]


def check_out(commit, folder):
    archive = [program("git"), "archive", commit, *SOURCE_FOLDERS, "helm", "docs", "README.md"]
    done = subprocess.run(archive, cwd=REPOSITORY, capture_output=True)
    if done.returncode:
        raise MissingProgram(f"commit {commit} is not in this clone's history")
    with tarfile.open(fileobj=BytesIO(done.stdout)) as files:
        files.extractall(folder, filter="data")
    return SourceTree(Path(folder))
