"""This module writes the segments of any number of transcripts as one table, in JSON Lines or Parquet."""

import io
from collections.abc import Iterable, Iterator
from typing import Literal

from pydantic_core import to_json

from stenopool.transcript import Transcript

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
}
_CHUNK_BYTES = 2**18
_ROW_GROUP_BYTES = 2**23  # So much JSON makes one row group, and is all that is held in memory.


def jsonl(transcript: Transcript) -> str:
    recording = transcript.job_id, transcript.source, transcript.name, transcript.model, transcript.revision
    metadata = to_json(transcript.metadata).decode()
    rows = (
        (*recording, s.id, s.start, s.end, s.channel, s.speaker, s.language, s.text, s.confidence, metadata)
        for s in transcript.segments
    )
    return "".join(to_json(dict(zip(COLUMNS, row, strict=True))).decode() + "\n" for row in rows)


def table(name: TableFormat, recordings: Iterable[bytes]) -> Iterator[bytes]:
    """Yield a table in chunks, from each recording's rows as `jsonl` writes them."""
    return _parquet(recordings) if name == "parquet" else _in_chunks(recordings, _CHUNK_BYTES)


def _parquet(recordings: Iterable[bytes]) -> Iterator[bytes]:
    import pyarrow
    from pyarrow import json, parquet

    schema, written = pyarrow.schema(COLUMNS.items()), _Written()
    with parquet.ParquetWriter(written, schema, compression="zstd") as writer:
        for rows in _in_chunks(recordings, _ROW_GROUP_BYTES):
            whole = json.ReadOptions(use_threads=False, block_size=len(rows))
            writer.write_table(json.read_json(io.BytesIO(rows), whole, json.ParseOptions(schema)))
            yield written.take()
    yield written.take()


def _in_chunks(parts: Iterable[bytes], least_bytes: int) -> Iterator[bytes]:
    held = bytearray()
    for part in parts:
        held += part
        if len(held) >= least_bytes:
            yield bytes(held)
            held.clear()
    if held:
        yield bytes(held)


class _Written(io.BytesIO):
    """This holds what a writer has written until that is taken."""

    def take(self) -> bytes:
        content = self.getvalue()
        self.seek(0)
        self.truncate()
        return content
