"""One machine's disk is filled to its last byte. The disk is a small tmpfs that only the server sees."""

import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from rig import media
from rig.processes import COMMAND, Api, environment
from rig.servers import eventually
from stenopool.errors import DISK_FULL


@pytest.fixture
def api(tiny, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = ["unshare", "-rm", "sh", "-c", f'mount -t tmpfs -o size=40m disk {disk} && exec "$@"', "sh"]
    if subprocess.run(["env", *mount, "true"], capture_output=True).returncode:
        pytest.skip("this machine lets no process mount a disk of its own")
    with Api(environment(home=disk, models="tiny"), tmp_path, [*mount, *COMMAND]) as api:
        api.disk = Path(f"/proc/{api.process.pid}/root{disk}")
        yield api


def test_a_full_disk_is_named_and_a_delete_frees_it(api, tmp_path):
    large = media.write(tmp_path / "large.wav", media.lines(0, 1) + media.silence(300))
    clip = media.write(tmp_path / "clip.wav", media.lines(0, 1))
    done = api.submit(large)
    assert api.transcript(done)["segments"]
    eventually((api.disk / "reserve").exists)
    waiting = api.submit(media.SAMPLE)
    with suppress(OSError), (api.disk / "other program's").open("wb", buffering=0) as file:
        while file.write(bytes(4096)):
            pass

    eventually(lambda: api.get("/readyz").status_code == 503)
    assert api.get("/readyz", params={"writes": "false"}).status_code == 200
    refused = api.post("/v1/jobs", files={"file": ("clip.wav", clip.read_bytes())})
    assert (refused.status_code, refused.json()["error"]["message"]) == (503, DISK_FULL)
    eventually(lambda: api.read(waiting)["waiting_for"] == DISK_FULL)

    assert api.delete(f"/v1/jobs/{done}").status_code == 204
    assert api.get("/readyz").status_code == 200
    assert api.transcript(waiting)["segments"] and api.transcript(api.submit(clip))["segments"]
