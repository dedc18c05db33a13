"""Programs and commands of the last release work against today's server, and with today's package."""

import subprocess
import sys
from pathlib import Path

import pytest

from rig import media
from rig.processes import Api, environment, stenopool

PROGRAM = Path(__file__).with_name("released_program.py")


@pytest.mark.parametrize("package", ["released", "current"])
def test_a_program_written_against_the_release_runs(release, package, base, s3, web_server, tmp_path):
    bucket = s3.new_bucket()
    s3.client.upload_file(media.SPANISH_SAMPLE, bucket, "in/tiempo.mp3")
    s3.client.put_object(Bucket=bucket, Key="in/page.mp3", Body=b"<html>")
    settings = {"source_buckets": bucket, "output_buckets": bucket, "allow_hosts": "127.0.0.1"}
    places = [f"s3://{bucket}/{path}" for path in ("in/tiempo.mp3", "in/", "out/")]
    python = release.python if package == "released" else [sys.executable]
    with Api(environment(home=tmp_path, models="base", api_key="sesame", **settings), tmp_path) as api:
        command = [*python, PROGRAM, media.SPANISH_SAMPLE, *places, web_server.serve("/hook", 200)]
        env = environment(server=api.url, api_key=api.key)
        s3.behave(delay_seconds=0.2)  # The program cancels a batch, whose listing must not be done by then.
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=600)
        s3.behave()
    assert done.returncode == 0 and "niños" in done.stdout, done.stderr
    assert "out/tiempo.mp3.vtt" in s3.keys(bucket)


def test_the_released_command_works_with_the_server(release, live_api, tmp_path):
    def run(*words):
        return stenopool(*words, command=release.command, server=live_api.url, api_key=live_api.key).stdout

    assert "niños" in run("transcribe", media.SPANISH_SAMPLE, "--live")
    job_id = run("jobs", "list", "--name", "tiempo").splitlines()[1].split()[0]
    assert "succeeded, 100%" in run("jobs", "show", job_id) and "niños" in run("jobs", "watch", job_id)
