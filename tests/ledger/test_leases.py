from stenopool.ledger.claim import MAX_ATTEMPTS
from stenopool.ledger.leases import HANDED_BACK, Setback

OUTAGE = Setback("storage_unavailable", "S3 failed.", counted=False)


def test_a_step_is_leased_to_one_worker_at_a_time(desk):
    desk.prepared(3)
    mine, yours = desk.claim(limit=2, worker="me"), desk.claim(limit=2, worker="you")
    assert [[claim.number for claim in claims] for claims in (mine, yours)] == [[0, 1], [2]]
    assert desk.ledger.leases.expire().steps == 0
    assert desk.claim() == []


def test_a_worker_gets_only_windows_of_its_model(desk):
    desk.prepared(1, model="small")
    desk.prepared(1, model="a-model")
    assert desk.claim() == []
    assert len(desk.ledger.leases.claim("transcribe", "small", "desk", 8)) == 1


def test_a_heartbeat_keeps_the_lease(desk):
    desk.prepared(2)
    kept, lost = desk.claim(limit=2)
    desk.backdate("lease_until")
    desk.ledger.leases.renew([kept])
    assert desk.ledger.leases.expire().steps == 1
    assert [claim.step for claim in desk.claim(limit=2)] == [lost.step]


def test_a_stale_token_neither_commits_nor_renews_nor_releases(desk):
    job = desk.prepared(1)
    stale = desk.claim(worker="frozen")
    desk.expire()
    assert desk.commit(stale, "stale").accepted == 0
    fresh = desk.claim(worker="awake")
    assert desk.commit(stale, "stale").accepted == 0
    desk.ledger.leases.release(stale, Setback("unreadable_media", "No.", final=True))
    desk.backdate("lease_until")
    desk.ledger.leases.renew(stale)
    assert desk.ledger.leases.expire().steps == 1
    assert desk.commit(fresh, "fresh").accepted == 0
    desk.finish()
    assert desk.texts(job) == ["w0"]


def test_a_stale_prepare_adds_no_windows(desk):
    desk.submit()
    (stale,) = desk.claim("prepare", worker="frozen")
    desk.expire()
    assert desk.add_block(*desk.claim("prepare"), windows=2, total=4).accepted == 1
    assert desk.add_block(stale, windows=2, total=4).accepted == 0
    assert len(desk.claim(limit=8)) == 2


def test_a_commit_that_is_sent_twice_counts_once(desk):
    job = desk.prepared(2)
    claims = desk.claim()
    assert [desk.commit(claims).accepted for _ in range(2)] == [1, 0]
    assert (desk.texts(job), desk.ledger.views.job(job).progress) == (["w0"], 0.5)


def test_handing_back_and_outages_cost_no_attempt(desk):
    job = desk.prepared(1)
    for setback in [HANDED_BACK, OUTAGE] * MAX_ATTEMPTS:
        (claim,) = desk.claim()
        assert claim.attempt == 1
        desk.ledger.leases.release([claim], setback)
        desk.backdate("ready_at", seconds=1)
    desk.finish()
    assert desk.ledger.views.job(job).state == "succeeded"


def test_a_passing_fault_backs_off(desk):
    desk.prepared(1)
    for _ in range(5):
        desk.backdate("ready_at", seconds=1)
        desk.ledger.leases.release(desk.claim(), OUTAGE)
    assert desk.claim() == []


def test_a_permanent_fault_fails_once_with_its_code(desk):
    job = desk.submit()
    desk.ledger.leases.release(desk.claim("prepare"), Setback("unreadable_media", "It is\0text.", final=True))
    found = desk.ledger.views.job(job)
    assert (found.state, found.error.code) == ("failed", "unreadable_media")
    assert desk.claim("prepare") == []


def test_a_window_that_crashes_workers_runs_alone_and_fails_only_its_job(desk):
    guilty, innocent = desk.prepared(1), desk.prepared(3)
    sizes = []
    while claims := desk.claim(limit=4):
        if any(claim.job.id == guilty for claim in claims):
            sizes.append(len(claims))
            desk.expire()
        else:
            desk.commit(claims)
    assert sizes == [4, 4, 1, 1, 1]
    assert desk.ledger.views.job(guilty).error.code == "attempts_exhausted"
    assert desk.texts(innocent) == ["w0", "w1", "w2"]


def test_attempts_are_on_record_with_worker_and_cause(desk):
    job = desk.prepared(1)
    desk.claim(worker="gpu-1")
    desk.expire()
    desk.ledger.leases.release(desk.claim(worker="gpu-2"), HANDED_BACK)
    assert [(a.window, a.worker, a.cause, a.counted) for a in desk.ledger.views.attempts(job, 10)] == [
        (0, "gpu-2", "handed_back", False),
        (0, "gpu-1", "lease_expired", True),
    ]


def test_a_half_prepared_recording_stays_with_its_worker_while_that_lives(desk):
    desk.ledger.workers.report("first", ["prepare"], None, None)
    desk.submit()
    desk.add_block(*desk.claim("prepare", worker="first"), windows=1, total=3)
    desk.ledger.workers.forget()
    assert desk.claim("prepare", worker="second") == []
    desk.ledger.workers.forget("first")
    (claim,) = desk.claim("prepare", worker="second")
    assert claim.job.checkpoint.windows == 1
