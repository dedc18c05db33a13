import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import hypothesis
import pytest
import sqlalchemy as sa
from hypothesis import strategies as st

from stenopool.errors import Conflict, NotFound
from stenopool.job import ACTIVE, Failure
from stenopool.ledger.batches import lifecycle
from stenopool.ledger.queries.job_list import JobFilter
from stenopool.ledger.schema import entries, jobs, steps, webhooks
from stenopool.tenant import Limits

HOOK = "https://hooks.example/done"


def batch_now(manual_worker, batch_id):
    return manual_worker.ledger.batch_queries.batch(batch_id)


def counts(batch):
    return {state: count for state, count in batch.counts.items() if count}


def run_bulk_actions(manual_worker):
    while claims := manual_worker.claim("list"):
        if manual_worker.ledger.batches.read(claims[0].owner).bulk_action:
            manual_worker.ledger.batches.run_bulk_action(claims[0].owner)
        else:
            manual_worker.add_page(claims[0], [])


def test_a_batch_follows_its_jobs_and_ends_with_the_last(manual_worker):
    batch = manual_worker.listed("abcd", webhook_url=HOOK)
    assert (batch_now(manual_worker, batch).state, counts(batch_now(manual_worker, batch))) == (
        "queued",
        {"queued": 4},
    )
    manual_worker.succeed_next(), manual_worker.fail_next(), manual_worker.fail_next()
    manual_worker.add_block(*manual_worker.claim("prepare"), 2, 2)
    manual_worker.commit(manual_worker.claim())
    running = batch_now(manual_worker, batch)
    assert (running.state, running.progress, manual_worker.count(webhooks)) == ("running", 0.875, 0)
    assert running.eta_seconds is not None
    manual_worker.finish()
    ended = batch_now(manual_worker, batch)
    assert (ended.state, ended.error) == ("failed", Failure("jobs_failed", "2 of 4 jobs failed."))
    assert (ended.progress, ended.audio_hours) == (1, round(30 / 3600, 4))
    assert [(cause.code, cause.count) for cause in ended.failures] == [("unreadable_media", 2)]
    told = json.loads(manual_worker.ledger.outbox.outgoing(*manual_worker.claim("notify")).body)
    assert (told["type"], told["data"]["counts"]) == ("batch.failed", ended.counts)


def test_a_listing_goes_on_from_its_cursor_and_a_stale_page_adds_nothing(manual_worker):
    batch = manual_worker.batch()
    manual_worker.add_page(*manual_worker.claim("list"), "ab", "after b")
    manual_worker.succeed_next(), manual_worker.succeed_next()
    assert (batch_now(manual_worker, batch).state, batch_now(manual_worker, batch).stage) == (
        "running",
        "listing",
    )
    (stale,) = manual_worker.claim("list")
    manual_worker.expire()
    (fresh,) = manual_worker.claim("list")
    assert manual_worker.ledger.batches.read(batch).cursor == "after b"
    assert (
        manual_worker.add_page(stale, "c"),
        manual_worker.add_page(fresh, "c"),
        manual_worker.add_page(fresh, "c"),
    ) == (
        False,
        True,
        False,
    )
    assert [entry.path for entry in manual_worker.ledger.batch_queries.entries(batch, 0, 9)] == [
        "a",
        "b",
        "c",
    ]


def test_a_retry_takes_only_the_failures(manual_worker):
    batch = manual_worker.listed("abc")
    manual_worker.succeed_next()
    failed = manual_worker.fail_next()
    manual_worker.ledger.jobs.cancel(manual_worker.claim("prepare")[0].owner)
    manual_worker.ledger.batches.retry(batch)
    run_bulk_actions(manual_worker)
    assert (counts(batch_now(manual_worker, batch)), batch_now(manual_worker, batch).failures) == (
        {"queued": 1, "succeeded": 1, "cancelled": 1},
        [],
    )
    assert (manual_worker.succeed_next(), batch_now(manual_worker, batch).state) == (failed, "cancelled")


def test_cancel_retry_and_delete_go_page_by_page(manual_worker, monkeypatch):
    monkeypatch.setattr(lifecycle, "BULK_ACTION_PAGE", 2)
    batch = manual_worker.batch()
    manual_worker.add_page(*manual_worker.claim("list"), "abcde", "more")
    (listing,) = manual_worker.claim("list")
    manual_worker.ledger.batches.cancel(batch)
    manual_worker.ledger.batches.run_bulk_action(batch)
    assert not manual_worker.add_page(listing, "f")
    assert (batch_now(manual_worker, batch).stage, counts(batch_now(manual_worker, batch))) == (
        "cancelling",
        {"queued": 3, "cancelled": 2},
    )
    with pytest.raises(Conflict):
        manual_worker.ledger.batches.delete(batch)
    run_bulk_actions(manual_worker)
    assert (batch_now(manual_worker, batch).state, manual_worker.claim("prepare")) == ("cancelled", [])
    manual_worker.ledger.batches.retry(batch)
    run_bulk_actions(manual_worker)
    assert [manual_worker.succeed_next() for _ in range(5)] and batch_now(
        manual_worker, batch
    ).state == "succeeded"
    manual_worker.ledger.batches.delete(batch)
    with pytest.raises(NotFound):
        batch_now(manual_worker, batch)
    assert manual_worker.ledger.batch_queries.page(9) == []
    run_bulk_actions(manual_worker)
    assert [manual_worker.count(table) for table in (jobs, steps, entries)] == [0, 0, 0]


def test_a_prefix_again_does_what_has_no_transcript_even_after_retention(manual_worker):
    manual_worker.listed("ab")
    done, _ = manual_worker.succeed_next(), manual_worker.fail_next()
    found = manual_worker.ledger.batch_queries.entries(manual_worker.listed("abc"), 0, 9)
    assert ([entry.skipped for entry in found], found[0].job_id) == (["unchanged", None, None], done)
    manual_worker.ledger.jobs.delete_ended(timedelta(), 99)
    manual_worker.ledger.batches.delete_emptied(timedelta())
    assert batch_now(manual_worker, manual_worker.listed("a")).state == "succeeded"
    assert batch_now(manual_worker, manual_worker.listed("a", redo=True)).total == 1


def test_deleting_a_batch_keeps_the_transcripts_that_a_later_one_has_skipped(manual_worker):
    ledger, earlier = manual_worker.ledger, manual_worker.listed("ab")
    shared, own = manual_worker.succeed_next(), manual_worker.succeed_next()
    later = manual_worker.listed("a")
    ledger.batches.delete(earlier)
    ledger.batches.run_bulk_action(earlier)
    assert [job.id for job in ledger.job_queries.page(9)] == [shared] != [own]
    assert shared in "".join(ledger.batch_queries.table_rows(later))


@pytest.mark.parametrize("end", ["cancel", "delete"])
def test_a_prefix_again_waits_for_an_earlier_batch_and_does_what_that_drops(manual_worker, end):
    first = manual_worker.listed("ab")
    manual_worker.ledger.workers.report("manual", ["prepare", "transcribe"], "base", "cpu")
    if end == "delete":
        manual_worker.succeed_next(), manual_worker.succeed_next()
    second = manual_worker.batch()
    (claim,) = manual_worker.claim("list")
    getattr(manual_worker.ledger.batches, end)(first)
    assert not manual_worker.add_page(claim, "ab")
    assert (batch_now(manual_worker, second).state, batch_now(manual_worker, second).waiting_for[:16]) == (
        "queued",
        "An earlier batch",
    )
    manual_worker.ledger.batches.run_bulk_action(first)
    manual_worker.backdate("ready_at")
    assert manual_worker.add_page(*manual_worker.claim("list"), "ab") and counts(
        batch_now(manual_worker, second)
    ) == {"queued": 2}


def test_a_retry_is_fed_in_as_its_tenant_has_room(manual_worker):
    batch = manual_worker.listed("abc", tenant="sales")
    manual_worker.ledger.batches.cancel(batch)
    run_bulk_actions(manual_worker)
    manual_worker.ledger.tenants.set_limits("sales", Limits(max_queued_jobs=2))
    manual_worker.ledger.batches.retry(batch)
    run_bulk_actions(manual_worker)
    assert (batch_now(manual_worker, batch).stage, counts(batch_now(manual_worker, batch))) == (
        "retrying",
        {"queued": 2, "cancelled": 1},
    )
    manual_worker.succeed_next(), manual_worker.succeed_next()
    manual_worker.backdate("ready_at")
    run_bulk_actions(manual_worker)
    assert manual_worker.succeed_next() and batch_now(manual_worker, batch).state == "succeeded"


def test_a_cancelled_batch_succeeds_once_each_job_has_been_retried_by_itself(manual_worker):
    batch = manual_worker.listed("a")
    manual_worker.ledger.batches.cancel(batch)
    run_bulk_actions(manual_worker)
    act(manual_worker, batch, "job retry")
    assert batch_now(manual_worker, batch).stage == "transcribing"
    assert manual_worker.succeed_next() and batch_now(manual_worker, batch).state == "succeeded"


def test_a_listing_that_fails_or_finds_nothing_says_so(manual_worker):
    assert batch_now(manual_worker, manual_worker.listed("")).error.code == "no_recordings"
    batch = manual_worker.batch()
    manual_worker.ledger.listing.fail(*manual_worker.claim("list"), Failure("source_forbidden", "No."))
    assert batch_now(manual_worker, batch).error.code == "source_forbidden"
    manual_worker.ledger.batches.retry(batch)
    manual_worker.ledger.batches.run_bulk_action(batch)
    assert (
        batch_now(manual_worker, batch).stage,
        manual_worker.add_page(*manual_worker.claim("list"), "a"),
    ) == (
        "listing",
        True,
    )


def test_a_clip_overtakes_its_own_tenants_batch(manual_worker):
    manual_worker.listed("abcdef")
    clip = manual_worker.submit(size=9)
    assert clip in [manual_worker.claim("prepare")[0].owner for _ in range(2)]


def act(manual_worker, batch, action, which=0):
    ledger = manual_worker.ledger
    with suppress(Conflict, IndexError, ValueError):
        if action in ("succeed_next", "fail_next"):
            getattr(manual_worker, action)()
        elif action.startswith("job "):
            getattr(ledger.jobs, action[4:])(
                ledger.job_queries.page(99, job_filter=JobFilter(batch_id=batch))[which].id
            )
        else:
            getattr(ledger.batches, action)(batch)


def check_counts(manual_worker, batch):
    with manual_worker.ledger.database.reading() as sql:
        states = Counter(sql.scalars(sa.select(jobs.c.state).where(jobs.c.batch_id == batch)))
    now = batch_now(manual_worker, batch)
    assert counts(now) == states and sum(cause.count for cause in now.failures) == states["failed"]
    assert now.state in ACTIVE or not states.keys() & set(ACTIVE)
    return now


ACTIONS = ["succeed_next", "fail_next", "cancel", "retry", "run_bulk_action", "job cancel", "job retry"]


def test_the_counts_always_equal_the_jobs(manual_worker, monkeypatch):
    monkeypatch.setattr(lifecycle, "BULK_ACTION_PAGE", 2)

    @hypothesis.settings(max_examples=25)
    @hypothesis.given(
        st.lists(st.tuples(st.sampled_from(ACTIONS), st.integers(0, 4)), min_size=5, max_size=20)
    )
    def explore(actions):
        batch = manual_worker.listed("abcde", redo=True)
        for action in actions:
            act(manual_worker, batch, *action)
            check_counts(manual_worker, batch)
        act(manual_worker, batch, "cancel")
        run_bulk_actions(manual_worker)
        assert check_counts(manual_worker, batch).state not in ACTIVE

    explore()


@pytest.mark.parametrize("settings", ["postgres"], indirect=True)
def test_workers_and_users_at_once_neither_deadlock_nor_miscount(manual_worker, monkeypatch):
    monkeypatch.setattr(lifecycle, "BULK_ACTION_PAGE", 7)
    pair = [manual_worker.listed(list(map(str, range(40))), redo=True) for _ in range(2)]

    def churn(seed):
        for turn in range(70):
            act(manual_worker, pair[(seed + turn) % 2], ACTIONS[(seed + turn // 2) % len(ACTIONS)], turn % 40)

    with ThreadPoolExecutor(5) as pool:
        list(pool.map(churn, range(5)))
    assert [check_counts(manual_worker, batch).total for batch in pair] == [40, 40]
