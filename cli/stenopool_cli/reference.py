"""This module writes the reference pages of the docs from the code. `make docs` runs it."""

import json
import sys
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from stenopool.formats import Style
from stenopool.options import Decoding, JobOptions
from stenopool.settings import Settings

_SETTINGS = """# Settings

Settings are environment variables. S3 credentials and the endpoint come in the standard AWS way.
`make docs` writes this page from the code.

| Variable | Default | Meaning |
|---|---|---|
{rows}"""
_OPTIONS = """# Options

An option is a field of [a submission](api.md#submit), a column of
[a manifest](batches.md#a-list-or-a-manifest) and a flag of the command, where `single_segment` is
`--single-segment`. Options that would cancel each other, such as `language` with `multilingual`, are refused.
`make docs` writes this page from the code.

## Job options

{job}
There is more on [models](models.md), [vocabularies and grammars](steering.md),
[exports](batches.md#export) and [webhooks](batches.md#webhooks).

## Decoding

These are the fields of the option `decoding`.

{decoding}
## Layout

These shape [a format](usage.md#formats). Each is a query parameter of a transcript, a field of `output`
and a flag.

{layout}"""


def pages() -> dict[str, str]:
    """Return the text of each page by the name of its file."""
    rows = "".join(
        f"| `STENOPOOL_{name.upper()}` | {_setting_default(field)} | {field.description} |\n"
        for name, field in Settings.model_fields.items()
    )
    options = _OPTIONS.format(job=_table(JobOptions), decoding=_table(Decoding), layout=_table(Style))
    return {"settings.md": _SETTINGS.format(rows=rows), "options.md": options}


def _setting_default(field: FieldInfo) -> str:
    if field.default_factory or field.default in (None, {}):
        return ""
    return ",".join(field.default) if isinstance(field.default, list) else str(field.default)


def _table(model: type[BaseModel]) -> str:
    rows = [
        f"| `{name}` | {_values(schema)} | {_default(schema)} | {schema['description']} |\n"
        for name, schema in model.model_json_schema()["properties"].items()
    ]
    return "".join(["| Option | Values | Default | Meaning |\n|---|---|---|---|\n", *rows])


def _values(schema: dict[str, Any]) -> str:
    schema = schema.get("anyOf", [schema])[0]  # The second choice is null.
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"])
    if "minimum" in schema and "maximum" in schema:
        return f"{schema['minimum']:,.10g} to {schema['maximum']:,.10g}"
    names = {"string": "text", "boolean": "true or false", "array": "a list", "object": "an object"}
    return names.get(schema.get("type", "object"), "a number")


def _default(schema: dict[str, Any]) -> str:
    default = schema.get("default")
    if default is None or default == [] or isinstance(default, dict):
        return ""
    return f"`{default if isinstance(default, str) else json.dumps(default)}`"


if __name__ == "__main__":
    for name, text in pages().items():
        Path(sys.argv[1], name).write_text(text, "utf-8")
