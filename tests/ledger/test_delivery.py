"""What follows a transcript, in the ledger: export, webhook and metering."""

import json
from dataclasses import replace

from rig.manual_worker import submission
from stenopool.ledger.outbox import PAUSES_SECONDS
from stenopool.ledger.queue.failures import StepFailure
from stenopool.ledger.queue.steps import is_kind
from stenopool.ledger.schema import steps
from stenopool.pipeline.step_kinds import PREPARE
from stenopool.storage.sources import Source
from stenopool.tenant import Limits

HOOK = "https://me:secret@hooks.example/done?token=secret"


def test_a_failed_export_keeps_the_transcript_and_is_all_that_a_retry_does(manual_worker):
    ledger, job = manual_worker.ledger, manual_worker.prepared(2, output="s3://out/t", single_segment=True)
    manual_worker.finish()
    assert (ledger.job_queries.job(job).state, ledger.job_queries.job(job).stage) == ("running", "exporting")
    ledger.leases.release(manual_worker.claim("export"), StepFailure("export_failed", "No.", final=True))
    transcript = ledger.job_queries.transcript(job)
    assert (ledger.job_queries.job(job).error.code, transcript.text, transcript.partial) == (
        "export_failed",
        "w0 w1",
        False,
    )
    ledger.jobs.retry(job)
    assert manual_worker.claim("prepare") == manual_worker.claim() == []
    ledger.commits.finish_step(*manual_worker.claim("export"))
    assert (ledger.job_queries.job(job).state, ledger.job_queries.transcript(job)) == (
        "succeeded",
        transcript,
    )
    assert ledger.job_queries.job(job).exports == ["s3://out/t/bucket/talk.mp3.json"]


def test_a_webhook_backs_off_gives_up_and_can_be_redelivered(manual_worker):
    outbox, job = (
        manual_worker.ledger.outbox,
        manual_worker.prepared(0, webhook_url=HOOK, metadata={"case": 7}),
    )
    pauses = []
    while claims := manual_worker.claim("notify"):
        body = json.loads(outbox.outgoing(claims[0]).body)
        outbox.record(claims[0], 500, "No.")
        outbox.record(claims[0], 200, None)  # Its lease is over.
        (hook,) = outbox.page(9)
        pauses += [(hook.next_at - hook.deliveries[-1].at).total_seconds()] if hook.next_at else []
        assert manual_worker.claim("notify") == []
        manual_worker.backdate("ready_at")
    assert (body["type"], body["data"]["id"], body["data"]["metadata"]) == ("job.succeeded", job, {"case": 7})
    assert (tuple(pauses), hook.state, hook.url) == (PAUSES_SECONDS, "failed", "https://hooks.example/done")
    outbox.redeliver(hook.id)
    outbox.record(*manual_worker.claim("notify"), 204, None)
    assert (outbox.webhook(hook.id).state, len(outbox.webhook(hook.id).deliveries)) == ("delivered", 11)


def test_a_webhook_outlives_its_worker_and_never_runs_alone(manual_worker):
    manual_worker.ledger.jobs.cancel(manual_worker.submit(webhook_url=HOOK))
    for _ in range(4):
        (claim,) = manual_worker.claim("notify")
        assert manual_worker.expire() == 1 and not claim.must_run_alone


def test_audio_is_metered_once_however_often_a_job_ends(manual_worker):
    manual_worker.ledger.tenants.set_limits("sales", Limits())
    job, used = manual_worker.prepared(36, tenant="sales"), []
    manual_worker.commit(manual_worker.claim(limit=18))
    for _ in range(2):
        manual_worker.ledger.jobs.cancel(job)
        used += [tenant.audio_hours for tenant in manual_worker.ledger.tenants.all("sales")]
        manual_worker.ledger.jobs.retry(job)
    manual_worker.add_block(*manual_worker.claim("prepare"), 36, 36)
    manual_worker.finish()
    manual_worker.ledger.jobs.delete(job)
    assert [*used, manual_worker.ledger.tenants.all("sales")[0].audio_hours] == [0.05, 0.05, 0.1]


def test_downloads_stay_a_bounded_distance_ahead(manual_worker):
    for _ in range(40):
        manual_worker.ledger.jobs.submit(replace(submission(), source=Source("https://files.example/a.mp3")))
    while claims := manual_worker.claim("fetch"):
        manual_worker.ledger.commits.add_download(claims[0], Source("https://files.example/a.mp3", 9, "1-1"))
    assert manual_worker.count(steps, is_kind(PREPARE)) == 32
    assert manual_worker.claim("prepare") and manual_worker.claim("fetch")
