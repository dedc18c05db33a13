"""This module reads JSON bodies within limits, and describes the bodies that routes parse themselves."""

import json
from collections.abc import Mapping
from typing import Any

from anyio import to_thread
from fastapi import Request

from stenopool.errors import TooLarge
from stenopool.options import JobOptions
from stenopool.parsing.fields import json_object
from stenopool.parsing.speakers import MAX_SAMPLE_CHARACTERS

MAX_FIELD_BYTES = 256 * 1024  # The limit on a request, not counting its file, voice samples and long lists.
LIST_FIELDS = ("spelling", "redact_terms", "script")
# A parsed JSON value takes far more memory than its text, so values are counted before parsing.
MAX_JSON_VALUES = 400_000
FILE = {"type": "string", "format": "binary"}


async def read_json(
    request: Request,
    max_bytes: int = MAX_FIELD_BYTES + MAX_SAMPLE_CHARACTERS,
    if_empty: dict[str, Any] | None = None,
) -> dict[str, Any]:
    declared, body, values = request.headers.get("content-length", ""), bytearray(), 0
    check_body_bytes(int(declared) if declared.isdecimal() else 0, max_bytes)
    async for chunk in request.stream():
        body += chunk
        values += sum(map(chunk.count, b",[{"))
        check_body_bytes(len(body), max_bytes)
        if values > MAX_JSON_VALUES:
            raise TooLarge("body_too_large", f"A body may have {MAX_JSON_VALUES:,} values. Send a manifest.")
    if not body and if_empty is not None:
        return if_empty
    return await to_thread.run_sync(json_object, bytes(body))


def check_field_bytes(fields: Mapping[str, Any]) -> None:
    """Refuse fields that are too large. Voice samples, terms, rules and scripts have limits of their own."""
    others = {name: value for name, value in fields.items() if name not in ("known_speakers", *LIST_FIELDS)}
    check_body_bytes(len(json.dumps(others, ensure_ascii=False)))


def check_body_bytes(size: int, limit: int = MAX_FIELD_BYTES) -> None:
    if size > limit:
        raise TooLarge("body_too_large", f"Apart from its file, this request may have {limit:,} bytes.")


def request_body_schema(as_json: dict[str, Any], as_form: dict[str, Any] | None = None) -> dict[str, Any]:
    """Return the `openapi_extra` of a route that takes the job options beside these fields."""
    options = JobOptions.model_json_schema(ref_template="#/components/schemas/{model}")["properties"]
    strict = {"type": "object", "additionalProperties": False}
    content = {"application/json": {"schema": strict | {"properties": as_json | options}}}
    if as_form:
        content["multipart/form-data"] = {
            "schema": strict | {"properties": as_form | options, "required": ["file"]}
        }
    return {"requestBody": {"required": True, "content": content}}
