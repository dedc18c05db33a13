"""Describe the public interfaces as JSON, and find what a later description has lost.

It imports only what is public, so `python -m tests.compatibility.interfaces` also runs on a release.
"""

import dataclasses
import importlib
import inspect
import json
from enum import EnumType
from typing import Literal, get_args, get_origin

import typer.main
import yaml
from prometheus_client.parser import text_string_to_metric_families
from pydantic import BaseModel

from stenopool.settings import Settings
from stenopool_cli.main import app

PUBLIC_MODULES = [
    "stenopool",
    *(f"stenopool.{name}" for name in ("batch", "client", "edits", "errors", "events", "job", "options")),
    *(f"stenopool.{name}" for name in ("tenant", "transcript", "webhook")),
]
_PROSE = ("description", "summary", "title", "info", "tags")


def losses(released, current, place=""):
    """Each place where `current` lacks or changes something of `released`. New keys are allowed."""
    if isinstance(released, dict) and isinstance(current, dict) and "anyOf" in current:
        # A schema may gain alternatives, so each released one is held against its nearest.
        shared = {key: value for key, value in current.items() if key != "anyOf"}
        own = {key: value for key, value in released.items() if key != "anyOf"}
        return [
            loss
            for one in released.get("anyOf", [{}])
            for loss in min((losses(own | one, shared | other, place) for other in current["anyOf"]), key=len)
        ]
    if isinstance(released, dict) and isinstance(current, dict):
        gone = [f"{place}/{key} is gone" for key in released if key not in current]
        kept = (key for key in released if key in current)
        return gone + [loss for key in kept for loss in losses(released[key], current[key], f"{place}/{key}")]
    if place.endswith("/oneOf"):
        return losses({"anyOf": released}, {"anyOf": current}, place.removesuffix("/oneOf"))
    if isinstance(released, list) and isinstance(current, list) and len(released) == len(current):
        pairs = enumerate(zip(released, current, strict=True))
        return [loss for number, pair in pairs for loss in losses(*pair, f"{place}/{number}")]
    if place.endswith("/required") and isinstance(current, str) and {*current.split()} <= {*released.split()}:
        return []
    return [] if released == current else [f"{place} was {released!r} and is {current!r}"]


def describe_schema(node, *, is_input=False):
    """An OpenAPI document or a JSON schema without its prose, and with its sets as keys, so they may grow."""
    if isinstance(node, list):
        return [describe_schema(item, is_input=is_input) for item in node]
    if not isinstance(node, dict):
        return node
    described = {}
    for key, value in node.items():
        if key == "properties":
            described[key] = {name: describe_schema(its, is_input=is_input) for name, its in value.items()}
        elif key == "parameters":
            described[key] = {its["name"]: describe_schema(its, is_input=True) for its in value}
        elif key in ("enum", "required") and isinstance(value, list):
            described[key] = dict.fromkeys(map(str, value), True)
        elif key not in _PROSE:
            described[key] = describe_schema(value, is_input=is_input or key == "requestBody")
    # What a caller must send may not grow.
    if is_input and "properties" in node:
        described["required"] = " ".join(sorted(node.get("required", [])))
    if "operationId" in node:
        described["required"] = " ".join(p["name"] for p in node.get("parameters", []) if p["required"])
    return described


def describe_openapi(api):
    described = describe_schema(api.get("/openapi.json").json())
    del described["components"]["schemas"]["Model"]["properties"]["created"]["default"]  # The server's start.
    return described


def describe_chart(folder):
    text = (folder / "values.schema.json").read_text()
    definitions = json.loads(text)["definitions"]
    # A reference is followed, so that moving a part into the definitions is no loss.
    schema = json.loads(text, object_hook=lambda o: definitions.get(o.get("$ref", "").split("/")[-1], {}) | o)
    defaults = yaml.safe_load((folder / "values.yaml").read_bytes())
    return {"schema": describe_schema(schema, is_input=True), "defaults": defaults}


def describe_metrics(scraped):
    families = (f for f in text_string_to_metric_families(scraped) if f.name.startswith("stenopool_"))
    return {
        sample.name: {"type": family.type, "labels": " ".join(sorted(sample.labels))}
        for family in families
        for sample in family.samples
    }


def describe_command(command):
    options = [parameter for parameter in command.params if parameter.param_type_name == "option"]
    arguments = [parameter for parameter in command.params if parameter not in options]
    return {
        "flags": {flag: _flag(p) for p in options for flag in (*p.opts, *p.secondary_opts)},
        "arguments": {str(position): argument.nargs for position, argument in enumerate(arguments)},
        "required": sum(parameter.required for parameter in command.params),
        "commands": {name: describe_command(sub) for name, sub in getattr(command, "commands", {}).items()},
    }


def _flag(option):
    annotation = option.type_descriptor.annotation
    enums = [kind for kind in (annotation, *get_args(annotation)) if isinstance(kind, EnumType)]
    choices = {str(choice): True for kind in enums for choice in kind}
    return {"default": option.default, "repeats": option.multiple, "switch": option.is_flag} | choices


def describe_settings():
    schema = describe_schema(Settings.model_json_schema(), is_input=True)
    return schema | {"prefix": Settings.model_config["env_prefix"]}


def describe_python():
    """Every name without an underscore that the public modules have, with signatures and defaults."""
    return {name: _module(importlib.import_module(name)) for name in PUBLIC_MODULES}


def _module(module):
    source = inspect.getsource(module)
    names = getattr(module, "__all__", None) or [
        name
        for name, value in vars(module).items()
        if not name.startswith("_") and _is_defined_in(source, name) and not inspect.ismodule(value)
    ]
    described = {name: _value(getattr(module, name)) for name in names}
    if module.__name__ == "stenopool.client":
        described["Client().batches"] = _value(type(module.Client().batches))
    return described


def _is_defined_in(source, name):
    starts = (f"{name} =", f"{name}:", f"class {name}", f"def {name}(")
    return any(f"\n{start}" in source for start in starts) or f"import {name} as {name}" in source


def _value(value):
    if inspect.isclass(value):
        return _class(value)
    if inspect.isfunction(value):
        return _signature(value)
    if get_origin(value) is Literal:
        return dict.fromkeys(get_args(value), True)
    return value if isinstance(value, str | int | float) else {}


def _class(kind):
    own = [base for base in kind.__mro__ if base.__module__.startswith("stenopool")]
    names = {name for base in own for name in vars(base) if not name.startswith(("_", "model_config"))}
    names |= {name for name in ("__enter__", "__exit__") if hasattr(kind, name)}
    if dataclasses.is_dataclass(kind):
        names -= {field.name for field in dataclasses.fields(kind)}  # The signature has these.
    described = {name: _value(inspect.unwrap(getattr(kind, name))) for name in sorted(names)}
    if issubclass(kind, BaseModel):
        return described | {"schema": describe_schema(kind.model_json_schema(), is_input=True)}
    bases = {base.__name__: True for base in kind.__mro__[1:]}
    return described | {"()": _signature(kind), "bases": bases}


def _signature(function):
    parameters = list(inspect.signature(function).parameters.values())
    named = [p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    return {
        "positions": {p.name: n for n, p in enumerate(parameters) if p.kind is p.POSITIONAL_OR_KEYWORD},
        "accepts": {p.name if p in named else p.kind.name: True for p in parameters},
        "defaults": {p.name: repr(p.default) for p in named if p.default is not p.empty},
        "required": " ".join(p.name for p in named if p.default is p.empty),
    }


def describe_code():
    flags = describe_command(typer.main.get_command(app))
    return {"flags": flags, "settings": describe_settings(), "python": describe_python()}


if __name__ == "__main__":
    print(json.dumps(describe_code()))
