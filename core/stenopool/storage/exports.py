"""This module names the files that a job's transcript is exported to."""

import hashlib
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from pydantic import JsonValue

from stenopool.errors import printable
from stenopool.formats import FORMATS, FormatName, Style
from stenopool.formats.translation import UNTRANSLATED_FORMATS
from stenopool.network.addresses import is_web_url, redacted
from stenopool.options import JobOptions
from stenopool.selection import safe_relative_path

REDACTED_AUDIO_EXTENSION = "redacted.wav"
_LONGEST_WEB_PATH_BYTES = 512  # Half of the limit on an S3 key.


@dataclass(frozen=True)
class ExportOrigin:
    """An origin says what kind of job an export comes from."""

    source_url: str | None = None
    redacts: bool = False  # The job's options redact.
    is_redacted: bool = False  # Its options or one of its edits do.
    has_succeeded: bool = False


@dataclass(frozen=True)
class ExportFile:
    url: str
    format: FormatName | None  # None stands for the redacted audio.
    style: Style
    # When a later batch exports an existing job, the file has that batch's metadata instead of the job's.
    metadata: dict[str, JsonValue] | None = field(default=None, compare=False)
    language: str | None = None  # The file holds the translation into this language.


def export_files(options: JobOptions, path: str) -> list[ExportFile]:
    """Return the files to export. `path` keeps its extension, so call.wav and call.mp3 never collide."""
    if not (output := options.output):
        return []
    stem, style = output.prefix + path, Style(**output.model_dump(include=set(Style.model_fields)))
    files = [ExportFile(f"{stem}.{FORMATS[name].extension}", name, style) for name in output.formats]
    files += [
        ExportFile(f"{stem}.{language}.{FORMATS[name].extension}", name, style, language=language)
        for language in options.translate_to
        for name in output.formats
        if name not in UNTRANSLATED_FORMATS
    ]
    audio = ExportFile(f"{stem}.{REDACTED_AUDIO_EXTENSION}", None, Style())
    return [*files, audio] if output.redacted_audio else files


def export_urls(options: JobOptions, path: str) -> list[str]:
    return [file.url for file in export_files(options, path)]


def export_path(source_url: str, job_id: str, name: str) -> str:
    """Return the export path of a recording that was not listed from a prefix. Each source gets its own."""
    if source_url.startswith("s3://"):
        return printable(source_url.removeprefix("s3://"))
    if not is_web_url(source_url):
        return printable(f"{job_id}/{safe_relative_path(name)}")
    path = printable(str(safe_relative_path(unquote(redacted(source_url).partition("://")[2])))).encode()
    if urlsplit(source_url).query or len(path) > _LONGEST_WEB_PATH_BYTES:
        mark = hashlib.sha256(source_url.encode()).hexdigest()[:12]
        return f"{path[:_LONGEST_WEB_PATH_BYTES].decode(errors='ignore')}.{mark}"
    return path.decode()
