import base64
import ssl

import pytest

from rig.servers import certificate
from rig.web_server import WebServer
from stenopool.errors import Forbidden
from stenopool.ledger.schema import jobs
from stenopool.network import http
from stenopool.network.http import Unreachable


def drip(handler):
    while not handler.server.closing.wait(0.1):
        handler.wfile.write(b"H")


def endless(handler):
    handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
    while not handler.server.closing.is_set():
        handler.wfile.write(bytes(2**16))


def cut_short(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 900\r\n\r\nsecret")


def test_a_source_is_fetched_once_and_its_credentials_go_nowhere_else(server, web_server, clip):
    with WebServer() as elsewhere:
        web_server.serve("/a%20b.m4a", cut_short, "/moved")
        web_server.serve("/moved", elsewhere.serve("/blob", clip))
        url = web_server.url.replace("//", "//me:secret@") + "/a b.m4a?sig=secret%2B"
        job = server.post("/v1/jobs", source=url)
    assert (job["state"], job["name"], job["source"]) == ("succeeded", "a b.m4a", f"{web_server.url}/a b.m4a")
    assert "bridge" in server.api.get(f"/v1/jobs/{job['id']}/transcript").text
    first, (last,) = web_server.received["/a%20b.m4a"][0], elsewhere.received["/blob"]
    assert first.target.endswith("?sig=secret%2B")
    assert base64.b64decode(first.headers["Authorization"].split()[1]) == b"me:secret"
    assert "Authorization" not in last.headers
    attempts = server.api.get(f"/v1/jobs/{job['id']}/attempts").text
    with server.ledger.database.reading() as sql:
        assert (
            "cut short" in attempts and "secret" not in f"{job} {attempts} {sql.execute(jobs.select()).all()}"
        )


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (404, "source_not_found"),
        (403, "source_forbidden"),
        (b"<html>Sign in</html>", "unreadable_media"),
        ("/a.mp3", "too_many_redirects"),
        ("file:///etc/passwd", "invalid_url"),
        (bytes(10**6 + 1), "source_too_large"),
        (endless, "source_too_large"),
        (drip, "source_too_slow"),
    ],
    ids=range(8),
)
def test_a_source_that_cannot_be_had_says_why(server, web_server, reply, code):
    job = server.post("/v1/jobs", source=web_server.serve("/a.mp3", reply) + "?sig=secret")
    assert job["error"]["code"] == code and "secret" not in str(job)
    assert len(web_server.received["/a.mp3"]) == (6 if code == "too_many_redirects" else 1)


def test_a_redirect_to_an_address_that_is_not_allowed_is_never_dialled(server, web_server, clip):
    with WebServer(host="127.0.0.2") as inner:
        job = server.post("/v1/jobs", source=web_server.serve("/a.mp3", inner.serve("/b.mp3", clip)))
    assert (job["error"]["code"], dict(inner.received)) == ("address_not_allowed", {})


@pytest.mark.parametrize("host", ["localhost", "2130706433", "0x7f.1", "127.1"])
def test_the_address_behind_a_name_is_what_is_judged(web_server, host):
    url = web_server.serve("/a", 200).replace("127.0.0.1", host)
    with pytest.raises(Forbidden), http.HttpClient([], 30).request("GET", url, {}):
        pass
    assert not web_server.received
    with http.HttpClient([host], 30).request("GET", url, {}) as reply:
        assert reply.status == 200


def test_https_checks_the_certificate(tmp_path, monkeypatch):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*certificate(tmp_path))
    monkeypatch.setattr(http, "_ssl_context", lambda: ssl.create_default_context(cafile=tmp_path / "ca.pem"))
    with WebServer(tls=tls) as web_server:
        url, client = web_server.serve("/a", b"audio"), http.HttpClient(["127.0.0.1"], 30)
        with client.request("GET", url.replace("127.0.0.1", "localhost"), {}) as reply:
            assert reply.read() == b"audio"
        with pytest.raises(Unreachable, match="certificate"), client.request("GET", url, {}):
            pass
