import pytest

from stenopool.ledger.jobs import finalizing
from stenopool.ledger.schema import attachments, phrases, voices
from stenopool.parsing.speakers import as_data_url
from stenopool.pipeline.voices import Utterance, WindowVoices
from stenopool.transcript import Speaker

KNOWN = {"known_speakers": {"Ada": as_data_url(b"a voice")}}


def diarize(worker, count=1):
    unneeded = []
    for _ in range(count):
        (claim,) = worker.claim("diarize")
        found = WindowVoices(claim.number, None, [Utterance(0, 1, 0, 1, b"\xff\x00")])
        unneeded += worker.ledger.commits.add_voices(claim, found).unneeded_blocks
    return unneeded


def samples(ledger, job_id):
    return list(ledger.finalizing.voice_samples(ledger.job_queries.job(job_id)).values())


def publish(ledger, claim, pages=100):
    for last, page in list(
        ledger.finalizing.unpublished_pages(claim.owner, ledger.finalizing.phrases(claim.owner))
    )[:pages]:
        ledger.finalizing.publish(claim, last, [(phrase, "A") for phrase in page])


def finalize(worker):
    (claim,) = worker.claim("finalize")
    publish(worker.ledger, claim)
    worker.ledger.finalizing.finish(claim, [Speaker.of("A", [(0, 1)])], [])


def test_a_job_without_speakers_has_no_such_steps(manual_worker, ledger):
    job = manual_worker.prepared(2)
    assert manual_worker.claim("diarize") == [] and ledger.backlog.diarize_seconds() == 0
    manual_worker.finish()
    assert ledger.job_queries.job(job).state == "succeeded"


def test_progress_and_the_backlog_count_diarizing_and_only_the_end_publishes(manual_worker, ledger):
    job = manual_worker.prepared(4, **KNOWN)
    assert manual_worker.commit(manual_worker.claim(limit=4)).unneeded_blocks == []
    assert (ledger.job_queries.job(job).progress, ledger.backlog.diarize_seconds()) == (
        pytest.approx(0.7),
        40,
    )
    assert diarize(manual_worker, 3) == [] and manual_worker.claim("finalize") == []
    assert diarize(manual_worker) == ["0.pcm"] and manual_worker.texts(job) == []
    assert samples(ledger, job) == [b"a voice"]
    assert [found.utterances[0].embedding for found in ledger.finalizing.voices(job)] == [b"\xff\x00"] * 4
    assert ledger.job_queries.transcript(job).partial
    finalize(manual_worker)
    transcript = ledger.job_queries.transcript(job)
    assert (transcript.text, transcript.partial, transcript.speakers[0].name) == ("w0 w1 w2 w3", False, "A")
    assert ledger.job_queries.job(job).state == "succeeded"
    assert [manual_worker.count(table) for table in (voices, attachments, phrases)] == [0, 0, 0]


def test_a_lost_finalize_step_goes_on_after_its_last_page(manual_worker, ledger, monkeypatch):
    monkeypatch.setattr(finalizing, "PAGE", 2)
    job = manual_worker.prepared(5, speakers=2)
    assert diarize(manual_worker, 5) == []
    assert manual_worker.commit(manual_worker.claim(limit=5)).unneeded_blocks == ["0.pcm"]
    (lost,) = manual_worker.claim("finalize")
    publish(ledger, lost, pages=1)
    manual_worker.expire()
    publish(ledger, lost)
    assert manual_worker.texts(job) == ["w0", "w1"]
    finalize(manual_worker)
    assert manual_worker.texts(job) == ["w0", "w1", "w2", "w3", "w4"]


def test_a_retry_keeps_the_finished_steps_of_both_kinds(manual_worker, ledger):
    job = manual_worker.prepared(3, **KNOWN)
    manual_worker.finish()
    diarize(manual_worker)
    (stale,) = manual_worker.claim("diarize")
    ledger.jobs.cancel(job)
    ledger.jobs.retry(job)
    assert ledger.commits.add_voices(stale, WindowVoices(1, None, [])).accepted == 0
    manual_worker.add_block(*manual_worker.claim("prepare"), 3, 3)
    assert manual_worker.claim() == [] and ledger.backlog.diarize_seconds() == 20
    diarize(manual_worker, 2)
    assert samples(ledger, job)
    finalize(manual_worker)
    assert manual_worker.texts(job) == ["w0", "w1", "w2"]


def test_voices_and_samples_go_with_their_job_and_no_other_job_reaches_them(manual_worker, ledger):
    job = manual_worker.prepared(2, **KNOWN)
    diarize(manual_worker)
    other = manual_worker.submit(known_speakers=ledger.job_queries.job(job).options.known_speakers)
    assert samples(ledger, other) == [] and manual_worker.count(voices) == 1
    ledger.jobs.delete(job)
    assert [manual_worker.count(table) for table in (voices, attachments)] == [0, 0]
