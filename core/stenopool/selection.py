"""This module decides which files of a folder or an S3 prefix are recordings to transcribe."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

Skip = Literal["folder", "not_media", "excluded", "unchanged"]

# Anything else is tried: FFmpeg reads more formats than any list would hold.
_NOT_MEDIA = re.compile(
    r"\.(7z|ass|bak|bmp|csv|cue|db|docx?|eaf|textgrid|ttml|exe|gif|gz|heic|html?|ini|jpe?g|jsonl?|log|lrc|m3u8?|md|nfo|odt"
    r"|parquet|pdf|pls|png|pptx?|py|rar|rtf|sh|srt|svg|tar|tiff?|toml|tsv|txt|vtt|webp|xlsx?|xml|ya?ml|zip)",
    re.IGNORECASE,
)
_Patterns = Annotated[tuple[Annotated[str, Field(min_length=1, max_length=200)], ...], Field(max_length=50)]


class Selection(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    include: _Patterns = Field((), description="In a folder or prefix, only names like these: `*.wav`.")
    exclude: _Patterns = Field((), description="Leave out names like these: `drafts/*`.")
    redo: bool = Field(False, description="Also transcribe what an earlier batch or run has done.")

    @field_validator("include", "exclude", mode="before")
    @classmethod
    def _one_or_more(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    def skips(self, path: str, size: int | None = None) -> Skip | None:
        """Return why to skip a path, which is relative to the folder, or None to transcribe it."""
        file = PurePosixPath(path)
        if not path or path.endswith(("/", "_$folder$")) or (size == 0 and not file.suffix):
            return "folder"
        if _NOT_MEDIA.fullmatch(file.suffix) or any(part.startswith(".") for part in file.parts):
            return "not_media"
        if _matches(file, self.exclude) or (self.include and not _matches(file, self.include)):
            return "excluded"
        if file.name.endswith(".redacted.wav") and not any(
            ".redacted" in pattern for pattern in self.include
        ):
            return "excluded"  # It is an earlier run's output.
        return None


def _matches(file: PurePosixPath, patterns: tuple[str, ...]) -> bool:
    """Match the path or the file name, ignoring case. The leading slash lets `**/` match at the top too."""
    names = [name.lower() for name in (str(file), f"/{file}", file.name)]
    return any(fnmatchcase(name, pattern.lower()) for pattern in patterns for name in names)


def with_part(name: str, part_suffix: str) -> str:
    """Insert the suffix for `start` and `end` before the extension, so that outputs are named after it."""
    stem, extension = os.path.splitext(name)  # noqa: PTH122
    return stem + part_suffix + (extension or ".audio" * bool(part_suffix))


def safe_relative_path(path: str) -> PurePosixPath:
    """Return a form of the path that cannot lead out of the folder that it is put under."""
    parts = [
        part for part in re.split(r"[/\\\0]", path) if part.strip(".") and not re.fullmatch(r"\w:", part)
    ]
    return PurePosixPath(*parts or ["recording"])
