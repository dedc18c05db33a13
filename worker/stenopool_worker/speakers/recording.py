"""This module finds the voices of a whole recording, and when each of them speaks."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from stenopool.pipeline.results import Phrase
from stenopool.pipeline.voices import WindowVoices
from stenopool_worker.audio.samples import Interval
from stenopool_worker.speakers.assignment import assign_utterances
from stenopool_worker.speakers.clustering import find_voices, with_one_fewer, with_one_more
from stenopool_worker.speakers.voiceprints import Voiceprints
from stenopool_worker.speakers.worded import with_words

Channel = int | None
_Change = Callable[[Voiceprints, Voiceprints], tuple[float, Voiceprints | None]]


@dataclass(eq=False)
class Voice:
    """A voice belongs to one channel, since separate channels carry different people."""

    channel: Channel
    voiceprint: Voiceprints | None = None
    spans: list[Interval] = field(default_factory=list)
    known_name: str | None = None


def voices_of_recording(
    windows: Sequence[WindowVoices], phrases: Iterable[Phrase], fewest: int, most: int
) -> list[Voice]:
    """Return between `fewest` and `most` voices, unless that would split a person or join two channels."""
    by_channel: dict[Channel, list[WindowVoices]] = defaultdict(list)
    for window in windows:
        if window.utterances:
            by_channel[window.channel].append(window)
    embedded = {c: [u for w in own for u in w.utterances if u.embedding] for c, own in by_channel.items()}
    utterances = {
        channel: Voiceprints.of(own) for channel, own in with_words(embedded, phrases).items() if own
    }
    found = {channel: find_voices(own) for channel, own in utterances.items()}

    def change(how: _Change) -> bool:
        options = {channel: how(utterances[channel], voices) for channel, voices in found.items()}
        channel = min(options, key=lambda channel: options[channel][0], default=None)
        if not options or (changed := options[channel][1]) is None:
            return False
        found[channel] = changed
        return True

    while sum(map(len, found.values())) < fewest and change(with_one_more):
        pass
    while sum(map(len, found.values())) > most and change(with_one_fewer):
        pass
    return [v for channel, voices in found.items() for v in _with_spans(channel, voices, by_channel[channel])]


def _with_spans(channel: Channel, voiceprints: Voiceprints, windows: Sequence[WindowVoices]) -> list[Voice]:
    voices = [Voice(channel, voiceprints[np.array([n])]) for n in range(len(voiceprints))]
    for window in windows:
        assigned = assign_utterances(window.utterances, voiceprints)
        for utterance, n in zip(window.utterances, assigned, strict=True):
            voices[n].spans.append((utterance.start, utterance.end))
    return voices
