"""Search over REST, on SQLite's FTS5 and on Postgres's own full-text search."""

from datetime import UTC, datetime
from pathlib import Path

import hypothesis
import pytest
from hypothesis import strategies as st

from rig.replies import refusal
from rig.written import finished_job, transcript_of, whole_database
from stenopool.ledger.schema import jobs, passages
from stenopool.ledger.search import searching
from stenopool.search import lexemes
from stenopool.search.passages import passages_of
from stenopool.search.query import parse_query

LINES = [
    "Die Größte Brücke, naïve café!",
    "We don't send e-mail to l'école, it costs $1,000.",
    "東京タワーに行きました。",
    "我们明天去北京开会",
    "नमस्ते दुनिया İstanbul ΟΔΟΣ",
    "Acme's C++ refund was late",
    "and the refunds",
    "came after the weekly",  # The first passage ends here.
    "report. Your card is [CARD]. U.S.A. 3.5 5+",
]


def found(client, q, **more):
    reply = client.get("/v1/search", params={"q": q, **more})
    assert reply.status_code == 200, reply.text
    return [hit["segment_id"] for hit in reply.json()["data"]]


def every_hit(client, q, **more):
    page, hits = {"next_cursor": ""}, []
    while page["next_cursor"] is not None:
        cursor = {"cursor": page["next_cursor"]} if page["next_cursor"] else {}
        page = client.get("/v1/search", params={"q": q} | more | cursor).json()
        hits += [(hit["job_id"], hit["segment_id"]) for hit in page["data"]]
    return hits


@pytest.mark.parametrize("tested_first", [1, 1000], ids=["by the inverted index", "by the newest passages"])
def test_words_phrases_and_prefixes_match_whatever_their_case_accents_or_punctuation(
    client, manual_worker, monkeypatch, tested_first
):
    monkeypatch.setattr(searching, "_TESTED_AT_ONCE", tested_first)
    job_id = finished_job(manual_worker, *LINES)
    finished_job(manual_worker, "Something newer.")
    expected = {
        "GRÖSSTE": [1],
        "gro\N{COMBINING DIAERESIS}ßte CAFE naive": [1],
        "„brucke naive“": [1],
        "dont ecole 1000 e-mail": [2],
        "don’t": [2],
        '"send email to lecole"': [2],
        "1.000": [2],
        "acmes": [6],
        "[card]": [9],
        "usa 3,5 5": [9],
        "35": [],
        "東京": [3],
        "ﾀﾜｰ": [3],
        "京東": [],
        "北京 开会": [4],
        "京": [3, 4],
        "दुनिया istanbul οδος": [5],
        "दुनि": [],
        "acme c++": [6],
        "c": [],
        "refund": [6],
        "refun*": [6, 7],
        '"the refun*"': [7],
        '"refund late"': [],
        "late refund": [6],
        "late refunds": [6],
        '"late and the refunds came after the weekly report"': [6],
        '"weekly report': [8],
        '"late and the refunds came after the daily report"': [],
        "[CARD]": [9],
        '"is card"': [],
    }
    assert {q: found(client, q) for q in expected} == expected
    hit = {"job_id": job_id, "name": "talk.mp3", "segment_id": 7, "start": 61, "end": 61.75, "speaker": None}
    page = client.get("/v1/search?q=refunds").json()
    assert page == {"data": [hit | {"text": LINES[6]}], "next_cursor": None, "complete": True}


@pytest.mark.parametrize("seconds", [0, 2], ids=["out of time", "in time"])
def test_pages_give_each_hit_once_with_the_newest_job_first(client, manual_worker, monkeypatch, seconds):
    for name, value in {"_TESTED_AT_ONCE": 4, "_CANDIDATES_AT_ONCE": 3, "_READ_AT_ONCE": 2}.items():
        monkeypatch.setattr(searching, name, value)
    monkeypatch.setattr(searching, "_MAX_SECONDS", seconds)
    numbers = range(1, 51)
    ids = [
        finished_job(manual_worker, *("ant bee" if n % 23 == 0 else "ant" for n in numbers)) for _ in "abc"
    ]
    manual_worker.ledger.indexing.catch_up(60)
    assert every_hit(client, "ant", limit=7) == [(job, n) for job in reversed(ids) for n in numbers]
    assert every_hit(client, "bee", limit=1) == [(job, n) for job in reversed(ids) for n in (23, 46)]


def test_hits_follow_edits_and_redaction_and_vanish_with_their_job(client, manual_worker, ledger):
    job_id = finished_job(manual_worker, "Call Jon today", "the code is swordfish")
    assert (found(client, "jon"), found(client, "swordfish")) == ([1], [2])
    edits = [
        {"op": "replace", "find": "Jon", "with": "Joan"},
        {"op": "set_speaker", "segment": 1, "speaker": "Zoë"},
    ]
    client.post(f"/v1/jobs/{job_id}/edits", json={"revision": 0, "edits": edits}).raise_for_status()
    assert (found(client, "jon"), found(client, "joan", speaker="ZOE")) == ([], [1])
    assert found(client, "code", speaker="Zoë") == []
    erase = [{"op": "redact", "start": 11.75, "end": 12}]
    client.post(f"/v1/jobs/{job_id}/edits", json={"revision": 1, "edits": erase}).raise_for_status()
    assert "swordfish" not in whole_database(ledger.database)
    assert (found(client, "sword*"), found(client, "code")) == ([], [2])
    if ledger.database.is_sqlite:
        assert b"wordfish" not in Path(ledger.database.engine.url.database).read_bytes()
    client.delete(f"/v1/jobs/{job_id}")
    assert (found(client, "code"), manual_worker.count(passages)) == ([], 0)


def test_a_phrase_runs_on_in_its_own_channel_and_in_a_single_segment(client, manual_worker, monkeypatch):
    (passage,) = passages_of(transcript_of("0:I want a", "1:mm-hm", "0:full refund").segments)
    assert [[s.id for s in passage.find(parse_query(q))] for q in ('"a full refund"', '"a mm"')] == [[1], []]
    monkeypatch.setattr(lexemes, "_MAX_PASSAGE_CHARACTERS", 10)
    finished_job(manual_worker, "one long", "piece of text", single_segment=True)
    assert (found(client, '"long piece" text'), found(client, "absent")) == ([1], [])


def test_jobs_and_hits_are_filtered_by_date_and_batch(client, manual_worker, ledger):
    old = finished_job(manual_worker, "w0")
    batch = manual_worker.listed(["a.wav"])
    new = manual_worker.succeed_next()
    again = manual_worker.listed(["a.wav"])
    with ledger.database.writing() as tx:
        tx.sql.execute(
            jobs.update().filter_by(id=old).values(created_at=datetime(2020, 3, 1, 12, tzinfo=UTC))
        )
    for query, wanted in {
        "created_before=2020-03-02": [old],
        "created_after=2020-03-01T12:00:00Z": [new, old],
        "created_after=2020-03-01T13:30:00+02:00&created_before=2021-01-01": [old],
        "created_after=2020-03-01T11:30:00-01:00": [new],
        f"batch={batch}": [new],
    }.items():
        assert [job["id"] for job in client.get(f"/v1/jobs?{query}").json()["data"]] == wanted, query
        assert [hit["job_id"] for hit in client.get(f"/v1/search?q=w0&{query}").json()["data"]] == wanted
    assert every_hit(client, "w0", batch=again) == [(new, 1)]
    for date in ("March", "0001-01-01T00:00:00%2B05:00"):
        assert refusal(client.get(f"/v1/jobs?created_after={date}")) == (
            400,
            "invalid_parameter",
            "created_after",
        )


def test_a_reply_says_when_transcripts_wait_to_be_indexed(client, manual_worker, ledger, monkeypatch):
    monkeypatch.setattr("stenopool_api.routes.search._CATCH_UP_SECONDS", -1)
    finished_job(manual_worker, "old words")
    assert client.get("/v1/search?q=old").json() == {"data": [], "next_cursor": None, "complete": False}
    assert ledger.indexing.catch_up(60)
    assert found(client, "old") == [1] and client.get("/v1/search?q=old").json()["complete"]


def test_no_query_gives_a_server_error_or_another_tenants_text(client, manual_worker, ledger, monkeypatch):
    monkeypatch.setattr(searching, "_TESTED_AT_ONCE", 1)
    own = {finished_job(manual_worker, "a b NEAR and or not 東", tenant="sales") for _ in range(2)}
    finished_job(manual_worker, "a b NEAR and or not 東 secret", tenant="legal")
    ledger.indexing.catch_up(60)
    client.headers["Authorization"] = f"Bearer {ledger.tenants.create_key('sales')[1]}"
    pieces = [
        *"ab東\"'*:&|!()\\<>-^%_;\0 ",
        "NEAR",
        " OR ",
        " AND ",
        "NOT ",
        "secret",
        "oversized",
        "lexemes:",
        "\u0301",
    ]
    texts = st.lists(st.sampled_from(pieces), max_size=8).map("".join) | st.text(max_size=300)

    @hypothesis.settings(max_examples=150)
    @hypothesis.given(texts, st.just("") | texts)
    @hypothesis.example("ﷺ" * 256, "")
    @hypothesis.example("é" * 256, "\0")
    def ask(q, speaker):
        reply = client.get("/v1/search", params={"q": q, "speaker": speaker})
        assert reply.status_code in (200, 400)
        assert {hit["job_id"] for hit in reply.json().get("data", [])} <= own

    ask()
    assert {job for job, _ in every_hit(client, "NEAR OR not")} == own and found(client, "secret") == []
    assert refusal(client.get("/v1/search?q=*")) == (400, "invalid_query", "q")


def test_a_word_or_a_phrase_with_a_minus_is_excluded(client, manual_worker):
    finished_job(manual_worker, "My debit card.", "My credit card.", "The card is at -5 dollars.")
    assert (found(client, "card -debit"), found(client, 'card -"credit card"')) == ([2, 3], [1, 3])
    assert found(client, "card -5") == [3]


@pytest.mark.parametrize("query", [{"q": "card agent:Ada"}, {"q": "card", "agent": "Ada"}, {"q": "-card"}])
def test_a_filter_that_does_not_exist_or_a_lone_exclusion_is_refused(client, query):
    assert client.get("/v1/search", params=query).status_code == 400
