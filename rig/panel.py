"""This module cuts a panel discussion together from the readers in ../shared/audio/long."""

from dataclasses import dataclass
from itertools import accumulate
from random import Random

import numpy as np

from rig import media


@dataclass(frozen=True)
class Turn:
    start: float
    end: float
    speaker: str
    text: str = ""


def readers():
    """Return each reader's utterances, by the name of their book."""
    books = sorted((media.SHARED / "audio/long").glob("book-*.mp3"))
    return {book.stem: _utterances(book) for book in books}


def _utterances(book):
    whole = media.Speech(media.decoded(book))
    return [
        media.Speech(whole.between(start, end).audio, text) for start, end, text in media.utterances(book)
    ]


def panel(utterances, seconds, seed=0):
    """Return speech in which these readers take turns of one or two utterances, and those turns.

    A reader who has come to the end begins again.
    """
    random, used, parts, speaker = Random(seed), dict.fromkeys(utterances, 0), [], None
    while sum(part.seconds for _, part in parts) < seconds:
        others = [name for name in utterances if name != speaker] or [speaker]
        speaker = random.choice([name for name in others if not used[name]] or others)
        for _ in range(random.choice([1, 1, 2])):
            parts.append((speaker, utterances[speaker][used[speaker] % len(utterances[speaker])]))
            used[speaker] += 1
    ends = accumulate(part.seconds for _, part in parts)
    turns = [
        Turn(end - part.seconds, end, name, part.text) for (name, part), end in zip(parts, ends, strict=True)
    ]
    return media.Speech(
        np.concatenate([part.audio for _, part in parts]), " ".join(t.text for t in turns)
    ), turns
