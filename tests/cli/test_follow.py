"""The loop that submits and follows jobs, with each of its callers."""

import subprocess
import sys
from itertools import count

import numpy as np
import pytest

import stenopool
from rig import media
from rig.processes import environment
from stenopool.client import Client
from stenopool.client.connection import Connection
from stenopool.formats import Style
from stenopool.options import JobOptions
from stenopool.storage.sources import Source
from stenopool_cli.transcribe.batch import BatchRun
from stenopool_cli.transcribe.outputs import Outputs
from stenopool_cli.transcribe.remote import RemoteBackend
from stenopool_worker.local.follow import follow

SILENCE = np.zeros(1600)


@pytest.fixture
def transcriber(engine, monkeypatch):
    monkeypatch.setattr("stenopool_worker.local.transcriber.load_engine", lambda settings, name: engine)
    with stenopool.Transcriber("base", language="en") as transcriber:
        yield transcriber


@pytest.fixture
def backend(idle_fleet):
    with Client(idle_fleet.api.url) as client:
        yield RemoteBackend(client, b"token")


def test_an_endless_iterable_is_read_only_64_sources_ahead(transcriber):
    numbers = count()
    results = transcriber.map((f"gone-{number}.wav" for number in numbers), return_exceptions=True)
    assert next(results).message.startswith("gone-0.wav")
    assert next(numbers) <= 64


def test_a_map_that_raises_leaves_no_job_and_no_copy(transcriber):
    with pytest.raises(stenopool.StenopoolError, match="gone"):
        list(transcriber.map(["gone.wav", SILENCE, SILENCE]))
    assert transcriber._runner.ledger.job_queries.page(1) == []
    assert [path for path in transcriber._folder.iterdir() if len(path.name) == 16] == []


def test_a_map_cannot_go_on_once_its_transcriber_is_closed(transcriber):
    results = transcriber.map(["gone.wav", SILENCE], return_exceptions=True)
    next(results)
    transcriber.close()
    with pytest.raises(stenopool.StenopoolError, match="has been closed"):
        next(results)


def test_a_job_that_is_deleted_on_the_server_ends_as_a_failure(idle_fleet, backend):
    job_id = backend.submit("a", Source(idle_fleet.put(media.SAMPLE)), JobOptions(), "key")

    def delete(in_flight):
        if not in_flight[0].outcome:
            backend.client.delete(job_id)

    ((_, outcome),) = follow(backend, [job_id], str, at_once=1, in_order=True, on_poll=delete)
    assert outcome.code == "job_not_found"


def test_a_batch_that_downloads_nothing_costs_no_request_for_an_entry(idle_fleet, backend, monkeypatch):
    idle_fleet.add_workers(1, "--role", "prepare", "--role", "deliver")
    silence = media.write(idle_fleet.folder / "silence.wav", media.silence(1))
    for number in range(12):
        idle_fleet.s3.client.upload_file(silence, idle_fleet.sources, f"in/{number}.wav")
    paths, send = [], Connection.send
    monkeypatch.setattr(Connection, "send", lambda *call, **how: paths.append(call[2]) or send(*call, **how))
    batch = BatchRun(backend, Outputs([], Style()), f"s3://{idle_fleet.sources}/in/", JobOptions()).collect()
    assert (batch.state, batch.counts["succeeded"]) == ("succeeded", 12)
    assert paths and [path for path in paths if path.startswith("jobs/")] == []


def test_the_command_imports_no_ledger_and_no_model_runtime_with_a_server(live_api, tmp_path):
    talk = media.write(tmp_path / "talk.wav", media.lines(0, 1))
    command = [sys.executable, "-X", "importtime", "-m", "stenopool_cli", "transcribe", talk]
    env = environment(server=live_api.url, api_key=live_api.key, home=tmp_path)
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "stenopool_worker.local.follow" in imported
    assert not imported & {"stenopool.ledger", "sqlalchemy", "numpy", "ctranslate2", "onnxruntime", "av"}


def test_a_bug_in_the_command_is_shown_with_its_cause_and_waits_for_no_thread():
    script = (
        "import threading, stenopool_cli.main as command\n"
        "threading.Thread(target=threading.Event().wait).start()\n"
        "command.app = lambda: {}['the cause']\n"
        "command.main()"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert done.returncode == 1 and "Traceback" in done.stderr and "KeyError: 'the cause'" in done.stderr


def test_a_bug_in_a_step_is_one_error_with_its_cause_and_is_not_tried_again(tiny, tmp_path):
    script = "import av, stenopool_cli.main as command\nav.open = lambda *_, **__: len(5)\ncommand.main()"
    command = [sys.executable, "-c", script, "transcribe", media.SAMPLE, "--model", "tiny"]
    done = subprocess.run(command, env=environment(home=tmp_path), capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("error:"), "Trying again" in done.stderr) == (1, 1, False)
    assert "has no len()" in done.stderr and "(internal_error)" in done.stderr
