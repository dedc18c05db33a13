"""Each how-to's commands run as they are written, and give its reader's deliverable."""

import re
import shlex
from pathlib import Path

import docx
import pandas
import pytest
import srt

from rig import media
from rig.servers import REPOSITORY
from stenopool_cli.console.models import load_engine_with_progress


@pytest.fixture
def follow(command, capsys):
    """Give a function that runs a page's blocks and returns what they print. test_install.py installs."""

    def run(page):
        printed = ""
        text = (REPOSITORY / "docs/how-to" / page).read_text("utf-8")
        for before, language, code in re.findall(r"(.*?)```(\w+)\n(.*?)```", text, re.DOTALL):
            if language == "python":
                exec(code, {})
                printed += capsys.readouterr().out
            elif language != "sh":
                Path(re.search(rf"`(\w+\.{language})`", before)[1]).write_text(code)
            elif code != "pip install .\n":
                program, *arguments = shlex.split(code)
                assert program == "stenopool"
                printed += command(*arguments).stdout
        return printed

    return run


def test_a_researcher_gets_word_files_and_finds_a_quotation(follow, speaker_models, monkeypatch):
    monkeypatch.setenv("STENOPOOL_EMBEDDING_MODEL", str(media.EMBEDDING_MODEL))
    Path("interviews").mkdir()
    media.write(Path("interviews/ada.m4a"), media.lines(0, 2))
    assert re.fullmatch(r"transcripts/ada.json \[00:00:0\d\] A: The old bridge .*\n", follow("interviews.md"))
    assert docx.Document("transcripts/ada.docx").paragraphs[2].text.startswith("00:00:00\tA: Good morning")
    assert Path("transcripts/ada.txt").read_text().startswith("[00:00:00] A: Good morning")


def test_a_subtitler_gets_cues_on_the_timelines_clock(follow):
    media.write_video(Path("film.mp4"), media.lines(0, 4))
    follow("subtitles.md")
    (bridge,) = (cue for cue in srt.parse(Path("subs/film.srt").read_text()) if "bridge" in cue.content)
    said = media.utterances()[1][0] - media.utterances()[0][0] + 0.3
    assert bridge.start.total_seconds() == pytest.approx(36_000 + said, abs=0.3)
    assert "<u>bridge</u>" in Path("subs/film.vtt").read_text()


def test_a_call_analyst_gets_a_table_with_the_logs_columns(follow):
    Path("calls").mkdir()
    media.write(Path("calls/0001.wav"), media.lines(0, 1), media.silence(5) + media.lines(1, 2))
    assert re.search(r"billing +│ Caller", follow("calls.md"))
    assert list(pandas.read_parquet("out/transcripts.parquet").speaker.unique()) == ["Agent", "Caller"]


def test_a_speech_engineer_compares_two_models(follow, tiny, monkeypatch):
    monkeypatch.setattr("stenopool_cli.transcribe.local.load_engine_with_progress", load_engine_with_progress)
    Path("samples").symlink_to(REPOSITORY / "samples")
    printed = follow("models.md")
    assert [name for name, _ in re.findall(r"^(\w+) +1 +(\d|1\d)\.\d+%", printed, re.MULTILINE)] == [
        "tiny",
        "base",
    ]
    assert '{"system":"runs/base","wer":' in printed
