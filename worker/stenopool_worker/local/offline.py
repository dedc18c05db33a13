"""This module lets one machine go on with the models that it has when another cannot be downloaded."""

from collections.abc import Sequence

from stenopool.errors import StenopoolError
from stenopool.settings import Settings
from stenopool_worker.engines.cache import ModelCache
from stenopool_worker.engines.progress import announce
from stenopool_worker.engines.registry import fetch_model


def offer_without(settings: Settings, offered: Sequence[str], model: str, error: StenopoolError) -> list[str]:
    """Return the other models, after `model` failed to load. Raise the error if none of them is cached."""
    others = [other for other in offered if other != model]
    if error.code != "model_unavailable":
        raise error
    if not any(map(ModelCache(settings.model_cache).has, others)):
        raise with_remedy(error) from None
    announce(f"Going on without {model}, which could not be downloaded. `stenopool models pull` fetches it.")
    return others


def with_fetched_models(settings: Settings) -> Settings:
    """Fetch the models that `auto` uses by default, and return settings that offer those that are here."""
    if settings.named_models or settings.model_by_language:
        return settings  # The operator's own choices are never dropped.
    offered = settings.offered_models
    for model in settings.offered_models:
        try:
            fetch_model(settings, model)
        except StenopoolError as error:
            offered = offer_without(settings, offered, model, error)
    return settings.model_copy(update={"models": [*settings.models, *offered]})


def with_remedy(error: StenopoolError) -> StenopoolError:
    """Add the remedy to the error if it is about a download of a model that `auto` chose."""
    remedy = (
        "Run `stenopool models pull` on a machine with a network and copy STENOPOOL_MODEL_CACHE here, "
        "or set STENOPOOL_MODELS to a model that `stenopool models` lists as cached."
    )
    if error.code != "model_unavailable":
        return error
    return StenopoolError(error.code, f"{error.message.rstrip('.')}. {remedy}", error.param)
