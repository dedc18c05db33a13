"""This module translates a transcript a few sentences at a time, with the sentences around them in view."""

from collections.abc import Sequence

from stenopool.formats.translation import digest_of, known_texts, sentences_of
from stenopool.insights import TranslatedSentence, Translation
from stenopool.models.languages import NAMES
from stenopool.parsing.phrases import one_line
from stenopool.segments import TranscriptData, joined_text
from stenopool_worker.insights.chat import BadReply, Chat
from stenopool_worker.insights.parts import in_parts

_SENTENCES_AT_ONCE, _NEIGHBOURS, _NEIGHBOUR_CHARACTERS = 12, 2, 200


def translation(chat: Chat, transcript: TranscriptData, language: str, *, is_english: bool) -> Translation:
    """Translate the sentences that the transcript's earlier translation lacks.

    With `is_english`, Whisper has written English, whatever language the segments were spoken in.
    """
    sentences = sentences_of(transcript.segments)
    sources, texts = (
        list(map(joined_text, sentences)),
        known_texts(sentences, transcript.translations.get(language)),
    )
    for place, sentence in enumerate(sentences):
        if {"en" if is_english else segment.language for segment in sentence} == {language}:
            texts[place] = sources[place]

    def ask(places: Sequence[int]) -> dict[int, str]:
        keys = {place: str(number) for number, place in enumerate(places, start=1)}
        near = sorted({n for place in places for n in range(place - _NEIGHBOURS, place + _NEIGHBOURS + 1)})
        lines = (
            f"[{keys[n]}] {sources[n]}" if n in keys else f"(context) {sources[n][:_NEIGHBOUR_CHARACTERS]}"
            for n in near
            if 0 <= n < len(sources)
        )
        task = (
            f"Translate each numbered sentence into {NAMES[language].title()}, and give it under its number."
        )
        properties = {key: {"type": "string", "minLength": 1} for key in keys.values()}
        reply = chat.ask(
            "\n".join(lines), task, {"type": "object", "properties": properties, "required": [*properties]}
        )
        return {place: one_line(reply[key]) for place, key in keys.items()}

    due = [place for place, text in enumerate(texts) if text is None]
    # The reply is as long as the request, and has a quarter of the context.
    for reply in in_parts(
        due, lambda n: len(sources[n].encode()), chat.part_bytes / 4, ask, _SENTENCES_AT_ONCE
    ):
        for place, text in reply.items():
            texts[place] = text
    if not all(texts):
        raise BadReply("it left a sentence empty")
    made = zip(texts, sentences, strict=True)
    return Translation(
        [TranslatedSentence(text or "", [s.id for s in own], digest_of(own)) for text, own in made],
        transcript.revision,
    )
