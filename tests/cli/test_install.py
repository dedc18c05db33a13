"""The package as users get it: installed outside the checkout."""

import re
import shutil
import sysconfig
import tomllib
from importlib.resources import files
from pathlib import Path
from zipfile import ZipFile

import pytest
import yaml

from rig import media, simulated_card
from rig.packages import build_wheel, commit_copy, pip_install, run
from rig.processes import Api, environment, stenopool
from rig.servers import REPOSITORY

# It loads the libraries as the engines do, and then asks for each by name as the runtimes will.
LOAD_LIBRARIES = """
import ctypes, pathlib, re, subprocess, onnxruntime
from stenopool_worker.engines.cuda import driver, runtimes
(card,) = driver.list_cards()
runtimes.prepare_ctranslate2(card)
ctypes.CDLL("libcublas.so.12").cublasCreate_v2
runtimes.prepare_onnx_runtime(card)
provider = pathlib.Path(onnxruntime.__file__).parent / "capi/libonnxruntime_providers_cuda.so"
for name in re.findall(r"NEEDED.*\\[(.+)]", subprocess.check_output(["readelf", "-d", provider], text=True)):
    ctypes.CDLL(name)
    print(name)
for part in ("graph", "ops", "cnn", "heuristic", "engines_precompiled", "engines_runtime_compiled"):
    ctypes.CDLL(next(provider.parents[2].glob(f"nvidia/cudnn/lib/libcudnn_{part}.so.9")))
"""


@pytest.fixture
def clip(tmp_path):
    return media.write(tmp_path / "clip.wav", media.lines(0, 1))


def test_the_chart_has_the_version_of_the_package():
    version = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    chart = yaml.safe_load((REPOSITORY / "helm/stenopool/Chart.yaml").read_text("utf-8"))
    assert (chart["version"], chart["appVersion"]) == (version, version), "Run `make chart-version`."


def test_the_dashboards_page_and_each_of_its_files_are_served(live_api):
    static = Path(files("stenopool_api.dashboard"), "static")
    names = [file.relative_to(static) for file in static.rglob("*.*")]
    assert Path("app.js") in names and "app.js" in live_api.get("/").text
    for name in names:
        assert live_api.get(f"/static/{name}").content == (static / name).read_bytes()


def test_serve_and_benchmark_work_from_a_git_address(base, tmp_path, clip):
    # The dependencies are borrowed. A path in a .pth file does not bring the editable install along.
    own = Path(sysconfig.get_path("purelib", vars={"base": tmp_path / "env"}))
    own.mkdir(parents=True)
    (own / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    flags = ["--ignore-installed", "--no-deps", "--no-build-isolation"]
    pip_install(tmp_path / "env", *flags, commit_copy(tmp_path))
    python, command = tmp_path / "env/bin/python", [tmp_path / "env/bin/stenopool"]
    assert run(python, "-c", "import stenopool; print(stenopool.__file__)", cwd=tmp_path).startswith(str(own))
    installed = {str(file.relative_to(own)) for file in own.glob("stenopool*/**/*") if file.is_file()}
    with ZipFile(build_wheel(REPOSITORY, tmp_path)) as archive:
        assert {
            name for name in installed ^ set(archive.namelist()) if not re.search("-info|pycache", name)
        } == set()

    with Api(environment(home=tmp_path / "home", models="base"), tmp_path, command) as api:
        assert all(api.get(path).is_success for path in ("/", "/static/app.js"))
        assert "weekly report" in api.transcript(api.submit(clip))["text"]
    quick = ["--batch-size", 1, "--seconds", 0]
    done = stenopool("benchmark", *quick, command=command, cwd=tmp_path, models="base", device="cpu")
    assert "× real time" in done.stdout and "STENOPOOL_BATCH_SIZE=1" in done.stdout, done.stderr


@pytest.mark.cuda_extra
def test_the_wheel_with_the_cuda_extra_has_every_library_and_works_on_a_cpu(
    base, cuda_folder, tmp_path, clip, monkeypatch, request
):
    request.addfinalizer(lambda: shutil.rmtree(tmp_path / "env", ignore_errors=True))  # It takes 4 GB.
    pins = [f"--constraint={REPOSITORY / name}" for name in ("constraints.txt", "constraints-cuda.txt")]
    pip_install(tmp_path / "env", *pins, f"{build_wheel(REPOSITORY, tmp_path)}[cuda]")

    simulated_card.list_cards_in_children(cuda_folder, monkeypatch)
    assert "libcudnn.so.9" in run(tmp_path / "env/bin/python", "-c", LOAD_LIBRARIES, cwd=tmp_path)
    # With all its libraries, CTranslate2 itself now finds that this driver can do nothing.
    done = stenopool(
        "transcribe", clip, command=[tmp_path / "env/bin/stenopool"], cwd=tmp_path, models="base"
    )
    assert "weekly report" in done.stdout and done.stderr.count("the CPU does the work. CUDA failed") == 1
