from collections import Counter

import pytest

from stenopool.ledger import Ledger
from stenopool.ledger.turns import OVERDUE_EVERY_CLAIMS
from tests.rig.desk import SHORT, Desk


def served(desk, claims, limit=1):
    return [claim.job.id for _ in range(claims) for claim in desk.claim(limit=limit)]


def test_priority_goes_first(desk):
    low, usual, high = (desk.prepared(2, priority=priority) for priority in (-5, 0, 5))
    assert served(desk, 6) == [high, high, usual, usual, low, low]


def test_a_low_priority_that_has_waited_long_is_not_starved(desk):
    low = desk.prepared(5, priority=-5)
    desk.backdate("ready_at")
    desk.prepared(100)
    assert served(desk, 2 * OVERDUE_EVERY_CLAIMS).count(low) == 2


def test_jobs_take_turns_however_long_the_first_has_run(desk):
    early = desk.prepared(200)
    desk.commit(desk.claim(limit=50))
    late = desk.prepared(200)
    shares = Counter(served(desk, 10, limit=4))
    assert abs(shares[early] - shares[late]) <= 3


def test_tenants_take_turns_however_many_jobs_each_has(desk):
    for _ in range(10):
        desk.prepared(10, tenant="backfill")
    lone = desk.prepared(10, tenant="newsroom")
    assert served(desk, 10).count(lone) == 5


def test_a_short_clip_passes_long_recordings_in_prepare_and_in_transcription(desk):
    for _ in range(5):
        desk.prepared(20)
    for _ in range(30):
        desk.submit()
    clip = desk.submit(size=SHORT)
    (claim,) = desk.claim("prepare")
    assert claim.job.id == clip
    desk.add_block(claim, 1, 1)
    assert clip in served(desk, 1, limit=4)


@pytest.mark.parametrize(("clips", "size"), [(1, 4), (6, 6), (20, 8)])
def test_long_recordings_fill_only_half_of_a_clips_batch(desk, clips, size):
    desk.prepared(20)
    for _ in range(clips):
        desk.prepared(1, size=SHORT)
    assert len(desk.claim(limit=8)) == size


def test_a_clip_passes_a_backfill_of_clips(desk):
    for _ in range(40):
        desk.submit(size=SHORT, tenant="backfill")
    clip = desk.submit(size=SHORT, tenant="newsroom")
    assert clip in [claim.job.id for _ in range(2) for claim in desk.claim("prepare")]


def test_a_flood_of_clips_does_not_starve_a_long_recording(desk):
    long = desk.prepared(10)
    for _ in range(10):
        desk.prepared(1, size=SHORT)
    assert served(desk, 10).count(long) == 5


def test_long_recordings_are_prepared_in_rotation(desk):
    jobs = [desk.submit() for _ in range(3)]
    order = []
    for _ in range(6):
        (claim,) = desk.claim("prepare")
        order.append(claim.job.id)
        desk.add_block(claim, 1, 100)
    assert order == jobs * 2


def test_prepare_pauses_when_far_ahead_but_not_for_a_clip(ledger, settings):
    desk = Desk(Ledger(settings.model_copy(update={"prepare_ahead": 10})))
    desk.submit()
    desk.add_block(*desk.claim("prepare"), windows=12, total=100)
    assert desk.claim("prepare") == []
    desk.prepared(1, size=SHORT)
    desk.commit(desk.claim(limit=8))
    assert len(desk.claim("prepare")) == 1
