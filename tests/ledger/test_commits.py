import pytest

from stenopool.pipeline.results import WindowResult
from stenopool.text.stitch import MAX_WARNINGS
from stenopool.transcript import Notice


def test_segments_are_published_in_order_whatever_order_windows_finish_in(manual_worker):
    job = manual_worker.prepared(4)
    first, second, third, fourth = manual_worker.claim(limit=4)
    manual_worker.commit([third, second])
    assert manual_worker.texts(job) == []
    manual_worker.commit([first])
    assert manual_worker.texts(job) == ["w0", "w1", "w2"]
    manual_worker.commit([fourth])
    transcript = manual_worker.ledger.job_queries.transcript(job)
    assert [(s.id, s.start, s.end) for s in transcript.segments] == [
        (n + 1, 10 * n + 1, 10 * n + 2) for n in range(4)
    ]
    assert (transcript.text, transcript.duration, transcript.partial) == ("w0 w1 w2 w3", 40, False)


def test_the_cursor_gives_each_segment_once(manual_worker):
    job = manual_worker.prepared(3)
    manual_worker.commit(manual_worker.claim(limit=2))
    early = manual_worker.ledger.sessions.read(job)
    manual_worker.finish()
    late = manual_worker.ledger.sessions.read(job, early.cursor)
    assert [segment.text for segment in early.segments + late.segments] == ["w0", "w1", "w2"]
    assert manual_worker.ledger.sessions.read(job, late.cursor).cursor == late.cursor == 3


def test_progress_counts_audio_and_is_whole_only_at_the_end(manual_worker):
    job = manual_worker.prepared(4)
    seen = []
    for claim in reversed(manual_worker.claim(limit=4)):
        manual_worker.commit([claim])
        seen.append(manual_worker.ledger.job_queries.job(job).progress)
    assert seen == [0.25, 0.5, 0.75, 1]


def test_windows_run_while_the_rest_is_still_being_prepared(manual_worker):
    job = manual_worker.submit()
    manual_worker.add_block(*manual_worker.claim("prepare"), windows=2, total=3)
    manual_worker.finish()
    assert (manual_worker.texts(job), manual_worker.ledger.job_queries.job(job).state) == (
        ["w0", "w1"],
        "running",
    )
    manual_worker.add_block(*manual_worker.claim("prepare"), windows=2, total=3)
    manual_worker.finish()
    assert (manual_worker.texts(job), manual_worker.ledger.job_queries.job(job).state) == (
        ["w0", "w1", "w2"],
        "succeeded",
    )


def test_an_inference_batch_fills_across_jobs(manual_worker):
    jobs = {manual_worker.prepared(1) for _ in range(3)}
    claims = manual_worker.claim(limit=8)
    assert {claim.job.id for claim in claims} == jobs
    manual_worker.commit(claims)
    assert [manual_worker.texts(job) for job in jobs] == [["w0"]] * 3


def test_other_windows_wait_for_the_language_and_the_first_answer_holds(manual_worker):
    job = manual_worker.prepared(6, language=None)
    assert [claim.number for claim in manual_worker.claim(limit=8)] == [0, 1, 2]
    assert manual_worker.claim() == []
    assert manual_worker.ledger.commits.set_language(job, "de") == ("de", "base")
    assert manual_worker.ledger.commits.set_language(job, "fr") == ("de", "base")
    assert [(claim.number, claim.job.language) for claim in manual_worker.claim(limit=8)] == [
        (n, "de") for n in (3, 4, 5)
    ]


def test_with_context_windows_run_one_at_a_time_and_carry_their_tokens(manual_worker):
    manual_worker.prepared(3, no_context=False)
    contexts = []
    while claims := manual_worker.claim(limit=8):
        (claim,) = claims
        contexts.append(claim.job.previous_tokens)
        manual_worker.commit(claims)
    assert contexts == [{}, {0: [1]}, {0: [1, 1]}]


def test_a_recording_with_no_speech_succeeds_with_no_language(manual_worker):
    job = manual_worker.prepared(0)
    found = manual_worker.ledger.job_queries.job(job)
    assert (found.state, found.progress, found.language, manual_worker.texts(job)) == (
        "succeeded",
        1,
        None,
        [],
    )


def test_a_single_segment_appears_only_whole(manual_worker):
    job = manual_worker.prepared(3, single_segment=True)
    manual_worker.commit(manual_worker.claim(limit=2))
    assert manual_worker.texts(job) == []
    manual_worker.finish()
    assert manual_worker.texts(job) == ["w0 w1 w2"]


def test_a_block_is_unneeded_once_its_last_window_is_published(manual_worker):
    manual_worker.prepared(2)
    first, last = manual_worker.claim(limit=2)
    assert manual_worker.commit([last]).unneeded_blocks == []
    assert manual_worker.commit([first]).unneeded_blocks == ["0.pcm"]


def test_a_windows_warnings_move_to_the_recordings_clock(manual_worker):
    job = manual_worker.prepared(2)
    doubt = WindowResult(warnings=[Notice("low_confidence", "Unsure.", 1, 2)])
    manual_worker.ledger.commits.add_results([(claim, doubt) for claim in manual_worker.claim(limit=2)])
    assert [(w.start, w.end) for w in manual_worker.ledger.job_queries.job(job).warnings] == [
        (1, 2),
        (11, 12),
    ]


@pytest.mark.parametrize("count", [MAX_WARNINGS, 2 * MAX_WARNINGS])
def test_warnings_past_the_limit_become_one(manual_worker, count):
    job = manual_worker.prepared(2)
    doubts = WindowResult(warnings=[Notice("repetition", "Again.", n / 100, 9) for n in range(count // 2)])
    manual_worker.ledger.commits.add_results([(claim, doubts) for claim in manual_worker.claim(limit=2)])
    codes = [warning.code for warning in manual_worker.ledger.job_queries.job(job).warnings]
    assert codes == ["repetition"] * MAX_WARNINGS + ["more_warnings"] * (count > MAX_WARNINGS)
