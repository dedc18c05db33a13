"""This module lists the models on offer, in OpenAI's shape."""

import time
from dataclasses import dataclass

from fastapi import APIRouter

from stenopool.errors import NotFound
from stenopool.settings import AUTO
from stenopool_api.backend import BackendDep
from stenopool_api.openai.fields import model_for

router = APIRouter(prefix="/models", tags=["OpenAI"])

_STARTED = int(time.time())


@dataclass(frozen=True)
class Model:
    """A model on offer. `created` is the time at which this API process started."""

    id: str
    object: str = "model"
    created: int = _STARTED
    owned_by: str = "stenopool"


@dataclass(frozen=True)
class ModelList:
    data: list[Model]
    object: str = "list"


@router.get("")
async def list_models(backend: BackendDep) -> ModelList:
    """List the models. The default is first, and its alias `whisper-1` is last."""
    settings = backend.settings
    routed = [AUTO] if len(settings.offered_models) > 1 else []
    names = dict.fromkeys([*settings.models, *settings.offered_models, *routed, "whisper-1"])
    return ModelList([Model(name) for name in names])


@router.get("/{name:path}")
async def read_model(backend: BackendDep, name: str) -> Model:
    if model_for(name, {}, backend.settings.models) not in (AUTO, *backend.settings.offered_models):
        raise NotFound("unknown_model", f"The model {name[:100]} is not on offer.", "model")
    return Model(name)
