"""A second run never destroys the first one's result."""

import json
from pathlib import Path

import pytest
from pyarrow import parquet

from rig import media
from rig.command import Command


@pytest.fixture
def command(engine, monkeypatch, tmp_path):
    for month, line in [("jan", 0), ("feb", 1)]:
        (tmp_path / month).mkdir()
        media.write(tmp_path / month / "call.wav", media.lines(line, line + 1))
    run = Command(engine, monkeypatch, tmp_path)
    return lambda *flags, **how: run("transcribe", "--language", "en", *flags, **how)


def files(folder="out"):
    return sorted(str(file.relative_to(folder)) for file in Path(folder).rglob("[!.]*") if file.is_file())


def sources_in_table():
    return list(dict.fromkeys(parquet.read_table("out/transcripts.parquet")["source"].to_pylist()))


def test_another_recording_of_the_same_name_gets_outputs_of_its_own(command):
    for month in ("jan", "feb"):
        command(f"{month}/call.wav", "-o", "out", "-f", "txt")
    assert files() == ["call.txt", "feb/call.txt"] and "weekly" in Path("out/call.txt").read_text()
    assert "Skipped 1 of 1" in command("feb/call.wav", "-o", "out", "-f", "txt").stderr


@pytest.mark.parametrize(
    ("flags", "name"), [(["--task", "translate"], "call.translated.txt"), (["--end", "2"], "call.0-2.txt")]
)
def test_another_task_or_part_gets_outputs_of_its_own(command, flags, name):
    command("jan/call.wav", "-o", "out", "-f", "txt")
    command("jan/call.wav", "-o", "out", "-f", "txt", *flags)
    assert files() == sorted(["call.txt", name])


def test_outputs_whose_record_names_no_owner_are_kept_too(command):
    command("jan/call.wav", "-o", "out", "-f", "txt")
    record = Path("out/.stenopool-written")
    record.write_text("\n".join(line for line in record.read_text().splitlines() if '"owner"' not in line))
    command("feb/call.wav", "-o", "out", "-f", "txt")
    command("jan/call.wav", "-o", "out", "-f", "txt", "--verbatim")
    assert files() == ["call.txt", "feb/call.txt"] and "weekly" in Path("out/call.txt").read_text()


def test_a_table_keeps_the_rows_of_earlier_runs_and_has_each_recording_once(command):
    for month in ("jan", "feb"):
        command(f"{month}/call.wav", "-o", "out", "-f", "parquet")
    rows = parquet.read_table("out/transcripts.parquet").num_rows
    command("jan/call.wav", "-o", "out", "-f", "parquet", "--redo")
    assert sources_in_table() == ["feb/call.wav", "jan/call.wav"]
    assert parquet.read_table("out/transcripts.parquet").num_rows == rows


@pytest.mark.parametrize("sources", [["jan"], ["jan/call.wav", "jan/call.redacted.wav"]])
def test_redacted_audio_does_not_become_an_input(command, sources):
    flags = ["-o", "jan", "--redact-terms", "weekly", "--redacted-audio"]
    command("jan", *flags)
    assert "Skipped 1 of 1" in command(*sources, *flags).stderr


@pytest.mark.parametrize("flags", [["--verbatim"], ["--redo"]])
def test_a_run_that_would_lose_corrections_stops(command, flags):
    command("jan/call.wav", "-o", "out")
    saved = json.loads(Path("out/call.json").read_text())
    saved["segments"][0]["text"] = "Corrected."
    Path("out/call.json").write_text(json.dumps(saved))
    command("jan/call.wav", "-o", "out")
    assert "has corrections" in command("jan/call.wav", "-o", "out", "-f", "txt", *flags, status=1).stderr
    assert Path("out/call.txt").read_text().startswith("Corrected.")


@pytest.mark.parametrize("name", ["txt", "parquet"])
def test_a_plain_run_does_not_replace_a_redacted_one(command, name):
    command("jan/call.wav", "-o", "out", "-f", name, "--redact-terms", "weekly")
    before = {file: Path("out", file).read_bytes() for file in files()}
    assert "is redacted" in command("jan/call.wav", "-o", "out", "-f", name, status=1).stderr
    assert {file: Path("out", file).read_bytes() for file in files()} == before


def test_a_run_that_redacts_names_every_plain_file_of_the_recording(command):
    command("jan/call.wav", "-o", "out", "-f", "srt", "-f", "parquet")
    command("jan/call.wav", "-o", "out", "-f", "txt", "--task", "translate")
    for _ in range(2):
        errors = command(
            "jan/call.wav", "-o", "out", "-f", "txt", "--redact-terms", "weekly", status=1
        ).stderr
        assert all(name in errors for name in ("call.srt", "call.translated.txt", "transcripts.parquet"))
