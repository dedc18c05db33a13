"""This module writes the segments of any number of transcripts as one table, in JSON Lines or Parquet."""

import io
from collections.abc import Callable, Iterable, Iterator
from typing import Literal

from pydantic_core import to_json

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
_ROW_GROUP_BYTES = 2**23  # Each row group is made of this much JSON, and only one is in memory at a time.


def jsonl(head: TranscriptData, segments: Iterable[Segment]) -> Iterator[str]:
    metadata = to_json(head.metadata).decode()
    measures = {s.name: (s.words_per_minute, s.longest_turn_seconds, s.interruptions) for s in head.speakers}
    for s in segments:
        recording = head.job_id, head.source, head.name, s.model or head.model, head.revision
        own = s.id, s.start, s.end, s.channel, s.speaker, s.language, s.text, s.confidence
        of_talk = head.silence_seconds, head.overlap_seconds, *measures.get(label_of(s) or "", [None] * 3)
        yield to_json(dict(zip(COLUMNS, (*recording, *own, metadata, *of_talk), strict=True))).decode() + "\n"


def table(name: TableFormat, lines: Iterable[str | bytes]) -> Iterator[bytes]:
    """Yield a table in chunks, from whole lines as `jsonl` writes them."""
    return parquet(lines) if name == "parquet" else in_chunks(lines)


def parquet(lines: Iterable[str | bytes], metadata: Callable[[], dict[str, str]] = dict) -> Iterator[bytes]:
    """Yield a Parquet file in chunks. `metadata` is called once the last line has been read."""
    import pyarrow
    from pyarrow import json
    from pyarrow.parquet import ParquetWriter

    schema, written = pyarrow.schema(COLUMNS.items()), _Written()
    with ParquetWriter(written, schema, compression="zstd") as writer:
        for rows in in_chunks(lines, _ROW_GROUP_BYTES):
            whole = json.ReadOptions(use_threads=False, block_size=len(rows))
            writer.write_table(json.read_json(io.BytesIO(rows), whole, json.ParseOptions(schema)))
            yield written.take()
        writer.add_key_value_metadata(metadata())
    yield written.take()


class _Written(io.BytesIO):
    """A buffer that `take` empties, so that a file can be streamed while it is written."""

    def take(self) -> bytes:
        content = self.getvalue()
        self.seek(0)
        self.truncate()
        return content
