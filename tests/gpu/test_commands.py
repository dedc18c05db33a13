"""The commands meet cards that cannot work, and several simulated ones that can."""

import json
import re
import sqlite3

import psutil
import pytest

from rig import media, simulated_card
from rig.processes import COMMAND, Process, environment, stenopool
from rig.servers import eventually
from stenopool.errors import StenopoolError
from stenopool_cli.benchmark.measure import advise, check_against_cpu
from stenopool_cli.benchmark.trial import Trial
from stenopool_cli.benchmark.workload import Workload
from stenopool_cli.processes.child import start_child

pytestmark = pytest.mark.slow


@pytest.fixture
def clip(tmp_path):
    return media.write(tmp_path / "clip.wav", media.lines(0, 1))


def cards_of(process):
    workers = (child for child in process.children() if start_child.__module__ in child.cmdline())
    return {child.environ()["CUDA_VISIBLE_DEVICES"]: child for child in workers}


@pytest.mark.parametrize(
    ("driver", "remedy"),
    [({}, r"libcublasLt.so.12 cannot be loaded.*\[cuda\]"), ({"status": 803}, "combination.*nvidia-smi")],
)
def test_a_card_that_cannot_work_gives_one_warning_with_auto(
    tiny, cuda_folder, monkeypatch, clip, driver, remedy
):
    simulated_card.list_cards_in_children(cuda_folder, monkeypatch, **driver)
    done = stenopool("transcribe", clip, models="tiny")
    assert done.returncode == 0 and "weekly report" in done.stdout
    (warning,) = re.findall("warning: .*", done.stderr)
    assert re.search(f"the CPU does the work.*{remedy}", warning)


def test_it_fails_with_cuda_and_doctor_tries_each_card(tiny, cuda_folder, monkeypatch, clip):
    simulated_card.list_cards_in_children(cuda_folder, monkeypatch, version=12040, cards=2)
    done = stenopool("transcribe", clip, models="tiny", device="cuda")
    assert done.returncode == 1 and "driver 570 or later" in done.stderr and not done.stdout
    done = stenopool("doctor", models="tiny")
    assert done.returncode == 1 and len(re.findall("FAILED Model.*driver 570", done.stdout)) == 2


def test_doctor_transcribes_on_each_card(tiny, cuda_folder, monkeypatch):
    simulated_card.simulate_in_children(cuda_folder, monkeypatch, cards=2)
    done = stenopool("doctor", models="tiny")
    assert done.returncode == 0 and re.findall(r"transcribes the sample on GPU (\d)", done.stdout) == [
        "0",
        "1",
    ]


def test_a_worker_uses_every_card_and_replaces_a_cards_process(tiny, cuda_folder, new_fleet, monkeypatch):
    fleet = new_fleet(models="tiny", lease_seconds=4)
    simulated_card.simulate_in_children(cuda_folder, monkeypatch)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-a,GPU-b")

    def alive():
        return {w["id"] for w in fleet.api.get("/v1/workers").json()["data"] if w["device"] == "cuda"}

    (worker,) = fleet.add_workers(1)
    first = eventually(lambda: len(alive()) == 2 and alive(), 120)
    assert list(cards_of(worker)) == ["GPU-b"]
    cards_of(worker)["GPU-b"].kill()
    eventually(lambda: alive() - first, 120)
    child = cards_of(worker)["GPU-b"]
    worker.terminate()
    assert worker.wait(60) == 0 and not child.is_running() and worker.log.count("worker_stopped") == 2


def test_a_local_run_shares_a_recording_among_cards_and_leaves_no_process(
    tiny, cuda_folder, monkeypatch, tmp_path
):
    simulated_card.simulate_in_children(cuda_folder, monkeypatch, cards=2)
    talk = media.write(tmp_path / "talk.wav", media.lines(0, 1) + media.silence(6), repeats=60)
    env = environment(home=tmp_path, models="tiny", batch_size=1)

    def workers_with_results():
        with sqlite3.connect(f"file:{next(tmp_path.glob('runs/*/*.sqlite'))}?mode=ro", uri=True) as ledger:
            done = "SELECT count(DISTINCT worker) FROM steps WHERE kind GLOB 'transcribe*' AND state = 'done'"
            return ledger.execute(done).fetchone()[0]

    with Process([*COMMAND, "transcribe", talk, "--language", "en"], env, tmp_path) as command:
        eventually(lambda: workers_with_results() == 2, 180, (StopIteration, sqlite3.OperationalError))
        child = cards_of(command)["1"]
    eventually(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)


def test_the_benchmark_checks_a_card_against_the_cpu_and_then_measures_it(
    tiny, cuda_folder, monkeypatch, clip
):
    simulated_card.simulate_in_children(cuda_folder, monkeypatch)
    done = stenopool("benchmark", clip, "--model", "tiny", "--batch-size", 1, "--seconds", 0, "--json")
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    ((model,), (trial,)) = report["models"], report["models"][0]["trials"]
    assert report["hardware"]["gpus"][0]["name"] == "Simulated card" and model["unlike_cpu"] < 0.05
    assert (trial["windows"], trial["gpu_busy"], trial["gpu_peak_bytes"]) == (3, 0.9, 3000 * 2**20)
    assert trial["speed"] * trial["seconds"] == pytest.approx(3 * media.lines(0, 1).seconds, rel=0.15)
    assert set(trial["stage_shares"]) == {"fetch", "features", "encode", "decode", "align", "words", "commit"}
    assert sum(trial["stage_shares"].values()) == pytest.approx(1, abs=0.01)
    assert model["advice"]["settings"] == {"STENOPOOL_DEVICE": "cuda", "STENOPOOL_BATCH_SIZE": "1"}


def test_the_benchmark_refuses_garbled_text_and_advises_the_smallest_batch_that_is_nearly_the_best():
    with pytest.raises(StenopoolError, match="unlike the CPU"):
        check_against_cpu("!!!! the the the", media.lines().text)
    speeds = {8: 500, 16: 960, 32: 1000, 64: 2000}
    trials = [
        Trial(size, 9, 1, speed, 2**30, None, None, None, size == 64, {}) for size, speed in speeds.items()
    ]
    advice = advise("cuda", trials, Workload([], prepare_speed=240))
    assert (advice.settings["STENOPOOL_BATCH_SIZE"], advice.speed, advice.prepare_cores) == ("16", 960, 4)


@pytest.mark.parametrize(("name", "cause"), [("silence.wav", "no speech"), ("notes.wav", "notes.wav: ")])
def test_the_benchmark_names_what_is_wrong_with_its_audio(tmp_path, name, cause):
    media.write(tmp_path / "silence.wav", media.silence(2))
    (tmp_path / "notes.wav").write_text("These are notes.")
    done = stenopool("benchmark", tmp_path / name)
    assert done.returncode == 1 and cause in done.stderr and "Traceback" not in done.stderr
