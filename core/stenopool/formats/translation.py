"""This module presents a translation as a transcript, so that every format can be given in its language.

Times and speakers are those that the segments have now. So only a change of words outdates a translation.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import replace

from stenopool.errors import Conflict, NotFound, StenopoolError
from stenopool.formats.stream import TranscriptStream
from stenopool.insights import Translation
from stenopool.models.languages import language_code
from stenopool.segments import Segment, ends_sentence, joined_text

UNTRANSLATED_FORMATS = ("json", "rttm")  # The first holds every translation, and the second no words.
_LONGEST_PAUSE_SECONDS, _LONGEST_SENTENCE_SECONDS = 2, 30

Sentence = list[Segment]


def sentences_of(segments: Iterable[Segment]) -> list[Sentence]:
    """Group the segments that make up one sentence of one speaker."""
    sentences: list[Sentence] = []
    latest: dict[int | None, Sentence] = {}
    for segment in segments:
        if not ((own := latest.get(segment.channel)) and _goes_on(own, segment)):
            sentences.append(own := [])
        own.append(segment)
        latest[segment.channel] = own
    return sentences


def digest_of(sentence: Sentence) -> str:
    return hashlib.sha256(joined_text(sentence).encode(errors="replace")).hexdigest()[:16]


def known_texts(sentences: Iterable[Sentence], translation: Translation | None) -> list[str | None]:
    """Return each sentence's translation, or None if its words have not been translated."""
    made = translation.sentences if translation else []
    anywhere = {one.source_digest: one.text for one in made}
    in_place = {(one.segments[0], one.source_digest): one.text for one in made}
    places = ((sentence[0].id, digest_of(sentence)) for sentence in sentences)
    return [in_place.get(place, anywhere.get(place[1])) for place in places]


def translated(stream: TranscriptStream, language: str | None) -> TranscriptStream:
    """Return the transcript in this language, or as it was spoken if none is named."""
    head = stream.head
    if not language or ((code := _code(language)) == head.language and code not in head.translations):
        return stream
    if code not in head.translations:
        message = f"The transcript has no translation into {code}. Ask for one with translate_to."
        raise NotFound("translation_not_found", message, "language")
    sentences = sentences_of(stream.segments(with_words=False))
    if None in (texts := known_texts(sentences, head.translations[code])):
        message = f"The text has changed since its translation into {code}. Ask for the insights again."
        raise Conflict("translation_stale", message, "language")
    segments = [
        replace(parts[0], end=parts[-1].end, text=text or "", language=code, words=[], tokens=[])
        for parts, text in zip(sentences, texts, strict=True)
    ]
    own = replace(head, text=joined_text(segments), segments=segments, language=code)
    return TranscriptStream.of(replace(own, translations={}, keep_cues=False))


def _code(language: str) -> str:
    try:
        return language_code(language)
    except ValueError as error:
        raise StenopoolError("invalid_option", f"language: {error}.", "language") from None


def _goes_on(sentence: Sentence, segment: Segment) -> bool:
    last = sentence[-1]
    is_near = segment.start - last.end <= _LONGEST_PAUSE_SECONDS
    is_short = segment.end - sentence[0].start <= _LONGEST_SENTENCE_SECONDS
    return is_near and is_short and last.speaker == segment.speaker and not ends_sentence(last.text)
