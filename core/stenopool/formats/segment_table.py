"""This module writes the segments of any number of transcripts as one table, in JSON Lines or Parquet."""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal

from pydantic_core import from_json, to_json

from stenopool.formats.stream import in_chunks
from stenopool.segments import Segment, TranscriptData, label_of

TableFormat = Literal["jsonl", "parquet"]
MEDIA_TYPES: dict[TableFormat, str] = {
    "jsonl": "application/x-ndjson",
    "parquet": "application/vnd.apache.parquet",
}
# The metadata is JSON text, because its keys may differ from row to row and a column's type may not.
COLUMNS = {
    "job_id": "string",
    "source": "string",
    "name": "string",
    "model": "string",
    "revision": "int64",
    "segment_id": "int64",
    "start": "double",
    "end": "double",
    "channel": "int64",
    "speaker": "string",
    "language": "string",
    "text": "string",
    "confidence": "double",
    "metadata": "string",
    "silence_seconds": "double",
    "overlap_seconds": "double",
    "words_per_minute": "double",
    "longest_turn_seconds": "double",
    "interruptions": "int64",
}
_ANSWER_TYPES = {"boolean": "bool", "integer": "int64", "number": "double"}
_FITTING = {"bool": (bool,), "int64": (int, float), "double": (int, float)}
_ROW_GROUP_BYTES = 2**23  # Each row group is made of this much JSON, and only one is in memory at a time.


def jsonl(head: TranscriptData, segments: Iterable[Segment]) -> Iterator[str]:
    metadata = to_json(head.metadata).decode()
    answers = {name: answer.value for name, answer in head.insights.answers.items()} if head.insights else {}
    answers |= {"summary": head.insights.summary.text} if head.insights and head.insights.summary else {}
    measures = {s.name: (s.words_per_minute, s.longest_turn_seconds, s.interruptions) for s in head.speakers}
    for s in segments:
        recording = head.job_id, head.source, head.name, s.model or head.model, head.revision
        own = s.id, s.start, s.end, s.channel, s.speaker, s.language, s.text, s.confidence
        of_talk = head.silence_seconds, head.overlap_seconds, *measures.get(label_of(s) or "", [None] * 3)
        yield (
            to_json(
                dict(zip(COLUMNS, (*recording, *own, metadata, *of_talk), strict=True)) | answers
            ).decode()
            + "\n"
        )


def insight_columns(questions: Mapping[str, Mapping[str, Any]], *, summary: bool) -> dict[str, str]:
    """Return the type of each further column, given each question's JSON Schema."""

    def type_of(schema: Mapping[str, Any]) -> str:
        named = [schema["type"]] if isinstance(schema.get("type"), str) else schema.get("type") or []
        return _ANSWER_TYPES.get(" ".join(name for name in named if name != "null"), "string")

    return ({"summary": "string"} if summary else {}) | {n: type_of(its) for n, its in questions.items()}


def table(name: TableFormat, lines: Iterable[str | bytes], more: Mapping[str, str]) -> Iterator[bytes]:
    """Yield a table in chunks, from whole lines as `jsonl` writes them. `more` has the further columns."""
    return parquet(lines, more) if name == "parquet" else in_chunks(lines)


def parquet(
    lines: Iterable[str | bytes], more: Mapping[str, str], metadata: Callable[[], dict[str, str]] = dict
) -> Iterator[bytes]:
    """Yield a Parquet file in chunks. `metadata` is called once the last line has been read."""
    import pyarrow
    from pyarrow import json
    from pyarrow.parquet import ParquetWriter

    schema, written = pyarrow.schema([*COLUMNS.items(), *more.items()]), _Written()
    options = json.ParseOptions(schema, unexpected_field_behavior="ignore")
    lines = (_fitted(line, more) for chunk in lines for line in _split(chunk)) if more else lines
    with ParquetWriter(written, schema, compression="zstd") as writer:
        for rows in in_chunks(lines, _ROW_GROUP_BYTES):
            whole = json.ReadOptions(use_threads=False, block_size=len(rows))
            writer.write_table(json.read_json(io.BytesIO(rows), whole, options))
            yield written.take()
        writer.add_key_value_metadata(metadata())
    yield written.take()


def _split(chunk: str | bytes) -> list[bytes]:
    return (chunk.encode() if isinstance(chunk, str) else chunk).splitlines()


def _fitted(line: bytes, types: Mapping[str, str]) -> bytes:
    """Write lists and objects as JSON text. Leave out an answer whose type is not the column's."""
    row = from_json(line)
    for name, kind in types.items():
        if kind == "string" and not isinstance(row.get(name), str | None):
            row[name] = to_json(row[name]).decode()
        elif kind != "string" and type(value := row.get(name)) not in _FITTING[kind]:
            row[name] = None
        elif kind == "int64":
            row[name] = int(value) if value == int(value) and abs(value) < 2**63 else None
    return to_json(row) + b"\n"


class _Written(io.BytesIO):
    """A buffer that `take` empties, so that a file can be streamed while it is written."""

    def take(self) -> bytes:
        content = self.getvalue()
        self.seek(0)
        self.truncate()
        return content
