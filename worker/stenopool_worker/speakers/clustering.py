"""This module finds the voices among a channel's utterances, in two stages.

The first stage merges utterances into tight groups, a block at a time, so that memory is not quadratic.
One person makes several such groups, and more the longer they talk: one of short answers, one of raised
speech. The second stage merges those. It goes by shares and never by amounts, so it gives the same count
however long a recording grows.
"""

from collections.abc import Callable
from math import inf

import numpy as np

from stenopool_worker.engines.spectrogram import Floats
from stenopool_worker.speakers.embedding import unit
from stenopool_worker.speakers.voiceprints import Indices, Voiceprints

BLOCK = 1000
SHORTEST_SEED_SECONDS = 0.7  # A shorter utterance is assigned to a voice, but is not clustered.
_SAME_GROUP = 0.88
_CHANCE_SECONDS = 0.15  # Short speech is noisy, so _SAME_GROUP is lowered by this value over its seconds.
# One voice has outlying groups, but only small ones. So the likeness that joins two groups falls from the
# first value to the second as the smaller one's speech falls from _EVEN_SHARE of the larger one's to none.
_SAME_VOICE_IF_EVEN, _SAME_VOICE_IF_SLIGHT, _EVEN_SHARE = 0.85, 0.58, 0.5
_DOUBT = 0.4  # A lone utterance must differ more: by this value over the square of its seconds.
_FEWEST_SECONDS = 2.0  # Less speech than this is too little to judge.
# To reach a requested speaker count, a voice is split if its halves are less alike than this.
_HINT_LIKENESS, _HINT_SECONDS = 0.8, 1.0
# A group is a blend if it is this like the mean of two others, and has under this share of their speech.
_BLEND_LIKENESS, _BLEND_SHARE = 0.7, 0.1
_MAX_VOICES = 100
_ROUNDS = 3

_Margins = Callable[[Voiceprints, Voiceprints], Floats]


def find_voices(utterances: Voiceprints) -> Voiceprints:
    """Return the voices among the utterances, with no requested count. There is at least one."""
    seeds = _seeds(utterances)
    groups = seeds[:0]
    for first in range(0, len(seeds), BLOCK):
        groups = _merged(Voiceprints.joined([groups, seeds[first : first + BLOCK]]), _group_margins)
        groups = groups[np.argsort(-groups.seconds, kind="stable")[:BLOCK]]
    groups = _refined(seeds, _large(groups))
    for _ in range(_MAX_VOICES - len(groups)):  # Merging can join two people who sound much alike.
        likeness, split = _best_split(seeds, groups, _FEWEST_SECONDS)
        if likeness >= _SAME_VOICE_IF_EVEN:
            break
        groups = split
    voices = _without_blends(_large(_merged(groups, _voice_margins))[:_MAX_VOICES])
    return _large(_merged(_refined(seeds, voices), _voice_margins))


def with_one_more(utterances: Voiceprints, voices: Voiceprints) -> tuple[float, Voiceprints | None]:
    """Return the cost of the best split and the voices after it, or None if it would split one person."""
    likeness, split = _best_split(_seeds(utterances), voices, _HINT_SECONDS)
    return (likeness, split) if likeness < _HINT_LIKENESS else (inf, None)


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


def _large(voices: Voiceprints) -> Voiceprints:
    return voices[voices.seconds >= min(_FEWEST_SECONDS, voices.seconds.max())]


def _without_blends(voices: Voiceprints) -> Voiceprints:
    """Drop clusters that blend two voices, which arise where the segmentation missed a change of speaker."""
    likeness = voices.likeness(voices)
    to_means = (likeness[:, :, None] + likeness[:, None, :]) / np.sqrt(np.maximum(2 + 2 * likeness, 1))
    is_larger = voices.seconds[:, None] < _BLEND_SHARE * voices.seconds
    pairs = is_larger[:, :, None] & is_larger[:, None, :] & ~np.eye(len(voices), dtype=bool)
    return voices[~(pairs & (to_means >= _BLEND_LIKENESS)).any(axis=(1, 2))]


def _shared_seconds(voices: Voiceprints, others: Voiceprints) -> Floats:
    return np.asarray(1 / (1 / voices.seconds[:, None] + 1 / others.seconds))


def _group_margins(groups: Voiceprints, others: Voiceprints) -> Floats:
    return groups.likeness(others) - _SAME_GROUP + _CHANCE_SECONDS / _shared_seconds(groups, others)


def _voice_margins(groups: Voiceprints, others: Voiceprints) -> Floats:
    ratios = groups.seconds[:, None] / others.seconds
    shares = np.minimum(ratios, 1 / ratios)
    needed = np.interp(shares, [0, _EVEN_SHARE], [_SAME_VOICE_IF_SLIGHT, _SAME_VOICE_IF_EVEN])
    doubt = _DOUBT / _shared_seconds(groups, others) ** 2
    return np.asarray(groups.likeness(others) - needed + doubt, np.float32)


def _merged(voices: Voiceprints, margins: _Margins) -> Voiceprints:
    """Merge the most alike pair for as long as there is one whose margin is positive."""

    def scores_of(some: Voiceprints) -> Floats:
        return np.where((margins(some, voices) > 0) & is_left, some.likeness(voices), -inf)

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
    """Return the lowest likeness between the halves of any voice, and the voices with that one halved."""
    labels, lowest, best = _nearest(seeds, voices), inf, voices
    for number in range(len(voices)):
        if len(own := seeds[labels == number]) < 2:
            continue
        # The halves begin on either side of the direction in which the utterances differ most.
        spread = own.vectors - np.outer(own.norms, own.vectors.sum(axis=0) / own.norms.sum())
        direction = np.linalg.eigh(spread.T @ spread)[1][:, -1]
        halves = _refined(own, own.grouped((spread @ direction > 0).astype(np.intp)))
        if len(halves) == 2 and halves.seconds.min() >= fewest_seconds:
            likeness = float(_group_margins(halves, halves)[0, 1]) + _SAME_GROUP
            if likeness < lowest:
                others = voices[np.arange(len(voices)) != number]
                lowest, best = likeness, Voiceprints.joined([others, halves])
    refined = _refined(seeds, best)
    return (lowest, refined) if len(refined) > len(voices) else (inf, voices)
