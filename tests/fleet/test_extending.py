"""The step and the engine of docs/how-to/extending.md work in a copy of the source with no other change."""

import json
import re
import shutil

import pytest

from rig import media
from rig.processes import stenopool
from rig.release import SOURCE_FOLDERS, SourceTree
from rig.servers import REPOSITORY, eventually
from stenopool.pipeline.levels import CURRENT_LEVEL

TABLES = {"step_kinds.py": "_TABLE = [", "families.py": "MODEL_FAMILIES = ["}


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """Each of the page's examples names its file, and is a row of that file's table or a new module."""
    folder = tmp_path_factory.mktemp("extended")
    for name in SOURCE_FOLDERS:
        shutil.copytree(REPOSITORY / name, folder / name)
    examples = re.findall(
        r"```py\n# (\S+)\n(.*?)```", (REPOSITORY / "docs/how-to/extending.md").read_text(), re.DOTALL
    )
    assert [(folder / path).exists() for path, _ in examples] == [True, False, True, False]
    for file, code in ((folder / path, code) for path, code in examples):
        table = TABLES.get(file.name)
        file.write_text(file.read_text().replace(table, f"{table}{code},") if table else code)
    return SourceTree(folder)


def test_a_new_step_and_a_new_engine_run_on_a_fleet(extended, new_fleet, s3):
    results = s3.new_bucket()
    fleet = new_fleet(command=extended.command, models="beeper", output_buckets=results)
    fleet.add_workers(1, "--role", "prepare", "--role", "transcribe")
    source = fleet.put(media.SAMPLE)
    counted = fleet.api.submit(source, metadata={"count": True}, output=f"s3://{results}/")
    plain = fleet.api.transcript(fleet.api.submit(source))
    eventually(lambda: fleet.api.read(counted)["waiting_for"] == "No worker has the deliver role.")
    fleet.api.post(f"/v1/jobs/{counted}/cancel")
    assert fleet.api.post(f"/v1/jobs/{counted}/retry").json()["state"] == "queued"
    fleet.add_workers(1, "--role", "deliver")

    assert fleet.api.transcript(counted)["segments"] == plain["segments"] and len(s3.keys(results)) == 1
    stored = s3.client.get_object(Bucket=fleet.storage, Key=f"stenopool/uploads/{counted}/word-count")
    assert int(stored["Body"].read()) == len(plain["text"].split()) > 5
    done = "SELECT kind FROM steps WHERE job_id = %s AND kind ~ '^(count|export)' ORDER BY done_at"
    assert fleet.query(done, counted) == [(f"{kind}/{CURRENT_LEVEL}",) for kind in ("count", "export")]
    assert 'stenopool_oldest_wait_seconds{kind="count"}' in fleet.api.get("/metrics").text
    assert {segment["avg_logprob"] for segment in plain["segments"]} == {None}
    for option in ({"task": "translate"}, {"prompt": "Ahoy."}, {"decoding": {"beam_size": 2}}):
        refused = fleet.api.post("/v1/jobs", json={"source": source} | option).json()["error"]
        assert refused["code"] == "unsupported_option" and refused["param"].startswith(*option)


def test_a_new_engine_works_locally_in_every_format(extended, tmp_path):
    formats = [f"--format={name}" for name in ("json", "text", "srt", "vtt", "tsv", "verbose_json")]
    flags = ["--model", "beeper", "--single-segment", "-o", tmp_path, *formats]
    done = stenopool("transcribe", media.SAMPLE, *flags, command=extended.command)
    assert done.returncode == 0, done.stderr
    assert ["Beep" in file.read_text() for file in tmp_path.glob("[!.]*")] == [True] * 6
    (segment,) = json.loads((tmp_path / "harbour.json").read_text())["segments"]
    assert segment["no_speech_prob"] is None
