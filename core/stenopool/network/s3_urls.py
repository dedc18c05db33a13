"""This module checks the S3 addresses that users give, and whether they lie under others."""

from collections.abc import Iterable

from stenopool.errors import StenopoolError

_MAX_KEY_BYTES, _MAX_BUCKET_CHARACTERS = 1024, 255


def split_url(url: str) -> tuple[str, str]:
    """Return the bucket and the key. A key is literal text, so `?`, `#` and `%` mean nothing special."""
    bucket, _, key = url.removeprefix("s3://").partition("/")
    return bucket, key


def as_folder(url: str) -> str:
    """Return the URL with a closing slash, so that the prefix `calls` does not match `calls-private`."""
    return f"s3://{url.removeprefix('s3://').removesuffix('/')}/"


def within(url: str, folders: Iterable[str]) -> bool:
    return any(url.startswith(as_folder(folder)) for folder in folders)


def check_s3_url(url: str, param: str) -> None:
    bucket, key = split_url(url)
    # Some S3 servers and proxies resolve dots, which would lead out of an allowed folder.
    dotted = {".", ".."} & set(key.replace("\\", "/").split("/"))
    unstorable = any(character < " " or "\ud800" <= character <= "\udfff" for character in url)
    if not url.startswith("s3://") or not bucket:
        raise StenopoolError(f"invalid_{param}", f"The {param} must start with s3://bucket/.", param)
    if dotted or unstorable or len(key.encode()) > _MAX_KEY_BYTES or len(bucket) > _MAX_BUCKET_CHARACTERS:
        message = "An S3 key has at most 1,024 bytes, no control characters and no . or .. as a folder."
        raise StenopoolError(f"invalid_{param}", message, param)
