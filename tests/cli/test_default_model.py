"""With no model named, `auto` chooses, fetches only what it needs, and repeats no finished work."""

import json
from contextlib import closing
from datetime import timedelta
from urllib.parse import quote

import openai
import pytest
from openai.types.audio import TranscriptionVerbose

from rig import media
from rig.command import Command
from rig.local_server import matches_text
from rig.processes import Api, environment, stenopool
from rig.servers import eventually
from stenopool.ledger import Ledger
from stenopool.models.families import expand_short_name
from stenopool.settings import Settings
from stenopool_cli.transcribe.outputs import Outputs

SPEECH = media.lines(0, 3)


@pytest.fixture
def talk(tmp_path):
    return media.write(tmp_path / "talk.wav", SPEECH)


@pytest.fixture
def offline(base, parakeet, tmp_path, monkeypatch):
    """Return a function that caches models on a machine with no network. `small` gets base's weights."""
    cache = tmp_path / "cache"
    cache.mkdir()
    variables = {"HF_HUB_OFFLINE": 1, "HF_HUB_CACHE": tmp_path / "hub", "STENOPOOL_MODEL_CACHE": cache}
    for name, value in (variables | {"STENOPOOL_HOME": tmp_path / "home"}).items():
        monkeypatch.setenv(name, str(value))

    def with_cached(*models):
        for model in models:
            entry = cache / quote(expand_short_name(model), safe="")
            entry.symlink_to(parakeet if model == "parakeet" else base)

    return with_cached


def transcribed(recording, *flags):
    done = stenopool("transcribe", recording, "-f", "json", *flags)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), done.stderr


def test_english_goes_to_parakeet_and_asks_for_no_other_model(offline, talk):
    offline("base", "parakeet")
    transcript, messages = transcribed(talk)
    assert transcript["model"] == "parakeet" and "download" not in messages


@pytest.mark.parametrize(("name", "flags"), [("ja-0.ogg", []), ("de-1.ogg", ["--task", "translate"])])
def test_what_only_whisper_can_do_does_not_ask_for_parakeet(offline, shared, name, flags):
    offline("small")
    transcript, messages = transcribed(shared / "audio/languages" / name, *flags)
    assert transcript["model"] == "small" and "download" not in messages


@pytest.mark.parametrize("flags", [[], ["--language", "en"]])
def test_a_machine_with_only_small_goes_on_with_one_notice(offline, talk, flags):
    offline("small")
    transcript, messages = transcribed(talk, *flags)
    assert transcript["model"] == "small" and matches_text(transcript["text"], SPEECH.text)
    assert messages.count("Going on without parakeet") == 1


def test_a_recording_whose_model_is_missing_fails_alone(offline, talk, shared):
    offline("base", "parakeet")
    done = stenopool("transcribe", shared / "audio/languages/ja-0.ogg", talk)
    assert "is in Japanese" in done.stderr and "Transcribed 1 of 2" in done.stderr


def test_an_empty_cache_is_told_what_the_run_downloads_and_the_remedy(offline, talk):
    done = stenopool("transcribe", talk)
    assert "downloads base to detect the language, and then parakeet or small" in done.stderr
    assert done.returncode == 1 and "Run `stenopool models pull`" in done.stderr


def test_a_server_with_only_small_offers_that(offline, talk, tmp_path):
    offline("small")
    with Api(environment(), tmp_path) as api:
        assert api.transcript(api.submit(talk))["model"] == "small"
        assert "Going on without parakeet" in api.process.log


def test_whisper_1_gets_numbers_from_parakeet_and_a_whisper_for_its_own_fields(offline, talk, tmp_path):
    offline("base", "parakeet", "small")
    with Api(environment(), tmp_path) as api, openai.OpenAI(base_url=f"{api.url}/v1", api_key="-") as client:
        create = client.audio.transcriptions.with_raw_response.create
        replies = [
            create(file=talk, model="whisper-1", response_format="verbose_json", **fields)
            for fields in ({"temperature": 0}, {"prompt": "Ahoy."}, {"temperature": 0.2})
        ]
        models = [api.read(reply.headers["x-request-id"])["model"] for reply in replies]
    assert models == ["parakeet", "small", "small"]
    first = TranscriptionVerbose.model_validate_json(replies[0].text, strict=True).segments[0]
    assert -0.5 < first.avg_logprob < 0 == first.temperature == first.no_speech_prob
    assert 0.5 < first.compression_ratio < 2.4


def test_a_bare_worker_serves_every_model_that_auto_uses(offline, new_fleet, talk):
    offline("base", "parakeet", "small")
    fleet = new_fleet(models="auto")
    fleet.add_workers(1)
    jobs = [fleet.api.submit(talk), fleet.api.submit(talk, task="translate")]
    assert [fleet.api.transcript(job)["model"] for job in jobs] == ["parakeet", "small"]


@pytest.mark.parametrize("has_expired", [False, True])
def test_what_a_batch_did_with_a_model_on_offer_counts_as_done(base, new_fleet, talk, has_expired):
    fleet = new_fleet(models="auto,base")
    fleet.add_workers(1)
    order = {"sources": [fleet.put(talk)]}

    def unchanged(**fields):
        place = fleet.api.post("/v1/batches", json=order | fields).headers["location"]
        eventually(lambda: fleet.api.get(place).json()["state"] == "succeeded", 120)
        return fleet.api.get(place).json()["skipped"]["unchanged"]

    assert unchanged(model="base") == 0
    if has_expired:
        with closing(Ledger(Settings(database_url=fleet.settings["database_url"]))) as ledger:
            eventually(lambda: ledger.jobs.delete_ended(timedelta(), 9))  # It skips a row that is locked.
    assert [unchanged(), unchanged(verbatim=True)] == [1, 0]


@pytest.fixture
def command(engine, offline, monkeypatch, tmp_path):
    offline("parakeet", "small")
    run = Command(engine, monkeypatch, tmp_path)
    monkeypatch.delenv("STENOPOOL_MODELS")
    return run


@pytest.mark.parametrize("name", ["srt", "parquet"])
def test_what_small_has_written_counts_as_done(command, talk, name):
    command("transcribe", talk, "-o", "out", "-f", name, "--model", "small")
    assert "Skipped 1 of 1" in command("transcribe", talk, "-o", "out", "-f", name).stderr


def test_what_auto_has_written_does_not_count_for_a_named_model(command, talk):
    command("transcribe", talk, "-o", "out")
    assert "Transcribed 1 of 1" in command("transcribe", talk, "-o", "out", "--model", "small").stderr


def test_a_run_that_small_began_goes_on_with_small(command, talk, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Outputs, "report", interrupt)
        command("transcribe", talk, "--model", "small", status=130)
    assert "Going on from an interrupted run" in command("transcribe", talk).stderr
    assert command.loaded == ["small"]
