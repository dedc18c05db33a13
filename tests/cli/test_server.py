"""The commands that talk to a server."""

import json
import re
import signal

from rig import media
from rig.processes import COMMAND, Process, environment, stenopool
from rig.servers import eventually, free_port


def test_a_folder_is_transcribed_on_a_server_with_live_lines(live_api, tmp_path):
    (tmp_path / "in").mkdir()
    for number, name in enumerate(["a.wav", "b.flac"]):
        media.write(tmp_path / "in" / name, media.lines(number, number + 1))
    (tmp_path / "in/broken.mp3").write_text("<html>")
    flags = ["--server", live_api.url, "--live", "-f", "srt", "-o", "out", "--language", "English"]
    done = stenopool("transcribe", "in", *flags, cwd=tmp_path, api_key=live_api.key, home=tmp_path / "home")
    assert done.returncode == 1 and "in/broken.mp3: The file cannot be read" in done.stderr
    assert [line[:19] for line in sorted(done.stdout.splitlines())] == [
        "a [0:00:00] Good mo",
        "b [0:00:00] The old",
    ]
    assert "bridge" in (tmp_path / "out/b.srt").read_text()
    assert list((tmp_path / "home/runs").iterdir()) == []


def test_live_lines_give_way_to_a_format_on_standard_output(base, tmp_path):
    talk = media.write(tmp_path / "talk.wav", media.lines(0, 1))
    alone, beside = (
        stenopool("transcribe", talk, "--live", *more, models="base") for more in ([], ["-f", "json"])
    )
    line = f"[0:00:00] {json.loads(beside.stdout)['text']}\n"
    assert alone.stdout == line and line in beside.stderr


def test_an_interrupted_run_collects_the_jobs_that_it_left(idle_fleet, tmp_path):
    source = idle_fleet.put(media.SAMPLE)
    command = [*COMMAND, "transcribe", source, "--language", "en", "--server", idle_fleet.api.url]
    with Process(command, environment(home=tmp_path), tmp_path) as first:
        first.wait_for("No worker serves the model base").send_signal(signal.SIGINT)
        assert first.wait(60) != 0 and "The server keeps working" in first.log
    idle_fleet.manual_worker.add_block(*idle_fleet.manual_worker.claim("prepare"), windows=1, total=1)
    idle_fleet.manual_worker.finish()
    with Process(command, environment(home=tmp_path), tmp_path) as second:
        assert second.wait(60) == 0 and "w0\n" in second.log


def test_a_wrong_address_key_or_model_is_said_once(live_api):
    for settings, flags, cause in [
        ({"server": f"127.0.0.1:{free_port()}"}, [], "does not answer"),
        ({"server": "ftp://host"}, [], "looks like http://"),
        ({"server": live_api.url}, [], "Send a valid key"),
        ({"server": live_api.url, "api_key": live_api.key}, ["--model", "huge"], "Choose from: base"),
    ]:
        done = stenopool("transcribe", media.SAMPLE.parent, *flags, **settings)
        assert (done.returncode, done.stderr.count("error:"), cause in done.stderr) == (1, 1, True), (
            done.stderr
        )


def test_a_group_takes_the_server_before_its_command_too(idle_fleet):
    job = idle_fleet.manual_worker.prepared(1)
    idle_fleet.manual_worker.finish()
    assert stenopool("jobs", "--server", idle_fleet.api.url, "transcript", job, "-f", "txt").stdout == "w0\n"


def test_jobs_are_listed_shown_watched_and_steered(idle_fleet, tmp_path):
    def jobs(*words):
        return stenopool("jobs", *words, "--server", idle_fleet.api.url)

    manual_worker, job = idle_fleet.manual_worker, idle_fleet.manual_worker.prepared(2)
    other = idle_fleet.api.post("/v1/jobs", files={"file": ("[bold]x.mp3", b"a")}).json()["id"]
    manual_worker.commit(manual_worker.claim())
    assert re.search(rf"{other} +queued .*\[bold\]x.mp3 *\n{job} +running +50% +0:00:20", jobs().stdout)
    assert json.loads(jobs("list", "--state", "running", "--json").stdout)["id"] == job
    assert "Waiting for No worker serves the model base." in jobs("show", job).stdout
    with Process([*COMMAND, "jobs", "watch", job], environment(server=idle_fleet.api.url), tmp_path) as watch:
        watch.wait_for("[0:00:01] w0")
        manual_worker.finish()
        assert eventually(lambda: watch.poll() is not None) and watch.wait() == 0
    assert "[0:00:11] w1" in watch.log
    done = jobs("cancel", job, other)
    assert (done.returncode, done.stdout) == (
        1,
        f"{other} cancelled\n",
    ) and "already succeeded" in done.stderr
    assert (jobs("watch", other).returncode, jobs("retry", other).stdout) == (1, f"{other} queued again\n")
    assert (jobs("delete", job, other).returncode, jobs().stderr) == (0, "There are no jobs.\n")
