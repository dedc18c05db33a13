import json

import pytest

from rig.replies import refusal


def test_pages_list_every_job_once_newest_first(client, manual_worker):
    jobs = [manual_worker.submit() for _ in range(5)]
    manual_worker.ledger.jobs.cancel(jobs[1])
    pages = [client.get("/v1/jobs?limit=2").json()]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(client.get("/v1/jobs", params={"limit": 2, "cursor": cursor}).json())
    assert [job["id"] for page in pages for job in page["data"]] == jobs[::-1]
    assert [job["id"] for job in client.get("/v1/jobs?state=cancelled").json()["data"]] == [jobs[1]]


@pytest.mark.parametrize(
    ("name", "media_type", "start"),
    [
        ("json", "application/json", '{"text":"w0 w1","language":"en","duration":20.0,'),
        ("text", "text/plain", "w0\n\nw1\n"),
        ("srt", "application/x-subrip", "1\n00:00:01,000 --> 00:00:02,000\nw0\n\n2\n"),
        ("vtt", "text/vtt", "WEBVTT\n\n00:00:01.000 --> 00:00:02.000\nw0\n"),
        ("tsv", "text/tab-separated-values", "start\tend\ttext\n1000\t2000\tw0\n"),
        ("verbose_json", "application/json", '{"language": "english", "duration": 20.0'),
    ],
)
def test_every_format_is_rendered_from_the_stored_segments(client, manual_worker, name, media_type, start):
    job = manual_worker.prepared(2)
    manual_worker.finish()
    reply = client.get(f"/v1/jobs/{job}/transcript", params={"format": name})
    assert reply.headers["content-type"].startswith(media_type)
    assert reply.text.startswith(start)


def test_a_running_jobs_transcript_is_marked_partial(client, manual_worker):
    job = manual_worker.prepared(2)
    manual_worker.commit(manual_worker.claim())
    reply = client.get(f"/v1/jobs/{job}/transcript")
    assert (reply.headers["stenopool-partial"], reply.json()["partial"]) == ("true", True)
    session = client.get(f"/v1/jobs/{job}/session").json()
    assert (session["stage"], session["progress"], session["cursor"]) == ("transcribing", 0.5, 1)
    assert session["eta_seconds"] is not None


def test_cancel_retry_and_delete(client, stored):
    job = client.post("/v1/jobs", files={"file": b"audio"}).headers["location"]
    assert refusal(client.post(f"{job}/retry"))[:2] == (409, "job_not_retryable")
    assert [client.post(f"{job}/{action}").json()["state"] for action in ("cancel", "cancel", "retry")] == [
        "cancelled",
        "cancelled",
        "queued",
    ]
    assert client.delete(job).status_code == 204
    assert (refusal(client.get(job))[:2], stored()) == ((404, "job_not_found"), [])


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/v1/jobs/%00", 404),
        (f"/v1/jobs/{'job_' + '0' * 30}/session", 404),
        ("/v1/nothing", 404),
        ("/v1/jobs?limit=0", 400),
        ("/v1/jobs?cursor=%00", 400),
        ("/v1/jobs/JOB/session?after=99999999999", 400),
        ("/v1/jobs/JOB/transcript?format=pdf", 400),
        ("/v1/jobs/JOB/transcript?format=srt&normalize=basic", 400),
        ("/v1/jobs/JOB/cancel", 405),
    ],
)
def test_every_refusal_has_one_shape(client, manual_worker, path, status):
    assert refusal(client.get(path.replace("JOB", manual_worker.submit())))[0] == status


def test_every_reference_in_the_openapi_document_resolves(client):
    document = client.get("/openapi.json").json()
    named = {part.partition('"')[0] for part in json.dumps(document).split("#/components/schemas/")[1:]}
    assert {"Job", "Session", "Transcript", "Decoding"} <= named <= set(document["components"]["schemas"])
