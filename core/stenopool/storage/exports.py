"""This module names the files that a job's transcript is exported to."""

import hashlib
from urllib.parse import unquote, urlsplit

from stenopool.errors import printable
from stenopool.formats import FORMATS, FormatName
from stenopool.network.addresses import is_web_url, redacted
from stenopool.options import Output
from stenopool.selection import safe_relative_path

_LONGEST_WEB_PATH_BYTES = 512  # Half of what a key may have.


def export_urls(output: Output | None, path: str) -> dict[FormatName, str]:
    """Return each format's address. The path keeps its extension, so call.wav and call.mp3 never meet."""
    if not output:
        return {}
    return {name: f"{output.prefix}{path}.{FORMATS[name].extension}" for name in output.formats}


def export_path(source_url: str, job_id: str, name: str) -> str:
    """Return the path for a recording that came from no prefix. Two different sources never share one."""
    if source_url.startswith("s3://"):
        return printable(source_url.removeprefix("s3://"))
    if not is_web_url(source_url):
        return printable(f"{job_id}/{safe_relative_path(name)}")
    path = printable(str(safe_relative_path(unquote(redacted(source_url).partition("://")[2])))).encode()
    if urlsplit(source_url).query or len(path) > _LONGEST_WEB_PATH_BYTES:
        mark = hashlib.sha256(source_url.encode()).hexdigest()[:12]
        return f"{path[:_LONGEST_WEB_PATH_BYTES].decode(errors='ignore')}.{mark}"
    return path.decode()
