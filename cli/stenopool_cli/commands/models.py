"""This module defines `stenopool models`, which lists, fills and empties the model cache."""

from typing import Annotated

import typer
from rich.filesize import decimal

from stenopool.errors import StenopoolError
from stenopool.models.families import expand_short_name, members_of, short_names
from stenopool.settings import Settings, read_settings

_SPEAKERS, _ENTITIES = "speakers", "entities"

app = typer.Typer(help="List the cached models, pull one, or remove one.")


@app.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_models()


@app.command("list")
def list_models() -> None:
    """Show the short names, and everything that is in the cache."""
    from stenopool_worker.engines.cache import ModelCache

    cache = ModelCache(read_settings().model_cache)
    cached = {name: f"cached, {decimal(size)}" for name, size in cache.listing()}
    rows = [(name, cached.pop(expand_short_name(name), "not pulled")) for name in short_names()]
    rows += [("best", f"is {', '.join(members_of('best'))}"), *cached.items()]
    rows += [(name, f"unfinished, {decimal(size)}") for name, size in cache.listing(unfinished=True)]
    width = max(len(name) for name, _ in rows)
    typer.echo("\n".join(f"{name:{width}}  {state}" for name, state in rows))


@app.command()
def pull(
    names: Annotated[
        list[str] | None,
        typer.Argument(help="Models, `speakers` or `entities`. Unset: those of STENOPOOL_MODELS."),
    ] = None,
) -> None:
    """Download and convert models, so that using them needs no network."""
    from stenopool_worker.engines.registry import fetch_model
    from stenopool_worker.redaction.entity_model import fetch_entity_model
    from stenopool_worker.speakers.models import fetch_speaker_models

    settings = read_settings()
    wanted = [name for name in names or settings.models if name not in (_SPEAKERS, _ENTITIES)]
    if _SPEAKERS in (names or []):
        typer.echo("\n".join(map(str, fetch_speaker_models(settings))))
    if _ENTITIES in (names or []):
        typer.echo(fetch_entity_model(settings))
    for name in settings.model_copy(update={"models": wanted}).offered_models if wanted else []:
        typer.echo(fetch_model(settings, name))


@app.command("rm")
def remove(
    names: Annotated[list[str], typer.Argument(help="Names that `list` shows, `speakers` or `entities`.")],
) -> None:
    """Delete models from the cache. A model that is needed later is downloaded again."""
    from stenopool_worker.engines.cache import ModelCache

    cache = ModelCache((settings := read_settings()).model_cache)
    present = {name for name, _ in (*cache.listing(), *cache.listing(unfinished=True))}
    entries = {name: present & _entry_names(settings, name) for name in names}
    if absent := [name for name in names if not entries[name]]:
        message = f"Nothing was removed: {absent[0]} is not in the cache, which `stenopool models` lists."
        raise StenopoolError("unknown_model", message)
    for entry in sorted(set().union(*entries.values())):
        cache.remove(entry)
        typer.echo(f"Removed {entry}.")


def _entry_names(settings: Settings, name: str) -> set[str]:
    if name == _SPEAKERS:
        return {settings.segmentation_model, settings.embedding_model}
    return {settings.entity_model} if name == _ENTITIES else set(map(expand_short_name, members_of(name)))
