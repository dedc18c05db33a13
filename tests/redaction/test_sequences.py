"""Seeded sequences of runs, edits and deletions lose no transcript, and make no redacted file plain.

The engine is scripted, because only the files are under test. Its words are a digest of each recording.
"""

import json
import random
from pathlib import Path

import pytest
from pyarrow import parquet
from typer.testing import CliRunner

from rig import media
from rig.command import Command
from rig.local_server import LocalServer
from rig.scripted import ScriptedEngine
from rig.servers import eventually
from stenopool_cli.main import app

SOURCES = {"jan/call.wav": 0, "feb/call.wav": 1, "feb/call.flac": 2}
STEPS = 16


def text_of(file):
    if file.suffix == ".parquet":
        return " ".join(parquet.read_table(file)["text"].to_pylist())
    return file.read_text()


class Folder:
    """A folder checks, after each run, that every file still holds what it must."""

    def __init__(self):
        self.words = {}  # The first word of each source.

    def contents(self):
        return {file: text_of(file) for file in Path("out").rglob("[!.]*") if file.is_file()}

    def run(self, source, *flags):
        before = self.contents()
        done = CliRunner().invoke(app, ["transcribe", source, "-o", "out", "--language", "en", *flags])
        assert isinstance(done.exception, SystemExit | None), done.exception
        after = self.contents()
        for file, old in before.items():
            own, new = self.words[source], after[file]
            assert all(word in new for word in self.words.values() if word in old and word != own), file
            assert ("Corrected" in old) <= ("Corrected" in new), file
            assert old.count("[REDACTED]") <= new.count("[REDACTED]"), file
            assert own not in old or own in new or "--redact-terms" in flags, file


@pytest.mark.parametrize("seed", range(3))
def test_runs_into_one_folder(seed, tmp_path, monkeypatch):
    command, folder, choice = Command(ScriptedEngine(), monkeypatch, tmp_path), Folder(), random.Random(seed)
    for source, line in SOURCES.items():
        Path(source).parent.mkdir(exist_ok=True)
        media.write(Path(source), media.lines(line, line + 1))
        folder.words[source] = command("transcribe", source).stdout.split(".")[0]
    for _ in range(STEPS):
        source = choice.choice([*SOURCES])
        flags = [f"--format={name}" for name in choice.sample(["json", "text", "srt", "parquet"], 2)]
        further = [
            ["--task", "translate"],
            ["--verbatim"],
            ["--redo"],
            ["--redact-terms", folder.words[source]],
        ]
        folder.run(source, *flags, *(flag for own in further if choice.random() < 0.3 for flag in own))
        files = sorted(folder.contents())
        if (saved := [file for file in files if file.suffix == ".json"]) and choice.random() < 0.2:
            transcript = json.loads((file := choice.choice(saved)).read_text())
            transcript["segments"][-1]["text"] += " Corrected."
            file.write_text(json.dumps(transcript))
        elif files and choice.random() < 0.2:
            choice.choice(files).unlink()
    assert folder.contents()


@pytest.mark.parametrize("seed", range(2))
def test_jobs_that_export_to_one_bucket(seed, s3, tmp_path):
    bucket, choice, jobs, was_redacted = s3.new_bucket(), random.Random(seed), [], False
    talk = media.write(tmp_path / "talk.wav", media.lines(0, 2))
    s3.client.put_object(Bucket=bucket, Key="talk.wav", Body=talk.read_bytes())
    output = {"prefix": f"s3://{bucket}/out/", "formats": ["text"]}

    def exported():
        (key,) = (key for key in s3.keys(bucket) if key.endswith(".txt"))
        return s3.client.get_object(Bucket=bucket, Key=key)["Body"].read().decode()

    with LocalServer(
        tmp_path / "home", ScriptedEngine(), source_buckets=bucket, output_buckets=bucket
    ) as server:

        def submit(**options):
            job = server.post("/v1/jobs", source=f"s3://{bucket}/talk.wav", output=output, **options)
            jobs.extend([f"/v1/jobs/{job['id']}"] * (job["state"] == "succeeded"))

        def edit(job, change):
            revision = server.api.get(job).json()["revision"]
            server.api.post(f"{job}/edits", json={"revision": revision, "edits": [change]}).raise_for_status()

        def export(job):
            server.api.post(f"{job}/export").raise_for_status()
            eventually(lambda: (now := server.api.get(job).json())["exported_revision"] == now["revision"])

        submit()
        secret = exported().split(".")[0]
        for _ in range(STEPS):
            action, job = (
                choice.choice(["plain", "redacted", "edit", "erase", "delete"]),
                choice.choice(jobs or [None]),
            )
            if action in ("plain", "redacted") or not job:
                submit(**{"redact_terms": [secret]} if action == "redacted" else {})
            elif action == "edit":
                edit(job, {"op": "replace", "find": "nothing", "with": "something"})
                export(job)
            else:
                if action == "erase":
                    edit(job, {"op": "redact", "start": 0, "end": 5})
                server.api.delete(jobs.pop(jobs.index(job))).raise_for_status()
            is_redacted = secret not in (text := exported())
            assert text.strip() and is_redacted >= (
                was_redacted or (action in ("redacted", "erase") and bool(job))
            )
            was_redacted = is_redacted
