"""A call is redacted on a real fleet, through a kill and a cancel, and all is searched for its secrets."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import openai
from tokenizers import Tokenizer

from rig import media
from rig.replies import text_of
from rig.servers import eventually
from rig.written import whole_database
from stenopool import Client
from stenopool.formats import FORMATS
from stenopool.ledger import Ledger
from stenopool.pipeline.window import PEAKS_PER_SECOND, samples
from stenopool.settings import Settings
from stenopool_worker.audio.samples import from_pcm

SECRET = re.compile(
    r"garcia|michael|\breset\b|\b715-139|\b0787\b|seven one five|zero seven eight", re.IGNORECASE
)
OPTIONS = {"language": "en", "redact": "all", "redact_terms": "reset"}


def every_route(api, job_id):
    """Return what each route that can be read gives just now, in every format."""
    paths = [path for path, methods in api.get("/openapi.json").json()["paths"].items() if "get" in methods]
    hooks = api.get("/v1/webhooks").json()["data"]
    ids = {"job_id": job_id, "webhook_id": hooks[0]["id"] if hooks else "-", "name": "base"}
    ids |= dict.fromkeys(["batch_id", "speaker_id", "watch_id"], "-")
    replies = [api.get(path.format(**ids)).text for path in paths if not path.endswith(("/events", "/audio"))]
    replies += [text_of(api.get(f"/v1/jobs/{job_id}/transcript?format={name}").content) for name in FORMATS]
    replies += [api.get("/v1/search", params={"q": q}).text for q in ("garcia", "reset", "number")]
    return "\n".join(replies)


def test_no_secret_is_anywhere_through_a_kill_and_a_cancel(
    new_fleet, base, engine, entity_tagger, shared, s3, web_server, tmp_path
):
    bucket = s3.new_bucket()
    fleet = new_fleet(
        models="base", batch_size=1, lease_seconds=4, output_buckets=bucket, allow_hosts="127.0.0.1"
    )
    api, (doomed,) = fleet.api, fleet.add_workers(1)
    call = media.Speech(media.decoded(shared / "audio/calls/01cefd6f.ogg"))
    file, hook = media.write(tmp_path / "call.flac", call, repeats=2), web_server.serve("/hook", 200)
    output = json.dumps({"prefix": f"s3://{bucket}/", "formats": list(FORMATS)[:6], "redacted_audio": True})
    job_id, seen, stop = api.submit(file, webhook_url=hook, output=output, **OPTIONS), [], threading.Event()

    def watch():
        while not stop.wait(1):
            seen.append(every_route(api, job_id))

    def audio_statuses():
        return {
            api.get(f"/v1/jobs/{job_id}/audio", params={"format": f}).status_code for f in ("original", "wav")
        }

    ledger = Ledger(Settings(database_url=fleet.settings["database_url"]))
    with closing(ledger), ThreadPoolExecutor(2) as pool, Client(api.url) as client:
        watcher, events = pool.submit(watch), pool.submit(lambda: list(client.events(job_id)))
        try:
            eventually(lambda: SECRET.search(str(fleet.query("SELECT phrase FROM phrases"))), 180)
            with fleet.locked("phrases"):  # So the job cannot end before it is cancelled.
                doomed.kill()
                assert SECRET.search(whole_database(ledger.database))  # The search can find what is there.
                assert audio_statuses() == {409}
                client.cancel(job_id)
            seen += [every_route(api, job_id), str(events.result(60))]
            assert audio_statuses() == {409} and client.transcript(job_id, partial=True).text == ""
            fleet.add_workers(1)
            seen += [str(list(client.events(client.retry(job_id)))), every_route(api, job_id)]
        finally:
            stop.set()
        watcher.result()
        transcript, audio = client.transcript(job_id), b"".join(client.audio(job_id))
        sdk = openai.OpenAI(base_url=f"{api.url}/v1", api_key="none")
        clip = media.write(tmp_path / "clip.flac", call.between(9, 20)).read_bytes()
        deltas = sdk.audio.transcriptions.create(model="base", file=clip, stream=True, extra_body=OPTIONS)
        seen.append(str(list(deltas)))
        assert "[NAME]" in seen[-1] and all(
            f"[{k}]" in transcript.text for k in ("NAME", "PHONE", "REDACTED")
        )
        eventually(lambda: api.get(f"/v1/jobs/{job_id}/peaks").status_code == 200)
        eventually(lambda: len(web_server.received["/hook"]) == 2)
        seen += [whole_database(ledger.database), str(web_server.received)]

    objects = {
        key: s3.client.get_object(Bucket=its_bucket, Key=key)["Body"].read()
        for its_bucket in (bucket, fleet.storage)
        for key in s3.keys(its_bucket)
    }
    (waveform,) = (objects.pop(key) for key in list(objects) if "/peaks-" in key)
    seen += [content.decode() for key, content in objects.items() if not key.endswith(("wav", "/audio"))]
    seen += [process.log for process in (api.process, *fleet.workers)]
    seen += [str(fleet.redis.client.dump(key)) for key in fleet.redis.client.keys()]  # noqa: SIM118
    assert [found[0] for text in seen if (found := SECRET.search(text))] == []
    tokens = [token for segment in transcript.segments for token in segment.tokens]
    spelled = Tokenizer.from_str(engine.tokenizer_definition()).decode(tokens)
    assert "phone number" in spelled and not SECRET.search(spelled)

    assert all("/uploads/redacted/" in key or "/peaks-" in key for key in s3.keys(fleet.storage))
    middles = (round((span.start + span.end) / 2 * PEAKS_PER_SECOND) for span in transcript.redactions)
    assert any(waveform) and not any(waveform[middle] for middle in middles)
    own = [content for key, content in objects.items() if job_id in key and key.endswith(("wav", "/audio"))]
    assert len(own) == 2 and all(audio.endswith(content) for content in own)
    heard = from_pcm(min(own, key=len))
    assert not np.concatenate([heard[samples(s.start) : samples(s.end)] for s in transcript.redactions]).any()
    assert heard[: samples(3)].any() and len(transcript.redactions) >= 8
