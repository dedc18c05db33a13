"""Random lists of edits go to the ledger and to a plain model of it, which must agree in every revision."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from rig.local_server import assert_well_formed
from rig.written import finished_job, whole_database
from stenopool.edits import Redact, RenameSpeaker, Replace, Revert, SetSpeaker, SetText
from stenopool.errors import Conflict, StenopoolError
from stenopool.ledger.queue.failures import StepFailure
from stenopool.pipeline.redactions import RedactedAudio

LINES = ["ant bee secret0 cow", "bee bee secret1", "secret2 cow ant ant"]
WORDS, NAMES = st.sampled_from(["ant", "bee", "cow", "doe"]), st.sampled_from(["Ada", "Ben", "Cal"])
TEXTS, SEGMENTS = st.lists(WORDS, max_size=5).map(" ".join), st.integers(1, len(LINES) + 1)
EDITS = st.one_of(
    st.builds(Replace, find=WORDS, with_=TEXTS),
    st.builds(SetText, segment=SEGMENTS, text=TEXTS),
    st.builds(SetSpeaker, segment=SEGMENTS, speaker=NAMES),
    st.builds(RenameSpeaker, speaker=NAMES, name=NAMES),
    st.builds(Revert, revision=st.integers(0, 4)),
)


def modelled(history, edits):
    """Return each segment's text and speaker afterwards. An edit that does not fit raises LookupError."""
    state = list(history[-1])
    for edit in edits:
        match edit:
            case Replace():
                state = [(" ".join(t.replace(edit.find, edit.with_).split()), who) for t, who in state]
            case SetText():
                state[edit.segment - 1] = edit.text, state[edit.segment - 1][1]
            case SetSpeaker():
                state[edit.segment - 1] = state[edit.segment - 1][0], edit.speaker
            case RenameSpeaker():
                if edit.speaker not in {who for _, who in state}:
                    return None
                state = [(text, edit.name if who == edit.speaker else who) for text, who in state]
            case Revert():
                state = list(history[edit.revision])
    return state


def timed_words(transcript):
    return [(word.word.strip(), word.start, word.end) for s in transcript.segments for word in s.words]


def sounds(transcript):
    return {(word.word.strip(), word.sound) for s in transcript.segments for word in s.words}


@hypothesis_settings(max_examples=25)
@given(st.lists(st.lists(EDITS, min_size=1, max_size=3), max_size=7), st.integers(0, len(LINES) - 1))
def test_every_revision_is_its_edits_applied_and_an_erased_word_is_in_none(
    manual_worker, ledger, lists, erased
):
    job_id = finished_job(manual_worker, *LINES)
    history, seen = [[(line, None) for line in LINES]], [ledger.job_queries.transcript(job_id)]
    for edits in lists:
        try:
            expected = modelled(history, edits)
        except LookupError:
            with pytest.raises(StenopoolError, match="Nothing was changed"):
                ledger.edits.append(job_id, len(history) - 1, edits)
            continue
        if expected is None:  # It renames someone who does not speak, which another test covers.
            continue
        assert ledger.edits.append(job_id, len(history) - 1, edits) == len(history)
        with pytest.raises(Conflict):
            ledger.edits.append(job_id, len(history) - 1, edits)
        history.append(expected)
        seen.append(latest := assert_well_formed(ledger.job_queries.transcript(job_id), is_rewritten=True))
        assert [(s.text, s.speaker) for s in latest.segments] == [pair for pair in expected if pair[0]]
        assert {one.name for one in latest.speakers} == {who for text, who in expected if text and who}
        if not any(isinstance(edit, SetText | Revert) for edit in edits):
            found = {edit.find for edit in edits if isinstance(edit, Replace)}
            assert {word for word in sounds(seen[-2]) if word[0] not in found} <= sounds(latest)
    assert [ledger.job_queries.transcript(job_id, n) for n in range(len(seen))] == seen
    assert manual_worker.texts(job_id) == LINES and len(ledger.edits.page(job_id, 99)) == len(seen) - 1

    ((secret, start, end),) = (word for word in timed_words(seen[0]) if word[0] == f"secret{erased}")
    ledger.edits.append(job_id, len(seen) - 1, [Redact(start=start, end=end), Revert(revision=0)])
    for number, before in enumerate(seen):
        after = assert_well_formed(ledger.job_queries.transcript(job_id, number), is_rewritten=True)
        elsewhere = [s for s in before.segments if s.id != erased + 1]
        assert [s for s in after.segments if s.id != erased + 1] == elsewhere
    assert ledger.job_queries.transcript(job_id).text == " ".join(LINES).replace(secret, "[REDACTED]")
    assert secret not in whole_database(ledger.database)
    ledger.jobs.delete(job_id)


def test_untouched_words_keep_their_times_and_new_ones_share_those_they_replace(manual_worker, ledger):
    job_id = finished_job(manual_worker, "no no eye scream for you two")
    ledger.edits.append(job_id, 0, [SetText(segment=1, text="No, no: icecream for all of us too, thanks")])
    assert timed_words(ledger.job_queries.transcript(job_id))[:4] == [
        ("No,", 1, 1.25),
        ("no:", 1.25, 1.5),
        ("icecream", 1.5, 2),
        ("for", 2, 2.25),
    ]
    rest = timed_words(ledger.job_queries.transcript(job_id))[4:]
    assert (rest[0][1], rest[-1][2]) == (2.25, 2.75) and all(start < end for _, start, end in rest)


def test_a_secret_that_was_corrected_or_moved_is_erased_from_the_log_and_from_where_it_was(
    manual_worker, ledger
):
    job_id = finished_job(manual_worker, "ask Garsia about it right now", "Moreno stays")
    ledger.edits.append(job_id, 0, [Replace(find="garsia", with_="García")])
    ledger.edits.append(job_id, 1, [SetText(segment=1, text="ask about it right García")])
    _, start, end = timed_words(ledger.job_queries.transcript(job_id))[4]
    ledger.edits.append(job_id, 2, [Redact(start=start, end=end)])
    assert ledger.job_queries.transcript(job_id).text == "ask about it right [REDACTED] Moreno stays"
    assert ledger.job_queries.transcript(job_id, 0).text.startswith("ask [REDACTED] about it")
    assert not [word for word in ("garsia", "garcía") if word in whole_database(ledger.database)]
    assert ledger.job_queries.transcript(job_id).redactions[0].start == 1.25


def test_a_word_is_erased_from_the_segment_that_it_came_from_and_with_all_that_it_replaced(
    manual_worker, ledger
):
    job_id = finished_job(manual_worker, "ask for Moreno", "then zebulan quix and [MORENO]")
    moves = [SetText(segment=1, text="ask for"), SetText(segment=2, text="Moreno Zebulonquix and [MORENO]")]
    ledger.edits.append(job_id, 0, moves)
    ledger.edits.append(job_id, 1, [Redact(start=11, end=11.3), Redact(start=12, end=12.2)])
    assert ledger.job_queries.transcript(job_id).text == "ask for [REDACTED] and [REDACTED]"
    assert ledger.job_queries.transcript(job_id, 0).text == "ask for [REDACTED] [REDACTED] and [REDACTED]"
    spans = [(span.start, span.end) for span in ledger.job_queries.transcript(job_id).redactions]
    assert spans == [(1.5, 1.75), (11, 11.75), (12, 12.25)]


@pytest.mark.parametrize(("task", "silence"), [("transcribe", (1.25, 11)), ("translate", (0, 2.75))])
def test_an_edit_silences_the_pause_after_a_number_and_a_translations_whole_segment(
    manual_worker, ledger, task, silence
):
    job_id = finished_job(manual_worker, "it is 798-31-5928.", "thanks", task=task)
    ledger.edits.append(job_id, 0, [Redact(start=1.5, end=1.75)])
    (span,) = ledger.redactions.to_silence(job_id).spans
    assert (span.silent_start, span.silent_end) == silence


@pytest.mark.parametrize("options", [{"timestamps": "segment"}, {"single_segment": True}])
def test_a_transcript_without_words_or_in_one_segment_is_edited_too(manual_worker, ledger, options):
    job_id = finished_job(manual_worker, "ant bee", "cow secret", **options)
    published = ledger.job_queries.transcript(job_id)
    ledger.edits.append(
        job_id, 0, [Replace(find="ant", with_="an emmet"), SetSpeaker(segment=1, speaker="Ada")]
    )
    ledger.edits.append(job_id, 1, [Redact(start=11.3, end=11.4)])
    latest = assert_well_formed(ledger.job_queries.transcript(job_id), is_rewritten=True)
    assert latest.text == "an emmet bee " + (
        "cow [REDACTED]" if published.segments[0].words else "[REDACTED]"
    )
    assert [bool(s.words) for s in latest.segments] == [bool(s.words) for s in published.segments]
    assert "secret" not in whole_database(ledger.database)


def test_speakers_are_renamed_merged_and_swapped(manual_worker, ledger):
    job_id = finished_job(manual_worker, "a", "b", "c")

    def after(*edits):
        ledger.edits.append(job_id, ledger.job_queries.job(job_id).revision, edits)
        return [segment.speaker for segment in ledger.job_queries.transcript(job_id).segments]

    def rename(old, new):
        return RenameSpeaker(speaker=old, name=new)

    assert after(*(SetSpeaker(segment=n, speaker=name) for n, name in enumerate("ABC", 1))) == ["A", "B", "C"]
    assert after(rename("A", "x"), rename("B", "A"), rename("x", "B")) == ["B", "A", "C"]
    assert after(rename("C", "A"), SetSpeaker(segment=1, speaker="C")) == ["C", "A", "A"]
    with pytest.raises(StenopoolError, match=r"no speaker D\. The speakers are A, C"):
        after(rename("D", "E"))


def test_of_writers_who_read_the_same_revision_only_one_succeeds(manual_worker, ledger):
    job_id = finished_job(manual_worker, "a")
    with ThreadPoolExecutor(8) as pool:
        tries = [
            pool.submit(ledger.edits.append, job_id, 0, [SetText(segment=1, text=f"w{n}")]) for n in range(8)
        ]
    (winner,) = (number for number, one in enumerate(tries) if not isinstance(one.exception(), Conflict))
    assert (tries[winner].result(), ledger.job_queries.transcript(job_id).text) == (1, f"w{winner}")


def test_a_stale_worker_cannot_record_audio_that_misses_a_later_redaction(manual_worker, ledger):
    job_id = finished_job(manual_worker, "ant bee")
    ledger.edits.append(job_id, 0, [Redact(start=1, end=1.25)])
    (stale,) = manual_worker.claim("silence")
    ledger.edits.append(job_id, 1, [Redact(start=1.25, end=1.5)])
    copy = RedactedAudio("1", 1, 100, spans=1)
    assert (
        ledger.redactions.add_audio(stale, copy) is None and ledger.playback.recording(job_id).audio is None
    )
    (claim,) = manual_worker.claim("silence")
    ledger.redactions.add_audio(claim, whole := replace(copy, spans=2))
    ledger.commits.finish_step(claim)
    assert ledger.playback.recording(job_id).audio == whole


def test_a_step_that_fails_after_an_edit_leaves_the_job_alone_and_plays_no_original(
    manual_worker, ledger, client
):
    job_id = finished_job(manual_worker, "ant bee")
    ledger.edits.append(job_id, 0, [Redact(start=1, end=1.25)])
    ledger.leases.release(
        manual_worker.claim("silence"), StepFailure("source_not_found", "It is gone.", final=True)
    )
    manual_worker.backdate("ready_at")
    assert manual_worker.claim("silence") == [] and ledger.job_queries.job(job_id).state == "succeeded"
    first, second = (client.get(f"/v1/jobs/{job_id}/audio") for _ in "12")
    assert (first.status_code, second.status_code) == (409, 202) and "It is gone." in first.text
