"""This module names the voices that have words, and labels phrases with those names."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, product
from string import ascii_uppercase

from stenopool.options import JobOptions
from stenopool.pipeline.results import Phrase
from stenopool.segments import Notice, Speaker
from stenopool_worker.audio.samples import Interval
from stenopool_worker.speakers.recording import Voice
from stenopool_worker.speakers.words import WordAssigner


class SpeakerLabels:
    def __init__(self, voices: Sequence[Voice], phrases: Iterable[Phrase], options: JobOptions) -> None:
        """Go through all the phrases once, since names are given in the order of each voice's first word."""
        self._assigner, self._options, self._end = WordAssigner(voices), options, 0.0
        self._spans: dict[Voice, list[Interval]] = {}
        for part, voice in (entry for phrase in phrases for entry in self._assigner.split(phrase)):
            own = self._spans.setdefault(voice, voice.spans or [])
            if not voice.spans:  # Diarization found no turns for this voice, so its words' times serve.
                own.append((part.start, part.end))
            self._end = max(self._end, part.end)
        self._names = dict(zip(self._spans, _names(list(self._spans), options), strict=True))

    def __call__(self, phrase: Phrase, *, whole: bool = False) -> list[tuple[Phrase, str]]:
        """Return the phrase's parts with their speakers or, with `whole`, the phrase and its main one."""
        parts = [(part, self._names[voice]) for part, voice in self._assigner.split(phrase)]
        return [(phrase, max(parts, key=lambda part: len(part[0].words))[1])] if whole else parts

    @property
    def speakers(self) -> list[Speaker]:
        spans: dict[str, list[Interval]] = {}
        for voice, name in self._names.items():  # Two channels may have been given one name.
            spans.setdefault(name, []).extend(self._spans[voice])
        return [Speaker.of(name, own) for name, own in spans.items()]

    @property
    def warnings(self) -> list[Notice]:
        found, (fewest, most), asked = len(self._names), self._options.speaker_range, self._options.speakers
        if not found or fewest <= found <= most:
            return []
        cause = "could be told apart" if found < fewest else "are there, since channels are never merged"
        message = f"The job asked for {asked} speakers, but {'only ' * (found < fewest)}{found} {cause}."
        code = "fewer_speakers" if found < fewest else "more_speakers"
        return [Notice(code, message, 0, round(self._end, 3))]


def _names(voices: Sequence[Voice], options: JobOptions) -> Iterator[str]:
    """Yield for each voice its known name, or else its channel's, or else the next letter."""
    taken = {*options.known_speakers, *options.channel_names, *(voice.known_name for voice in voices)}
    letters = (name for name in _letters() if name not in taken)
    named: Counter[int | None] = Counter()
    for voice in voices:
        if voice.known_name:
            yield voice.known_name
        elif name := options.channel_name(voice.channel):
            named[voice.channel] += 1
            yield name if named[voice.channel] == 1 else f"{name} {named[voice.channel]}"
        else:
            yield next(letters)


def _letters() -> Iterator[str]:
    return ("".join(name) for length in count(1) for name in product(ascii_uppercase, repeat=length))
