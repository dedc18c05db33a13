"""This module has the periodic tasks that any worker may run, and any number of workers at once."""

import re
import time
from collections.abc import Iterator
from datetime import timedelta
from itertools import islice
from math import inf

import structlog

from stenopool.ids import Noun, age_seconds, id_pattern
from stenopool.ledger import Ledger
from stenopool.settings import Settings
from stenopool.storage import Storage, delete_job_objects
from stenopool.storage.keys import MANIFESTS, REDACTED, UPLOADS, WORK, manifest_folder, work_folder
from stenopool_worker.metrics import LOST_LEASES, record_job_failures

# An upload has no job until it is complete, so an upload that is younger than this may still be arriving.
UPLOAD_GRACE_SECONDS = 24 * 3600
_ORPHAN_SEARCH_SECONDS = 6 * 3600
_AT_ONCE = 500

log = structlog.get_logger()


class LeaseReaper:
    """The reaper takes back the steps of silent workers, and cancels the jobs of abandoned requests."""

    def __init__(self, ledger: Ledger, lease_seconds: float) -> None:
        self._ledger, self._half_lease = ledger, lease_seconds / 2
        self._reached_at = self._paused_until = -inf  # A new worker cannot know whether there was an outage.

    def __call__(self) -> None:
        self._ledger.workers.alive()
        now = time.monotonic()
        if now - self._reached_at > self._half_lease:
            # The ledger was down, so nobody could renew. Live workers get time to do so.
            self._paused_until = now + self._half_lease
        self._reached_at = now
        if now >= self._paused_until:
            if (expired := self._ledger.leases.expire()).steps:
                log.warning("leases_expired", steps=expired.steps)
                LOST_LEASES.inc(expired.steps)
                record_job_failures(expired.failures)
            if abandoned := self._ledger.jobs.cancel_abandoned():
                log.info("jobs_abandoned", jobs=abandoned)
            self._ledger.workers.forget()


class GarbageCollector:
    """The collector deletes jobs and batches that are past their retention, and objects that no job needs."""

    def __init__(self, ledger: Ledger, storage: Storage, settings: Settings) -> None:
        self._ledger, self._storage, self._settings = ledger, storage, settings
        self._search_at = time.monotonic()

    def __call__(self) -> None:
        if self._settings.retention_days:
            self._delete_ended(timedelta(days=self._settings.retention_days))
        for job_id in self._ledger.expiry.release_request_audio(self._settings.request_grace):
            self._storage.delete_folder(f"{UPLOADS}{job_id}/")
        self._ledger.audit.delete_older_than(timedelta(days=self._settings.audit_retention_days))
        if time.monotonic() >= self._search_at:
            self._drop_raw_words(timedelta(days=self._settings.raw_retention_days))
            self._ledger.workers.drop_old_throughput()
            for area in (UPLOADS, REDACTED):
                self._remove_audio_without_job(area)
            self._remove_listed_manifests()
            for job_id in self._folders(WORK, "job"):
                self._remove_working_audio(job_id)
            self._search_at = time.monotonic() + _ORPHAN_SEARCH_SECONDS

    def _delete_ended(self, retention: timedelta) -> None:
        for job_id in (deleted := self._ledger.jobs.delete_ended(retention, _AT_ONCE)):
            delete_job_objects(self._storage, job_id)
        self._ledger.batches.delete_emptied(retention)
        if deleted:
            self._ledger.database.drop_deleted_data()

    def _drop_raw_words(self, retention: timedelta) -> None:
        self._ledger.batches.forget_secrets(retention)
        for job_id in self._ledger.expiry.drop_raw_words(retention):
            self._storage.delete_folder(f"{UPLOADS}{job_id}/")
        self._ledger.database.empty_write_ahead_log()

    def _folders(self, area: str, noun: Noun, older_than: float = -inf) -> Iterator[str]:
        ours = (name for name in self._storage.folders(area) if re.match(id_pattern(noun), name))
        return (name for name in ours if age_seconds(name) > older_than)

    def _remove_listed_manifests(self) -> None:
        for batch_id in self._folders(MANIFESTS, "batch", UPLOAD_GRACE_SECONDS):
            if not (batch := self._ledger.batches.read(batch_id)) or batch.listed:
                self._storage.delete_folder(manifest_folder(batch_id))

    def _remove_audio_without_job(self, area: str) -> None:
        old = self._folders(area, "job", UPLOAD_GRACE_SECONDS)
        while job_ids := list(islice(old, _AT_ONCE)):
            for job_id in job_ids - self._ledger.jobs.live_runs(job_ids).keys():
                delete_job_objects(self._storage, job_id)

    def _remove_working_audio(self, job_id: str) -> None:
        # The runs are listed before the ledger is asked, so that a retry that starts meanwhile is safe.
        runs = {int(name) for name in self._storage.folders(f"{WORK}{job_id}/") if name.isdigit()}
        for run in runs - {self._ledger.jobs.live_runs([job_id]).get(job_id)}:
            self._storage.delete_folder(work_folder(job_id, run))
