"""`-o` may name one file, whose extension gives the format."""

import json
from pathlib import Path

import pandas
import pytest

from rig import media
from rig.processes import stenopool
from rig.written import transcript_of
from stenopool.formats import FORMATS, Style
from stenopool.saved import load_transcript
from stenopool_cli.transcribe.output_folder import RECORD_NAME


@pytest.fixture
def saved(command):
    Path("a.json").write_text(transcript_of("Good morning.", "Hello.").render("json"))
    return "a.json"


@pytest.fixture
def talk(command):
    return media.write(Path("talk.wav"), media.lines(0, 1))


def names_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


@pytest.mark.parametrize("case", [str.lower, str.upper])
@pytest.mark.parametrize("name", FORMATS)
def test_each_extension_gives_its_format_in_that_very_file(command, saved, name, case):
    file = Path("new", case(f"v1.2.{FORMATS[name].extension}"))
    command("render", saved, "-o", file)
    assert file.read_bytes() == FORMATS[name].content(load_transcript(saved), Style())
    assert names_in("new") == [RECORD_NAME, file.name]


@pytest.mark.parametrize("output", ["there.srt", "new.srt/", "new.v2", ".srt"])
def test_an_existing_folder_a_trailing_slash_or_another_extension_means_a_folder(command, saved, output):
    Path("there.srt").mkdir()
    command("render", saved, "-o", output)
    assert names_in(output) == [RECORD_NAME, "a.txt"]


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["transcribe", "a.wav", "b.wav"], "Give a folder: -o out -f srt"),
        (["transcribe", "."], "Give a folder"),
        (["transcribe", "s3://calls", "--server", "http://127.0.0.1:9"], "Give a folder"),
        (["transcribe", "--manifest", "a.json"], "Give a folder"),
        (["render", "."], "Give a folder"),
        (["transcribe", "a.wav", "-f", "srt", "-f", "txt"], "Leave -f out, end the name in .txt"),
        (["render", "a.json", "-f", "verbose_json"], "end the name in .verbose.json"),
    ],
)
def test_several_recordings_or_another_format_are_refused_with_the_remedy(command, saved, arguments, remedy):
    refusal = command(*arguments, "-o", "out.srt", status=2).stderr
    assert remedy in " ".join(refusal.replace("│", "").split())
    assert names_in(".") == [saved]


def test_a_parquet_file_takes_several_recordings(command, saved):
    Path("b.json").write_text(transcript_of("Goodbye.").render("json"))
    command("render", saved, "b.json", "-o", "tables/all.parquet")
    assert list(pandas.read_parquet("tables/all.parquet").text) == ["Good morning.", "Hello.", "Goodbye."]
    assert names_in("tables") == [RECORD_NAME, "all.parquet"]


def test_a_second_run_loads_no_model_even_for_another_file(command, talk):
    command("transcribe", talk, "-o", "out/Talk.SRT", "-f", "srt")
    assert "Skipped 1 of 1" in command("transcribe", talk, "-o", "out/Talk.SRT").stderr
    command("transcribe", talk, "-o", "out/other.vtt")
    assert command.loaded == [] and "Good morning" in Path("out/other.vtt").read_text()
    assert names_in("out") == [RECORD_NAME, "Talk.SRT", "other.vtt"]


def test_a_transcript_is_rendered_to_a_file_beside_another_of_its_recording(command, talk):
    command("transcribe", talk, "-o", "talk.srt")
    command("transcribe", talk, "-o", "out", "-f", "json")
    for words in ("Good day", "Good evening"):
        command("edit", "set-text", "out/talk.json", "1", words)
        command("render", "out/talk.json", "-o", "talk.txt")
        assert Path("talk.txt").read_text().startswith(words)


def test_a_rendered_transcript_replaces_no_file_that_a_transcription_wrote(command, talk):
    command("transcribe", talk, "-o", "talk.srt")
    command("transcribe", talk, "-o", "out", "-f", "json", "--end", "2")
    assert "--overwrite replaces it" in command("render", "out/talk.json", "-o", "talk.srt", status=1).stderr


def test_a_name_that_another_recording_has_in_the_table_is_refused_clearly(command, talk):
    command("transcribe", talk, "-o", ".", "-f", "parquet")
    other = media.write(Path("other.wav"), media.lines(1, 2))
    assert "Choose another name" in command("transcribe", other, "-o", "talk.srt", status=1).stderr


def test_another_recording_replaces_a_named_file_only_if_it_is_overwritten(command, talk):
    command("transcribe", talk, "-o", "out.txt")
    other = ["transcribe", media.write(Path("other.wav"), media.lines(1, 2)), "-o", "out.txt"]
    assert "is of another recording" in command(*other, status=1).stderr
    command(*other, "--overwrite")
    assert "bridge" in Path("out.txt").read_text()


def test_a_foreign_file_is_refused_before_any_work_unless_overwritten(command, talk):
    Path("out.srt").write_text("By hand.")
    assert "--overwrite" in command("transcribe", talk, "-o", "out.srt", status=1).stderr
    assert (command.loaded, Path("out.srt").read_text()) == ([], "By hand.")
    command("transcribe", talk, "-o", "out.srt", "--overwrite")
    assert "Good morning" in Path("out.srt").read_text()


def test_an_edited_file_is_kept_unless_overwritten(command, talk):
    command("transcribe", talk, "-o", "out.srt")
    Path("out.srt").write_text("Corrected.")
    assert "out.srt was changed" in command("transcribe", talk, "-o", "out.srt").stderr
    assert Path("out.srt").read_text() == "Corrected."
    command("transcribe", talk, "-o", "out.srt", "--overwrite")
    assert "Good morning" in Path("out.srt").read_text()


def test_redacted_audio_takes_the_name_of_the_file(command, talk):
    command("transcribe", talk, "-o", "out/safe.verbose.json", "--redact-terms", "weekly", "--redacted-audio")
    assert names_in("out") == [RECORD_NAME, "safe.redacted.wav", "safe.verbose.json"]


def test_standard_input_reaches_the_file_through_a_server(live_api, tmp_path):
    content = media.write(tmp_path / "talk.wav", media.lines(0, 1)).read_bytes()
    flags = ["-o", tmp_path / "out/said.json", "--server", live_api.url]
    done = stenopool("transcribe", "-", *flags, stdin=content, api_key=live_api.key, home=tmp_path / "home")
    assert (done.returncode, done.stdout, names_in(tmp_path / "out")) == (0, "", [RECORD_NAME, "said.json"])
    assert json.loads((tmp_path / "out/said.json").read_text())["text"].startswith("Good morning")


def test_txt_is_another_name_for_text(command, saved, talk):
    assert command("render", saved, "-f", "TXT", "-f", "text").stdout == command("render", saved).stdout
    assert command("transcribe", talk, "-f", "txt").stdout.startswith("Good morning")
