"""This module defines `stenopool models`, which lists the model cache and fills it."""

from typing import Annotated

import typer
from rich.filesize import decimal

from stenopool.models.families import hub_id, short_names
from stenopool.settings import read_settings

_SPEAKERS = "speakers"  # It stands for the two models that tell speakers apart.
_ENTITIES = "entities"  # It stands for the model that finds names.

app = typer.Typer(help="List the cached models, or pull one.")


@app.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_models()


@app.command("list")
def list_models() -> None:
    """Show the short names, and which models are in the cache."""
    from stenopool_worker.engines.cache import ModelCache

    cached = dict(ModelCache(read_settings().model_cache).listing())
    rows = {name: cached.pop(hub_id(name), None) for name in short_names()} | cached
    width = max(map(len, rows))
    for name, size in rows.items():
        typer.echo(f"{name:{width}}  {f'cached, {decimal(size)}' if size else 'not pulled'}")


@app.command()
def pull(
    names: Annotated[
        list[str] | None,
        typer.Argument(help="Models, `speakers` or `entities`. Unset: those of STENOPOOL_MODELS."),
    ] = None,
) -> None:
    """Download and convert models, so that using them needs no network."""
    from stenopool_cli.console.models import fetch_model_with_progress
    from stenopool_worker.redaction.entity_model import fetch_entity_model
    from stenopool_worker.speakers.models import fetch_speaker_models

    settings = read_settings()
    wanted = [name for name in names or settings.models if name not in (_SPEAKERS, _ENTITIES)]
    if _SPEAKERS in (names or []):
        typer.echo("\n".join(map(str, fetch_speaker_models(settings))))
    if _ENTITIES in (names or []):
        typer.echo(fetch_entity_model(settings))
    for name in settings.model_copy(update={"models": wanted}).offered_models if wanted else []:
        typer.echo(fetch_model_with_progress(settings, name))
