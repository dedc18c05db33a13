"""The silence step stores a copy of the recording in which the redacted spans are silent.

It then deletes every other copy that Stenopool has made. A source in a user's bucket or folder is only read.
"""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from itertools import chain

from stenopool.errors import NotFound
from stenopool.ledger.jobs.redactions import AudioToSilence
from stenopool.pipeline.redactions import MARGIN_SECONDS, UNCHECKED_SPEECH, RedactedAudio
from stenopool.storage.keys import REDACTED, UPLOADS, playback_key, redacted_folder, redacted_key, work_folder
from stenopool.storage.sources import pin_version
from stenopool.storage.wav import redacted_wav
from stenopool_worker.audio.parts import WHOLE
from stenopool_worker.audio.samples import to_pcm
from stenopool_worker.audio.silencing import Silence, silenced, silent_pcm
from stenopool_worker.steps.context import StepContext
from stenopool_worker.steps.decoding import open_decoder, part_of


def silence(context: StepContext) -> None:
    claim, job = context.claim, context.claim.job
    storage, redactions = context.storage, context.ledger.redactions
    storage.delete(playback_key(job.id))  # This unredacted copy goes first, in case the rest fails.
    context.ledger.database.empty_write_ahead_log()
    wanted = redactions.to_silence(job.id)
    current = wanted.latest_copy
    if not current or current.spans != len(wanted.spans):
        made = _store_copy(context, wanted)
        current = context.retry_on_outage(lambda: redactions.add_audio(claim, made))
        if current != made:  # The lease was lost.
            storage.delete_folder(redacted_folder(job.id, made.version))
            return
    assert current
    for version in set(storage.folders(f"{REDACTED}{job.id}/")):
        if version < current.version:
            storage.delete_folder(redacted_folder(job.id, version))
    storage.delete_folder(f"{UPLOADS}{job.id}/")
    storage.delete_folder(work_folder(job.id, job.run))
    context.retry_on_outage(lambda: context.ledger.commits.finish_step(claim))


def _store_copy(context: StepContext, wanted: AudioToSilence) -> RedactedAudio:
    """Make the silenced copy from the latest copy or, if there is none, from the source."""
    job = context.claim.job
    if earlier := wanted.latest_copy:
        wav = replace(redacted_wav(context.storage, job.id, earlier), header=b"")
        return _store(context, wanted, wav.chunks(), earlier.channels)
    # Nothing outside of a job's part was searched for secrets, so that is left silent.
    part, mix = part_of(job.options) if job.options.redacts else WHOLE, job.options.channels == "mix"
    with closing(open_decoder(context, job, pin_version(job.source), part, mix=mix)) as decoder:
        chunks = decoder.chunks()
        if (first := next(chunks, None)) is None:
            raise NotFound("source_changed", "The recording has no audio any more.")
        pcm = (to_pcm(chunk.T) for chunk in chain([first], chunks))
        return _store(context, wanted, chain(silent_pcm(part.first, len(first)), pcm), len(first))


def _store(
    context: StepContext, wanted: AudioToSilence, chunks: Iterable[bytes], channels: int
) -> RedactedAudio:
    claim, size = context.claim, 0
    silences = [Silence(span.silent_start, span.silent_end, span.channel) for span in wanted.spans]
    silences += [Silence(span.start - MARGIN_SECONDS, span.end + MARGIN_SECONDS) for span in wanted.spans]
    if claim.job.options.redacts:
        silences += [Silence(w.start, w.end) for w in wanted.warnings if w.code in UNCHECKED_SPEECH]
    # Each claim has a version of its own, so that a stale worker cannot replace a later copy.
    version = f"{claim.step:019}-{claim.token:09}"
    with context.storage.writer(redacted_key(claim.job.id, version)) as write:
        for chunk in silenced(chunks, channels, silences):
            write(chunk)
            size += len(chunk)
            context.report_progress()
    return RedactedAudio(version, channels, size, len(wanted.spans))
