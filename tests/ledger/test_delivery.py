"""What follows a transcript, in the ledger: export, webhook and metering."""

import json
from dataclasses import replace

from stenopool.ledger.leases import Setback
from stenopool.ledger.outbox import PAUSES_SECONDS
from stenopool.ledger.schema import steps
from stenopool.sources import Source
from stenopool.tenant import Limits
from tests.rig.desk import submission

HOOK = "https://me:secret@hooks.example/done?token=secret"


def test_a_failed_export_keeps_the_transcript_and_is_all_that_a_retry_does(desk):
    ledger, job = desk.ledger, desk.prepared(2, output="s3://out/t", single_segment=True)
    desk.finish()
    assert (ledger.views.job(job).state, ledger.views.job(job).stage) == ("running", "exporting")
    ledger.leases.release(desk.claim("export"), Setback("export_failed", "No.", final=True))
    transcript = ledger.views.transcript(job)
    assert (ledger.views.job(job).error.code, transcript.text, transcript.partial) == (
        "export_failed",
        "w0 w1",
        False,
    )
    ledger.jobs.retry(job)
    assert desk.claim("prepare") == desk.claim() == []
    ledger.commits.exported(*desk.claim("export"))
    assert (ledger.views.job(job).state, ledger.views.transcript(job)) == ("succeeded", transcript)
    assert ledger.views.job(job).exports == ["s3://out/t/bucket/talk.mp3.json"]


def test_a_webhook_backs_off_gives_up_and_can_be_redelivered(desk):
    outbox, job = desk.ledger.outbox, desk.prepared(0, webhook_url=HOOK, metadata={"case": 7})
    pauses = []
    while claims := desk.claim("notify"):
        body = json.loads(outbox.letter(claims[0]).body)
        outbox.record(claims[0], 500, "No.")
        outbox.record(claims[0], 200, None)  # Its lease is over.
        (hook,) = outbox.page(9)
        pauses += [(hook.next_at - hook.deliveries[-1].at).total_seconds()] if hook.next_at else []
        assert desk.claim("notify") == []
        desk.backdate("ready_at")
    assert (body["type"], body["data"]["id"], body["data"]["metadata"]) == ("job.succeeded", job, {"case": 7})
    assert (tuple(pauses), hook.state, hook.url) == (PAUSES_SECONDS, "failed", "https://hooks.example/done")
    outbox.redeliver(hook.id)
    outbox.record(*desk.claim("notify"), 204, None)
    assert (outbox.webhook(hook.id).state, len(outbox.webhook(hook.id).deliveries)) == ("delivered", 11)


def test_a_webhook_outlives_its_worker_and_never_runs_alone(desk):
    desk.ledger.jobs.cancel(desk.submit(webhook_url=HOOK))
    for _ in range(4):
        (claim,) = desk.claim("notify")
        assert desk.expire() == 1 and not claim.suspect


def test_audio_is_metered_once_however_often_a_job_ends(desk):
    desk.ledger.tenants.set_limits("sales", Limits())
    job, used = desk.prepared(36, tenant="sales"), []
    desk.commit(desk.claim(limit=18))
    for _ in range(2):
        desk.ledger.jobs.cancel(job)
        used += [tenant.audio_hours for tenant in desk.ledger.tenants.all("sales")]
        desk.ledger.jobs.retry(job)
    desk.add_block(*desk.claim("prepare"), 36, 36)
    desk.finish()
    desk.ledger.jobs.delete(job)
    assert [*used, desk.ledger.tenants.all("sales")[0].audio_hours] == [0.05, 0.05, 0.1]


def test_downloads_stay_a_bounded_distance_ahead(desk):
    for _ in range(40):
        desk.ledger.jobs.submit(replace(submission(), source=Source("https://files.example/a.mp3")))
    while claims := desk.claim("fetch"):
        desk.ledger.commits.fetched(claims[0], Source("https://files.example/a.mp3", 9, "1-1"))
    assert desk.count(steps, steps.c.kind == "prepare") == 32
    assert desk.claim("prepare") and desk.claim("fetch")
