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


def test_a_job_that_changes_language_survives_killed_workers_with_its_calm_transcript(
    new_fleet, parakeet, shared, tmp_path
):
    fleet, pause = new_fleet(models="auto,parakeet,base", lease_seconds=3), media.silence(6)
    japanese = media.Speech(media.decoded(shared / "audio/languages/ja-0.ogg"))
    speech = media.lines(0, 3) + pause + media.lines(3, 5) + pause + media.lines(5, 7) + pause + japanese
    talk = media.write(tmp_path / "talk.flac", speech + pause + media.lines(sample=media.SPANISH_SAMPLE))
    fleet.add_workers(1, "--role", "prepare", "--role", "deliver")
    job = fleet.api.submit(talk)
    pools = [("--role", "transcribe", "--model", model) for model in ("parakeet", "base")]
    held = "SELECT 1 FROM steps WHERE model = %s AND state = 'leased' AND kind ^@ 'transcribe'"
    for flags in pools:
        # The commit waits for this lock, so the worker dies with its windows read and not recorded.
        with fleet.locked("segments"):
            (worker,) = fleet.add_workers(1, *flags)
            eventually(lambda flags=flags: fleet.query(held, flags[-1]))
            worker.end()
        fleet.add_workers(1, *flags)
        if flags is pools[0]:
            eventually(lambda: fleet.api.read(job)["waiting_for"] == "No worker serves the model base.", 180)
            assert fleet.api.get("/v1/backlog", params={"model": "base"}).json()["audio_seconds"]
    survived, calm = fleet.api.transcript(job), fleet.api.transcript(fleet.api.submit(talk))
    assert survived["segments"] == calm["segments"] and survived["warnings"] == calm["warnings"] == []
    read_by = dict.fromkeys((segment["language"], segment["model"]) for segment in calm["segments"])
    assert list(read_by) == [("en", "parakeet"), ("ja", "base"), ("es", "parakeet")]
    assert len(fleet.query("SELECT DISTINCT worker FROM attempts WHERE cause = 'lease_expired'")) >= 2


def test_an_english_only_model_hands_another_language_to_one_that_knows_it(tiny_en, base, tmp_path):
    spanish = media.lines(sample=media.SPANISH_SAMPLE)
    talk = media.write(tmp_path / "talk.flac", media.lines(0, 3) + media.silence(6) + spanish)
    flags = ["--model", "tiny.en", "-f", "json"]
    done = stenopool("transcribe", talk, *flags, models="base", model_by_language="es=base")
    segments = json.loads(done.stdout)["segments"]
    assert [(s["language"], s["model"]) for s in (segments[0], segments[-1])] == [
        ("en", "tiny.en"),
        ("es", "base"),
    ]
    assert "niños" in segments[-1]["text"]


def test_greek_keeps_its_final_sigma(parakeet, shared):
    done = stenopool("transcribe", shared / "audio/short/el-0.ogg", models="auto,parakeet,base")
    assert done.stdout.count("ς") == 2
