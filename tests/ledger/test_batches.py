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
from stenopool.ledger import batches
from stenopool.ledger.schema import entries, jobs, steps, webhooks
from stenopool.ledger.views import Which
from stenopool.tenant import Limits

HOOK = "https://hooks.example/done"


def seen(desk, batch_id):
    return desk.ledger.batch_views.batch(batch_id)


def counts(batch):
    return {state: count for state, count in batch.counts.items() if count}


def sweep_to_end(desk):
    while claims := desk.claim("list"):
        if desk.ledger.batches.read(claims[0].owner).sweep:
            desk.ledger.batches.sweep(claims[0].owner)
        else:
            desk.add_page(claims[0], [])


def test_a_batch_follows_its_jobs_and_ends_with_the_last(desk):
    batch = desk.listed("abcd", webhook_url=HOOK)
    assert (seen(desk, batch).state, counts(seen(desk, batch))) == ("queued", {"queued": 4})
    desk.succeed_next(), desk.fail_next(), desk.fail_next()
    desk.add_block(*desk.claim("prepare"), 2, 2)
    desk.commit(desk.claim())
    running = seen(desk, batch)
    assert (running.state, running.progress, desk.count(webhooks)) == ("running", 0.875, 0)
    assert running.eta_seconds is not None
    desk.finish()
    ended = seen(desk, batch)
    assert (ended.state, ended.error) == ("failed", Failure("jobs_failed", "2 of 4 jobs failed."))
    assert (ended.progress, ended.audio_hours) == (1, round(30 / 3600, 4))
    assert [(cause.code, cause.count) for cause in ended.failures] == [("unreadable_media", 2)]
    told = json.loads(desk.ledger.outbox.letter(*desk.claim("notify")).body)
    assert (told["type"], told["data"]["counts"]) == ("batch.failed", ended.counts)


def test_a_listing_goes_on_from_its_cursor_and_a_stale_page_adds_nothing(desk):
    batch = desk.batch()
    desk.add_page(*desk.claim("list"), "ab", "after b")
    desk.succeed_next(), desk.succeed_next()
    assert (seen(desk, batch).state, seen(desk, batch).stage) == ("running", "listing")
    (stale,) = desk.claim("list")
    desk.expire()
    (fresh,) = desk.claim("list")
    assert desk.ledger.batches.read(batch).cursor == "after b"
    assert (desk.add_page(stale, "c"), desk.add_page(fresh, "c"), desk.add_page(fresh, "c")) == (
        False,
        True,
        False,
    )
    assert [entry.path for entry in desk.ledger.batch_views.entries(batch, 0, 9)] == ["a", "b", "c"]


def test_a_retry_takes_only_the_failures(desk):
    batch = desk.listed("abc")
    desk.succeed_next()
    failed = desk.fail_next()
    desk.ledger.jobs.cancel(desk.claim("prepare")[0].owner)
    desk.ledger.batches.retry(batch)
    sweep_to_end(desk)
    assert (counts(seen(desk, batch)), seen(desk, batch).failures) == (
        {"queued": 1, "succeeded": 1, "cancelled": 1},
        [],
    )
    assert (desk.succeed_next(), seen(desk, batch).state) == (failed, "cancelled")


def test_cancel_retry_and_delete_go_page_by_page(desk, monkeypatch):
    monkeypatch.setattr(batches, "SWEPT_AT_ONCE", 2)
    batch = desk.batch()
    desk.add_page(*desk.claim("list"), "abcde", "more")
    (listing,) = desk.claim("list")
    desk.ledger.batches.cancel(batch)
    desk.ledger.batches.sweep(batch)
    assert not desk.add_page(listing, "f")
    assert (seen(desk, batch).stage, counts(seen(desk, batch))) == (
        "cancelling",
        {"queued": 3, "cancelled": 2},
    )
    with pytest.raises(Conflict):
        desk.ledger.batches.delete(batch)
    sweep_to_end(desk)
    assert (seen(desk, batch).state, desk.claim("prepare")) == ("cancelled", [])
    desk.ledger.batches.retry(batch)
    sweep_to_end(desk)
    assert [desk.succeed_next() for _ in range(5)] and seen(desk, batch).state == "succeeded"
    desk.ledger.batches.delete(batch)
    with pytest.raises(NotFound):
        seen(desk, batch)
    assert desk.ledger.batch_views.page(9) == []
    sweep_to_end(desk)
    assert [desk.count(table) for table in (jobs, steps, entries)] == [0, 0, 0]


def test_a_prefix_again_does_what_has_no_transcript_even_after_retention(desk):
    desk.listed("ab")
    done, _ = desk.succeed_next(), desk.fail_next()
    found = desk.ledger.batch_views.entries(desk.listed("abc"), 0, 9)
    assert ([entry.skipped for entry in found], found[0].job_id) == (["unchanged", None, None], done)
    desk.ledger.jobs.delete_ended(timedelta(), 99)
    desk.ledger.batches.delete_emptied(timedelta())
    assert seen(desk, desk.listed("a")).state == "succeeded"
    assert seen(desk, desk.listed("a", redo=True)).total == 1


@pytest.mark.parametrize("end", ["cancel", "delete"])
def test_a_prefix_again_waits_for_an_earlier_batch_and_does_what_that_drops(desk, end):
    first = desk.listed("ab")
    desk.ledger.workers.report("desk", ["prepare", "transcribe"], "base", "cpu")
    if end == "delete":
        desk.succeed_next(), desk.succeed_next()
    second = desk.batch()
    (claim,) = desk.claim("list")
    getattr(desk.ledger.batches, end)(first)
    assert not desk.add_page(claim, "ab")
    assert (seen(desk, second).state, seen(desk, second).waiting_for[:16]) == ("queued", "An earlier batch")
    desk.ledger.batches.sweep(first)
    desk.backdate("ready_at")
    assert desk.add_page(*desk.claim("list"), "ab") and counts(seen(desk, second)) == {"queued": 2}


def test_a_retry_is_fed_in_as_its_tenant_has_room(desk):
    batch = desk.listed("abc", tenant="sales")
    desk.ledger.batches.cancel(batch)
    sweep_to_end(desk)
    desk.ledger.tenants.set_limits("sales", Limits(max_queued_jobs=2))
    desk.ledger.batches.retry(batch)
    sweep_to_end(desk)
    assert (seen(desk, batch).stage, counts(seen(desk, batch))) == ("retrying", {"queued": 2, "cancelled": 1})
    desk.succeed_next(), desk.succeed_next()
    desk.backdate("ready_at")
    sweep_to_end(desk)
    assert desk.succeed_next() and seen(desk, batch).state == "succeeded"


def test_a_cancelled_batch_succeeds_once_each_job_has_been_retried_by_itself(desk):
    batch = desk.listed("a")
    desk.ledger.batches.cancel(batch)
    sweep_to_end(desk)
    act(desk, batch, "job retry")
    assert seen(desk, batch).stage == "transcribing"
    assert desk.succeed_next() and seen(desk, batch).state == "succeeded"


def test_a_listing_that_fails_or_finds_nothing_says_so(desk):
    assert seen(desk, desk.listed("")).error.code == "no_recordings"
    batch = desk.batch()
    desk.ledger.listing.fail(*desk.claim("list"), Failure("source_forbidden", "No."))
    assert seen(desk, batch).error.code == "source_forbidden"
    desk.ledger.batches.retry(batch)
    desk.ledger.batches.sweep(batch)
    assert (seen(desk, batch).stage, desk.add_page(*desk.claim("list"), "a")) == ("listing", True)


def test_a_clip_overtakes_its_own_tenants_batch(desk):
    desk.listed("abcdef")
    clip = desk.submit(size=9)
    assert clip in [desk.claim("prepare")[0].owner for _ in range(2)]


def act(desk, batch, action, which=0):
    ledger = desk.ledger
    with suppress(Conflict, IndexError, ValueError):
        if action in ("succeed_next", "fail_next"):
            getattr(desk, action)()
        elif action.startswith("job "):
            getattr(ledger.jobs, action[4:])(ledger.views.page(99, which=Which(batch_id=batch))[which].id)
        else:
            getattr(ledger.batches, action)(batch)


def check_tally(desk, batch):
    with desk.ledger.database.reading() as sql:
        states = Counter(sql.scalars(sa.select(jobs.c.state).where(jobs.c.batch_id == batch)))
    now = seen(desk, batch)
    assert counts(now) == states and sum(cause.count for cause in now.failures) == states["failed"]
    assert now.state in ACTIVE or not states.keys() & set(ACTIVE)
    return now


ACTIONS = ["succeed_next", "fail_next", "cancel", "retry", "sweep", "job cancel", "job retry"]


def test_the_tally_always_equals_the_jobs(desk, monkeypatch):
    monkeypatch.setattr(batches, "SWEPT_AT_ONCE", 2)

    @hypothesis.settings(max_examples=25)
    @hypothesis.given(
        st.lists(st.tuples(st.sampled_from(ACTIONS), st.integers(0, 4)), min_size=5, max_size=20)
    )
    def explore(actions):
        batch = desk.listed("abcde", redo=True)
        for action in actions:
            act(desk, batch, *action)
            check_tally(desk, batch)
        act(desk, batch, "cancel")
        sweep_to_end(desk)
        assert check_tally(desk, batch).state not in ACTIVE

    explore()


@pytest.mark.parametrize("settings", ["postgres"], indirect=True)
def test_workers_and_users_at_once_neither_deadlock_nor_miscount(desk, monkeypatch):
    monkeypatch.setattr(batches, "SWEPT_AT_ONCE", 7)
    pair = [desk.listed(list(map(str, range(40))), redo=True) for _ in range(2)]

    def churn(seed):
        for turn in range(70):
            act(desk, pair[(seed + turn) % 2], ACTIONS[(seed + turn // 2) % len(ACTIONS)], turn % 40)

    with ThreadPoolExecutor(5) as pool:
        list(pool.map(churn, range(5)))
    assert [check_tally(desk, batch).total for batch in pair] == [40, 40]
