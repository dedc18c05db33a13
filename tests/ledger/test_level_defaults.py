"""A job's text is written by the defaults of the release that accepted it."""

import pytest

from rig.manual_worker import submission
from rig.written import phrases
from stenopool.ledger.jobs.lifecycle import insert_jobs
from stenopool.pipeline.levels import CURRENT_LEVEL
from stenopool.pipeline.results import WindowResult


@pytest.mark.parametrize(
    ("level", "written"), [(2, "It took forty two days."), (CURRENT_LEVEL, "It took 42 days.")]
)
def test_numbers_are_in_digits_only_in_a_job_of_this_release(manual_worker, ledger, level, written):
    with ledger.database.writing() as tx:
        (job,) = insert_jobs(tx, [submission(language="en")], level)
    manual_worker.add_block(*manual_worker.claim("prepare"), 1, 1)
    (claim,) = manual_worker.claim()
    ledger.commits.add_results([(claim, WindowResult(phrases("It took forty two days.", start=1)))])
    assert manual_worker.texts(job.id) == [written]
