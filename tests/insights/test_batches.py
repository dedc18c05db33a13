"""Real recordings go through real workers to a language model, and come back as a table and as subtitles."""

from pathlib import Path

import pyarrow.parquet
import pytest
import srt

from rig import media, servers
from rig.command import Command
from rig.language_model import LlamaServer
from rig.scripted_chat import PATH, forwarding
from stenopool import Client

QUESTIONS = {
    "closed": {"type": "boolean", "description": "Is the bridge closed?"},
    "mood": {"type": "string", "enum": ["calm", "angry"], "description": "How does the speaker sound?"},
}


@pytest.fixture
def llama():
    with servers.skip_if_missing(), LlamaServer() as server:
        yield server


@pytest.fixture
def fleet(new_fleet, base, s3, web_server, chat):
    out = s3.new_bucket()
    fleet = new_fleet(models="base", output_buckets=out, llm_url=web_server.url, llm_context_tokens=1024)
    fleet.add_workers(1)
    fleet.put(media.write(fleet.folder / "a.wav", media.lines(0, 2)))
    fleet.exported = lambda name: s3.client.get_object(Bucket=out, Key=name)["Body"].read().decode()
    with Client(fleet.api.url) as client:
        fleet.client, output = client, {"prefix": f"s3://{out}/", "formats": ["srt"]}
        fleet.run = lambda **options: client.batches.wait(
            client.batches.submit(f"s3://{fleet.sources}/", output=output, language="en", **options)
        )
        yield fleet


def test_llama_cpp_fills_a_batchs_table_and_subtitles_and_is_sent_no_secret(
    fleet, llama, chat, web_server, tmp_path
):
    web_server.serve(PATH, forwarding(llama.url))
    batch = fleet.run(summary=True, questions=QUESTIONS, translate_to=["de"], redact_terms=["Monday"])
    table = pyarrow.parquet.read_table(fleet.client.batches.transcripts(batch, tmp_path / "all.parquet"))
    assert [str(table.schema.field(name).type) for name in ("summary", *QUESTIONS)] == [
        "string",
        "bool",
        "string",
    ]
    (job,) = fleet.client.jobs()
    assert not job.warnings and table["summary"][0].as_py()
    english, german = (list(srt.parse(fleet.exported(f"a.wav.{name}"))) for name in ("srt", "de.srt"))
    assert german and "[REDACTED]" in srt.compose(english)
    sent = b" ".join(request.body for request in chat.sent).lower()
    assert b"bridge" in sent and b"monday" not in sent


def test_a_new_question_over_old_recordings_transcribes_nothing_again(fleet, tmp_path):
    fleet.run()
    batch = fleet.run(questions=QUESTIONS | {"mood": "How does the speaker sound?"}, translate_to=["de"])
    table = pyarrow.parquet.read_table(fleet.client.batches.transcripts(batch, tmp_path / "all.parquet"))
    assert len(list(fleet.client.jobs())) == 1 and set(table["closed"].to_pylist()) == {True}
    assert "BRIDGE" in fleet.exported("a.wav.de.srt")


def test_a_redaction_reaches_the_exported_translation_although_the_model_is_down(fleet, chat, s3):
    fleet.run(translate_to=["de"])
    chat(401)
    (job,) = fleet.client.jobs()
    fleet.client.edit(job, [{"op": "redact", "find": "bridge"}])
    servers.eventually(lambda: fleet.client.job(job).exported_revision == 1)
    with pytest.raises(s3.client.exceptions.NoSuchKey):
        fleet.exported("a.wav.de.srt")


def test_the_command_writes_answers_and_each_language_with_no_server(
    engine, chat, web_server, monkeypatch, tmp_path
):
    command = Command(engine, monkeypatch, tmp_path)
    monkeypatch.setenv("STENOPOOL_LLM_URL", f"{web_server.url}/v1/")
    media.write(Path("a.wav"), media.lines(0, 2))
    asked = "--questions", "closed:boolean=Is it closed?", "--translate-to", "de"
    command("transcribe", "a.wav", "-o", "out", "-f", "parquet", "-f", "srt", *asked)
    assert set(pyarrow.parquet.read_table("out/transcripts.parquet")["closed"].to_pylist()) == {True}
    assert "BRIDGE" in Path("out/a.de.srt").read_text() and "bridge" in Path("out/a.srt").read_text()
    assert (
        "a.de.srt is from before"
        in command("transcribe", "a.wav", "-o", "out", "--redact", "card", status=1).stderr
    )
