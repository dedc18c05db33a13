"""What can be wrong with a window's text."""

import zlib
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from math import inf

from stenopool.options import Decoding
from stenopool_worker.engines.whisper.model import Generated
from stenopool_worker.engines.whisper.timing import Interval, overlap

MESSAGES = {
    "repetition": "The text repeats itself, and may be invented.",
    "low_confidence": "The model is unsure of this text.",
    "token_limit": "The model ran out of room, so words may be missing.",
    "speech_without_words": "Speech was heard here, but no words were found.",
    "alignment_failed": "The words could not be aligned, so their times are estimates.",
}

# So much speech with no word on it is more than a hesitation or a laugh.
_MISSED_SECONDS = 2.0
# Even slow talk gives more tokens for each second of speech.
_SPARSE_TOKENS_PER_SECOND = 2.5
_ECHO_SHARE = 0.6
# No syllable is shorter, but a note's onset can pass for speech that long, and Whisper gives it a word.
_SYLLABLE_SECONDS = 0.12


def compression_ratio(text: str) -> float:
    encoded = text.encode()
    return len(encoded) / len(zlib.compress(encoded))


def is_silence(generated: Generated, speech: Sequence[Interval], decoding: Decoding) -> bool:
    heard = _seconds(speech)
    faint = heard < 2 * _SYLLABLE_SECONDS or generated.no_speech_prob > decoding.no_speech_threshold
    return heard < _SYLLABLE_SECONDS or (faint and generated.avg_logprob < decoding.log_prob_threshold)


def faults(generated: Generated, text: str, decoding: Decoding) -> list[str]:
    found = {
        "repetition": compression_ratio(text) > decoding.compression_ratio_threshold,
        "token_limit": generated.capped,
        "low_confidence": generated.avg_logprob < decoding.log_prob_threshold,
    }
    return [code for code, present in found.items() if present]


def mostly_in(text: str, other: str) -> bool:
    """Whether most of the text's letters stand in the other, in runs too long for chance."""
    letters, others = _letters(text), _letters(other)
    runs = SequenceMatcher(None, letters, others, autojunk=False).get_matching_blocks()
    return sum(run.size for run in runs if run.size >= min(len(letters), 6)) > _ECHO_SHARE * len(letters)


def alike(text: str, other: str) -> bool:
    """Whether they could be two spellings of the same sounds."""
    return SequenceMatcher(None, _letters(text), _letters(other), autojunk=False).ratio() > 0.5


def is_sparse(tokens: int, speech: Sequence[Interval]) -> bool:
    """A cheap sign of missed speech, for text that would otherwise not be aligned."""
    return tokens < _SPARSE_TOKENS_PER_SECOND * (_seconds(speech) - _MISSED_SECONDS)


def missed_speech(covered: Sequence[Interval], speech: Sequence[Interval], broke_off: bool) -> list[Interval]:
    """A skipped sentence does not lower the text's probability. Only this shows it."""
    words = [(0.0, 0.0), *covered, (inf, inf)]
    *gaps, rest = (overlap(end, start, speech) for (_, end), (start, _) in pairwise(words))
    missed = [heard for heard in gaps if _seconds(heard) >= _MISSED_SECONDS]
    if _seconds(rest) >= (2 * _SYLLABLE_SECONDS if broke_off else _MISSED_SECONDS):
        missed.append(rest)
    return [(heard[0][0], heard[-1][1]) for heard in missed]


def _seconds(speech: Sequence[Interval]) -> float:
    return sum(end - start for start, end in speech)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
