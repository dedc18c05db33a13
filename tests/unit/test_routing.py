"""With `auto`, a job goes to the best model on offer that can do what it asks."""

import pytest

from stenopool.errors import StenopoolError
from stenopool.models import choices
from stenopool.models.families import capabilities_of
from stenopool.models.routing import Routing
from stenopool.options import parse_options
from stenopool.settings import Settings, read_settings

OFFER = "tiny.en,small,parakeet,large-v3-turbo,medium"
TERMS = [f"Term{number}" for number in range(1000)]


def chosen(language, models=OFFER, model_by_language="", **options):
    routing = Routing.of(Settings(models=models, model_by_language=model_by_language))
    return routing.choose(parse_options(options), language)


@pytest.mark.parametrize(
    ("language", "how", "model"),
    [
        ("de", {}, "parakeet"),
        ("ja", {}, "large-v3-turbo"),
        ("de", {"task": "translate"}, "medium"),
        ("de", {"prompt": "Guten Tag."}, "large-v3-turbo"),
        ("de", {"decoding": {"beam_size": 2}}, "large-v3-turbo"),
        ("de", {"vocabulary": TERMS}, "parakeet"),
        (None, {}, "parakeet"),
        (None, {"multilingual": True}, "large-v3-turbo"),
        (None, {"models": "medium.en,base"}, "base"),
        ("en", {"models": "medium.en,base"}, "medium.en"),
        ("ja", {"models": "auto"}, "small"),
        ("en", {"models": "auto"}, "parakeet"),
        ("en", {"models": "small,large-v3"}, "large-v3"),
        (None, {"languages": "ja,zh"}, "large-v3-turbo"),
        (None, {"languages": "en,ja"}, "parakeet"),
        ("ja", {"languages": "en,ja"}, "large-v3-turbo"),
        (None, {"languages": "en,es", "multilingual": True}, "parakeet"),
        (None, {"languages": "en,ja", "multilingual": True}, "large-v3-turbo"),
        ("ja", {"models": "turbo,large-v3,large-v2"}, "large-v3"),
        ("en", {"model_by_language": "English=tiny.en, ja = small"}, "tiny.en"),
        ("en", {"model_by_language": "en=tiny.en", "task": "translate"}, "medium"),
    ],
)
def test_the_language_and_the_options_choose_the_model(language, how, model):
    assert chosen(language, **how) == model


@pytest.mark.parametrize(
    ("language", "how", "cause"),
    [
        ("ja", {"models": "parakeet"}, "cannot transcribe Japanese"),
        ("de", {"models": "parakeet,turbo", "task": "translate"}, "cannot translate"),
        ("ja", {"vocabulary": TERMS}, "of the 1,000 terms fit"),
        ("de", {"models": "auto", "prompt": "Ahoy. " * 300}, "Shorten the prompt"),
        (None, {"models": "parakeet", "languages": "ja,zh"}, "cannot transcribe Japanese or Chinese"),
        ("de", {"model_by_language": "elvish=small"}, "STENOPOOL_MODEL_BY_LANGUAGE"),
    ],
)
def test_if_no_model_can_do_it_the_cause_is_named(language, how, cause):
    with pytest.raises(StenopoolError, match=cause):
        chosen(language, **how)


@pytest.mark.parametrize("model", ["auto", "parakeet"])
def test_a_job_is_refused_if_no_model_knows_one_of_its_languages(model):
    options = parse_options({"model": model, "languages": "en,ja"})
    assert Routing(["parakeet", "small"], {}).first_model(options, "small") == "parakeet"
    with pytest.raises(StenopoolError, match="cannot transcribe Japanese"):
        Routing(["parakeet"], {}).first_model(options, "parakeet")


def test_a_language_goes_to_the_family_that_measured_best_in_it(monkeypatch):
    monkeypatch.setattr(choices, "COMPARISONS", [choices.Comparison(("el",), {"parakeet": 2, "small": 1})])
    assert (chosen("el"), chosen("de")) == ("large-v3-turbo", "parakeet")


def test_a_route_without_a_model_is_refused(monkeypatch):
    monkeypatch.setenv("STENOPOOL_MODEL_BY_LANGUAGE", "ja:small")
    with pytest.raises(StenopoolError, match="such as ja=large-v3"):
        read_settings()


@pytest.mark.parametrize(
    ("options", "param"),
    [
        ({"task": "translate"}, "task"),
        ({"language": "ja"}, "language"),
        ({"prompt": "Ahoy."}, "prompt"),
        ({"no_context": False}, "no_context"),
        ({"vocabulary": [*TERMS, *map(str.lower, TERMS), "more"]}, "vocabulary"),
        ({"vocabulary": "Ada", "grammar": 'root ::= "Ada"'}, "vocabulary"),
        ({"decoding": {"temperatures": [0, 0.5]}}, "decoding.temperatures"),
        ({"decoding": {"suppress_tokens": [5]}}, "decoding.suppress_tokens"),
    ],
)
def test_parakeet_refuses_what_it_would_ignore(options, param):
    with pytest.raises(StenopoolError, match="; ") as refusal:
        capabilities_of("acme/parakeet-calls").check("acme/parakeet-calls", parse_options(options))
    assert (refusal.value.code, refusal.value.param) == ("unsupported_option", param)


@pytest.mark.parametrize(
    ("model", "is_english_only"),
    [
        ("distil-whisper/distil-large-v3.5-ct2", True),
        ("Systran/faster-distil-whisper-large-v3", True),
        ("/models/faster-distil-whisper-large-v2/", True),
        ("Systran/faster-distil-whisper-small.en", True),
        ("primeline/distil-whisper-large-v3-german", False),
        ("Systran/faster-whisper-large-v3", False),
    ],
)
def test_a_distilled_model_is_english_only_unless_it_is_tuned_for_more(model, is_english_only):
    assert (capabilities_of(model).languages == {"en"}) == is_english_only
