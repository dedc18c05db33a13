"""Audio without a header is known by its extension, which must survive every way in."""

import pytest

from rig import media
from rig.local_server import matches_text


@pytest.mark.parametrize(
    ("way", "name", "law"),
    [
        ("file", "a.ul", "mulaw"),
        ("upload", "a.PCMU", "mulaw"),
        ("s3", "a.alaw", "alaw"),
        ("url", "a.al", "alaw"),
    ],
)
def test_a_call_without_a_header_is_transcribed(server, s3, bucket, web_server, tmp_path, way, name, law):
    speech = media.lines(1, 2)
    path = media.write(tmp_path / name, speech, muxer=law, codec=f"pcm_{law}", rate=8000)
    if way == "file":
        job = server.submit(path)
    elif way == "upload":
        job = server.api.post("/v1/jobs", files={"file": (name, path.read_bytes())}).json()["id"]
    elif way == "s3":
        s3.client.upload_file(path, bucket, name)
        job = server.post("/v1/jobs", source=f"s3://{bucket}/{name}")["id"]
    else:
        job = server.post("/v1/jobs", source=web_server.serve(f"/{name}", path.read_bytes()) + "?as=b.mp3")[
            "id"
        ]
    assert server.ended(job).warnings == []
    assert matches_text(server.ledger.job_queries.transcript(job), speech.text)
