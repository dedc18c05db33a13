"""Raw words and audio are kept no longer than they are of use."""

from datetime import timedelta
from pathlib import Path

import pytest

from rig import media
from rig.local_server import LocalServer, matches_text
from rig.replies import refusal
from rig.servers import eventually
from rig.written import finished_job, whole_database
from stenopool.ledger.schema import attachments
from stenopool.settings import Settings
from stenopool_worker.runtime.maintenance import GarbageCollector

SPEECH = media.lines(0, 1)


def uploads(server):
    return [file for file in server.settings.home.rglob("uploads/job_*/*") if file.is_file()]


def collect(server, **settings):
    GarbageCollector(server.ledger, server.storage, Settings(**settings))()


@pytest.fixture
def failing(engine, tmp_path):
    """Give a server whose jobs that redact names fail after they have been transcribed."""
    with LocalServer(tmp_path, engine, entity_model=str(tmp_path / "absent")) as server:
        yield server


def uploaded(server, path="/v1/jobs", **fields):
    audio = media.write(server.settings.home / "talk.wav", SPEECH).read_bytes()
    return server.api.post(path, files={"file": ("talk.wav", audio)}, data={"language": "en", **fields})


def test_a_failed_job_keeps_its_raw_words_and_upload_for_a_week_and_no_longer(failing):
    reply = uploaded(failing, redact="name", redact_terms="zebra", prompt="Quentin")
    assert failing.wait_until_ended(reply.headers["location"])["state"] == "failed"
    for days, is_kept in [(7, True), (1e-9, False)]:
        collect(failing, raw_retention_days=days)
        stored = whole_database(failing.ledger.database)
        assert [word in stored for word in ("weekly", "zebra", "quentin")] == [is_kept] * 3
        assert bool(uploads(failing)) == is_kept


def test_a_job_whose_raw_words_were_dropped_starts_over_when_it_is_retried(failing, monkeypatch):
    job = failing.ended(failing.submit(SPEECH, language="en", redact="name"))
    collect(failing, raw_retention_days=1e-9)
    monkeypatch.setattr("stenopool_worker.steps.redaction.finalize.load_entity_tagger", lambda _: None)
    monkeypatch.setattr("stenopool_worker.redaction.redactor.Redactor._findings", lambda *_: [])
    failing.ledger.jobs.retry(job.id)
    assert failing.ended(job.id).state == "succeeded"
    assert matches_text(failing.ledger.job_queries.transcript(job.id), SPEECH.text, wer=15)


def test_the_prompt_and_vocabulary_of_a_job_that_redacts_are_in_no_reply_and_not_kept(failing):
    reply = uploaded(failing, redact="card", prompt="Quentin", vocabulary="Zebedee")
    ended = failing.wait_until_ended(reply.headers["location"])
    seen = f"{reply.text} {ended} {whole_database(failing.ledger.database)}".lower()
    assert ended["state"] == "succeeded" and "quentin" not in seen and "zebedee" not in seen


def test_a_hidden_prompt_that_is_sent_back_is_refused(failing):
    assert refusal(uploaded(failing, prompt="(hidden)"))[:2] == (400, "invalid_option")


def test_the_audio_of_an_openai_request_goes_once_its_retries_are_past(failing):
    assert uploaded(failing, "/v1/audio/transcriptions", model="whisper-1").status_code == 200
    kept = failing.wait_until_ended(uploaded(failing).headers["location"])["id"]
    collect(failing)
    assert len(uploads(failing)) == 2
    eventually(lambda: collect(failing, lease_seconds=1) or len(uploads(failing)) == 1)
    assert uploads(failing)[0].parent.name == kept


@pytest.mark.parametrize("how", ["delete", "redact"])
def test_words_leave_sqlites_files_at_once(client, manual_worker, ledger, how):
    if not ledger.database.is_sqlite:
        pytest.skip("Postgres keeps dead rows until its vacuum.")
    job_id, file = (
        finished_job(manual_worker, "The swordfish swims."),
        Path(ledger.database.engine.url.database),
    )

    def is_on_disk():
        return any(b"wordfish" in own.read_bytes() for own in file.parent.glob(f"{file.name}*"))

    assert client.get("/v1/search", params={"q": "swordfish"}).json()["data"] and is_on_disk()
    if how == "delete":
        client.delete(f"/v1/jobs/{job_id}")
    else:
        edits = [{"op": "redact", "start": 1.25, "end": 1.5}]
        client.post(f"/v1/jobs/{job_id}/edits", json={"revision": 0, "edits": edits}).raise_for_status()
    assert not is_on_disk()


def test_a_batch_that_has_succeeded_forgets_its_prompt(manual_worker, ledger):
    batch = manual_worker.listed(["a.wav"], prompt="Quentin", redact_terms="zebra")
    manual_worker.succeed_next()
    assert ledger.batches.read(batch).options.prompt == "(hidden)"


def test_a_batch_that_has_failed_keeps_its_prompt_and_terms_only_for_a_time(manual_worker, ledger):
    batch = manual_worker.listed(["a.wav"], prompt="Quentin", redact_terms="zebra")
    manual_worker.fail_next()
    for days, kept in [(7, ("Quentin", 1)), (0, ("(hidden)", 0))]:
        ledger.batches.forget_secrets(timedelta(days))
        assert (ledger.batches.read(batch).options.prompt, manual_worker.count(attachments)) == kept
