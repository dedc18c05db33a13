"""Whatever workers and users do, in whatever order."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier

import hypothesis
import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from hypothesis.stateful import run_state_machine_as_test as explore

from rig.manual_worker import LONG, SHORT
from stenopool.errors import Conflict
from stenopool.job import ACTIVE
from stenopool.ledger.queue.failures import HANDED_BACK, StepFailure
from stenopool.ledger.queue.steps import is_kind
from stenopool.ledger.schema import jobs, steps
from stenopool.pipeline.step_kinds import CLEAN

FAILURES = [
    HANDED_BACK,
    StepFailure("outage", "", counted=False),
    StepFailure("bug", ""),
    StepFailure("bad", "", final=True),
]
NEW_JOB = {
    "windows": st.integers(0, 7),
    "how": st.fixed_dictionaries(
        {
            "language": st.sampled_from(["en", None]),
            "no_context": st.booleans(),
            "priority": st.integers(0, 1),
            "size": st.sampled_from([LONG, SHORT]),
        }
    ),
}


class Workers(RuleBasedStateMachine):
    """Claims are never forgotten, so any of them may come back long after its lease."""

    def __init__(self, manual_worker):
        super().__init__()
        self.manual_worker, self.ledger = manual_worker, manual_worker.ledger
        self.windows, self.seen = {}, {}
        self.claims, self.live, self.commits = [], set(), Counter()

    @initialize(**NEW_JOB)
    def begin(self, windows, how):
        self.submit(windows, how)

    @rule(**NEW_JOB)
    def submit(self, windows, how):
        self.windows[self.manual_worker.submit(**how)] = windows

    @rule(limit=st.integers(1, 4))
    def claim(self, limit):
        claims = self.manual_worker.claim("prepare") + self.manual_worker.claim("transcribe", limit)
        assert not {claim.step for claim in claims} & {step for _, step, _ in self.live}
        self.claims += claims
        self.live |= set(map(lease, claims))

    @precondition(lambda self: self.claims)
    @rule(back=st.lists(st.integers(0, 5), min_size=1, max_size=3))
    def commit(self, back):
        for claim in (self.claims[-1 - n % len(self.claims)] for n in back):
            self.do(claim)

    @precondition(lambda self: self.claims)
    @rule(back=st.integers(0, 5), failure=st.sampled_from(FAILURES))
    def release(self, back, failure):
        claim = self.claims[-1 - back % len(self.claims)]
        self.ledger.leases.release([claim], failure)
        self.live.discard(lease(claim))

    @rule()
    def time_passes(self):
        self.manual_worker.expire()
        self.manual_worker.backdate("ready_at", 1)
        self.live.clear()

    @rule(which=st.integers(0, 3), action=st.sampled_from(["cancel", "retry"]))
    def steer(self, which, action):
        with suppress(Conflict):
            getattr(self.ledger.jobs, action)(list(self.windows)[which % len(self.windows)])

    def do(self, claim):
        if claim.kind == "prepare":
            accepted = self.manual_worker.add_block(claim, 2, self.windows[claim.job.id]).accepted
        else:
            if lease(claim) in self.live:
                self.ledger.commits.set_language(claim.job.id, "en")
            accepted = self.manual_worker.commit([claim]).accepted
            self.commits[claim.job.id, claim.number] += accepted
        assert accepted == (lease(claim) in self.live)
        self.live.discard(lease(claim))

    @invariant()
    def what_users_see_only_grows(self):
        for job, windows in self.windows.items():
            session = self.ledger.sessions.read(job)
            segments, progress = self.seen.get(job, ([], 0))
            assert session.segments[: len(segments)] == segments and session.progress >= progress
            assert [s.text for s in session.segments] == [f"w{n}" for n in range(len(session.segments))]
            assert session.state != "succeeded" or len(session.segments) == windows
            self.seen[job] = session.segments, session.progress
            if session.state not in ACTIVE:
                self.live = {held for held in self.live if held[0] != job}
        assert max(self.commits.values(), default=0) <= 1

    @invariant()
    def the_totals_equal_a_count_of_the_jobs(self):
        every = self.ledger.job_queries.page(100)
        (backlog,) = self.ledger.backlog.by_model(["base"])
        assert backlog.queued_jobs == sum(job.state == "queued" for job in every)
        assert backlog.audio_seconds == 0 or any(job.state in ACTIVE for job in every)
        causes = {cause.code: cause.count for cause in self.ledger.job_queries.causes(None, None)}
        assert causes == Counter(job.error.code for job in every if job.error)

    def teardown(self):
        """From any state, calm workers bring every job to success."""
        try:
            self.time_passes()
            self.ledger.workers.forget()
            for job in map(self.ledger.job_queries.job, self.windows):
                if job.state in ("failed", "cancelled"):
                    self.ledger.jobs.retry(job.id)
            while claims := self.manual_worker.claim("prepare") + self.manual_worker.claim("transcribe", 8):
                self.live |= set(map(lease, claims))
                for claim in claims:
                    self.do(claim)
            self.what_users_see_only_grows()
            assert {job.state for job in map(self.ledger.job_queries.job, self.windows)} <= {"succeeded"}
        finally:
            for job in self.windows:
                self.ledger.jobs.delete(job)


def lease(claim):
    return claim.job.id, claim.step, claim.token


@pytest.mark.slow
def test_the_ledger_keeps_its_invariants(manual_worker):
    explore(
        lambda: Workers(manual_worker), settings=hypothesis.settings(max_examples=40, stateful_step_count=30)
    )


@pytest.mark.parametrize("settings", ["postgres"], indirect=True)
def test_last_windows_that_commit_together_end_their_jobs_without_deadlock(manual_worker):
    """Each of four workers holds a window of each of two jobs. A deadlock would raise in one of them."""
    for _ in range(25):
        pair = [manual_worker.prepared(4), manual_worker.prepared(4)]
        claims, together = manual_worker.claim(limit=8), Barrier(4)
        batches = [[claim for claim in claims if claim.number == n][:: (-1) ** n] for n in range(4)]

        def commit(batch, together=together):
            together.wait()
            return manual_worker.commit(batch)

        with ThreadPoolExecutor(4) as pool:
            assert sum(committed.accepted for committed in pool.map(commit, batches)) == 8
        assert [manual_worker.texts(job) for job in pair] == [["w0", "w1", "w2", "w3"]] * 2
    assert (
        manual_worker.count(jobs, jobs.c.state == "succeeded")
        == manual_worker.count(steps, is_kind(CLEAN))
        == 50
    )
