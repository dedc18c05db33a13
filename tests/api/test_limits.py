"""Bodies past the limits, against a real server that cannot grow by more than a cap."""

import itertools
import json
import resource
import socket

import psutil
import pytest

from rig.replies import refusal

HEADROOM = 160 * 2**20
MIB = 2**20


def nested(depth):
    return '{"a":' * depth + "1" + "}" * depth


@pytest.fixture
def capped(new_fleet):
    api = new_fleet(source_buckets="calls").api
    assert api.post("/v1/batches", json={"sources": ["s3://calls/a"]}).status_code == 202
    limit = psutil.Process(api.process.pid).memory_info().data + HEADROOM
    api.process.rlimit(resource.RLIMIT_DATA, (limit, limit))
    return api


def test_huge_and_deep_bodies_are_refused_within_the_cap(capped):
    form = {"Content-Type": "multipart/form-data; boundary=b"}
    field = b'--b\r\nContent-Disposition: form-data; name="prompt"\r\n\r\n'
    for path in ("/v1/jobs", "/v1/batches"):
        for how, status in [
            ({"content": itertools.repeat(b" " * MIB, 400)}, 413),
            ({"content": itertools.chain([field], itertools.repeat(b"a" * MIB, 400)), "headers": form}, 413),
            ({"content": b'{"sources":[' + b"[]," * 5_000_000 + b"[]]}"}, 413),
            ({"content": b"[" * 200_000}, 400),
            ({"content": nested(30_000)}, 400),
            ({"files": {"file": "s3://calls/a"}, "data": {"metadata": nested(30_000)}}, 400),
            ({"files": {"file": "s3://calls/a"}, "data": {"metadata": nested(33)}}, 400),
        ]:
            assert refusal(capped.post(path, **how))[0] == status
    for how, status in [
        ({"content": b'{"sources":[' + b'{"a":{}},' * 130_000 + b"{}]}"}, 400),  # Just within the limits.
        ({"json": {"sources": ["s3://calls/a"], "vocabulary": "a," * 190_000}}, 413),
        ({"files": {"file": b"a" * 200 * MIB}}, 413),
        ({"files": {"file": nested(10_000)}}, 400),
    ]:
        assert refusal(capped.post("/v1/batches", **how))[0] == status
    deepest = capped.post("/v1/jobs", files={"file": b"audio"}, data={"metadata": nested(32)})
    assert capped.get(deepest.headers["location"]).json()["metadata"] == json.loads(nested(32))


@pytest.mark.parametrize("media_type", ["application/json", "multipart/form-data; boundary=b"])
def test_a_declared_excess_is_refused_before_a_byte_of_it_is_sent(live_api, media_type):
    for path in ("/v1/jobs", "/v1/batches"):
        head = f"POST {path} HTTP/1.1\r\nHost: here\r\nAuthorization: Bearer {live_api.key}\r\n"
        with socket.create_connection(("127.0.0.1", live_api.base_url.port), timeout=30) as connection:
            connection.sendall(
                f"{head}Content-Type: {media_type}\r\nContent-Length: {10**12}\r\n\r\n".encode()
            )
            assert connection.recv(12) == b"HTTP/1.1 413"
