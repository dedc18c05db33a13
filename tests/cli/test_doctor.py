import re

from rig.processes import stenopool
from rig.servers import free_port


def verdicts(done):
    return {name: verdict for verdict, name in re.findall(r"^(\w+) +(\w+)", done.stdout, re.MULTILINE)}


def test_a_sound_fleet_passes_and_is_told_of_its_missing_workers(base, idle_fleet):
    unpulled = {"embedding_model": "not/pulled", "entity_model": "not/pulled"}
    done = stenopool("doctor", **idle_fleet.settings, **unpulled, device="cpu")
    passed = dict.fromkeys(["Database", "Schema", "Redis", "Storage", "Sources", "GPU", "Model"], "ok")
    noted = dict.fromkeys(["Workers", "Speakers", "Names"], "note")
    assert (done.returncode, verdicts(done)) == (0, passed | noted), done.stdout
    assert idle_fleet.s3.keys(idle_fleet.storage) == []


def test_each_failure_comes_with_its_remedy_and_no_password(s3, tmp_path):
    closed = f"me:secret@127.0.0.1:{free_port()}"
    (tmp_path / "openai%2Fwhisper-base").mkdir()
    urls = {
        "database_url": f"postgresql://{closed}/a",
        "redis_url": f"redis://{closed}",
        "storage_url": "s3://nowhere",
    }
    done = stenopool(
        "doctor", **urls, source_buckets="nowhere", models="base", model_cache=tmp_path, device="cpu"
    )
    failed = {name for name, verdict in verdicts(done).items() if verdict == "FAILED"}
    assert (done.returncode, failed) == (1, {"Database", "Redis", "Storage", "Sources", "Model"})
    assert len(re.findall(r"FAILED.*\n +Check ", done.stdout)) == 5 and "secret" not in done.stdout


def test_an_empty_database_and_a_missing_gpu(postgres, redis, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    done = stenopool("doctor", database_url=postgres.new_database(), redis_url=redis.url, device="cuda")
    assert re.search(r"FAILED Schema.*\n +Run `stenopool migrate`", done.stdout)
    assert re.search(r"FAILED GPU.*\n.*STENOPOOL_DEVICE=cpu", done.stdout)


def test_the_models_for_speakers_are_pulled_and_then_tried(speaker_models, tmp_path):
    settings = {"model_cache": tmp_path, "embedding_model": speaker_models[1], "device": "cpu"}
    assert stenopool("models", "pull", "speakers", **settings).returncode == 0
    assert verdicts(stenopool("doctor", **settings))["Speakers"] == "ok"


def test_the_model_for_names_is_pulled_and_then_tried(entity_tagger, tmp_path):
    graph = stenopool("models", "pull", "entities").stdout.strip()
    assert (
        verdicts(stenopool("doctor", model_cache=tmp_path, entity_model=graph, device="cpu"))["Names"] == "ok"
    )
