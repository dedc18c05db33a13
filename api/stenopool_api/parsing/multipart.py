"""This module reads a multipart form as it arrives, so that its file goes straight to storage."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack

from anyio import CancelScope, to_thread
from fastapi import Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from stenopool.errors import StenopoolError, TooLarge
from stenopool.parsing.speakers import MAX_SAMPLE_BYTES, MAX_SAMPLE_CHARACTERS, as_data_url
from stenopool.parsing.typed_input import MAX_LIST_BYTES, as_text
from stenopool_api.parsing.json_body import LIST_FIELDS, MAX_FIELD_BYTES, check_body_bytes

_CHUNK_BYTES = 2**20
_SAMPLE_FIELDS = ("known_speakers", "known_speaker_references", "samples")

_Writer = AbstractContextManager[Callable[[bytes], object]]


class MultipartForm:
    def __init__(
        self, writer: _Writer, check_size: Callable[[int], None], part: str = "file", header: bytes = b""
    ) -> None:
        """The file is the part with this name, and is stored with `header` before it."""
        self._part, self._header = part, header
        self.file_name: str | None = None
        self.size = 0
        self.digest = hashlib.sha256()
        self._writer, self._check_size = writer, check_size
        self._stack = ExitStack()
        self._values: defaultdict[str, list[bytearray]] = defaultdict(list)
        self._sample_files: list[tuple[str, bytearray]] = []
        self._files: list[bytearray] = []
        self._field_bytes = self._sample_bytes = self._list_bytes = 0
        self._headers = bytearray()
        self._take: Callable[[bytes], None] = self._take_header
        self._complete = False

    @property
    def fields(self) -> dict[str, list[str]]:
        fields = {
            name: [self._text_of(name, value) for value in values] for name, values in self._values.items()
        }
        for name, audio in self._sample_files:
            fields.setdefault("known_speakers", []).append(json.dumps({name: as_data_url(bytes(audio))}))
        return fields

    def _text_of(self, name: str, value: bytearray) -> str:
        if name == "samples" and any(value is file for file in self._files):
            return as_data_url(bytes(value))
        if not any(value is file for file in self._files):
            return value.decode("utf-8-sig", "replace")
        # The end of a line shows that this is a file's content, and not a file's name.
        return as_text(bytes(value), name) + "\n" * (name in ("redact_terms", "vocabulary"))

    async def receive(self, request: Request) -> None:
        declared = request.headers.get("content-length", "")
        self._check_size(int(declared) - MAX_FIELD_BYTES if declared.isdecimal() else 0)
        try:
            await self._parse(request)
            await to_thread.run_sync(self._stack.close)
        except BaseException as error:
            with CancelScope(shield=True):  # The writer discards what it has, and may name a better cause.
                await to_thread.run_sync(self._stack.__exit__, type(error), error, error.__traceback__)
            raise

    async def _parse(self, request: Request) -> None:
        boundary = parse_options_header(request.headers["content-type"])[1].get(b"boundary", b"")
        pending = bytearray()
        try:
            parser = self._parser(boundary)
            async for chunk in request.stream():
                pending += chunk
                if len(pending) >= _CHUNK_BYTES or not chunk:
                    await to_thread.run_sync(parser.write, bytes(pending))
                    pending.clear()
        except FormParserError as error:
            raise StenopoolError("invalid_form", f"The multipart form is malformed: {error}") from None
        if not self._complete:
            raise StenopoolError("invalid_form", "The multipart form ends before its closing boundary.")

    def _parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_header_begin": lambda: self._take_header(b"\n"),
                "on_header_field": lambda data, start, end: self._take_header(data[start:end]),
                "on_header_value": lambda data, start, end: self._take_header(data[start:end]),
                "on_headers_finished": self._begin_part,
                "on_part_data": lambda data, start, end: self._take(data[start:end]),
                "on_end": self._end,
            },
        )

    def _take_header(self, data: bytes) -> None:
        self._headers += self._count(data)

    def _begin_part(self) -> None:
        # The parser hands over each header's name and value in pieces, without the colon.
        disposition = re.search(rb"(?im)^content-disposition(.*)", self._headers)
        parameters = parse_options_header(bytes(disposition[1]) if disposition else b"")[1]
        self._headers.clear()
        name = parameters.get(b"name", b"").decode(errors="replace")
        if name == self._part:
            self._begin_file(parameters.get(b"filename", b"").decode(errors="replace"))
        elif name.startswith(_SAMPLE_FIELDS):
            self._begin_sample(name.removesuffix("[]"), is_file=b"filename" in parameters)
        else:
            value = bytearray()
            self._values[name.removesuffix("[]")].append(value)
            self._files += [value] if parameters.get(b"filename") else []
            count = self._count_list if name.removesuffix("[]") in LIST_FIELDS else self._count
            self._take = lambda data: value.extend(count(data))

    def _begin_sample(self, name: str, *, is_file: bool) -> None:
        """Take voice samples as text or, in `known_speakers[NAME]`, as a file."""
        value = bytearray()
        if is_file and (named := re.fullmatch(r"known_speakers\[(.+)\]", name)):
            self._sample_files.append((named[1], value))
        else:
            self._values[name].append(value)
            self._files += [value] if is_file and name == "samples" else []

        def take(data: bytes) -> None:
            self._sample_bytes += len(data)
            if self._sample_bytes > MAX_SAMPLE_CHARACTERS:
                message = f"The voice samples may have {MAX_SAMPLE_BYTES:,} bytes in all."
                raise TooLarge("body_too_large", message, "known_speakers")
            value.extend(data)

        self._take = take

    def _begin_file(self, file_name: str) -> None:
        if self.file_name is not None:
            raise StenopoolError("invalid_form", "A request has one file. Submit each by itself.", "file")
        self.file_name = file_name.replace("\\", "/").rpartition("/")[2] or "upload"
        write = self._stack.enter_context(self._writer)

        def take(data: bytes) -> None:
            self.size += len(data)
            self._check_size(self.size)
            self.digest.update(data)
            write(data)

        if self._header:
            take(self._header)
        self._take = take

    def _count(self, data: bytes) -> bytes:
        self._field_bytes += len(data)
        check_body_bytes(self._field_bytes)
        return data

    def _count_list(self, data: bytes) -> bytes:
        self._list_bytes += len(data)
        check_body_bytes(self._list_bytes, len(LIST_FIELDS) * MAX_LIST_BYTES)
        return data

    def _end(self) -> None:
        self._complete = True
