"""This module finds each window's best text, and decodes a window again only while its text looks wrong."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from stenopool.options import Decoding, JobOptions
from stenopool.text.similarity import is_mostly_in, is_repetitive, sound_alike
from stenopool_worker.audio.samples import Interval, total_seconds
from stenopool_worker.engines.interface import TranscriptionRequest, grouped
from stenopool_worker.engines.whisper.grammar import generate_in_grammar
from stenopool_worker.engines.whisper.model import Generated, Model, Search

_QUICK, _CAREFUL = Search(beam_size=3, halved=True, pruned=True), Search(beam_size=5)
# Below this mean log probability, as in a noisy meeting, the quick search skips phrases.
_DOUBTFUL_LOGPROB = -0.25
# Speech shorter than about two syllables may be a noise, which Whisper still gives a word.
_FAINT_SPEECH_SECONDS = 0.24


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """A hypothesis is one decoding of a window, with the warning codes of what looks wrong in it."""

    request: TranscriptionRequest
    prompt: list[int]
    generated: Generated
    text: str
    faults: list[str]


@dataclass(frozen=True)
class _PromptedRequest:
    request: TranscriptionRequest
    prompt: list[int]

    def batching_key(self) -> Hashable:
        """Return a key that is equal for requests that can share a call, whatever their job or language."""
        options = self.request.options
        return options.decoding, len(self.prompt), uses_timestamp_tokens(options)


def best_hypotheses(model: Model, requests: Sequence[TranscriptionRequest]) -> list[Hypothesis]:
    """Decode each request with its prompt, and again without it if the prompt may have spoiled the text."""

    def echoes_prompt(hypothesis: Hypothesis) -> bool:
        return is_mostly_in(hypothesis.text, model.tokenizer.text(hypothesis.prompt))

    prompt = model.tokenizer.prompt
    prompted_requests = [_PromptedRequest(r, prompt(r.options.hint, r.previous_tokens)) for r in requests]
    best = _search(model, [entry for entry in prompted_requests if not entry.request.options.grammar])
    doubtful = [h for h in best.values() if h.prompt and (h.faults or echoes_prompt(h))]
    for request, plain in _search(model, [_PromptedRequest(h.request, []) for h in doubtful]).items():
        prompted = best[request]
        # Words of the prompt that the model also hears without it were really said.
        is_echo = echoes_prompt(prompted) and not sound_alike(plain.text, prompted.text)
        if is_echo or len(plain.faults) < len(prompted.faults):
            best[request] = plain
    return [best.get(entry.request) or _in_grammar(model, entry) for entry in prompted_requests]


def uses_timestamp_tokens(options: JobOptions) -> bool:
    """Say whether to decode with timestamp tokens.

    With them Whisper loses speech at a window's end, so they are used only on request, or to translate.
    """
    wanted = options.task == "translate" or options.decoding.max_initial_timestamp is not None
    return wanted and options.timestamps != "none" and not options.grammar


def is_silence(generated: Generated, speech: Sequence[Interval], decoding: Decoding) -> bool:
    """Say whether the text was probably invented, because it is unlikely and there is hardly any speech."""
    no_speech = generated.no_speech_prob > decoding.no_speech_threshold
    faint = no_speech or total_seconds(speech) < _FAINT_SPEECH_SECONDS
    return faint and generated.avg_logprob < decoding.log_prob_threshold


def _search(model: Model, prompted: Sequence[_PromptedRequest]) -> dict[TranscriptionRequest, Hypothesis]:
    best: dict[TranscriptionRequest, Hypothesis] = {}
    for group in grouped(prompted, _PromptedRequest.batching_key):
        for search in _searches(model, group[0].request.options.decoding):
            due = [p for p in group if p.request not in best or _is_worth_retrying(best[p.request], search)]
            for new in _generate(model, due, search) if due else []:
                best[new.request] = _better(best.get(new.request, new), new, search)
    return best


def _in_grammar(model: Model, entry: _PromptedRequest) -> Hypothesis:
    request = entry.request
    start = model.tokenizer.start(request.language, request.options.task, timestamps=False)
    generated, fits = generate_in_grammar(model, request, entry.prompt + start)
    if is_silence(generated, request.window.speech_seconds, request.options.decoding):
        generated, fits = replace(generated, tokens=[]), True
    faults = [] if fits else ["grammar_mismatch"]
    return Hypothesis(request, entry.prompt, generated, model.tokenizer.text(generated.tokens), faults)


def _searches(model: Model, decoding: Decoding) -> list[Search]:
    """Return the searches to try in turn: beam searches at temperature 0, and sampling above it."""
    # A GPU decodes beams in parallel, so a second search would cost it more than the quick one saves.
    quick = replace(_QUICK, pruned=decoding.length_penalty == 1)  # A length penalty needs several texts.
    default = [Search(_CAREFUL.beam_size)] if model.is_on_card else [quick, _CAREFUL]
    beams = [Search(decoding.beam_size)] if decoding.beam_size else default
    return [search for t in decoding.temperatures for search in ([Search(temperature=t)] if t else beams)]


def _better(old: Hypothesis, new: Hypothesis, search: Search) -> Hypothesis:
    if len(old.faults) != len(new.faults):
        return min(old, new, key=lambda hypothesis: len(hypothesis.faults))
    # The quick search's probability cannot be compared, since leaving out a hard phrase raises it.
    return new if search is _CAREFUL or new.generated.avg_logprob > old.generated.avg_logprob else old


def _is_worth_retrying(hypothesis: Hypothesis, search: Search) -> bool:
    if hypothesis.faults == ["token_limit"]:
        return False  # Only a shorter window helps.
    doubtful = hypothesis.generated.avg_logprob < _DOUBTFUL_LOGPROB
    return bool(hypothesis.faults) or (search is _CAREFUL and doubtful)


def _generate(model: Model, prompted: Sequence[_PromptedRequest], search: Search) -> list[Hypothesis]:
    tokenizer, shared = model.tokenizer, prompted[0].request.options
    decoding, timestamps = shared.decoding, uses_timestamp_tokens(shared)
    prompts = [
        p.prompt + tokenizer.start(p.request.language, p.request.options.task, timestamps=timestamps)
        for p in prompted
    ]
    outputs = model.generate([p.request.window for p in prompted], prompts, decoding, search)
    hypotheses = []
    for entry, generated in zip(prompted, outputs, strict=True):
        text = tokenizer.text(generated.tokens)
        faults = _faults(generated, text, decoding)
        if is_silence(generated, entry.request.window.speech_seconds, decoding):
            generated, text, faults = replace(generated, tokens=[]), "", []
        hypotheses.append(Hypothesis(entry.request, entry.prompt, generated, text, faults))
    return hypotheses


def _faults(generated: Generated, text: str, decoding: Decoding) -> list[str]:
    found = {
        "repetition": is_repetitive(text, decoding.compression_ratio_threshold),
        "token_limit": generated.capped,
        "low_confidence": generated.avg_logprob < decoding.log_prob_threshold,
    }
    return [code for code, present in found.items() if present]
