"""From drafts to readings: words with times, in phrases, with a warning on whatever is wrong."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import exp

from stenopool.pipeline.window import Phrase, TimedWord, WindowResult
from stenopool.transcript import Notice
from stenopool_worker.engines.whisper import timing
from stenopool_worker.engines.whisper.model import Alignment, Model
from stenopool_worker.engines.whisper.search import Hypothesis, grouped, uses_timestamp_tokens
from stenopool_worker.engines.whisper.tokenizer import WhisperTokenizer
from stenopool_worker.recognition import checks
from stenopool_worker.recognition.phrases import phrases

# CTranslate2 cannot align fewer frames than its median filter is wide.
_MIN_ALIGNED_SECONDS = 0.2


def readings(model: Model, drafts: Sequence[Hypothesis]) -> list[WindowResult]:
    vocabulary = model.vocabulary
    alignments: dict[Hypothesis, Alignment | None] = {}
    wanted = [draft for draft in drafts if draft.text.strip() and _needs_alignment(draft)]
    possible = [draft for draft in wanted if draft.request.clip.seconds >= _MIN_ALIGNED_SECONDS]
    for group in grouped(possible, lambda draft: (draft.request.language, draft.request.options.task)):
        start = vocabulary.start(group[0].request.language, group[0].request.options.task, timestamps=True)
        texts = [vocabulary.text_tokens(draft.generated.tokens) for draft in group]
        alignments |= zip(
            group, model.align([draft.request.clip for draft in group], start, texts), strict=True
        )
    return [_reading(vocabulary, draft, alignments.get(draft)) for draft in drafts]


def _needs_alignment(draft: Hypothesis) -> bool:
    request = draft.request
    sparse = checks.is_sparse(len(draft.generated.tokens), request.clip.speech_seconds)
    return request.options.timestamps != "none" or request.overlaps or sparse


def _reading(vocabulary: WhisperTokenizer, draft: Hypothesis, alignment: Alignment | None) -> WindowResult:
    options, speech = draft.request.options, draft.request.clip.speech_seconds
    if uses_timestamp_tokens(options):
        spans, covered = _stamped_spans(vocabulary, draft, alignment)
    else:
        pieces = _pieces(vocabulary, draft, draft.generated.tokens, alignment, speech)
        # A translation's words do not lie on the speech that they render.
        literal = options.task == "transcribe" or not pieces
        spans, covered = [pieces], [(p.start, p.end) for p in pieces] if literal else speech
    groups = [
        group
        for span in spans
        if span
        for group in ([span] if options.timestamps == "none" else phrases(span))
    ]
    failed = ["alignment_failed"] if groups and options.timestamps != "none" and not alignment else []
    doubts = [(code, speech[0][0], speech[-1][1]) for code in draft.faults + failed]
    missed = checks.missed_speech(covered, speech, vocabulary.breaks_off(draft.generated.tokens))
    doubts += [("speech_without_words", start, end) for start, end in missed]
    return WindowResult(
        [_phrase(group, draft) for group in groups],
        [Notice(code, checks.MESSAGES[code], start, end) for code, start, end in doubts],
    )


def _phrase(pieces: list[TimedWord], draft: Hypothesis) -> Phrase:
    return Phrase(
        pieces,
        draft.request.language,
        avg_logprob=round(draft.generated.avg_logprob, 4),
        no_speech_prob=round(draft.generated.no_speech_prob, 4),
        compression_ratio=round(checks.compression_ratio(draft.text), 4),
        temperature=draft.generated.temperature,
    )


def _pieces(
    vocabulary: WhisperTokenizer,
    draft: Hypothesis,
    tokens: list[int],
    alignment: Alignment | None,
    speech: Sequence[timing.Interval],
) -> list[TimedWord]:
    words = vocabulary.words(vocabulary.text_tokens(tokens))
    if alignment:
        return timing.aligned(words, alignment, speech)
    return timing.spread(words, round(exp(draft.generated.avg_logprob), 4), speech) if words else []


def _stamped_spans(
    vocabulary: WhisperTokenizer, draft: Hypothesis, alignment: Alignment | None
) -> tuple[list[list[TimedWord]], list[timing.Interval]]:
    """The words of each span between timestamp tokens, held inside it, and the times that the spans cover."""
    clip, stamped = draft.request.clip, vocabulary.stamped(draft.generated.tokens)
    bounds = pairwise([0, *accumulate(len(span.tokens) for span in stamped)])
    spans, covered = [], []
    for span, (first, stop) in zip(stamped, bounds, strict=True):
        start, end = min(span.start, clip.seconds), min(span.end or clip.seconds, clip.seconds)
        speech = timing.overlap(start, end, clip.speech_seconds) or [(start, end)]
        part = alignment and Alignment(
            alignment.starts[first : stop + 1], alignment.probabilities[first:stop]
        )
        spans.append(timing.within(_pieces(vocabulary, draft, span.tokens, part, speech), start, end))
        covered.append((start, end))
    return spans, covered
