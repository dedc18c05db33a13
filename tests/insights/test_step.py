"""The insights step runs against a chat server whose replies and faults are scripted."""

import json
from pathlib import Path

import pytest
import srt

from rig.command import Command
from rig.replies import refusal
from rig.scripted_chat import PATH, fitting, saying, send, with_context
from rig.written import finished_job, transcript_of, whole_database
from stenopool.edits import Redact, RenameSpeaker, SetSpeaker, SetText
from stenopool.errors import StenopoolError
from stenopool.options import parse_options

LINES = ["The fee is low,", "says Moreno.", "Thank you."]
FEE = {"fee": {"type": "boolean", "description": "Was the fee stated?"}}


def causes(transcript):
    return [warning.message for warning in transcript.warnings if warning.code == "insights_missing"]


def test_an_answer_follows_its_schema_and_cites_only_segments_that_exist(read):
    answer = read(*LINES, questions=FEE).insights.answers["fee"]
    assert (answer.value, answer.segments, answer.revision) == (True, [1], 0)


def test_chapters_cover_the_transcript_with_their_times(read):
    chapters = read(*LINES, chapters=True).insights.chapters
    assert [(one.segments, one.start, one.end) for one in chapters] == [([1, 2], 1, 11.5), ([3], 21, 21.5)]


def test_a_translation_has_each_sentences_times_and_speaker(client, manual_worker, ledger, work):
    job_id = finished_job(manual_worker, *LINES[1:], translate_to=["de"])
    work()
    ledger.edits.append(
        job_id, 0, [SetSpeaker(segment=1, speaker="A"), RenameSpeaker(speaker="A", name="Ada")]
    )
    own, german = (
        client.get(f"/v1/jobs/{job_id}/transcript?format=srt{more}").text for more in ("", "&language=de")
    )
    assert german == own.replace("says Moreno", "SAYS MORENO").replace("Thank you", "THANK YOU") != own


def test_a_sentence_of_two_segments_is_translated_whole_with_its_neighbours_in_view(
    chat, web_server, tmp_path, monkeypatch
):
    command, lines = Command(None, monkeypatch, tmp_path), [f"Line {number}." for number in range(13)]
    monkeypatch.setenv("STENOPOOL_LLM_URL", web_server.url)
    saved = json.loads(transcript_of("One half,", "and the other.", *lines).render("json"))
    saved["segments"][1]["speaker"] = "Ada"
    Path("talk.json").write_text(json.dumps(saved))
    command("insights", "talk.json", "--translate-to", "German")
    first, second = (json.loads(request.body)["messages"][-1]["content"] for request in chat.sent)
    assert "[1] One half, and the other." in first and "(context) Line 10." in second
    command("render", "talk.json", "-f", "srt", "-o", "out")
    assert next(srt.parse(Path("out/talk.de.srt").read_text())).content == "Ada: ONE HALF, AND THE OTHER."


def test_a_translation_of_changed_words_is_refused_until_just_those_are_translated_again(
    client, read, ledger, work, chat
):
    place = f"/v1/jobs/{(job_id := read(*LINES, translate_to=['de']).job_id)}"
    ledger.edits.append(job_id, 0, [SetText(segment=3, text="Goodbye.")])
    assert refusal(client.get(f"{place}/transcript?language=de"))[:2] == (409, "translation_stale")
    assert client.post(f"{place}/insights").json()["insights_pending"]
    work()
    assert client.get(f"{place}/transcript?language=de").json()["text"].endswith("GOODBYE.")
    assert b"[2]" not in chat.sent[-1].body


def test_a_busy_server_is_waited_for(read, chat):
    chat(*[lambda handler: send(handler, 429, {}, Retry_After=0)] * 8, fitting)
    assert read(*LINES, summary=True).insights.summary.text == LINES[0]


def test_a_transcript_that_the_context_cannot_hold_is_read_in_parts(read, chat):
    chat(with_context(1400))
    lines = [f"This is the sentence with the number {number}." for number in range(40)]
    made = read(*lines, summary=True, chapters=True).insights
    assert made.summary.segments == [1] and made.chapters[-1].segments[-1] == 40
    assert all(any(line.encode() in one.body for one in chat.sent if len(one.body) <= 1400) for line in lines)


def test_a_translation_that_is_cut_off_is_asked_for_in_smaller_parts(read, chat):
    chat(*[saying('{"1": "DIE', "length")] * 2, fitting)
    assert read(*LINES, translate_to=["de"]).render(language="de").split() == " ".join(LINES).upper().split()


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (500, "status 500"),
        (401, "status 401"),
        (b"<html>", "not what was asked for"),
        (saying("Sure!"), "not what was asked for"),
        (saying({"answer": "maybe", "lines": []}), "not what was asked for"),
        (saying('{"answer": true, "lines": []}', "length"), "cut off"),
        (with_context(10), "context is too small"),
    ],
)
def test_the_transcript_is_delivered_with_a_warning_if_no_good_reply_comes(read, chat, reply, cause):
    chat(reply)
    transcript = read(*LINES, questions=FEE)
    (message,) = causes(transcript)
    assert "answer to fee" in message and cause in message and transcript.text == " ".join(LINES)


def test_a_server_that_hangs_is_given_up_on(read, web_server):
    web_server.hang(PATH)
    assert "more than 0.05 s" in causes(read(*LINES, summary=True, settings={"llm_timeout_seconds": 0.05}))[0]


def test_asking_again_makes_only_what_was_missing_and_ends_the_warning(read, chat, client, work, ledger):
    chat(fitting, 500)
    job_id = read(*LINES, summary=True, questions=FEE).job_id
    chat(fitting)
    chat.sent.clear()
    client.post(f"/v1/jobs/{job_id}/insights").raise_for_status()
    work()
    transcript = ledger.job_queries.transcript(job_id)
    assert transcript.insights.answers["fee"].value and not transcript.warnings and len(chat.sent) == 1


def test_a_redaction_erases_every_insight_at_once_and_they_are_made_again_without_the_word(
    read, ledger, work, chat
):
    job_id = read("Moreno pays.", summary=True, translate_to=["de"]).job_id
    ledger.edits.append(job_id, 0, [Redact(find="Moreno")])
    assert "moreno" not in whole_database(ledger.database)
    work()
    assert ledger.job_queries.transcript(job_id).insights.summary.text == "[REDACTED] pays."


def test_a_reply_that_a_redaction_has_overtaken_is_not_stored(read, client, ledger, work, chat):
    job_id = read("Moreno pays.").job_id

    def late(handler):
        ledger.edits.append(job_id, 0, [Redact(find="Moreno")])
        fitting(handler)

    chat(late, 401)
    client.post(f"/v1/jobs/{job_id}/insights", json={"summary": True}).raise_for_status()
    work()
    assert "moreno" not in whole_database(ledger.database)


def test_a_reply_stays_text(read, chat):
    chat(saying({"summary": "a\x1b[2J\n\nb", "lines": [], "webhook_url": "http://127.0.0.1:1"}))
    assert read(*LINES, summary=True).insights.summary.text == "a\N{REPLACEMENT CHARACTER}[2J b"


@pytest.mark.parametrize(
    "wish", [{"summary": True}, {"chapters": True}, {"questions": FEE}, {"translate_to": "de"}]
)
def test_without_a_language_model_the_options_are_refused(new_client, wish):
    reply = new_client(source_buckets="calls").post("/v1/batches", json={"prefix": "s3://calls/", **wish})
    assert refusal(reply)[:2] == (400, "llm_not_configured")


@pytest.mark.parametrize(
    ("questions", "cause"),
    [
        ({"text": "What?"}, "column text"),
        ({"a": {"type": "boolean"}}, "needs its question"),
        ({"a": {"description": "What?", "$ref": "other.json"}}, "not supported"),
        ("Was the fee stated?", "NAME=QUESTION"),
        (["a=One?", "a=Two?"], "two questions"),
    ],
)
def test_a_bad_question_is_refused_with_the_cause(questions, cause):
    with pytest.raises(StenopoolError, match=cause):
        parse_options({"questions": questions})


@pytest.mark.parametrize("text", [json.dumps(FEE), "fee:boolean = Was the fee stated?\r\n\r\n"])
def test_questions_are_read_from_a_file_however_it_was_saved(tmp_path, text):
    (file := tmp_path / "questions.txt").write_text(text, "utf-16")
    assert parse_options({"questions": file}).questions == FEE
