"""This module makes a folder's Parquet table from a run's transcripts and the rows of earlier runs."""

import json
import tempfile
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from stenopool.formats import FORMATS, Style, segment_table
from stenopool.transcript import Transcript
from stenopool_cli.transcribe.ownership import Owner

_OWNERS = "stenopool.owners"  # The table's metadata lists whose rows it has, in their order.

_Rows = tuple[Owner | None, int]  # An owner, if it is known, and the number of its rows.


class FolderTable:
    """New rows wait in a temporary file, so that they can be written in the order of the recordings."""

    def __init__(self) -> None:
        self._recordings: dict[int, tuple[_Rows, int, int]] = {}
        self._sources: set[str | None] = set()
        self._columns: dict[str, str] = {}
        self._file = tempfile.TemporaryFile()  # noqa: SIM115

    @property
    def is_empty(self) -> bool:
        return not self._recordings

    def add(self, position: int, owner: Owner, transcript: Transcript) -> None:
        rows = FORMATS["jsonl"].content(transcript, Style())
        self._recordings[position] = (owner, len(transcript.segments)), self._file.tell(), len(rows)
        self._sources |= {transcript.source} if transcript.source and not owner.variant else set()
        self._file.write(rows)
        if made := transcript.insights:
            questions = {name: answer.question for name, answer in made.answers.items()}
            self._columns |= segment_table.insight_columns(questions, summary=bool(made.summary))

    def chunks(self, earlier: Path | None) -> Iterator[bytes]:
        """Yield the table. The earlier one's rows come first, without those that this run has renewed."""
        listed: list[_Rows] = []
        lines = chain(self._kept_lines(earlier, listed) if earlier else (), self._new_lines(listed))
        columns = (_further_columns(earlier) if earlier else {}) | self._columns
        return segment_table.parquet(lines, columns, lambda: {_OWNERS: json.dumps(listed)})

    def _new_lines(self, listed: list[_Rows]) -> Iterator[bytes]:
        with self._file:
            for _, (rows, offset, size) in sorted(self._recordings.items()):
                listed.append(rows)
                self._file.seek(offset)
                yield self._file.read(size)

    def _kept_lines(self, file: Path, listed: list[_Rows]) -> Iterator[bytes]:
        renewed = {owner[:2] for (owner, _), _, _ in self._recordings.values() if owner}
        rows = _read(file)
        for owner, count in owners_in(file):
            kept = 0
            for row in islice(rows, count):
                if (owner[:2] not in renewed) if owner else (row["source"] not in self._sources):
                    kept += 1
                    yield to_json(row) + b"\n"
            listed += [(owner, kept)] if kept else []


def owners_in(file: Path) -> list[_Rows]:
    from pyarrow import parquet

    described = parquet.read_metadata(file)
    listed = json.loads((described.metadata or {}).get(_OWNERS.encode(), "null")) or [
        (None, described.num_rows)
    ]
    return [(Owner(*owner) if owner else None, count) for owner, count in listed]


def _further_columns(file: Path) -> dict[str, str]:
    from pyarrow import parquet

    return {
        one.name: str(one.type) for one in parquet.read_schema(file) if one.name not in segment_table.COLUMNS
    }


def _read(file: Path) -> Iterator[dict[str, Any]]:
    from pyarrow import parquet

    with parquet.ParquetFile(file) as table:
        for batch in table.iter_batches(4096):
            yield from batch.to_pylist()
