"""Each how-to's commands run as they are written, and give its reader's deliverable."""

import re
import shlex
from pathlib import Path

import docx
import pandas
import pytest
import srt

from rig import media, scripted_chat
from rig.servers import REPOSITORY
from stenopool_cli.console.models import load_engine_with_progress


@pytest.fixture
def follow(command, capsys):
    """Give a function that runs the blocks of a page, or of one section, and returns what they print."""

    def run(page, heading=""):
        printed = ""
        text = (REPOSITORY / "docs/how-to" / page).read_text("utf-8")
        text = text.partition(f"## {heading}")[2].partition("\n## ")[0] if heading else text
        for before, language, code in re.findall(r"(.*?)```(\w+)\n(.*?)```", text, re.DOTALL):
            if language == "python":
                exec(code, {})
                printed += capsys.readouterr().out
            elif language != "sh":
                Path(re.search(rf"`(\w+\.{language})`", before)[1]).write_text(code)
            else:
                program, *arguments = shlex.split(code)
                assert program == "stenopool"
                printed += command(*arguments).stdout
        return printed

    return run


def test_a_researcher_gets_word_files_and_finds_a_quotation(follow, speaker_models, monkeypatch):
    monkeypatch.setenv("STENOPOOL_EMBEDDING_MODEL", str(media.EMBEDDING_MODEL))
    Path("interviews").mkdir()
    media.write(Path("interviews/ada.m4a"), media.lines(0, 2))
    assert re.search(
        r"transcripts/ada.json \[00:00:0\d\] Interviewer: The old bridge", follow("interviews.md")
    )
    first = docx.Document("transcripts/ada.docx").paragraphs[2].text
    assert first.startswith("00:00:00\tInterviewer: Good morning")
    for name in ("txt", "eaf", "TextGrid"):
        assert "Interviewer" in Path(f"transcripts/ada.{name}").read_text()


def test_a_subtitler_gets_cues_on_the_timelines_clock(follow):
    media.write_video(Path("film.mp4"), media.lines(0, 4))
    follow("subtitles.md")
    (bridge,) = (cue for cue in srt.parse(Path("subs/film.srt").read_text()) if "bridge" in cue.content)
    said = media.utterances()[1][0] - media.utterances()[0][0] + 0.3
    assert bridge.start.total_seconds() == pytest.approx(36_000 + said, abs=0.3)
    (retimed,) = (cue for cue in srt.parse(Path("retimed.srt").read_text()) if "bridge" in cue.content)
    assert retimed.content == bridge.content and retimed.start.total_seconds() == pytest.approx(said, abs=0.3)


def test_a_call_analyst_gets_a_table_with_the_logs_columns(follow):
    Path("calls").mkdir()
    media.write(Path("calls/0001.wav"), media.lines(0, 1), media.silence(5) + media.lines(1, 2))
    assert re.search(r"billing +│ Caller", follow("calls.md", "On one machine"))
    assert list(pandas.read_parquet("out/transcripts.parquet").speaker.unique()) == ["Agent", "Caller"]


def test_a_call_analyst_gets_a_table_of_answers_from_a_bucket(
    follow, new_fleet, s3, web_server, base, monkeypatch
):
    web_server.serve(scripted_chat.PATH, scripted_chat.fitting)
    s3.client.create_bucket(Bucket="recordings")
    call = media.write(Path("call.wav"), media.lines(0, 1), media.silence(5) + media.lines(1, 2))
    s3.client.put_object(Bucket="recordings", Key="calls/0001.wav", Body=call.read_bytes())
    fleet = new_fleet(models="base", source_buckets="recordings", llm_url=web_server.url)
    fleet.add_workers(1)
    monkeypatch.setenv("STENOPOOL_SERVER", fleet.api.url)
    follow("calls.md", "On a server")
    table = pandas.read_parquet("answers.parquet")
    assert table.fee.all() and "Good morning" in table.reason[0] and "Good morning" in table.summary[0]


def test_a_speech_engineer_compares_two_models(follow, tiny, monkeypatch):
    monkeypatch.setattr("stenopool_cli.transcribe.local.load_engine_with_progress", load_engine_with_progress)
    Path("samples").symlink_to(REPOSITORY / "samples")
    printed = follow("models.md")
    assert [name for name, _ in re.findall(r"^(\w+) +1 +(\d|1\d)\.\d+%", printed, re.MULTILINE)] == [
        "tiny",
        "base",
    ]
    assert '{"system":"runs/base","wer":' in printed
