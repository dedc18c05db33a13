"""The package as users get it: installed outside the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.rig import media
from tests.rig.processes import Api, environment, stenopool
from tests.rig.servers import REPOSITORY


def run(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def wheel(tmp_path):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", REPOSITORY)
    return next(tmp_path.glob("dist/*.whl"))


def git_url(tmp_path):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    copy = shutil.copytree(
        REPOSITORY, tmp_path / "repository", ignore=shutil.ignore_patterns(".*", "__pycache__")
    )
    for action in (["init"], ["add", "."], ["commit", "-m", "All of it"]):
        run("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *action, cwd=copy)
    return f"git+{copy.as_uri()}"


@pytest.mark.usefixtures("base")
@pytest.mark.parametrize("package", [wheel, git_url])
def test_transcribe_and_serve_work_outside_the_checkout(tmp_path, package):
    venv.create(tmp_path / "env", with_pip=True)
    python, command = tmp_path / "env/bin/python", [tmp_path / "env/bin/stenopool"]
    # The dependencies are borrowed. A path in a .pth file does not bring the editable install along.
    own = Path(run(python, "-c", "import site; print(site.getsitepackages()[0])").strip())
    (own / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    run(
        python,
        "-m",
        "pip",
        "install",
        "--ignore-installed",
        "--no-deps",
        "--no-build-isolation",
        package(tmp_path),
    )
    assert run(python, "-c", "import stenopool; print(stenopool.__file__)", cwd=tmp_path).startswith(str(own))
    clip = media.write(tmp_path / "clip.wav", media.lines(0, 1))
    assert (
        "weekly report" in stenopool("transcribe", clip, command=command, cwd=tmp_path, models="base").stdout
    )
    with Api(environment(home=tmp_path / "home", models="base"), tmp_path, command) as api:
        assert all(api.get(path).is_success for path in ("/", "/static/app.js"))
        assert "weekly report" in api.transcript(api.submit(clip))["text"]
