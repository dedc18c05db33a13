import pytest

from stenopool.stitch import MAX_WARNINGS
from stenopool.transcript import Notice
from stenopool.window import Reading


def test_segments_are_published_in_order_whatever_order_windows_finish_in(desk):
    job = desk.prepared(4)
    first, second, third, fourth = desk.claim(limit=4)
    desk.commit([third, second])
    assert desk.texts(job) == []
    desk.commit([first])
    assert desk.texts(job) == ["w0", "w1", "w2"]
    assert desk.commit([fourth]).finished
    transcript = desk.ledger.views.transcript(job)
    assert [(s.id, s.start, s.end) for s in transcript.segments] == [
        (n + 1, 10 * n + 1, 10 * n + 2) for n in range(4)
    ]
    assert (transcript.text, transcript.duration, transcript.partial) == ("w0 w1 w2 w3", 40, False)


def test_the_cursor_gives_each_segment_once(desk):
    job = desk.prepared(3)
    desk.commit(desk.claim(limit=2))
    early = desk.ledger.sessions.read(job)
    desk.finish()
    late = desk.ledger.sessions.read(job, early.cursor)
    assert [segment.text for segment in early.segments + late.segments] == ["w0", "w1", "w2"]
    assert desk.ledger.sessions.read(job, late.cursor).cursor == late.cursor == 3


def test_progress_counts_audio_and_is_whole_only_at_the_end(desk):
    job = desk.prepared(4)
    seen = []
    for claim in reversed(desk.claim(limit=4)):
        desk.commit([claim])
        seen.append(desk.ledger.views.job(job).progress)
    assert seen == [0.25, 0.5, 0.75, 1]


def test_windows_run_while_the_rest_is_still_being_prepared(desk):
    job = desk.submit()
    desk.add_block(*desk.claim("prepare"), windows=2, total=3)
    desk.finish()
    assert (desk.texts(job), desk.ledger.views.job(job).state) == (["w0", "w1"], "running")
    desk.add_block(*desk.claim("prepare"), windows=2, total=3)
    desk.finish()
    assert (desk.texts(job), desk.ledger.views.job(job).state) == (["w0", "w1", "w2"], "succeeded")


def test_a_batch_fills_across_jobs(desk):
    jobs = {desk.prepared(1) for _ in range(3)}
    claims = desk.claim(limit=8)
    assert {claim.job.id for claim in claims} == jobs
    desk.commit(claims)
    assert [desk.texts(job) for job in jobs] == [["w0"]] * 3


def test_other_windows_wait_for_the_vote_and_the_first_vote_holds(desk):
    job = desk.prepared(6, language=None)
    assert [claim.number for claim in desk.claim(limit=8)] == [0, 1, 2]
    assert desk.claim() == []
    assert desk.ledger.commits.settle_language(job, "de") == "de"
    assert desk.ledger.commits.settle_language(job, "fr") == "de"
    assert [(claim.number, claim.job.language) for claim in desk.claim(limit=8)] == [
        (n, "de") for n in (3, 4, 5)
    ]


def test_with_context_windows_run_one_at_a_time_and_carry_their_tokens(desk):
    desk.prepared(3, no_context=False)
    contexts = []
    while claims := desk.claim(limit=8):
        (claim,) = claims
        contexts.append(claim.job.context)
        desk.commit(claims)
    assert contexts == [{}, {0: [1]}, {0: [1, 1]}]


def test_a_recording_with_no_speech_succeeds_with_no_language(desk):
    job = desk.prepared(0)
    found = desk.ledger.views.job(job)
    assert (found.state, found.progress, found.language, desk.texts(job)) == ("succeeded", 1, None, [])


def test_a_single_segment_appears_only_whole(desk):
    job = desk.prepared(3, single_segment=True)
    desk.commit(desk.claim(limit=2))
    assert desk.texts(job) == []
    desk.finish()
    assert desk.texts(job) == ["w0 w1 w2"]


def test_a_block_is_spent_once_its_last_window_is_published(desk):
    desk.prepared(2)
    first, last = desk.claim(limit=2)
    assert desk.commit([last]).spent_blocks == []
    assert desk.commit([first]).spent_blocks == ["0.pcm"]


def test_a_windows_warnings_move_to_the_recordings_clock(desk):
    job = desk.prepared(2)
    doubt = Reading(warnings=[Notice("low_confidence", "Unsure.", 1, 2)])
    desk.ledger.commits.add_readings([(claim, doubt) for claim in desk.claim(limit=2)])
    assert [(w.start, w.end) for w in desk.ledger.views.job(job).warnings] == [(1, 2), (11, 12)]


@pytest.mark.parametrize("count", [MAX_WARNINGS, 2 * MAX_WARNINGS])
def test_warnings_past_the_limit_become_one(desk, count):
    job = desk.prepared(2)
    doubts = Reading(warnings=[Notice("repetition", "Again.", n / 100, 9) for n in range(count // 2)])
    desk.ledger.commits.add_readings([(claim, doubts) for claim in desk.claim(limit=2)])
    codes = [warning.code for warning in desk.ledger.views.job(job).warnings]
    assert codes == ["repetition"] * MAX_WARNINGS + ["more_warnings"] * (count > MAX_WARNINGS)
