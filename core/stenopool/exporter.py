"""This module writes a job's latest revision to the user's bucket, and perhaps its redacted audio."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from stenopool.errors import Conflict, NotFound
from stenopool.formats import FORMATS
from stenopool.formats.translation import translated
from stenopool.ledger import Ledger
from stenopool.ledger.jobs.playback import RedactedRecording
from stenopool.storage import Storage
from stenopool.storage.exports import ExportFile
from stenopool.storage.wav import redacted_wav

if TYPE_CHECKING:
    from stenopool.storage.user_buckets import ExportOwner


@dataclass(frozen=True)
class Exporter:
    """An exporter imports `user_buckets` late, because boto3 is slow to load and one machine needs none."""

    ledger: Ledger
    storage: Storage
    report_progress: Callable[[], None] = lambda: None
    is_for_later_batch: bool = False

    def write_latest(self, job_id: str, files: Sequence[ExportFile]) -> int | None:
        """Write the files and return their revision, or None if the audio is still being silenced."""
        exported, is_whole = None, False
        # Nothing fences a write to S3, so a worker that an edit has overtaken writes the newer revision too.
        while exported != (revision := self.ledger.exports.revision(job_id)):
            exported, is_whole = revision, self._write_files(job_id, revision, files)
        return exported if is_whole else None

    def export_redactions(self, job_ids: Iterable[str]) -> None:
        """Bring the exports of jobs that are about to be deleted up to date, since no worker could then.

        Audio that is not yet silenced is removed.
        """
        for job_id in job_ids:
            from stenopool.storage.user_buckets import delete_export

            files = self.ledger.exports.files(job_id)
            if files and self.write_latest(job_id, files) is None:
                for file in (file for file in files if not file.format):
                    delete_export(file.url, job_id)

    def _write_files(self, job_id: str, revision: int, files: Sequence[ExportFile]) -> bool:
        """Write the files, and say whether all were written. Audio that is being silenced comes later."""
        from stenopool.storage.user_buckets import delete_export, write_export

        owner, is_whole = self._owner(job_id), True
        stream = self.ledger.job_queries.transcript_stream(job_id, revision)
        for file in files:
            if file.format:
                chosen = FORMATS[file.format]
                head = stream.head if file.metadata is None else replace(stream.head, metadata=file.metadata)
                try:
                    own = translated(replace(stream, head=head), file.language)
                except (NotFound, Conflict):  # An earlier file may hold words that have since been redacted.
                    delete_export(file.url, job_id)
                    continue
                chunks = self._reporting_progress(chosen.chunks(own, file.style))
                write_export(file.url, chunks, chosen.content_type, owner)
            else:
                recording = self.ledger.playback.recording(job_id)
                assert isinstance(recording, RedactedRecording)
                is_whole = is_whole and recording.audio is not None
                if recording.audio:
                    chunks = redacted_wav(self.storage, job_id, recording.audio).chunks()
                    write_export(file.url, self._reporting_progress(chunks), "audio/wav", owner)
            self.report_progress()
        return is_whole

    def _owner(self, job_id: str) -> "ExportOwner":
        from stenopool.storage.user_buckets import ExportOwner

        return ExportOwner(job_id, self.ledger.exports.origin, self.is_for_later_batch)

    def _reporting_progress(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            yield chunk
            self.report_progress()
