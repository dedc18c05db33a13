"""This module writes a model's words as the job asks, so that the text reads alike from every engine."""

from collections.abc import Sequence

from stenopool.pipeline.results import TimedWord
from stenopool.text.chinese import in_script
from stenopool.text.disfluencies import without_disfluencies
from stenopool_worker.engines.interface import TranscriptionRequest

_DEFAULT_SCRIPTS = {"zh": "simplified", "yue": None}


def as_written(words: Sequence[TimedWord], request: TranscriptionRequest) -> list[TimedWord]:
    """Return the words in one script, without fillers and stutters. The stitcher writes the numbers."""
    options, language = request.options, request.options.written_language(request.language)
    if options.grammar:
        return list(words)
    if language in _DEFAULT_SCRIPTS and (script := options.chinese_script or _DEFAULT_SCRIPTS[language]):
        return in_script(words, script)
    return list(words) if options.verbatim or options.script else without_disfluencies(words, language)
