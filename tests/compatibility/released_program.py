"""A program that follows the released docs, and calls every method of the client. Never adapt it."""

import sys
from pathlib import Path

from stenopool import BatchFailed, Client, JobFailed, JobOptions, Progress, Segment, StenopoolError
from stenopool.errors import NotFound
from stenopool.transcript import Notice, Word

recording, source, prefix, output, hook = sys.argv[1:]

with Client() as client:
    options, progress, segments = JobOptions(language="es", decoding={"beam_size": 2}), [], []
    job = client.submit(Path(recording), options, metadata={"case": 7}, webhook_url=hook, idempotency_key="a")
    job = client.wait(job, on_progress=progress.append, on_segment=segments.append, timeout=300)
    transcript = client.transcript(job)
    assert (job.state, job.metadata, job.options.decoding.beam_size) == ("succeeded", {"case": 7}, 2)
    assert isinstance(progress[-1], Progress) and isinstance(segments[0], Segment)
    assert isinstance(segments[0].words[0], Word) and segments[0].avg_logprob < 0
    assert segments == transcript.segments == list(client.segments(job)) == client.session(job).segments
    assert [event.name for event in client.events(job)][-2:] == ["progress", "done"]
    assert client.transcript(job, "srt", line_width=20).startswith("1\n00:00:00")
    print(transcript.text)

    doubtful = client.wait(client.submit(source, decoding={"log_prob_threshold": -0.001}))
    assert isinstance(doubtful.warnings[0], Notice)
    assert [found.id for found in client.jobs(state="succeeded", ids=[job.id])] == [job.id]

    stopped = client.cancel(client.submit(source, priority=-5))
    assert client.wait(client.retry(stopped)).state == "succeeded"
    client.delete(stopped)
    try:
        raise AssertionError(client.job(stopped))
    except NotFound as error:
        assert isinstance(error, StenopoolError) and error.code == "job_not_found"

    batch = client.batches.submit(prefix, output={"prefix": output, "formats": ["vtt"]})
    try:
        raise AssertionError(client.batches.wait(batch, timeout=300))
    except BatchFailed as error:
        assert [cause.code for cause in error.batch.failures] == ["unreadable_media"]
    (failed,) = (entry.job_id for entry in client.batches.entries(batch) if entry.error)
    try:
        raise AssertionError(client.wait(failed))
    except JobFailed as error:
        assert [attempt.kind for attempt in client.attempts(error.job)] == ["prepare"]
    assert "unreadable_media" in client.batches.report(batch)
    assert client.batches.retry(batch).id == client.batches.get(batch).id == next(client.batches.list()).id
    listed = client.batches.submit(sources=[source] * 3)
    assert client.batches.cancel(listed).state == "cancelled"
    client.batches.delete(listed)

    edited = client.edit(job, [{"op": "replace", "find": "niños", "with": "chicos"}])
    assert [one.revision for one in client.revisions(job)] == [edited] == [1]
    assert client.transcript(job, revision=0).render("vtt") == client.transcript(job, "vtt", revision=0)
    assert [hit.job_id for hit in client.search("chicos")] == [job.id] and b"".join(client.audio(job))

    (webhook,) = client.webhooks(job)
    assert client.redeliver(webhook).id == webhook.id and client.tenant().admin
