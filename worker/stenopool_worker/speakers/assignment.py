"""This module gives each utterance to one of its channel's voices, even one too short to judge alone."""

from collections.abc import Sequence

import numpy as np

from stenopool.pipeline.voices import Utterance
from stenopool_worker.speakers.embedding import unit
from stenopool_worker.speakers.voiceprints import Voiceprints

# The weight of a neighbouring utterance by the same local speaker, and the time over which it decays.
_NEIGHBOUR_WEIGHT, _NEIGHBOUR_SECONDS = 0.3, 0.5
_DISTANT_WEIGHT = 0.02
_OVERLAP_SHARE = 0.5


def assign_utterances(utterances: Sequence[Utterance], voices: Voiceprints) -> list[int]:
    """Return the voice of each of one window's utterances."""
    scores, embedded = np.zeros((len(utterances), len(voices))), [bool(u.embedding) for u in utterances]
    if any(embedded):
        own = Voiceprints.of([u for u in utterances if u.embedding])
        scores[embedded] = own.vectors @ unit(voices.vectors).T
    starts, ends, speakers = np.array([(u.start, u.end, u.local_speaker) for u in utterances]).T
    overlaps = np.minimum.outer(ends, ends) - np.maximum.outer(starts, starts)
    nearness = _NEIGHBOUR_WEIGHT * np.exp(overlaps.clip(max=0) / _NEIGHBOUR_SECONDS) + _DISTANT_WEIGHT
    weights = np.where(speakers[:, None] == speakers, nearness, _DISTANT_WEIGHT * nearness)
    np.fill_diagonal(weights, 1)
    scores = weights @ scores
    # Overlapping utterances are by different people, so the one with more clean speech chooses first.
    chosen = np.full(len(utterances), -1)
    for row in np.argsort([-u.embedded_seconds for u in utterances], kind="stable"):
        is_under = (overlaps[row] > _OVERLAP_SHARE * (ends[row] - starts[row])) & (chosen >= 0)
        scores[row, chosen[is_under]] -= 1
        chosen[row] = scores[row].argmax()
    return list(chosen.tolist())
