"""A short fault run. `python -m benchmarks.scale.faults` is the long one."""

import sys

import pytest

from rig.fault_run.run import SETTINGS, FaultRun
from rig.media import EMBEDDING_MODEL
from rig.processes import Fleet
from rig.servers import Postgres, skip_if_missing

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="it limits other processes, as only Linux can"
)


def test_every_kind_of_fault_leaves_every_transcript_as_in_a_calm_run(redis, s3, tmp_path, request):
    """Jobs with speakers, and their two kinds of fault, are among them wherever the embedding model is."""
    speakers = EMBEDDING_MODEL.exists() and bool(request.getfixturevalue("speaker_models"))
    settings = SETTINGS | {"embedding_model": EMBEDDING_MODEL}
    # A failover copies the whole server, so this test has its own.
    with skip_if_missing(), Postgres() as postgres, Fleet(postgres, redis, s3, tmp_path, **settings) as fleet:
        outcome = FaultRun(fleet, seed=1, speakers=speakers).run(jobs=1)
    assert not any(outcome.violations.values()), outcome
    assert outcome.faults["postgres_failed_over"] and outcome.causes["lease_expired"]


def test_the_run_fails_without_fencing(new_fleet):
    """A worker that wakes after its job has ended does no harm even so, hence several runs."""

    def violates_promise(seed):
        with new_fleet(**SETTINGS) as fleet:
            run = FaultRun(fleet, seed, worker_flags=["--no-fencing"])
            return any(run.run(jobs=4, faults=4, only=["frozen_in_transcription"]).violations.values())

    assert any(map(violates_promise, range(1, 5)))
