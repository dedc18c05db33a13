"""`model=auto` routes real recordings on a fleet whose pools start from zero, and on one machine."""

import json

from rig import media
from rig.local_server import matches_text
from rig.processes import stenopool
from rig.servers import eventually

MODELS = {"de-1.ogg": "parakeet", "ja-0.ogg": "base"}


def assert_routed(transcript, recording):
    assert (transcript["model"], transcript["language"]) == (MODELS[recording.name], recording.name[:2])
    assert matches_text(
        transcript["text"], recording.with_suffix(".txt").read_text("utf-8"), 40, transcript["language"]
    )


def test_a_mixed_batch_is_routed_although_a_worker_dies_after_the_vote(new_fleet, parakeet, shared):
    fleet = new_fleet(models="base,parakeet", lease_seconds=4)
    recordings = [shared / "audio/languages" / name for name in MODELS]
    batch = fleet.api.post(
        "/v1/batches", json={"sources": list(map(fleet.put, recordings)), "model": "auto"}
    ).json()

    def wanted_pools():
        pools = {
            model: fleet.api.get("/v1/backlog", params={"model": model}).json() for model in MODELS.values()
        }
        return {model for model, backlog in pools.items() if backlog["audio_seconds"]}

    assert (batch["model"], wanted_pools()) == ("auto", {"parakeet"})
    fleet.add_workers(1, "--role", "prepare", "--role", "deliver")
    eventually(lambda: fleet.query("SELECT count(*) FROM jobs WHERE prepared") == [(2,)])
    # The voter's commit of the windows waits for this lock, so it dies with both votes cast and no text.
    with fleet.locked("segments"):
        (voter,) = fleet.add_workers(1, "--role", "transcribe", "--model", "parakeet")
        eventually(lambda: fleet.query("SELECT count(language) FROM jobs") == [(2,)])
        voter.end()
    assert wanted_pools() == {"parakeet", "base"} and fleet.query("SELECT * FROM segments") == []
    for model in MODELS.values():
        fleet.start_worker("--role", "transcribe", "--model", model)
    jobs = {job["name"]: job["id"] for job in fleet.api.get("/v1/jobs").json()["data"]}
    for recording in recordings:
        assert_routed(fleet.api.transcript(jobs[recording.name]), recording)
    assert wanted_pools() == set()


def test_the_command_loads_a_second_model_when_a_recording_needs_it(parakeet, shared, tmp_path):
    recordings = [shared / "audio/languages" / name for name in MODELS]
    done = stenopool("transcribe", *recordings, "--model", "auto", "-o", tmp_path, models="base")
    assert done.returncode == 0, done.stderr
    for recording in recordings:
        assert_routed(json.loads((tmp_path / f"{recording.stem}.json").read_bytes()), recording)


def test_an_operators_choice_and_a_grammar_file_reach_the_command(parakeet, tmp_path):
    (grammar := tmp_path / "doors.gbnf").write_text(
        'root ::= ("open" | "close") " the door"\r\n', "utf-8-sig"
    )
    recording = media.write(tmp_path / "door.wav", media.spoken("Close the door."))
    flags = ["--model", "auto", "--language", "en", "--grammar", grammar, "-f", "json"]
    transcript = json.loads(stenopool("transcribe", recording, *flags, model_by_language="en=base").stdout)
    assert (transcript["model"], transcript["text"]) == ("base", "close the door")
