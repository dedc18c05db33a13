import pytest

from rig import media
from rig.local_server import LocalServer


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """One sentence, as an MP4 with its index at the end."""
    return media.write(tmp_path_factory.mktemp("clip") / "clip.m4a", media.lines(1, 2)).read_bytes()


@pytest.fixture
def bucket(s3):
    return s3.new_bucket()


@pytest.fixture
def server(engine, bucket, tmp_path):
    """The API and real Whisper in this process. It may reach 127.0.0.1, and read and write one bucket."""
    allowed = {"allow_hosts": "127.0.0.1", "source_buckets": bucket, "output_buckets": f"{bucket},absent"}
    with LocalServer(
        tmp_path / "home", engine, fetch_seconds=2, max_source_bytes=10**6, **allowed
    ) as local_server:
        yield local_server
