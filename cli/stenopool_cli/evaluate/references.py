"""This module finds the reference text of a recording or of a saved transcript."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from pydantic import JsonValue

from stenopool.errors import StenopoolError
from stenopool.parsing.typed_input import as_text
from stenopool_cli.transcribe.inputs import folded_name
from stenopool_cli.transcribe.output_folder import is_output
from stenopool_cli.transcribe.saved_files import files_in, stem_of

_PART = re.compile(r"\.[0-9.]+-([0-9.]+|end)$")  # A part's stem. NAME.txt covers the whole recording.
_METADATA_KEYS = ("text", "reference", "sentence")


class References:
    def __init__(self, folder: Path | None) -> None:
        """Look in `folder`. Without a folder, references come from the metadata or lie beside recordings."""
        self._folder = folder
        files = files_in(folder, ".txt") if folder else []
        self._by_stem = {folded_name(stem_of(file, folder)): file for file in files if folder}
        self._by_name = defaultdict(list)
        for file in self._by_stem.values():
            self._by_name[folded_name(file.stem)].append(file)

    def find(self, stem: PurePosixPath, source: str | None, metadata: Mapping[str, JsonValue]) -> str | None:
        if self._folder:
            file = self._in_folder(stem)
        elif texts := [text for key in _METADATA_KEYS if isinstance(text := metadata.get(key), str)]:
            return texts[0]
        else:
            is_whole_file = source and "://" not in source and not _PART.search(stem.name)
            file = _beside(source) if source and is_whole_file else None
        return read_text(file) if file and not is_output(file) else None

    def _in_folder(self, stem: PurePosixPath) -> Path | None:
        """Match the path, with or without a recording's extension, or else a name that only one file has."""
        for wanted in (stem, stem.with_suffix("")):
            if file := self._by_stem.get(folded_name(wanted)):
                return file
        named = self._by_name[folded_name(stem)]
        return named[0] if len(named) == 1 else None


def read_text(file: Path) -> str:
    try:
        text = as_text(file.read_bytes(), str(file))
    except OSError as error:
        raise StenopoolError("source_not_found", f"{file}: {error.strerror}.") from None
    return text


def _beside(recording: str) -> Path | None:
    stem = os.path.splitext(recording)[0]  # noqa: PTH122
    names = (f"{name}.{extension}" for name in (stem, recording) for extension in ("txt", "TXT"))
    return next((Path(name) for name in names if os.path.isfile(name)), None)  # noqa: PTH113
