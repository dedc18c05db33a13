"""Drafts: each window's best text, decoded again only while it fails a check."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from stenopool.options import Decoding, JobOptions
from stenopool_worker.engines.interface import TranscriptionRequest
from stenopool_worker.engines.whisper.model import Generated, Model, Search
from stenopool_worker.recognition import checks

_QUICK, _CAREFUL = Search(beam_size=3, halved=True), Search(beam_size=5)
# Below this mean log probability, as in a noisy meeting, the quick search passes over phrases.
_DOUBTFUL_LOGPROB = -0.25

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Hypothesis:
    request: TranscriptionRequest
    prompt: list[int]
    generated: Generated
    text: str
    faults: list[str]


def uses_timestamp_tokens(options: JobOptions) -> bool:
    """They lose speech at a window's end, so they serve only if asked for, or where alignment cannot."""
    wanted = options.task == "translate" or options.decoding.max_initial_timestamp is not None
    return wanted and options.timestamps != "none"


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> Iterable[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups.values()


def draft(model: Model, requests: Sequence[TranscriptionRequest]) -> list[Hypothesis]:
    asks = [
        _Ask(request, model.vocabulary.prompt(request.options.hint, request.context)) for request in requests
    ]
    drafts = _best(model, asks)
    suspects = [
        d
        for d in drafts.values()
        if d.prompt and (d.faults or checks.mostly_in(d.text, _prompt_text(model, d)))
    ]
    for request, plain in _best(model, [_Ask(suspect.request, []) for suspect in suspects]).items():
        prompted = drafts[request]
        # Words of the prompt that the model also hears without it were really said.
        echo = checks.mostly_in(prompted.text, _prompt_text(model, prompted)) and not checks.alike(
            plain.text, prompted.text
        )
        if echo or len(plain.faults) < len(prompted.faults):
            drafts[request] = plain
    return [drafts[request] for request in requests]


@dataclass(frozen=True)
class _Ask:
    request: TranscriptionRequest
    prompt: list[int]

    def kind(self) -> Hashable:
        """Asks of one kind can share a call, whatever their jobs, languages and tasks."""
        options = self.request.options
        return options.decoding, len(self.prompt), uses_timestamp_tokens(options)


def _prompt_text(model: Model, found: Hypothesis) -> str:
    return model.vocabulary.text(found.prompt)


def _searches(decoding: Decoding) -> list[Search]:
    cold = [Search(decoding.beam_size)] if decoding.beam_size else [_QUICK, _CAREFUL]
    return [s for heat in decoding.temperatures for s in ([Search(temperature=heat)] if heat else cold)]


def _best(model: Model, asks: Sequence[_Ask]) -> dict[TranscriptionRequest, Hypothesis]:
    best: dict[TranscriptionRequest, Hypothesis] = {}
    for group in grouped(asks, _Ask.kind):
        for search in _searches(group[0].request.options.decoding):
            again = [
                ask for ask in group if ask.request not in best or _worth_another(best[ask.request], search)
            ]
            for new in _generate(model, again, search) if again else []:
                best[new.request] = _better(best.get(new.request, new), new, search)
    return best


def _better(old: Hypothesis, new: Hypothesis, search: Search) -> Hypothesis:
    if len(old.faults) != len(new.faults):
        return min(old, new, key=lambda found: len(found.faults))
    # The quick search's probability is no rival: leaving out a hard phrase raises it.
    return new if search is _CAREFUL or new.generated.avg_logprob > old.generated.avg_logprob else old


def _worth_another(found: Hypothesis, search: Search) -> bool:
    if found.faults == ["token_limit"]:
        return False  # Only a shorter window helps.
    return bool(found.faults) or (search is _CAREFUL and found.generated.avg_logprob < _DOUBTFUL_LOGPROB)


def _generate(model: Model, asks: Sequence[_Ask], search: Search) -> list[Hypothesis]:
    vocabulary, first = model.vocabulary, asks[0].request.options
    prompts = [
        ask.prompt
        + vocabulary.start(
            ask.request.language, ask.request.options.task, timestamps=uses_timestamp_tokens(first)
        )
        for ask in asks
    ]
    drafts = []
    for ask, generated in zip(
        asks, model.generate([a.request.clip for a in asks], prompts, first.decoding, search), strict=True
    ):
        text = vocabulary.text(generated.tokens)
        faults = checks.faults(generated, text, first.decoding)
        if checks.is_silence(generated, ask.request.clip.speech_seconds, first.decoding):
            generated, text, faults = replace(generated, tokens=[]), "", []
        drafts.append(Hypothesis(ask.request, ask.prompt, generated, text, faults))
    return drafts
