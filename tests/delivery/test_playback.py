import numpy as np
import pytest

from tests.rig import media
from tests.rig.replies import refusal
from tests.rig.servers import eventually


def upload(shop, content, name="clip.m4a"):
    place = shop.api.post("/v1/jobs", files={"file": (name, content)}).headers["location"]
    shop.awaited(place)
    return place


def converted(shop, place):
    return eventually(
        lambda: (reply := shop.api.get(f"{place}/audio?format=wav")).status_code != 202 and reply
    )


@pytest.mark.parametrize(
    ("wanted", "status", "content"),
    [
        ("", 200, b"<html>0123"),
        ("bytes=6-7", 206, b"01"),
        ("bytes=8-", 206, b"23"),
        ("bytes=-3", 206, b"123"),
        ("bytes=8-99", 206, b"23"),
        ("bytes=0-1,4-5", 200, b"<html>0123"),
    ],
)
def test_a_range_of_the_original_is_never_served_as_a_page(shop, wanted, status, content):
    place = upload(shop, b"<html>0123", "a.html")
    reply = shop.api.get(f"{place}/audio", headers={"Range": wanted})
    assert (reply.status_code, reply.content, reply.headers["content-type"]) == (
        status,
        content,
        "application/octet-stream",
    )
    assert refusal(shop.api.get(f"{place}/audio", headers={"Range": "bytes=10-"}))[0] == 416


def test_a_conversion_sounds_like_the_recording_and_goes_with_its_job(shop, s3, bucket, tmp_path):
    speech = media.lines(0, 1)
    s3.client.upload_file(media.write(tmp_path / "a.flac", speech), bucket, "a.flac")
    place = f"/v1/jobs/{shop.post('/v1/jobs', source=f's3://{bucket}/a.flac')['id']}"
    whole = converted(shop, place).content
    (tmp_path / "heard.wav").write_bytes(whole)
    heard = media.decoded(tmp_path / "heard.wav")
    assert len(heard) == len(speech.audio) and np.std(heard - speech.audio) < 0.03 * np.std(speech.audio)
    assert (
        shop.api.get(f"{place}/audio?format=wav", headers={"Range": "bytes=40-99"}).content == whole[40:100]
    )
    shop.api.delete(place)
    assert list(shop.storage.folders("uploads/")) == []


def test_a_conversion_that_fails_says_why_and_leaves_its_job_alone(shop, s3, bucket, clip):
    s3.client.put_object(Bucket=bucket, Key="a.m4a", Body=clip)
    place = f"/v1/jobs/{shop.post('/v1/jobs', source=f's3://{bucket}/a.m4a')['id']}"
    s3.client.delete_object(Bucket=bucket, Key="a.m4a")
    assert "does not exist" in converted(shop, place).json()["error"]["message"]
    s3.client.put_object(Bucket=bucket, Key="a.m4a", Body=clip)
    assert (converted(shop, place).status_code, shop.api.get(place).json()["state"]) == (200, "succeeded")


def test_only_playback_takes_the_key_from_a_cookie(shop, clip):
    place = upload(shop, clip)
    for tenant, status in [("admin", 200), ("sales", 404)]:
        cookie = {"Cookie": f"stenopool_key={shop.ledger.tenants.create_key(tenant)[1]}"}
        assert [shop.api.get(path, headers=cookie).status_code for path in (f"{place}/audio", place)] == [
            status,
            401,
        ]
