"""Every curl and Python example in the docs, on a fleet with real Whisper."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from rig import media
from rig.processes import environment
from rig.servers import REPOSITORY

# So that a refusal fails the example.
STRICT = 'set -e; curl() { command curl --silent --fail-with-body "$@"; }\n'


def examples():
    """The guides for tasks are followed in tests/cli/test_how_to.py."""
    for page in sorted(REPOSITORY.glob("docs/reference/*.md")):
        for language, code in re.findall(r"```(sh|python)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
            if language == "python":
                yield [sys.executable, "-c"], code
            elif "curl " in code:
                yield ["bash", "-c"], STRICT + code


def test_every_example_runs(base, new_fleet, s3, tmp_path):
    shutil.copytree(REPOSITORY / "samples", tmp_path / "samples")
    media.write(tmp_path / "samples/harbour.mp3", media.lines(0, 2))  # Its beginning shows as much.
    media.write(tmp_path / "command.wav", media.spoken("Turn on the lights."))
    s3.client.create_bucket(Bucket="recordings")
    s3.client.upload_file(media.SPANISH_SAMPLE, "recordings", "call.wav")
    s3.client.upload_file(media.SPANISH_SAMPLE, "recordings", "2026/call.wav")
    s3.client.create_bucket(Bucket="transcripts")
    fleet = new_fleet(models="base", source_buckets="recordings", output_buckets="transcripts")
    fleet.add_workers(1)
    batch = fleet.api.post("/v1/batches", json={"sources": ["s3://recordings/call.wav"]}).json()["id"]
    env = environment(model="base") | {"JOB": fleet.api.submit(media.SPANISH_SAMPLE), "BATCH": batch}
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    found = list(examples())
    assert {command[0] for command, _ in found} == {"bash", sys.executable}
    for command, code in found:
        here = code.replace("localhost:8000", f"127.0.0.1:{fleet.api.base_url.port}")
        done = subprocess.run([*command, here], env=env, cwd=tmp_path, capture_output=True, timeout=300)
        assert done.returncode == 0 and done.stdout, (code, done)
