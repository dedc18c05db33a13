"""This module parses the API's replies."""

import json
from io import BytesIO
from zipfile import ZipFile


def refusal(reply):
    """Assert that the reply has the shape of every error, and return its status, code and param."""
    error = reply.json()["error"]
    assert set(error) == {"code", "message", "type", "param"} and error["message"]
    return reply.status_code, error["code"], error["param"]


def events(lines):
    """Yield each server-sent event as its id, name and data. A keep-alive has the name `comment`."""
    fields = {}
    for line in lines:
        if line.startswith(":"):
            yield None, "comment", None
        elif line:
            fields.update([line.split(": ", 1)])
        elif fields:
            yield fields.get("id"), fields.get("event"), json.loads(fields["data"])
            fields = {}


def text_of(content):
    """Return a reply's bytes as text that can be searched. A Word file is unpacked for that."""
    if not content.startswith(b"PK"):
        return content.decode(errors="replace")
    with ZipFile(BytesIO(content)) as parts:
        return parts.read("word/document.xml").decode()
