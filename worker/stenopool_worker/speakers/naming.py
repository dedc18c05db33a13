"""This module gives voices the names of samples and of enrolled speakers."""

from collections.abc import Sequence

import numpy as np

from stenopool_worker.speakers.embedding import unit
from stenopool_worker.speakers.recording import Voice
from stenopool_worker.speakers.voiceprints import Voiceprints

# A wrong name is worse than none. Likeness allows for short speech, and so can be high by chance. The plain
# cosine makes no such allowance, so a match must have both.
_LEAST_LIKENESS, _LEAST_COSINE = 0.84, 0.7


def name_voices(voices: Sequence[Voice], names: Sequence[str], known: Voiceprints) -> None:
    """Name the voices that have no name yet, the likeliest pairs first. A name goes to at most one voice."""
    unnamed = [(voice, voice.voiceprint) for voice in voices if voice.voiceprint and not voice.known_name]
    if not unnamed:
        return
    own = Voiceprints.joined([voiceprint for _, voiceprint in unnamed])
    cosines = unit(own.vectors) @ unit(known.vectors).T
    pairs = np.argwhere((own.likeness(known) >= _LEAST_LIKENESS) & (cosines >= _LEAST_COSINE)).tolist()
    taken = {voice.known_name for voice in voices}
    for row, column in sorted(pairs, key=lambda pair: -cosines[pair[0], pair[1]]):
        if not (voice := unnamed[row][0]).known_name and names[column] not in taken:
            voice.known_name = names[column]
            taken.add(names[column])
