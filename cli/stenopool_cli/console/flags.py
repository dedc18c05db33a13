"""This module makes a flag of each field of a pydantic model, so that options are defined once."""

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from stenopool.parsing.fields import from_text

Command = TypeVar("Command", bound=Callable[..., None])


def _print_all_help(context: typer.Context, wanted: bool) -> None:
    if wanted:
        for parameter in context.command.params:
            parameter.hidden = False  # type: ignore[attr-defined]
        typer.echo(context.get_help())
        raise typer.Exit


HelpAll = Annotated[
    bool, typer.Option("--help-all", callback=_print_all_help, is_eager=True, help="Show every option.")
]


def with_flags(panels: Mapping[str, Any], common: Collection[str] = ()) -> Callable[[Command], Command]:
    """Replace a command's `**flags` by a flag for each field of each panel's model. Values arrive as text.

    If some fields are named as `common`, the help lists those, and only `--help-all` lists the others.
    """

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        added = [
            _flag(name, field, panel, common)
            for panel, model in panels.items()
            for name, field in model.model_fields.items()
        ]
        command.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in own + added}
        return command

    return decorate


def given(flags: Mapping[str, Any], model: type[BaseModel]) -> dict[str, Any]:
    """Return the values of those of the model's fields that the user gave as flags."""
    typed = {name: flags[name] for name in model.model_fields if flags[name] is not None}
    return from_text(
        {name: value if isinstance(value, list) else [str(value)] for name, value in typed.items()}
    )


def _flag(name: str, field: FieldInfo, panel: str, common: Collection[str]) -> inspect.Parameter:
    word = name.replace("_", "-")
    is_list = (
        get_origin(field.annotation) is tuple or field.annotation == dict[str, str] or name == "questions"
    )
    # Every `--model` is collected, so that a second one is not silently dropped.
    kind: Any = list[str] if is_list or name == "model" else str
    spelling = f"--{word}"
    if field.annotation is bool:
        opposite = word.removeprefix("no-") if word.startswith("no-") else f"no-{word}"
        kind, spelling = bool, f"--{word}/--{opposite}"
    text = field.description
    if field.default not in (None, (), {}) and not isinstance(field.default, BaseModel):
        text = f"{text} Default: {_shown(field.default)}."
    panel, hidden = ("Common job options", False) if name in common else (panel, bool(common))
    option = typer.Option(spelling, help=text, rich_help_panel=panel, metavar=_metavar(field), hidden=hidden)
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
