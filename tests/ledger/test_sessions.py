from dataclasses import replace
from datetime import timedelta

import pytest

from rig.manual_worker import block_after, result_with, submission
from stenopool.events import EventCursor
from stenopool.ledger.queries.sessions import PAGE
from stenopool.ledger.queue.failures import StepFailure
from stenopool.transcript import Notice


class EventReader:
    def __init__(self, manual_worker, job, cursor=""):
        self._sessions, self._job = manual_worker.ledger.sessions, job
        self.cursor = EventCursor.parse(cursor or "0")

    def events(self):
        found = []
        while True:
            event_page = self._sessions.event_page(self._job, self.cursor)
            found, self.cursor = found + event_page.events, event_page.cursor
            if not event_page.more:
                return found

    def payloads(self):
        return list(map(summary_of, counted(self.events())))


def counted(events):
    return [event for event in events if event.name in EventCursor._fields]


def summary_of(event):
    name = {"segment": "text", "warning": "code", "done": "state"}.get(event.name, "number")
    return f"{event.name} {getattr(event.data, name)}"


def doubtful(text):
    return replace(result_with(text), warnings=[Notice("low_confidence", "Unsure.", 1, 2)])


def test_windows_are_told_in_order_whichever_ends_first(manual_worker):
    reader = EventReader(manual_worker, manual_worker.prepared(2))
    assert reader.payloads() == []
    first, second = manual_worker.claim(limit=2)
    assert reader.payloads() == ["window_start 0", "window_start 1"]
    manual_worker.commit([second])
    assert reader.payloads() == []
    manual_worker.commit([first])
    assert reader.payloads() == ["window_end 0", "window_end 1", "segment w0", "segment w1", "done succeeded"]


def test_a_reader_may_resume_after_any_event(manual_worker):
    job = manual_worker.prepared(3)
    manual_worker.ledger.commits.add_results(
        [(claim, doubtful("w")) for claim in manual_worker.claim(limit=3)]
    )
    whole = EventReader(manual_worker, job).events()
    assert len(counted(whole)) == 4 * 3 + 1
    for place, event in enumerate(whole[:-1], start=1):
        assert counted(EventReader(manual_worker, job, event.id).events()) == counted(whole[place:])


def test_a_warning_that_comes_late_for_an_early_time_is_told_once(manual_worker):
    job = manual_worker.submit()
    (claim,) = manual_worker.claim("prepare")
    block = replace(block_after(claim.job.checkpoint, 1, 1), warnings=[Notice("cut_short", "Short.", 9, 9)])
    manual_worker.ledger.commits.add_block(claim, block, claim.job.source)
    reader = EventReader(manual_worker, job)
    assert reader.payloads() == ["warning cut_short"]
    manual_worker.ledger.commits.add_results([(claim, doubtful("w")) for claim in manual_worker.claim()])
    assert [line for line in reader.payloads() if "warning" in line] == ["warning low_confidence"]
    assert [notice.code for notice in manual_worker.ledger.sessions.read(job).warnings] == [
        "low_confidence",
        "cut_short",
    ]


@pytest.mark.parametrize(("single", "segments"), [(False, 2 * PAGE + 1), (True, 1)])
def test_a_long_job_is_told_whole_in_pages(manual_worker, single, segments):
    job = manual_worker.prepared(2 * PAGE + 1, single_segment=single)
    manual_worker.finish()
    names = [event.name for event in EventReader(manual_worker, job).events()]
    assert (names.count("segment"), names.count("window_end")) == (segments, 2 * PAGE + 1)
    assert (names.count("done"), names[-1]) == (1, "done")


def test_silence_failure_and_cancellation_each_have_a_final_event(manual_worker):
    silent, failed = manual_worker.prepared(0), manual_worker.submit()
    manual_worker.ledger.leases.release(
        manual_worker.claim("prepare"), StepFailure("unreadable_media", "No.", final=True)
    )
    manual_worker.ledger.jobs.cancel(cancelled := manual_worker.submit())
    payloads = [EventReader(manual_worker, job).payloads() for job in (silent, failed, cancelled)]
    assert payloads == [["done succeeded"], ["done failed"], ["done cancelled"]]


def test_after_a_retry_a_reader_gets_only_the_rest(manual_worker):
    reader = EventReader(manual_worker, job := manual_worker.prepared(2))
    manual_worker.commit(manual_worker.claim(limit=2)[:1])
    manual_worker.ledger.jobs.cancel(job)
    assert reader.payloads()[-2:] == ["segment w0", "done cancelled"]
    manual_worker.ledger.jobs.retry(job)
    manual_worker.add_block(*manual_worker.claim("prepare"), windows=2, total=2)
    manual_worker.finish()
    assert reader.payloads() == ["window_start 1", "window_end 1", "segment w1", "done succeeded"]


def test_the_eta_is_the_pace_since_work_began(manual_worker):
    job = manual_worker.prepared(4)
    assert manual_worker.ledger.sessions.read(job).eta_seconds is None
    (claim,) = manual_worker.claim()
    manual_worker.commit([replace(claim, claimed_at=claim.claimed_at - timedelta(hours=1))])
    assert manual_worker.ledger.sessions.read(job).eta_seconds == pytest.approx(3 * 3600, rel=0.01)


def test_only_a_job_that_nobody_awaits_any_more_is_cancelled(manual_worker):
    jobs, past, hour = manual_worker.ledger.jobs, timedelta(seconds=-1), timedelta(hours=1)
    left, renewed, taken_over = (jobs.submit(replace(submission(), awaited_for=past)) for _ in range(3))
    jobs.extend_wait(manual_worker.submit(), past)  # An ordinary job, which needs nobody.
    jobs.extend_wait(renewed, hour)
    jobs.cancel(taken_over)
    jobs.retry(taken_over)
    assert (jobs.cancel_abandoned(), jobs.cancel_abandoned()) == ([left], [])
    assert manual_worker.ledger.job_queries.job(left).state == "cancelled"
