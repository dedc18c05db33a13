import json
import shutil
import signal
import sqlite3
import sys
from contextlib import closing

import pytest

from rig import media
from rig.fault_run.faults import full_disk
from rig.processes import COMMAND, Process, environment, stenopool
from rig.scoring.words import score_text
from rig.servers import eventually
from stenopool_cli.transcribe.output_folder import RECORD_NAME

pytestmark = pytest.mark.usefixtures("base")


def files_in(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and file.name != RECORD_NAME)
    return sorted(str(file.relative_to(folder)) for file in files)


def test_one_result_goes_to_standard_output_and_nothing_stays_in_home(tmp_path):
    done = stenopool("transcribe", media.SAMPLE, "--model", "base", home=tmp_path)
    assert done.returncode == 0, done.stderr
    assert score_text(media.lines().text, done.stdout).wer < 3
    assert files_in(tmp_path) == []


def test_a_bad_file_is_named_the_others_go_on_and_no_output_overwrites_another(tmp_path):
    for number, name in enumerate(["in/call.wav", "in/call.flac", "in/deep/call.wav", "other/call.wav"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        media.write(tmp_path / name, media.lines(number, number + 1))
    (tmp_path / "in/broken.mp3").write_text("<html>Not found</html>")
    (tmp_path / "in/notes.TXT").write_text("No recording.")
    flags = ["--model", "base", "-f", "text", "-f", "SRT", "-o", "out"]
    done = stenopool("transcribe", "in", "other/call.wav", "gone.wav", *flags, cwd=tmp_path)
    assert done.returncode == 1
    assert "in/broken.mp3: The file cannot be read as audio or video: it is text" in done.stderr
    assert "gone.wav: No such file or directory" in done.stderr
    assert "notes" not in done.stderr
    stems = ["call", "call.flac", "deep/call", "other/call"]
    assert files_in(tmp_path / "out") == sorted(f"{stem}.{end}" for stem in stems for end in ("txt", "srt"))
    for stem, word in zip(stems, ["weekly", "bridge", "lighthouse", "seals"], strict=True):
        assert word in (tmp_path / "out" / f"{stem}.txt").read_text()


def test_a_file_that_needs_seeking_may_come_from_standard_input(tmp_path):
    content = media.write(tmp_path / "talk.m4a", media.lines(0, 1)).read_bytes()
    flags = [
        "--model",
        "base",
        "-f",
        "json",
        "--language",
        "en-GB",
        "--timestamps",
        "segment",
        "--beam-size",
        2,
    ]
    done = stenopool("transcribe", "-", *flags, stdin=content, home=tmp_path / "home")
    (segment,) = json.loads(done.stdout)["segments"]
    assert (segment["text"][:12], segment["words"], files_in(tmp_path / "home")) == ("Good morning", [], [])


def published(ledger_file):
    with closing(sqlite3.connect(ledger_file)) as ledger:
        return ledger.execute("SELECT id FROM segments").fetchall()


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_goes_on_where_it_stopped(tmp_path, interruption):
    home, talk = tmp_path / "home", media.write(tmp_path / "talk.flac", media.lines(), repeats=5)
    command = [*COMMAND, "transcribe", talk, "--model", "base", "--language", "en", "-o", tmp_path / "out"]
    with Process(command, environment(home=home, batch_size=1), tmp_path) as first:
        ledger_file = eventually(lambda: next(home.glob("runs/*/ledger.sqlite"), None))
        eventually(lambda: published(ledger_file), errors=sqlite3.OperationalError)
        first.send_signal(interruption)
        assert first.wait(60) != 0
    assert "Traceback" not in first.log
    with closing(sqlite3.connect(ledger_file)) as ledger, ledger:
        ledger.execute("UPDATE segments SET text = 'Kept from the first run.' WHERE id = 1")
    with Process(command, environment(home=home), tmp_path) as second:
        assert second.wait(300) == 0, second.log
    kept, _, rest = (tmp_path / "out" / "talk.txt").read_text().partition(" The old")
    assert (kept, files_in(home)) == ("Kept from the first run.", [])
    assert score_text(media.lines(1).text + 4 * f" {media.lines().text}", f"The old {rest}").wer < 3


@pytest.mark.skipif(sys.platform != "linux", reason="it limits another process, as only Linux can")
def test_a_full_disk_is_named_once_and_the_run_goes_on_when_there_is_room(tmp_path):
    command = [*COMMAND, "transcribe", media.SAMPLE, "--model", "base"]
    with Process(command, environment(home=tmp_path / "home"), tmp_path) as run:
        with full_disk(run, room=10**6):
            run.wait_for("warning: The storage folder failed")
        assert run.wait(120) == 0 and "weekly report" in run.log and run.log.count("warning") == 1


@pytest.mark.parametrize(
    ("flags", "settings", "cause"),
    [
        (["--language", "Klingon"], {}, "not one of Whisper's languages"),
        (["--model", "huge"], {}, "none of tiny, base"),
        (["--model", "turbo", "--task", "translate"], {}, "cannot translate"),
        (["--model", "base", "--prompt", "Xqzv " * 100], {}, "Shorten the prompt"),
        (["--output-dir", media.SAMPLE], {}, "Cannot write"),
        ([], {"lease_seconds": "soon"}, "STENOPOOL_LEASE_SECONDS"),
    ],
)
def test_a_mistake_gets_one_line_with_its_cause(flags, settings, cause):
    done = stenopool("transcribe", media.SAMPLE, *flags, **settings)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert cause in done.stderr


def test_a_source_may_be_in_s3_or_at_an_address(s3, tmp_path):
    bucket = s3.new_bucket()
    for name, line in [("a #1?.m4a", 0), ("b.m4a", 1)]:
        s3.client.upload_file(media.write(tmp_path / "talk.m4a", media.lines(line, line + 1)), bucket, name)
    address = s3.client.generate_presigned_url("get_object", {"Bucket": bucket, "Key": "b.m4a"})
    done = stenopool("transcribe", f"s3://{bucket}/a #1?.m4a", address, "--model", "base", "-o", tmp_path)
    assert done.returncode == 0, done.stderr
    assert "weekly" in (tmp_path / "a #1?.txt").read_text()
    assert "bridge" in (tmp_path / "b.txt").read_text()


def test_copies_of_one_recording_each_get_their_output(tmp_path):
    shutil.copy(media.write(tmp_path / "a.wav", media.lines(0, 1)), tmp_path / "b.wav")
    (tmp_path / "c.wav").symlink_to("a.wav")
    done = stenopool("transcribe", tmp_path, "--model", "base", "-f", "text", "-o", tmp_path / "out")
    assert (done.returncode, files_in(tmp_path / "out")) == (0, ["a.txt", "b.txt", "c.txt"])


def test_an_address_is_fetched_through_the_users_proxy_and_a_bad_one_is_named(web_server, monkeypatch):
    """Only a request through the proxy names the whole address, and only that is served."""
    origin = web_server.url
    web_server.serve(f"{origin}/a.mp3", "/moved.mp3")
    web_server.serve(f"{origin}/moved.mp3", media.SPANISH_SAMPLE.read_bytes())
    monkeypatch.setenv("http_proxy", web_server.url)
    monkeypatch.setenv("no_proxy", "elsewhere.example")
    addresses = [f"{origin}/{name}.mp3?sig=secret" for name in "ab"]
    done = stenopool("transcribe", *addresses, "--model", "base")
    assert done.returncode == 1 and "niños" in done.stdout
    assert "b.mp3 answers with status 404" in done.stderr and "secret" not in done.stderr
