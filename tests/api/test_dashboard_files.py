"""The dashboard's files have their media types, whatever the system's own table says."""

import mimetypes

import pytest


@pytest.mark.parametrize(
    ("name", "media_type"),
    [("app.js", "text/javascript"), ("base.css", "text/css"), ("icon.svg", "image/svg+xml")],
)
def test_a_file_keeps_its_media_type_where_the_system_calls_it_plain_text(
    client, monkeypatch, name, media_type
):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, name[name.index(".") :], "text/plain")
    assert mimetypes.guess_type(name)[0] == "text/plain"
    assert client.get(f"/static/{name}").headers["content-type"] == f"{media_type}; charset=utf-8"
