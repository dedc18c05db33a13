"""A voice is enrolled once, and named in later recordings of the same tenant only."""

import json

import pytest

from rig import media
from rig.local_server import LocalServer, codes
from rig.processes import stenopool
from rig.replies import refusal
from stenopool.parsing.speakers import as_data_url
from stenopool.pipeline.enrolment import LibraryEntry


@pytest.fixture(scope="module")
def files(voices, tmp_path_factory):
    folder = tmp_path_factory.mktemp("voices")
    made = {name: media.write(folder / f"{name}.flac", own[1].between(0, 12)) for name, own in voices.items()}
    talk = voices["Ada"][2].between(0, 8) + voices["Cal"][2].between(0, 8)
    later = voices["Cal"][3].between(0, 8) + voices["Bea"][2].between(0, 8)
    return made | {
        name: media.write(folder / f"{name}.flac", s) for name, s in [("talk", talk), ("later", later)]
    }


@pytest.fixture
def server(engine, speaker_models, tmp_path):
    with LocalServer(tmp_path, engine, embedding_model=str(media.EMBEDDING_MODEL), api_key="root") as running:
        running.api.headers["Authorization"] = "Bearer root"
        yield running


def as_tenant(server, name):
    return {"Authorization": f"Bearer {server.ledger.tenants.create_key(name)[1]}"}


def enrol(server, name, *paths, **more):
    parts = [("samples", (path.name, path.read_bytes())) for path in paths]
    return server.api.post("/v1/speakers", data={"name": name}, files=parts, **more)


def names(server, recording):
    return [s.name for s in server.transcribe(recording, language="en", speaker_library=True).speakers]


def test_an_enrolled_voice_is_named_and_any_other_keeps_its_letter(server, files):
    replies = [enrol(server, name, files[name]) for name in ("Cal", "Dan")]
    assert [(reply.status_code, reply.json()["state"]) for reply in replies] == [(201, "enrolled")] * 2
    assert names(server, files["talk"]) == ["A", "Cal"]


@pytest.mark.parametrize("options", [{}, {"redact": "card"}])
def test_a_speaker_of_a_finished_job_is_enrolled(server, files, options):
    job = server.ended(server.submit(files["talk"], language="en", speakers="auto", **options))
    reply = server.api.post("/v1/speakers", json={"name": "Cal", "job": job.id, "speaker": "B"})
    assert reply.status_code == 201 and names(server, files["later"]) == ["Cal", "A"]


def test_the_library_is_not_used_unless_a_job_asks_for_it(server, files):
    enrol(server, "Cal", files["Cal"])
    assert [s.name for s in server.transcribe(files["talk"], language="en", speakers="auto").speakers] == [
        "A",
        "B",
    ]


def test_another_tenant_neither_sees_nor_uses_nor_deletes_a_voice(server, files):
    own, other = as_tenant(server, "sales"), as_tenant(server, "support")
    place = enrol(server, "Cal", files["Cal"], headers=own).headers["location"]
    assert server.api.get("/v1/speakers", headers=other).json()["data"] == []
    assert [send(place, headers=other).status_code for send in (server.api.get, server.api.delete)] == [
        404,
        404,
    ]
    assert names(server, files["talk"]) == ["A", "B"]


def test_another_tenants_job_cannot_be_enrolled_from(server, files):
    job = server.ended(server.submit(files["talk"], language="en", speakers="auto"))
    body = {"name": "Cal", "job": job.id, "speaker": "B"}
    assert server.api.post("/v1/speakers", json=body, headers=as_tenant(server, "sales")).status_code == 404


def stored_bytes(server):
    return b"".join(file.read_bytes() for file in server.settings.home.glob("ledger.sqlite*"))


def test_only_the_embedding_is_kept_and_deleting_erases_that(server, files):
    place = enrol(server, "Cal", files["Cal"]).headers["location"]
    (entry,) = server.ledger.library.entries("admin")
    sample = as_data_url(files["Cal"].read_bytes())[9000:9064].encode()
    assert entry.voiceprint[:64] in stored_bytes(server) and sample not in stored_bytes(server)
    assert server.api.delete(place).status_code == 204 and entry.voiceprint[:64] not in stored_bytes(server)


def test_a_voice_of_another_embedding_model_is_not_compared_and_gives_a_warning(server, files):
    server.ledger.library.add("admin", LibraryEntry("Cal", "sha256:another", b"\0" * 64), 10)
    transcript = server.transcribe(files["talk"], language="en", speaker_library=True)
    assert codes(transcript) == ["speaker_library_outdated"]


def test_samples_of_two_people_are_refused_and_leave_nothing(server, files):
    reply = enrol(server, "Cal", files["Cal"], files["Ada"])
    assert reply.status_code == 400 and "different people" in reply.text and not server.ledger.library.page(9)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"name": "Cal"}, "either samples"),
        ({"name": " ", "samples": [as_data_url(b"x")]}, "1 to 64 characters"),
        ({"name": "Cal", "samples": ["/etc/passwd"]}, "data URL"),
        ({"name": "Cal", "samples": [as_data_url(b"no audio")]}, "cannot be used"),
        ({"name": "Cal", "samples": ["s3://other/voice.wav"]}, "SOURCE_BUCKETS"),
    ],
)
def test_a_wrong_request_is_refused_with_the_cause(server, body, cause):
    reply = server.api.post("/v1/speakers", json=body)
    assert refusal(reply)[0] in (400, 403) and cause in reply.text


def test_without_a_worker_the_speaker_is_pending_and_a_repeated_request_adds_no_other(client, monkeypatch):
    monkeypatch.setattr("stenopool_api.routes.speakers.WAIT_SECONDS", 0)
    body, headers = {"name": "Cal", "samples": [as_data_url(b"x")]}, {"Idempotency-Key": "once"}
    first, second = (client.post("/v1/speakers", json=body, headers=headers) for _ in range(2))
    assert (first.status_code, first.json()["state"], second.json()) == (202, "pending", first.json())


def test_the_command_enrols_from_a_saved_transcript_and_names_the_voice_with_no_server(
    base, speaker_models, files, tmp_path, monkeypatch
):
    monkeypatch.setenv("STENOPOOL_EMBEDDING_MODEL", str(media.EMBEDDING_MODEL))
    monkeypatch.setenv("STENOPOOL_HOME", str(tmp_path / "home"))
    how = "--model", "base", "--language", "en", "-f", "json"
    stenopool("transcribe", files["talk"], "--speakers", "auto", *how, "-o", tmp_path)
    added = stenopool("speakers", "add", "Cal", "--from", tmp_path / "talk.json", "--speaker", "B")
    assert added.returncode == 0, added.stderr
    later = json.loads(stenopool("transcribe", files["later"], "--speaker-library", *how).stdout)
    assert [speaker["name"] for speaker in later["speakers"]] == ["Cal", "A"]
    assert stenopool("speakers", "delete", added.stdout.split()[0]).returncode == 0
    assert "No voice" in stenopool("speakers").stderr
