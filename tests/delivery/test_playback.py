import numpy as np

from rig import media
from rig.decoding import decode
from rig.replies import refusal
from rig.servers import eventually


def upload(server, content, name="clip.m4a"):
    place = server.api.post("/v1/jobs", files={"file": (name, content)}).headers["location"]
    server.wait_until_ended(place)
    return place


def converted(server, place):
    return eventually(
        lambda: (reply := server.api.get(f"{place}/audio?format=wav")).status_code != 202 and reply
    )


def test_a_range_of_the_original_is_never_served_as_a_page(server, clip):
    place, size = upload(server, clip, "a.html"), len(clip)
    for wanted, status, content in [
        ("", 200, clip),
        ("bytes=6-7", 206, clip[6:8]),
        ("bytes=8-", 206, clip[8:]),
        ("bytes=-3", 206, clip[-3:]),
        (f"bytes=8-{size + 9}", 206, clip[8:]),
        ("bytes=0-1,4-5", 200, clip),
    ]:
        reply = server.api.get(f"{place}/audio", headers={"Range": wanted})
        assert (reply.status_code, reply.content) == (status, content)
        assert reply.headers["content-type"] == "application/octet-stream"
    assert refusal(server.api.get(f"{place}/audio", headers={"Range": f"bytes={size}-"}))[0] == 416


def test_what_is_not_audio_cannot_be_read_back(server, web_server):
    job = server.post("/v1/jobs", source=web_server.serve("/status.mp3", b'{"internal": true}'))
    assert refusal(server.api.get(f"/v1/jobs/{job['id']}/audio"))[:2] == (409, "audio_not_ready")


def test_a_conversion_sounds_like_the_recording_and_goes_with_its_job(server, s3, bucket, tmp_path):
    speech = media.lines(0, 1)
    s3.client.upload_file(media.write(tmp_path / "a.flac", speech), bucket, "a.flac")
    place = f"/v1/jobs/{server.post('/v1/jobs', source=f's3://{bucket}/a.flac')['id']}"
    whole = converted(server, place).content
    (tmp_path / "heard.wav").write_bytes(whole)
    heard = media.decoded(tmp_path / "heard.wav")
    assert len(heard) == len(speech.audio) and np.std(heard - speech.audio) < 0.03 * np.std(speech.audio)
    assert (
        server.api.get(f"{place}/audio?format=wav", headers={"Range": "bytes=40-99"}).content == whole[40:100]
    )
    server.api.delete(place)
    assert list(server.storage.folders("uploads/")) == []


def test_a_conversion_that_fails_says_why_and_leaves_its_job_alone(server, s3, bucket, clip):
    s3.client.put_object(Bucket=bucket, Key="a.m4a", Body=clip)
    place = f"/v1/jobs/{server.post('/v1/jobs', source=f's3://{bucket}/a.m4a')['id']}"
    s3.client.delete_object(Bucket=bucket, Key="a.m4a")
    assert "does not exist" in converted(server, place).json()["error"]["message"]
    s3.client.put_object(Bucket=bucket, Key="a.m4a", Body=clip)
    assert (converted(server, place).status_code, server.api.get(place).json()["state"]) == (200, "succeeded")


def test_only_playback_takes_the_key_from_a_cookie(server, clip, monkeypatch):
    monkeypatch.setattr("stenopool_api.auth.key_cache._FRESH_SECONDS", 0)
    place = upload(server, clip)
    for tenant, status in [("admin", 200), ("sales", 404)]:
        cookie = {"Cookie": f"stenopool_key={server.ledger.tenants.create_key(tenant)[1]}"}
        assert [server.api.get(path, headers=cookie).status_code for path in (f"{place}/audio", place)] == [
            status,
            401,
        ]


def test_the_conversion_is_of_the_track_that_was_transcribed(server, tmp_path):
    first, second = media.lines(0, 1), media.lines(1, 2)
    path = media.write_tracks(tmp_path / "a.mka", first, second, languages=["ger", "eng"])
    for fields, expected in [({"language": "en"}, [False, True]), ({"track": "all"}, [True, True])]:
        place = server.api.post("/v1/jobs", data=fields, files={"file": path.read_bytes()}).headers[
            "location"
        ]
        assert [track["transcribed"] for track in server.wait_until_ended(place)["tracks"]] == expected
        (tmp_path / "played.wav").write_bytes(converted(server, place).content)
        wanted = first.mixed_with(second) if all(expected) else second
        assert decode(tmp_path / "played.wav").find(wanted) == 0
