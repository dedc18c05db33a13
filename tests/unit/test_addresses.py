"""The address guard, as pure functions. Nothing here opens a connection."""

import pytest

from stenopool.errors import Forbidden, StenopoolError
from stenopool.network.addresses import check_address, check_url, redacted
from stenopool.storage.exports import export_path

PRIVATE = """
    127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1 192.0.0.192
    198.18.0.1 224.0.0.1 255.255.255.255 168.63.129.16 :: ::1 fe80::1 fe80::1%eth0 fd00:ec2::254 fec0::1
    ff02::1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 ::127.0.0.1 64:ff9b::a9fe:a9fe 64:ff9b:1::1 2002:7f00:1:: 2001::1
"""


@pytest.mark.parametrize("number", PRIVATE.split())
def test_an_address_that_is_not_public_is_refused_whatever_its_name(number):
    with pytest.raises(Forbidden, match="STENOPOOL_ALLOW_HOSTS"):
        check_address("files.example", number, ["other.example", "172.31.0.0/16"])


@pytest.mark.parametrize(
    ("number", "allowed"),
    [
        ("93.184.216.34", []),
        ("2606:2800:220:1::1", []),
        ("64:ff9b::5db8:d822", []),
        ("10.0.0.5", ["Files.Example."]),
        ("10.0.0.5", ["10.0.0.5"]),
        ("::ffff:10.0.0.5", ["10.0.0.0/8"]),
        ("::1", ["[::1]"]),
    ],
)
def test_public_and_allowed_addresses_pass(number, allowed):
    assert check_address("files.example", number, allowed) is None


@pytest.mark.parametrize(
    ("url", "code"),
    [
        ("http://me:secret@LOCALHOST/a", "address_not_allowed"),
        ("http://[::ffff:10.0.0.1]/a?key=secret", "address_not_allowed"),
        ("http://files.example@10.0.0.1/secret", "address_not_allowed"),
        ("https://me:secret/x@files.example/a", "invalid_url"),
        ("https://files.example\\@other.example/secret", "invalid_url"),
        ("https://files.example/a\r\nX: secret", "invalid_url"),
        ("https://[secret/a", "invalid_url"),
        ("https:///secret", "invalid_url"),
        ("gopher://files.example/secret", "invalid_url"),
        ("https://files.example/secret" + "a" * 9000, "invalid_url"),
    ],
)
def test_a_refusal_quotes_no_part_that_may_be_secret(url, code):
    with pytest.raises(StenopoolError) as refused:
        check_url(url, [], "source")
    assert refused.value.code == code and "secret" not in refused.value.message


def test_credentials_are_cut_from_what_is_shown():
    assert (
        redacted("https://me:p%40ss@files.example:8443/a b.mp3?sig=1#t")
        == "https://files.example:8443/a b.mp3"
    )
    assert redacted("s3://calls/what?.mp3") == "s3://calls/what?.mp3"


def test_different_sources_never_share_an_export():
    urls = ["s3://a/x.wav", "s3://b/x.wav", "s3://a/x.mp3", "https://h.example/../get?id=1"]
    paths = [export_path(url, "job_1", "x.wav") for url in [*urls, "https://h.example/get?id=2", "upload:"]]
    assert len(set(paths)) == 6 and paths[0] == "a/x.wav" and paths[3].startswith("h.example/get.")
    assert len(export_path("https://h.example/" + "é" * 2000, "job_1", "").encode()) < 600
