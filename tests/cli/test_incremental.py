"""A second run does only what is new, and never overwrites someone's own work."""

import gzip
import json
from pathlib import Path

import pandas

from rig import media


def recordings(*names):
    Path("in").mkdir(exist_ok=True)
    for number, name in enumerate(names):
        media.write(Path("in", name), media.lines(number, number + 1))


def test_a_second_run_loads_no_model_even_for_a_new_format(command):
    recordings("a.wav", "b.wav")
    command("transcribe", "in", "-o", "out", "-f", "srt")
    written = Path("out/a.srt").stat().st_mtime_ns
    assert "Skipped 2 of 2" in command("transcribe", "in", "-o", "out", "-f", "srt").stderr
    assert (command.loaded, Path("out/a.srt").stat().st_mtime_ns) == ([], written)
    command("transcribe", "in", "-o", "out", "-f", "srt", "-f", "docx", "-f", "parquet", "--line-width", 12)
    assert (
        command.loaded == [] and Path("out/b.docx").exists() and "\nThe old" in Path("out/b.srt").read_text()
    )
    assert max(map(len, Path("out/a.srt").read_text().splitlines()[2:4])) <= 12
    assert list(pandas.read_parquet("out/transcripts.parquet").source) == ["in/a.wav", "in/b.wav"]
    assert "weekly" not in Path("out/.stenopool-written").read_text()
    media.write(Path("in/b.wav"), media.lines(2, 3))
    assert "Transcribed 1 of 1" in command("transcribe", "in", "-o", "out", "-f", "srt").stderr
    assert "lighthouse" in Path("out/b.srt").read_text()
    assert (
        "Transcribed 1 of 1" in command("transcribe", "in/a.wav", "-o", "out", "-f", "srt", "--redo").stderr
    )


def test_a_changed_or_foreign_file_is_kept_unless_overwritten(command):
    recordings("a.wav")
    Path("out").mkdir()
    Path("out/a.srt").write_text("By hand.")
    run = ["transcribe", "in", "-o", "out", "-f", "json", "-f", "text", "-f", "srt"]
    assert "out/a.srt was changed, or not written" in command(*run).stderr
    Path("out/a.txt").write_text("Corrected.")
    Path("out/a.json").write_text(Path("out/a.json").read_text().replace('"text":"Good', '"text":"Fine'))
    assert "out/a.json and 2 more" in command(*run, "-f", "vtt").stderr and command.loaded == []
    assert "Fine morning" in Path("out/a.vtt").read_text()
    command("render", "out", "-f", "json", "-f", "tsv", "-o", "out", "--overwrite")
    Path("out/a.json").write_text(Path("out/a.json").read_text().replace('"text":"Fine', '"text":"Nice'))
    command(*run, "-f", "vtt")
    assert command.loaded == [] and "Nice morning" in Path("out/a.vtt").read_text()
    refused = command(*run, "--redact-terms", "weekly", status=1).stderr
    assert "a.json has corrections" in refused
    Path("out/a.json").rename("corrected.json")
    only_new = command("transcribe", "in", "-o", "out", "-f", "docx", "--redact-terms", "morning", status=1)
    assert "out/a.vtt is from before this redaction" in only_new.stderr
    assert [Path(f"out/a.{end}").read_text() for end in ("txt", "srt")] == ["Corrected.", "By hand."]
    command(*run, "--overwrite")
    assert all("Good morning" in Path(f"out/a.{end}").read_text() for end in ("txt", "srt", "json"))


def test_a_nemo_manifest_is_transcribed_in_parts_and_scored(command):
    Path("set/audio").mkdir(parents=True)
    Path("set/audio/h.mp3").symlink_to(media.SAMPLE)
    said = media.utterances()[1:3]
    rows = [
        {
            "audio_filepath": "audio/h.mp3",
            "offset": round(start - 0.2, 1),
            "duration": round(end - start + 0.4, 1),
            "text": text,
        }
        for start, end, text in said
    ]
    Path("set/dev.json.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, rows)).encode()))
    command("transcribe", "--manifest", "set/dev.json.gz", "-o", "out", "-f", "json", "-f", "parquet")
    table = pandas.read_parquet("out/transcripts.parquet")
    assert [json.loads(text) for text in table.metadata] == [
        {k: row[k] for k in list(row)[1:]} for row in rows
    ]
    assert all(abs(heard - start) < 0.3 for heard, (start, _, _) in zip(table.start, said, strict=True))
    stems = [f"h.{row['offset']:g}-{row['offset'] + row['duration']:g}" for row in rows]
    assert {file.stem for file in Path("out").glob("*.json")} == set(stems)
    scored = json.loads(command("evaluate", "out", "--json").stdout)
    assert len(scored["files"]) == 2 and scored["wer"] < 0.1 and scored["words"] > 15


def test_several_recordings_as_json_give_a_line_each_and_two_models_are_refused(command):
    recordings("a.wav", "b.wav")
    lines = command("transcribe", "in", "-f", "json").stdout.splitlines()
    assert sorted(json.loads(line)["source"] for line in lines) == ["in/a.wav", "in/b.wav"]
    assert (
        "stenopool evaluate" in command("transcribe", "in", "--model", "a", "--model", "b", status=1).stderr
    )
    assert "needs --output-dir" in command("transcribe", "in", "-f", "docx", status=2).stderr
    assert command("--version").stdout.startswith("stenopool 0.")
