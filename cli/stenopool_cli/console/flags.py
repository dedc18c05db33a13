"""This module makes a flag of each field of a pydantic model, so that options are defined once."""

import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from stenopool.options import from_text

Command = TypeVar("Command", bound=Callable[..., None])


def with_flags(panels: Mapping[str, type[BaseModel]]) -> Callable[[Command], Command]:
    """Turn the command's `**flags` into flags. They arrive as text, and the models validate them."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        added = [
            _flag(name, field, panel)
            for panel, model in panels.items()
            for name, field in model.model_fields.items()
        ]
        command.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in own + added}
        return command

    return decorate


def given(flags: Mapping[str, Any], model: type[BaseModel]) -> dict[str, Any]:
    """Return the values of the model's fields that were typed as flags."""
    typed = {name: flags[name] for name in model.model_fields if flags[name] is not None}
    return from_text(
        {name: value if isinstance(value, list) else [str(value)] for name, value in typed.items()}
    )


def _flag(name: str, field: FieldInfo, panel: str) -> inspect.Parameter:
    word = name.replace("_", "-")
    is_list = get_origin(field.annotation) is tuple or field.annotation == dict[str, str]
    # Every `--model` is collected, so that a second one is not silently dropped.
    kind: Any = list[str] if is_list or name == "model" else str
    spelling = f"--{word}"
    if field.annotation is bool:
        opposite = word.removeprefix("no-") if word.startswith("no-") else f"no-{word}"
        kind, spelling = bool, f"--{word}/--{opposite}"
    default = (
        ""
        if field.default in (None, (), {}) or isinstance(field.default, BaseModel)
        else f" Default: {_shown(field.default)}."
    )
    option = typer.Option(
        spelling, help=f"{field.description}{default}", rich_help_panel=panel, metavar=_metavar(field)
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )


def _shown(default: object) -> str:
    return ",".join(map(str, default)) if isinstance(default, tuple) else str(default).lower()


def _metavar(field: FieldInfo) -> str | None:
    for kind in (field.annotation, *get_args(field.annotation)):
        if get_origin(kind) is Literal:
            return "|".join(get_args(kind))
        if get_origin(kind) is tuple:
            return "LIST"
        if kind in (int, float):
            return "NUMBER"
    return None
