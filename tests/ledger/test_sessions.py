from dataclasses import replace
from datetime import timedelta

import pytest

from stenopool.events import Bookmark
from stenopool.ledger.leases import Setback
from stenopool.ledger.sessions import PAGE
from stenopool.transcript import Notice
from tests.rig.desk import block_after, reading, submission


class Reader:
    def __init__(self, desk, job, bookmark=""):
        self._sessions, self._job = desk.ledger.sessions, job
        self.bookmark = Bookmark.parse(bookmark or "0")

    def events(self):
        found = []
        while True:
            news = self._sessions.news(self._job, self.bookmark)
            found, self.bookmark = found + news.events, news.bookmark
            if not news.more:
                return found

    def told(self):
        return list(map(brief, counted(self.events())))


def counted(events):
    return [event for event in events if event.name in Bookmark._fields]


def brief(event):
    name = {"segment": "text", "warning": "code", "done": "state"}.get(event.name, "number")
    return f"{event.name} {getattr(event.data, name)}"


def doubtful(text):
    return replace(reading(text), warnings=[Notice("low_confidence", "Unsure.", 1, 2)])


def test_windows_are_told_in_order_whichever_ends_first(desk):
    reader = Reader(desk, desk.prepared(2))
    assert reader.told() == []
    first, second = desk.claim(limit=2)
    assert reader.told() == ["window_start 0", "window_start 1"]
    desk.commit([second])
    assert reader.told() == []
    desk.commit([first])
    assert reader.told() == ["window_end 0", "window_end 1", "segment w0", "segment w1", "done succeeded"]


def test_a_reader_may_resume_after_any_event(desk):
    job = desk.prepared(3)
    desk.ledger.commits.add_readings([(claim, doubtful("w")) for claim in desk.claim(limit=3)])
    whole = Reader(desk, job).events()
    assert len(counted(whole)) == 4 * 3 + 1
    for place, event in enumerate(whole[:-1], start=1):
        assert counted(Reader(desk, job, event.id).events()) == counted(whole[place:])


def test_a_warning_that_comes_late_for_an_early_time_is_told_once(desk):
    job = desk.submit()
    (claim,) = desk.claim("prepare")
    block = replace(block_after(claim.job.checkpoint, 1, 1), warnings=[Notice("cut_short", "Short.", 9, 9)])
    desk.ledger.commits.add_block(claim, block, claim.job.source)
    reader = Reader(desk, job)
    assert reader.told() == ["warning cut_short"]
    desk.ledger.commits.add_readings([(claim, doubtful("w")) for claim in desk.claim()])
    assert [line for line in reader.told() if "warning" in line] == ["warning low_confidence"]
    assert [notice.code for notice in desk.ledger.sessions.read(job).warnings] == [
        "low_confidence",
        "cut_short",
    ]


@pytest.mark.parametrize(("single", "segments"), [(False, 2 * PAGE + 1), (True, 1)])
def test_a_long_job_is_told_whole_in_pages(desk, single, segments):
    job = desk.prepared(2 * PAGE + 1, single_segment=single)
    desk.finish()
    names = [event.name for event in Reader(desk, job).events()]
    assert (names.count("segment"), names.count("window_end")) == (segments, 2 * PAGE + 1)
    assert (names.count("done"), names[-1]) == (1, "done")


def test_silence_failure_and_cancellation_each_have_a_final_event(desk):
    silent, failed = desk.prepared(0), desk.submit()
    desk.ledger.leases.release(desk.claim("prepare"), Setback("unreadable_media", "No.", final=True))
    desk.ledger.jobs.cancel(cancelled := desk.submit())
    told = [Reader(desk, job).told() for job in (silent, failed, cancelled)]
    assert told == [["done succeeded"], ["done failed"], ["done cancelled"]]


def test_after_a_retry_a_reader_gets_only_the_rest(desk):
    reader = Reader(desk, job := desk.prepared(2))
    desk.commit(desk.claim(limit=2)[:1])
    desk.ledger.jobs.cancel(job)
    assert reader.told()[-2:] == ["segment w0", "done cancelled"]
    desk.ledger.jobs.retry(job)
    desk.add_block(*desk.claim("prepare"), windows=2, total=2)
    desk.finish()
    assert reader.told() == ["window_start 1", "window_end 1", "segment w1", "done succeeded"]


def test_the_eta_is_the_pace_since_work_began(desk):
    job = desk.prepared(4)
    assert desk.ledger.sessions.read(job).eta_seconds is None
    (claim,) = desk.claim()
    desk.commit([replace(claim, at=claim.at - timedelta(hours=1))])
    assert desk.ledger.sessions.read(job).eta_seconds == pytest.approx(3 * 3600, rel=0.01)


def test_only_a_job_that_nobody_awaits_any_more_is_cancelled(desk):
    jobs, past, hour = desk.ledger.jobs, timedelta(seconds=-1), timedelta(hours=1)
    left, renewed, taken_over = (jobs.submit(replace(submission(), awaited_for=past)) for _ in range(3))
    jobs.keep_awaited(desk.submit(), past)  # An ordinary job, which needs nobody.
    jobs.keep_awaited(renewed, hour)
    jobs.cancel(taken_over)
    jobs.retry(taken_over)
    assert (jobs.cancel_abandoned(), jobs.cancel_abandoned()) == ([left], [])
    assert desk.ledger.views.job(left).state == "cancelled"
