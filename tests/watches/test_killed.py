"""Two hundred recordings arrive in every way while the processes that watch for them are killed."""

import json
import shutil
import time
from collections import Counter

import pytest

from rig import media
from rig.processes import COMMAND, Process, environment, stenopool
from rig.servers import eventually

FILES = 200


@pytest.fixture
def versions(tmp_path):
    """Two recordings, of one and of two seconds. They are silent, so that their lengths tell them apart."""
    return [media.write(tmp_path / f"{seconds}.wav", media.silence(seconds)) for seconds in (1, 2)]


def test_a_folders_files_are_each_transcribed_whole_and_once_for_each_version(tiny, versions, tmp_path):
    (inbox := tmp_path / "in").mkdir()
    (short, long), out, watchers = versions, tmp_path / "out", []
    command = [
        *COMMAND,
        "transcribe",
        inbox,
        "-o",
        out,
        "-f",
        "json",
        "--watch",
        "--settle",
        0.5,
        "--model",
        "tiny",
    ]

    def restart():
        for watcher in watchers:
            watcher.end()
        watchers.append(Process(command, environment(home=tmp_path / "home"), tmp_path).wait_for("Watching"))

    def lengths():
        return Counter(json.loads(file.read_bytes())["duration"] for file in out.glob("*.json"))

    try:
        restart()
        (inbox / "bad.wav").write_text("not audio")
        with (inbox / "slow.wav").open("wb", buffering=0) as slow:
            slow.write(long.read_bytes()[:20_000])
            for number in range(100):
                shutil.copy(short, inbox / f"{number}.wav")
            eventually(lambda: lengths().total() == 100 and "Transcribed" in watchers[0].log)
            restart()
            for number in range(100, FILES - 1):
                shutil.copy(short, inbox / f"{number}.wav.part").rename(inbox / f"{number}.wav")
            eventually(lambda: lengths().total() > 110)
            restart()
            slow.write(long.read_bytes()[20_000:])
        for number in range(10):
            shutil.copy(long, inbox / f"{number}.wav")
        eventually(lambda: lengths() == {1: FILES - 11, 2: 11}, 180)
        restart()
        eventually(lambda: "Skipped 200 of 200" in watchers[-1].log)
    finally:
        watchers[-1].end()
    written = Counter(
        json.loads(line)[0]
        for line in (out / ".stenopool-written").read_text().split("\n")
        if line[:1] == "["
    )
    assert written["slow.json"] == 1 and written["0.json"] == 2 and written.total() <= FILES + 10 + 1
    assert "".join(watcher.log for watcher in watchers).count("bad.wav") == 1


def test_a_prefixs_objects_are_each_transcribed_once_for_each_version(new_fleet, versions):
    fleet, (short, long) = new_fleet(lease_seconds=2), versions
    (worker,) = fleet.add_workers(1)
    added = stenopool("watches", "add", f"s3://{fleet.sources}/", "--every-seconds", 1, server=fleet.api.url)
    assert added.stdout.startswith("watch_"), added.stderr

    def succeeded():
        return fleet.query("SELECT count(*) FROM jobs WHERE state = 'succeeded'")[0][0]

    for number in range(FILES):
        fleet.put(short, f"{number}.wav")
        if number in (60, 140):
            eventually(lambda number=number: succeeded() > number - 60)
            worker.end()
            fleet.redis.client.flushall()
            worker = fleet.start_worker()
    eventually(lambda: succeeded() == FILES, 180)
    for number in range(10):
        fleet.put(long, f"{number}.wav")
    eventually(lambda: succeeded() == FILES + 10)
    time.sleep(2)  # Further looks must find nothing.
    assert fleet.query("SELECT count(*), count(DISTINCT (name, size)) FROM jobs") == [
        (FILES + 10, FILES + 10)
    ]
