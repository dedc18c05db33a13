"""The package stenopool-client, alone in a clean environment."""

import json
import subprocess
import sysconfig
import tomllib
from pathlib import Path
from zipfile import ZipFile

import pytest

from rig import media
from rig.packages import build_wheel, commit_copy, pip_install
from rig.servers import REPOSITORY

pytestmark = pytest.mark.slow

CLIENT = REPOSITORY / "client"
PINS = f"--constraint={REPOSITORY / 'constraints.txt'}"

SUBMIT = """
import sys
from stenopool import Client
with Client(*sys.argv[1:3]) as client:
    print(client.transcript(client.wait(client.submit(sys.argv[3]), timeout=300)).text)
"""

RENDER = """
import sys, typing
from stenopool import load_transcript
from stenopool.formats import TextFormatName
for name in set(typing.get_args(TextFormatName)) - {"ttml", "ass", "eaf", "textgrid"}:
    load_transcript(sys.argv[1]).render(name)
print(load_transcript(sys.argv[1]).render("srt"))
"""


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]


def package_files(folder):
    return {
        file.relative_to(folder).as_posix(): file.read_bytes()
        for file in folder.glob("stenopool/**/*.*")
        if file.suffix != ".pyc"
    }


def site_packages(env):
    return Path(sysconfig.get_path("purelib", vars={"base": env}))


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build_wheel(CLIENT, tmp_path_factory.mktemp("built"))


@pytest.fixture(scope="module")
def env(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("env")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONPATH", raising=False)
        pip_install(folder, PINS, "--compile", wheel)
    return folder


@pytest.fixture
def python(env, tmp_path):
    """Run code in the client's environment, which `-I` keeps from seeing any other."""

    def run_code(code, *arguments):
        command = [env / "bin/python", "-I", "-c", code, *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run_code


@pytest.fixture(scope="module")
def saved(live_api, tmp_path_factory):
    """Save a real transcript, with a segment corrected to Japanese, whose lines break by their own rules."""
    file = tmp_path_factory.mktemp("saved") / "clip.json"
    transcript = live_api.transcript(
        live_api.submit(media.write(file.with_suffix(".wav"), media.lines(0, 1)))
    )
    transcript["language"] = transcript["segments"][0]["language"] = "ja"
    transcript["segments"][0]["text"] = "おはようございます。これは港の事務所からの今週の報告です。"
    file.write_text(json.dumps(transcript))
    return file


def test_it_submits_a_job_and_reads_its_transcript(python, live_api, tmp_path):
    done = python(SUBMIT, live_api.url, live_api.key, media.write(tmp_path / "clip.wav", media.lines(0, 1)))
    assert "weekly report" in done.stdout, done.stderr


def test_it_takes_under_50_mb_with_its_dependencies_and_their_bytecode(env):
    assert list(site_packages(env).glob("stenopool/__pycache__/*.pyc"))
    assert sum(file.stat().st_size for file in site_packages(env).rglob("*")) < 50e6


def test_every_public_module_can_be_imported(python):
    modules = "batch, client, edits, errors, events, job, options, tenant, transcript, webhook"
    assert python(f"from stenopool import {modules}").stderr == ""


def test_a_track_can_be_chosen_by_its_language_tag(python):
    done = python("from stenopool import JobOptions; print(JobOptions(track='ger').track)")
    assert done.stdout == "de\n", done.stderr


def test_a_saved_transcript_is_rendered_in_every_format_that_needs_no_library(python, saved):
    done = python(RENDER, saved)
    assert "おはようございます" in done.stdout, done.stderr


@pytest.mark.parametrize(
    ("name", "package"), [("docx", "python-docx"), ("ttml", "ttconv"), ("eaf", "pympi-ling")]
)
def test_a_format_that_needs_a_library_names_what_to_install(python, saved, name, package):
    done = python(f"import sys, stenopool; stenopool.load_transcript(sys.argv[1]).render('{name}')", saved)
    assert done.stderr.endswith(f"pip install {package}\n")


@pytest.mark.parametrize("name", ["transcribe", "Transcriber"])
def test_transcribing_without_a_server_names_what_to_install(python, name):
    assert "install stenopool in place of stenopool-client" in python(f"from stenopool import {name}").stderr


def test_the_wheel_has_the_files_and_the_version_of_the_full_package(wheel, tmp_path):
    with ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    assert package_files(tmp_path) == package_files(REPOSITORY / "core")
    assert wheel.name.startswith(f"stenopool_client-{project(REPOSITORY)['version']}-")


@pytest.mark.parametrize("origin", ["clone", "git address"])
def test_it_installs_without_a_source_distribution(origin, tmp_path):
    source = CLIENT if origin == "clone" else f"{commit_copy(tmp_path)}#subdirectory=client"
    pip_install(tmp_path / "env", "--no-deps", source)
    assert package_files(site_packages(tmp_path / "env")) == package_files(REPOSITORY / "core")


def test_its_dependencies_have_the_bounds_of_the_full_package():
    assert set(project(CLIENT)["dependencies"]) <= set(project(REPOSITORY)["dependencies"])
