"""This module builds the project's packages, and installs them into new environments as users do."""

import shutil
import subprocess
import sys
import venv

from rig.servers import REPOSITORY, program, skip_if_missing


def run(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def build_wheel(project, folder):
    """Build the source distribution, and the wheel from that."""
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder / "dist", project)
    return next(folder.glob("dist/*.whl"))


def commit_copy(folder):
    """Commit the working tree to a new repository, and return the address that pip takes for it."""
    with skip_if_missing():
        git = [program("git"), "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    ignored = shutil.ignore_patterns(".*", "__pycache__")
    copy = shutil.copytree(REPOSITORY, folder / "repository", ignore=ignored)
    for action in (["init"], ["add", "."], ["commit", "-m", "All of it"]):
        run(*git, *action, cwd=copy)
    return f"git+{copy.as_uri()}"


def pip_install(folder, *arguments):
    """Install into a new environment that holds nothing else, not even pip."""
    venv.create(folder)
    run(sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "--no-compile", *arguments)
