"""The convert step stores a recording as mu-law, which any browser plays, at one byte for each sample."""

from contextlib import closing

import numpy as np

from stenopool.storage.keys import playback_key
from stenopool.storage.sources import pin_version
from stenopool_worker.audio.samples import Audio
from stenopool_worker.steps.context import StepContext
from stenopool_worker.steps.decoding import open_decoder

_BIAS, _LOUDEST = 132, 32_635  # G.711 defines these.


def convert(context: StepContext) -> None:
    """Decode as the prepare step does, so that the transcript's times fit. A repeat gives the same bytes."""
    claim = context.claim
    job, size = claim.job, 0
    with (
        closing(open_decoder(context, job, pin_version(job.source), mix=True)) as decoder,
        context.storage.writer(playback_key(job.id)) as write,
    ):
        for chunk in decoder.chunks():
            write(mu_law(chunk.sum(axis=0)))
            size += chunk.shape[1]
            context.report_progress()
    if not context.retry_on_outage(lambda: context.ledger.playback.converted(claim, size)):
        context.storage.delete(playback_key(job.id))


def mu_law(audio: Audio) -> bytes:
    level = np.minimum(np.abs(audio) * 32_768, _LOUDEST).astype(np.int32) + _BIAS
    exponent = np.frexp(level)[1] - 8
    code = (audio < 0) << 7 | exponent << 4 | (level >> (exponent + 3)) & 15
    return bytes((~code).astype(np.uint8))
