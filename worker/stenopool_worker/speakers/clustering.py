"""This module finds the voices among a channel's utterances.

Clustering is agglomerative, one block of utterances at a time, so that memory is not quadratic. Each
cluster is then tested for a split, since merging can join two people who sound much alike.
"""

from math import inf

import numpy as np

from stenopool_worker.engines.spectrogram import Floats
from stenopool_worker.speakers.embedding import unit
from stenopool_worker.speakers.voiceprints import Indices, Voiceprints

BLOCK = 1000
SHORTEST_SEED_SECONDS = 0.7  # A shorter utterance is assigned to a voice, but is not clustered.
# Measured likeness was at least 0.93 within one voice, and at most 0.85 between two on one channel.
_SAME_VOICE = 0.9
_CHANCE_SECONDS = 0.15  # Short speech is noisy, so _SAME_VOICE is lowered by this value over its seconds.
# A cluster with less speech is a laugh or a cough. The minimum grows with the recording, within bounds.
_FEWEST_SECONDS, _ENOUGH_SECONDS, _SMALLEST_SHARE = 2.0, 8.0, 0.01
# To reach a requested speaker count, a split may exceed _SAME_VOICE by this much, and need less speech.
_HINT_LIKENESS, _HINT_SECONDS = 0.03, 1.0
# A cluster is a blend if it is this like the mean of two others, and has under this share of their speech.
_BLEND_LIKENESS, _BLEND_SHARE = 0.93, 0.1
_MAX_VOICES = 100
_ROUNDS = 3


def find_voices(utterances: Voiceprints) -> Voiceprints:
    """Return the voices among the utterances, with no requested count. There is at least one."""
    seeds = _seeds(utterances)
    voices = seeds[:0]
    for first in range(0, len(seeds), BLOCK):
        voices = _merged(Voiceprints.joined([voices, seeds[first : first + BLOCK]]))
        voices = voices[np.argsort(-voices.seconds, kind="stable")[:BLOCK]]
    fewest = float(np.clip(_SMALLEST_SHARE * seeds.seconds.sum(), _FEWEST_SECONDS, _ENOUGH_SECONDS))
    voices = _refined(seeds, _large(voices, fewest))
    for _ in range(_MAX_VOICES - len(voices)):
        margin, split = _best_split(seeds, voices, fewest)
        if margin >= 0 or len(merged := _merged(split)) <= len(voices):
            break
        voices = merged
    return _without_blends(_large(_merged(voices), fewest)[:_MAX_VOICES])


def with_one_more(utterances: Voiceprints, voices: Voiceprints) -> tuple[float, Voiceprints | None]:
    """Return the cost of the best split and the voices after it, or None if it would split one person."""
    margin, split = _best_split(_seeds(utterances), voices, _HINT_SECONDS)
    return (margin, split) if margin < _HINT_LIKENESS else (inf, None)


def with_one_fewer(utterances: Voiceprints, voices: Voiceprints) -> tuple[float, Voiceprints | None]:
    """Return the cost of merging the closest two voices, and the voices after that merge."""
    if len(voices) < 2:
        return inf, None
    # As in Ward's method, the cost grows with the speech that would be misplaced.
    costs = (1 - voices.likeness(voices)) * _shared_seconds(voices, voices)
    np.fill_diagonal(costs, inf)
    kept, dropped = np.unravel_index(costs.argmin(), costs.shape)
    labels = np.where(np.arange(len(voices)) == dropped, kept, np.arange(len(voices)))
    return float(costs.min()), _refined(_seeds(utterances), voices.grouped(labels))


def _seeds(utterances: Voiceprints) -> Voiceprints:
    return utterances[utterances.seconds >= min(SHORTEST_SEED_SECONDS, utterances.seconds.max())]


def _large(voices: Voiceprints, fewest_seconds: float) -> Voiceprints:
    return voices[voices.seconds >= min(fewest_seconds, voices.seconds.max())]


def _without_blends(voices: Voiceprints) -> Voiceprints:
    """Drop clusters that blend two voices, which arise where the segmentation missed a change of speaker."""
    likeness = voices.likeness(voices)
    to_means = (likeness[:, :, None] + likeness[:, None, :]) / np.sqrt(np.maximum(2 + 2 * likeness, 1))
    is_larger = voices.seconds[:, None] < _BLEND_SHARE * voices.seconds
    pairs = is_larger[:, :, None] & is_larger[:, None, :] & ~np.eye(len(voices), dtype=bool)
    return voices[~(pairs & (to_means >= _BLEND_LIKENESS)).any(axis=(1, 2))]


def _shared_seconds(voices: Voiceprints, others: Voiceprints) -> Floats:
    return np.asarray(1 / (1 / voices.seconds[:, None] + 1 / others.seconds))


def _margins(voices: Voiceprints, others: Voiceprints) -> Floats:
    """Return each pair's likeness minus the threshold for one voice. A positive margin means one voice."""
    return voices.likeness(others) - _SAME_VOICE + _CHANCE_SECONDS / _shared_seconds(voices, others)


def _merged(voices: Voiceprints) -> Voiceprints:
    """Merge the most alike pair for as long as there is one that passes for one voice."""

    def scores_of(some: Voiceprints) -> Floats:
        return np.where((_margins(some, voices) > 0) & is_left, some.likeness(voices), -inf)

    voices, is_left = voices[np.arange(len(voices))], np.ones(len(voices), bool)
    scores = scores_of(voices)
    np.fill_diagonal(scores, -inf)
    while scores[pair := np.unravel_index(scores.argmax(), scores.shape)] > -inf:
        kept, dropped = map(int, pair)
        voices.absorb(kept, dropped)
        is_left[dropped] = False
        scores[kept] = scores[:, kept] = scores_of(voices[[kept]])[0]
        scores[dropped] = scores[:, dropped] = scores[kept, kept] = -inf
    return voices[is_left]


def _nearest(seeds: Voiceprints, voices: Voiceprints) -> Indices:
    return np.asarray((seeds.vectors @ unit(voices.vectors).T).argmax(axis=1))


def _refined(seeds: Voiceprints, voices: Voiceprints) -> Voiceprints:
    for _ in range(_ROUNDS):
        voices = seeds.grouped(_nearest(seeds, voices))
    return voices


def _best_split(seeds: Voiceprints, voices: Voiceprints, fewest_seconds: float) -> tuple[float, Voiceprints]:
    """Return the lowest margin between the halves of any voice, and the voices with that one halved."""
    labels, best_margin, best = _nearest(seeds, voices), inf, voices
    for number in range(len(voices)):
        if len(own := seeds[labels == number]) < 2:
            continue
        # The halves begin on either side of the direction in which the utterances differ most.
        spread = own.vectors - np.outer(own.norms, own.vectors.sum(axis=0) / own.norms.sum())
        direction = np.linalg.eigh(spread.T @ spread)[1][:, -1]
        halves = _refined(own, own.grouped((spread @ direction > 0).astype(np.intp)))
        if len(halves) == 2 and halves.seconds.min() >= fewest_seconds:
            margin = float(_margins(halves, halves)[0, 1])
            if margin < best_margin:
                others = voices[np.arange(len(voices)) != number]
                best_margin, best = margin, Voiceprints.joined([others, halves])
    refined = _refined(seeds, best)
    return (best_margin, refined) if len(refined) > len(voices) else (inf, voices)
