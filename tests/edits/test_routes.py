import csv
import hashlib
import io
import json
import re

import httpx
import pytest
import srt
import webvtt

from rig import media
from rig.processes import stenopool
from rig.replies import refusal, text_of
from rig.written import finished_job
from stenopool import Client
from stenopool.errors import Conflict
from stenopool.formats import FORMATS
from stenopool.ledger.queue.steps import is_kind
from stenopool.ledger.schema import jobs, keys, steps
from stenopool.pipeline.levels import CURRENT_LEVEL
from stenopool.pipeline.step_kinds import EXPORT

REPLACE = {"op": "replace", "find": "bee", "with": "wasp"}


def edit(client, job_id, revision, *edits, **how):
    return client.post(f"/v1/jobs/{job_id}/edits", json={"revision": revision, "edits": edits}, **how)


def test_every_format_gives_the_latest_revision_and_the_session_what_was_published(
    client, manual_worker, ledger
):
    job_id, (key_id, secret) = finished_job(manual_worker, "ant bee"), ledger.tenants.create_key("admin")
    client.headers["Authorization"] = f"Bearer {secret}"
    assert edit(client, job_id, 0, REPLACE).json() == {"revision": 1}
    assert refusal(edit(client, job_id, 0, REPLACE)) == (409, "stale_revision", "revision")
    place = f"/v1/jobs/{job_id}"
    for name in FORMATS.keys() - {"rttm"}:
        latest, first = (
            text_of(client.get(f"{place}/transcript", params={"format": name} | query).content)
            for query in ({}, {"revision": 0})
        )
        assert "ant wasp" in latest and "bee" not in latest and "ant bee" in first
    assert refusal(client.get(f"{place}/transcript?revision=2"))[:2] == (404, "revision_not_found")
    assert client.get(f"{place}/session").json()["segments"][0]["text"] == "ant bee"
    (entry,) = client.get(f"{place}/revisions").json()["data"]
    assert (entry["revision"], entry["key"], entry["edits"], entry["changed_segments"]) == (
        1,
        key_id,
        [REPLACE],
        1,
    )


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"op": "set_text", "segment": 2, "text": "x"}, "edits.1: The transcript has no segment 2."),
        ({"op": "set_text", "segment": 1, "text": "x" * 10_001}, "10000"),
        ({"op": "replace", "find": "?", "with": "x"}, "a letter or a digit"),
        ({"op": "redact", "start": 2, "end": 1}, "end must be after start"),
        ({"op": "redact", "start": 50, "end": 60}, "The recording ends at 10.0 s."),
        ({"op": "revert", "revision": 1}, "The latest revision is 0."),
        ({"op": "rename_speaker", "speaker": "A", "name": "Ada"}, "It has no speakers."),
        ({"op": "delete"}, "set_text"),
    ],
)
def test_one_wrong_edit_refuses_its_whole_list(client, manual_worker, wrong, cause):
    job_id = finished_job(manual_worker, "ant bee")
    reply = edit(client, job_id, 0, REPLACE, wrong)
    assert refusal(reply)[:2] == (400, "invalid_edit") and cause in reply.json()["error"]["message"]
    transcript = client.get(f"/v1/jobs/{job_id}/transcript").json()
    assert (transcript["text"], transcript["revision"]) == ("ant bee", 0)


def test_text_cannot_grow_without_bound_and_a_running_job_is_not_edited(client, manual_worker):
    doubling = [{"op": "replace", "find": "bee", "with": "bee bee bee"}] * 50
    long = {"op": "replace", "find": "bee", "with": "bee " * 45}
    assert "10,000 characters" in edit(client, finished_job(manual_worker, "bee " * 60), 0, long).text
    single = finished_job(manual_worker, "bee", single_segment=True)
    assert "far longer" in edit(client, single, 0, *doubling).text
    assert refusal(edit(client, manual_worker.prepared(1), 0, REPLACE))[:2] == (409, "job_not_finished")


def test_edited_text_stays_text_in_every_format(client, manual_worker):
    job_id, text = (
        finished_job(manual_worker, "ant bee"),
        "=1+1\t<b>x</b>\n\n9\n00:00:01,000 --> 00:00:02,000\0",
    )
    speaker = {"op": "set_speaker", "segment": 1, "speaker": "@A>\n<i"}
    assert edit(client, job_id, 0, {"op": "set_text", "segment": 1, "text": text}, speaker).status_code == 200

    def rendered(name):
        return client.get(f"/v1/jobs/{job_id}/transcript", params={"format": name, "line_width": 99}).text

    assert len(list(srt.parse(rendered("srt")))) == len(webvtt.from_string(rendered("vtt"))) == 1
    assert "<b>" not in rendered("srt") + rendered("vtt") and "\0" not in rendered("text")
    _, row = csv.reader(io.StringIO(rendered("tsv")), delimiter="\t")
    assert row[2].startswith("'=1+1 <b>") and row[3] == "'@A> <i"


def test_an_export_after_an_edit_is_kept_from_workers_that_know_no_edits(client, manual_worker, ledger):
    assert (
        refusal(client.post(f"/v1/jobs/{finished_job(manual_worker, 'a')}/export"))[1] == "job_has_no_output"
    )
    job_id = finished_job(manual_worker, "ant bee", output="s3://out/")
    ledger.commits.finish_step(*manual_worker.claim("export"))
    finished_at = ledger.job_queries.job(job_id).finished_at
    with ledger.database.writing() as tx:
        tx.sql.execute(steps.delete())
        tx.sql.execute(jobs.update().values(level=CURRENT_LEVEL - 1))
    edit(client, job_id, 0, REPLACE)
    job = client.post(f"/v1/jobs/{job_id}/export").json()
    assert (
        job["revision"],
        job["exported_revision"],
        manual_worker.count(steps, is_kind(EXPORT), steps.c.kind != f"export/{CURRENT_LEVEL}"),
    ) == (1, 0, 0)
    ledger.commits.finish_step(*manual_worker.claim("export"), exported_revision=1)
    job = ledger.job_queries.job(job_id)
    assert (job.exported_revision, job.finished_at) == (1, finished_at)


def test_a_read_only_key_reads_everything_and_changes_nothing(client, manual_worker, ledger):
    _, secret = ledger.tenants.create_key("legal", read_only=True)
    job_id, client.headers["Authorization"] = (
        finished_job(manual_worker, "a", tenant="legal"),
        f"Bearer {secret}",
    )
    paths = client.get("/openapi.json").json()["paths"]
    changing = [(method, path) for path in paths for method in paths[path] if method != "get"]
    assert len(changing) > 10
    for method, path in changing:
        reply = client.request(method, re.sub("{.*}", job_id, path))
        assert refusal(reply)[:2] == (403, "read_only_key"), path
    statuses = [
        client.get(f"/v1/jobs/{job_id}/{part}").status_code
        for part in ("transcript", "revisions", "audio?format=wav")
    ]
    assert statuses == [200, 200, 202] and client.get("/v1/tenant").json()["webhook_secret"] == ""
    assert manual_worker.count(keys, keys.c.digest == hashlib.sha256(secret.encode()).hexdigest()) == 0


def test_the_client_and_the_command_edit_and_fetch(live_api, tmp_path, monkeypatch):
    talk, settings = (
        media.write(tmp_path / "talk.wav", media.lines(0, 1)),
        {"server": live_api.url, "api_key": live_api.key},
    )
    (rules := tmp_path / "rules.csv").write_text("weekly,daily\n")
    with Client(live_api.url, live_api.key) as client:
        job = client.wait(client.submit(talk, spelling=rules, language="en"))
        assert b"".join(client.audio(job)) == talk.read_bytes()
        send = httpx.Client.send

        def lose_first_reply(self, request, **how):
            monkeypatch.setattr(httpx.Client, "send", send)
            send(self, request, **how)
            raise httpx.ReadError("lost")

        monkeypatch.setattr(httpx.Client, "send", lose_first_reply)
        assert client.edit(job, [{"op": "replace", "find": "daily", "with": "hourly"}], revision=0) == 1
        with pytest.raises(Conflict, match="latest revision is 1"):
            client.edit(job, [REPLACE], revision=0)
        assert "daily report" in client.transcript(job, revision=0).text
    (file := tmp_path / "edits.json").write_text(
        json.dumps([{"op": "set_speaker", "segment": 1, "speaker": "Ada"}])
    )
    assert (
        "at revision 2, which changes 1 segment"
        in stenopool("edit", "apply", job.id, file, **settings).stdout
    )
    assert stenopool("edit", "redact", job.id, "0", "0:00.6", **settings).returncode == 0
    printed = stenopool("jobs", "transcript", job.id, **settings).stdout
    assert printed.startswith("Ada: [REDACTED]") and "hourly report" in printed
    assert 'replace "daily" "hourly"' in stenopool("edit", "log", job.id, **settings).stdout
    assert stenopool("jobs", "audio", job.id, tmp_path / "copy.wav", **settings).returncode == 0
    audio = media.decoded(tmp_path / "copy.wav")
    assert audio.any() and not audio[:9600].any()


def test_segments_are_paged_and_a_reader_catches_up_with_those_that_changed(client, manual_worker):
    job_id = finished_job(manual_worker, "ant bee", "cat dog", "elk bee", "fox")
    edit(client, job_id, 0, REPLACE)
    edit(client, job_id, 1, {"op": "set_text", "segment": 2, "text": ""})

    def read(**query):
        page = client.get(f"/v1/jobs/{job_id}/segments", params=query).raise_for_status().json()
        return {segment["id"]: segment["text"] for segment in page["data"]}, page["next_cursor"]

    assert read(limit=3) == ({1: "ant wasp", 2: "", 3: "elk wasp"}, "3")
    assert read(cursor=3) == ({4: "fox"}, None)
    assert read(revision=0, limit=1) == ({1: "ant bee"}, "1")
    assert read(since=0, revision=1) == ({1: "ant wasp", 3: "elk wasp"}, None)
    assert read(since=1) == ({2: ""}, None) and read(since=2) == ({}, None)
    edit(client, job_id, 2, {"op": "revert", "revision": 1})
    assert read(since=2) == ({2: "cat dog"}, None)
    assert refusal(client.get(f"/v1/jobs/{job_id}/segments?since=9")) == (404, "revision_not_found", "since")
