"""This module makes the parts of a request, so that it is safe to send again."""

import json
import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, cast
from urllib.parse import quote

from pydantic_core import to_jsonable_python

from stenopool.batch import Batch
from stenopool.job import Job
from stenopool.library import EnrolledSpeaker
from stenopool.options import JobOptions
from stenopool.parsing.local_files import with_files_read
from stenopool.watch import Watch
from stenopool.webhook import Webhook

_CHUNK_BYTES = 2**20

_TERMS = ("redact_terms", "vocabulary")


def path_of(
    collection: str, thing: Job | Batch | EnrolledSpeaker | Watch | Webhook | str, part: str = ""
) -> str:
    its_id = thing.strip() if isinstance(thing, str) else thing.id
    return f"{collection}/{quote(its_id.strip('.'), safe='', errors='replace') or '-'}{part}"


def idempotency_header(idempotency_key: str | None) -> dict[str, str]:
    return {"Idempotency-Key": idempotency_key or secrets.token_hex(16)}


def as_fields(options: JobOptions | None, more: Mapping[str, Any]) -> dict[str, Any]:
    given = options.model_dump(mode="json", exclude_defaults=True) if options else {}
    read = with_files_read(more)
    return given | {name: to_jsonable_python(value) for name, value in read.items() if value is not None}


def as_form(fields: Mapping[str, Any]) -> dict[str, Any]:
    # A part for each term would exceed the limit.
    fields = {
        **fields,
        **{name: json.dumps(fields[name]) for name in _TERMS if isinstance(fields.get(name), list)},
    }
    return {
        name: value if isinstance(value, str | list) else json.dumps(value) for name, value in fields.items()
    }


@contextmanager
def rewindable(given: os.PathLike[str] | str | BinaryIO) -> Iterator[tuple[BinaryIO, str]]:
    """Yield a file that can be resent from its start, with its name. A pipe or half-read file is copied."""
    if isinstance(given, str | os.PathLike):
        with Path(given).open("rb") as file, rewindable(file) as named:
            yield named
        return
    name = Path(str(getattr(given, "name", "upload"))).name
    if given.seekable() and not given.tell():
        yield given, name
        return
    with spooled(iter(partial(given.read, _CHUNK_BYTES), b""), name) as named:
        yield named


@contextmanager
def spooled(chunks: Iterable[bytes], name: str) -> Iterator[tuple[BinaryIO, str]]:
    with tempfile.TemporaryFile() as copy:
        copy.writelines(chunks)
        copy.seek(0)
        yield cast(BinaryIO, copy), name
