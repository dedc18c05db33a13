from stenopool.ledger.queue.claim import MAX_ATTEMPTS, MAX_LOST_LEASES
from stenopool.ledger.queue.failures import HANDED_BACK, StepFailure

OUTAGE = StepFailure("storage_unavailable", "S3 failed.", counted=False)


def test_a_step_is_leased_to_one_worker_at_a_time(manual_worker):
    manual_worker.prepared(3)
    mine, yours = manual_worker.claim(limit=2, worker="me"), manual_worker.claim(limit=2, worker="you")
    assert [[claim.number for claim in claims] for claims in (mine, yours)] == [[0, 1], [2]]
    assert manual_worker.ledger.leases.expire().steps == 0
    assert manual_worker.claim() == []


def test_a_worker_gets_only_windows_of_its_model(manual_worker):
    manual_worker.prepared(1, model="small")
    manual_worker.prepared(1, model="a-model")
    assert manual_worker.claim() == []
    assert len(manual_worker.ledger.leases.claim("transcribe", "small", "manual", 8)) == 1


def test_a_heartbeat_keeps_the_lease(manual_worker):
    manual_worker.prepared(2)
    kept, lost = manual_worker.claim(limit=2)
    manual_worker.backdate("lease_until")
    manual_worker.ledger.leases.renew([kept])
    assert manual_worker.ledger.leases.expire().steps == 1
    assert [claim.step for claim in manual_worker.claim(limit=2)] == [lost.step]


def test_a_stale_token_neither_commits_nor_renews_nor_releases(manual_worker):
    job = manual_worker.prepared(1)
    stale = manual_worker.claim(worker="frozen")
    manual_worker.expire()
    assert manual_worker.commit(stale, "stale").accepted == 0
    fresh = manual_worker.claim(worker="awake")
    assert manual_worker.commit(stale, "stale").accepted == 0
    manual_worker.ledger.leases.release(stale, StepFailure("unreadable_media", "No.", final=True))
    manual_worker.backdate("lease_until")
    manual_worker.ledger.leases.renew(stale)
    assert manual_worker.ledger.leases.expire().steps == 1
    assert manual_worker.commit(fresh, "fresh").accepted == 0
    manual_worker.finish()
    assert manual_worker.texts(job) == ["w0"]


def test_a_stale_prepare_adds_no_windows(manual_worker):
    manual_worker.submit()
    (stale,) = manual_worker.claim("prepare", worker="frozen")
    manual_worker.expire()
    assert manual_worker.add_block(*manual_worker.claim("prepare"), windows=2, total=4).accepted == 1
    assert manual_worker.add_block(stale, windows=2, total=4).accepted == 0
    assert len(manual_worker.claim(limit=8)) == 2


def test_a_commit_that_is_sent_twice_counts_once(manual_worker):
    job = manual_worker.prepared(2)
    claims = manual_worker.claim()
    assert [manual_worker.commit(claims).accepted for _ in range(2)] == [1, 0]
    assert (manual_worker.texts(job), manual_worker.ledger.job_queries.job(job).progress) == (["w0"], 0.5)


def test_handing_back_and_outages_cost_no_attempt(manual_worker):
    job = manual_worker.prepared(1)
    for failure in [HANDED_BACK, OUTAGE] * MAX_ATTEMPTS:
        (claim,) = manual_worker.claim()
        assert claim.attempt == 1
        manual_worker.ledger.leases.release([claim], failure)
        manual_worker.backdate("ready_at", seconds=1)
    manual_worker.finish()
    assert manual_worker.ledger.job_queries.job(job).state == "succeeded"


def test_a_passing_fault_backs_off(manual_worker):
    manual_worker.prepared(1)
    for _ in range(5):
        manual_worker.backdate("ready_at", seconds=1)
        assert manual_worker.ledger.leases.release(manual_worker.claim(), OUTAGE).steps == 1
    assert manual_worker.claim() == []


def test_a_permanent_fault_fails_once_with_its_code(manual_worker):
    job = manual_worker.submit()
    manual_worker.ledger.leases.release(
        manual_worker.claim("prepare"), StepFailure("unreadable_media", "It is\0text.", final=True)
    )
    found = manual_worker.ledger.job_queries.job(job)
    assert (found.state, found.error.code) == ("failed", "unreadable_media")
    assert manual_worker.claim("prepare") == []


def test_a_window_that_crashes_workers_runs_alone_and_fails_only_its_job(manual_worker):
    guilty, innocent = manual_worker.prepared(1), manual_worker.prepared(3)
    sizes = []
    while claims := manual_worker.claim(limit=4):
        if any(claim.job.id == guilty for claim in claims):
            sizes.append(len(claims))
            manual_worker.ledger.leases.record_crash("manual", "crashed")
        else:
            manual_worker.commit(claims)
    assert sizes == [4, 4, 1, 1, 1]
    assert manual_worker.ledger.job_queries.job(guilty).error.code == "attempts_exhausted"
    assert manual_worker.texts(innocent) == ["w0", "w1", "w2"]


def test_a_crash_that_is_reported_after_the_lease_has_expired_still_counts(manual_worker):
    job = manual_worker.prepared(1)
    for _ in range(MAX_ATTEMPTS):
        manual_worker.claim(worker="gpu-1")
        manual_worker.expire()
        assert manual_worker.ledger.leases.record_crash("gpu-2", "crashed").steps == 0
        manual_worker.ledger.leases.record_crash("gpu-1", "crashed")
        assert manual_worker.ledger.leases.record_crash("gpu-1", "crashed").steps == 0
    assert "failed 5 times" in manual_worker.ledger.job_queries.job(job).error.message


def test_lost_machines_cost_no_attempt_but_do_not_go_on_for_ever(manual_worker):
    job = manual_worker.prepared(1)
    for _ in range(MAX_LOST_LEASES):
        (claim,) = manual_worker.claim()
        assert claim.attempt == 1
        manual_worker.expire()
    assert manual_worker.ledger.job_queries.job(job).error.message == "Window 0 lost its worker 20 times."


def test_attempts_are_on_record_with_worker_and_cause(manual_worker):
    job = manual_worker.prepared(1)
    manual_worker.claim(worker="gpu-1")
    manual_worker.expire()
    manual_worker.ledger.leases.release(manual_worker.claim(worker="gpu-2"), HANDED_BACK)
    assert [
        (a.window, a.worker, a.cause, a.counted) for a in manual_worker.ledger.job_queries.attempts(job, 10)
    ] == [
        (0, "gpu-2", "handed_back", False),
        (0, "gpu-1", "lease_expired", False),
    ]


def test_a_half_prepared_recording_stays_with_its_worker_while_that_lives(manual_worker):
    manual_worker.ledger.workers.report("first", ["prepare"], None, None)
    manual_worker.submit()
    manual_worker.add_block(*manual_worker.claim("prepare", worker="first"), windows=1, total=3)
    manual_worker.ledger.workers.forget()
    assert manual_worker.claim("prepare", worker="second") == []
    manual_worker.ledger.workers.forget("first")
    (claim,) = manual_worker.claim("prepare", worker="second")
    assert claim.job.checkpoint.windows == 1
