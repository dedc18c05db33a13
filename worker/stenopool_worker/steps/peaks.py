"""The peaks step stores a recording's waveform, as one byte for its loudest sample in each short stretch."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from stenopool.ledger.jobs.playback import Recording, RedactedRecording
from stenopool.pipeline.window import PEAKS_PER_SECOND, SAMPLE_RATE
from stenopool.storage.keys import peaks_key
from stenopool.storage.sources import pin_version
from stenopool.storage.wav import redacted_wav
from stenopool_worker.audio.samples import Audio, from_pcm
from stenopool_worker.steps.context import StepContext
from stenopool_worker.steps.decoding import open_decoder

_SAMPLES_IN_A_PEAK = SAMPLE_RATE // PEAKS_PER_SECOND


def make_peaks(context: StepContext) -> None:
    claim, playback = context.claim, context.ledger.playback
    if (spans := (recording := playback.recording(claim.owner)).spans) is not None:
        size = _SAMPLES_IN_A_PEAK * (
            recording.audio.channels if isinstance(recording, RedactedRecording) and recording.audio else 1
        )
        rest = np.zeros(0, np.float32)
        with context.storage.writer(key := peaks_key(claim.owner, spans)) as write:
            for chunk in _samples(context, recording):
                whole, rest = np.split(joined := np.concatenate([rest, chunk]), [len(joined) // size * size])
                write(_as_bytes(whole.reshape(-1, size)))
                context.report_progress()
            write(_as_bytes(np.append(rest, 0)[None]))
        if playback.recording(claim.owner).spans != spans:  # It shows sound that has been redacted meanwhile.
            context.storage.delete(key)
    context.retry_on_outage(lambda: context.ledger.commits.finish_step(claim))


def _samples(context: StepContext, recording: Recording | RedactedRecording) -> Iterator[Audio]:
    """Yield the audio that the player has. The channels of a redacted copy are interleaved."""
    job = context.claim.job
    if isinstance(recording, RedactedRecording) and recording.audio:
        yield from map(
            from_pcm, replace(redacted_wav(context.storage, job.id, recording.audio), header=b"").chunks()
        )
        return
    with closing(open_decoder(context, job, pin_version(job.source), mix=True)) as decoder:
        yield from (np.abs(chunk).max(axis=0) for chunk in decoder.chunks())


def _as_bytes(stretches: Audio) -> bytes:
    """The square root keeps quiet speech visible beside loud."""
    return bytes((255 * np.sqrt(np.minimum(np.abs(stretches).max(axis=1), 1))).astype(np.uint8))
