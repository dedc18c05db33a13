"""This module turns Whisper's hypotheses into words with times."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import exp

from stenopool.pipeline.results import TimedWord
from stenopool.text.similarity import compression_ratio
from stenopool_worker.audio.samples import Interval, overlap, total_seconds
from stenopool_worker.engines.interface import EngineResult, Scores, grouped
from stenopool_worker.engines.whisper import timing
from stenopool_worker.engines.whisper.model import Alignment, Generated, Model
from stenopool_worker.engines.whisper.search import Hypothesis, uses_timestamp_tokens
from stenopool_worker.engines.whisper.tokenizer import WhisperTokenizer
from stenopool_worker.engines.words import TokenizedWord

# CTranslate2 cannot align fewer frames than its median filter is wide.
_MIN_ALIGNED_SECONDS = 0.2
# Text is sparse below this rate, which even slow talk exceeds once a hesitation has been allowed for.
_SPARSE_TOKENS_PER_SECOND, _HESITATION_SECONDS = 2.5, 2.0


def timed_results(model: Model, hypotheses: Sequence[Hypothesis]) -> list[EngineResult]:
    wanted = [h for h in hypotheses if h.text.strip() and _needs_alignment(h)]
    possible = [h for h in wanted if h.request.window.seconds >= _MIN_ALIGNED_SECONDS]
    alignments: dict[Hypothesis, Alignment | None] = {h: h.generated.alignment for h in possible}
    unaligned = [h for h in possible if not alignments[h]]
    for group in grouped(unaligned, lambda h: (h.request.language, h.request.options.task)):
        first = group[0].request
        start = model.tokenizer.start(first.language, first.options.task, timestamps=True)
        texts = [model.tokenizer.text_tokens(h.generated.tokens) for h in group]
        alignments |= zip(group, model.align([h.request.window for h in group], start, texts), strict=True)
    return [_result(model.tokenizer, h, alignments.get(h)) for h in hypotheses]


def _needs_alignment(hypothesis: Hypothesis) -> bool:
    """Say whether true word times are needed. Sparse text needs them to show where speech was missed."""
    request = hypothesis.request
    speech = total_seconds(request.window.speech_seconds) - _HESITATION_SECONDS
    sparse = len(hypothesis.generated.tokens) < _SPARSE_TOKENS_PER_SECOND * speech
    return request.options.timestamps != "none" or request.needs_times or sparse


def _result(tokenizer: WhisperTokenizer, hypothesis: Hypothesis, alignment: Alignment | None) -> EngineResult:
    options, generated = hypothesis.request.options, hypothesis.generated
    speech = hypothesis.request.window.speech_seconds
    covered: list[Interval] | None
    if uses_timestamp_tokens(options):
        groups, covered = _timestamped_groups(tokenizer, hypothesis, alignment)
    else:
        groups = [_timed_words(tokenizer.words(generated.tokens), generated, alignment, speech)]
        # A translation's words cannot be aligned with the speech that they translate.
        covered = speech if options.task == "translate" and groups[0] else None
    codes = [code for code in hypothesis.faults if code != "repetition"]  # The shared checks report that.
    if any(groups) and options.timestamps != "none" and not alignment:
        codes.append("alignment_failed")
    scores = Scores(
        avg_logprob=round(generated.avg_logprob, 4),
        no_speech_prob=round(generated.no_speech_prob, 4),
        compression_ratio=round(compression_ratio(hypothesis.text), 4),
        temperature=generated.temperature,
    )
    return EngineResult(groups, scores, codes, covered, tokenizer.stopped_early(generated.tokens))


def _timed_words(
    words: list[TokenizedWord], generated: Generated, alignment: Alignment | None, speech: Sequence[Interval]
) -> list[TimedWord]:
    if alignment:
        return timing.aligned_times(words, alignment, speech)
    probability = round(exp(generated.avg_logprob), 4)
    return timing.estimated_times(words, probability, speech) if words else []


def _timestamped_groups(
    tokenizer: WhisperTokenizer, hypothesis: Hypothesis, alignment: Alignment | None
) -> tuple[list[list[TimedWord]], list[Interval]]:
    """Return the words of each span between timestamp tokens, clamped to that span, and the spans' times."""
    window, spans = hypothesis.request.window, tokenizer.timestamped_spans(hypothesis.generated.tokens)
    bounds = pairwise([0, *accumulate(len(span.tokens) for span in spans)])
    groups, covered = [], []
    for span, (first, stop) in zip(spans, bounds, strict=True):
        start, end = min(span.start, window.seconds), min(span.end or window.seconds, window.seconds)
        speech = overlap(start, end, window.speech_seconds) or [(start, end)]
        part = alignment and Alignment(
            alignment.starts[first : stop + 1], alignment.probabilities[first:stop]
        )
        words = _timed_words(tokenizer.words(span.tokens), hypothesis.generated, part, speech)
        groups.append(timing.clamped(words, start, end))
        covered.append((start, end))
    return groups, covered
