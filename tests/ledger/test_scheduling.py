from collections import Counter

import pytest

from rig.manual_worker import SHORT, ManualWorker
from stenopool.ledger import Ledger
from stenopool.ledger.queue.scheduling import OVERDUE_EVERY_CLAIMS


def served(manual_worker, claims, limit=1):
    return [claim.job.id for _ in range(claims) for claim in manual_worker.claim(limit=limit)]


def test_priority_goes_first(manual_worker):
    low, usual, high = (manual_worker.prepared(2, priority=priority) for priority in (-5, 0, 5))
    assert served(manual_worker, 6) == [high, high, usual, usual, low, low]


def test_a_low_priority_that_has_waited_long_is_not_starved(manual_worker):
    low = manual_worker.prepared(5, priority=-5)
    manual_worker.backdate("ready_at")
    manual_worker.prepared(100)
    assert served(manual_worker, 2 * OVERDUE_EVERY_CLAIMS).count(low) == 2


def test_jobs_take_turns_however_long_the_first_has_run(manual_worker):
    early = manual_worker.prepared(200)
    manual_worker.commit(manual_worker.claim(limit=50))
    late = manual_worker.prepared(200)
    replicas = Counter(served(manual_worker, 10, limit=4))
    assert abs(replicas[early] - replicas[late]) <= 3


def test_tenants_take_turns_however_many_jobs_each_has(manual_worker):
    for _ in range(10):
        manual_worker.prepared(10, tenant="backfill")
    lone = manual_worker.prepared(10, tenant="newsroom")
    assert served(manual_worker, 10).count(lone) == 5


def test_a_short_clip_passes_long_recordings_in_prepare_and_in_transcription(manual_worker):
    for _ in range(5):
        manual_worker.prepared(20)
    for _ in range(30):
        manual_worker.submit()
    clip = manual_worker.submit(size=SHORT)
    (claim,) = manual_worker.claim("prepare")
    assert claim.job.id == clip
    manual_worker.add_block(claim, 1, 1)
    assert clip in served(manual_worker, 1, limit=4)


@pytest.mark.parametrize(("clips", "size"), [(1, 4), (6, 6), (20, 8)])
def test_long_recordings_fill_only_half_of_a_clips_batch(manual_worker, clips, size):
    manual_worker.prepared(20)
    for _ in range(clips):
        manual_worker.prepared(1, size=SHORT)
    assert len(manual_worker.claim(limit=8)) == size


def test_a_clip_passes_a_backfill_of_clips(manual_worker):
    for _ in range(40):
        manual_worker.submit(size=SHORT, tenant="backfill")
    clip = manual_worker.submit(size=SHORT, tenant="newsroom")
    assert clip in [claim.job.id for _ in range(2) for claim in manual_worker.claim("prepare")]


def test_a_flood_of_clips_does_not_starve_a_long_recording(manual_worker):
    long = manual_worker.prepared(10)
    for _ in range(10):
        manual_worker.prepared(1, size=SHORT)
    assert served(manual_worker, 10).count(long) == 5


def test_long_recordings_are_prepared_in_rotation(manual_worker):
    jobs = [manual_worker.submit() for _ in range(3)]
    order = []
    for _ in range(6):
        (claim,) = manual_worker.claim("prepare")
        order.append(claim.job.id)
        manual_worker.add_block(claim, 1, 100)
    assert order == jobs * 2


def test_prepare_pauses_when_far_ahead_but_not_for_a_clip(ledger, settings):
    manual_worker = ManualWorker(Ledger(settings.model_copy(update={"prepare_ahead": 10})))
    manual_worker.submit()
    manual_worker.add_block(*manual_worker.claim("prepare"), windows=12, total=100)
    assert manual_worker.claim("prepare") == []
    manual_worker.prepared(1, size=SHORT)
    manual_worker.commit(manual_worker.claim(limit=8))
    assert len(manual_worker.claim("prepare")) == 1
