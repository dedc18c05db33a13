"""A search takes OR, words on both sides of a segment's end, and filters, and counts recordings."""

import pytest

from rig.replies import refusal
from rig.written import finished_job
from stenopool.edits import SetSpeaker
from stenopool.ledger.schema import segments


@pytest.fixture
def found(client):
    return lambda q, **more: [
        hit["text"]
        for hit in client.get("/v1/search", params={"q": q, **more}).raise_for_status().json()["data"]
    ]


def test_or_joins_its_two_neighbours(manual_worker, found):
    for line in ("late refund", "late credit note", "late fee", "early refund"):
        finished_job(manual_worker, line)
    assert found('late refund OR "credit note"') == ["late credit note", "late refund"]


@pytest.mark.parametrize("q", ["OR a", "a OR", "a OR -b", "a OR OR b"])
def test_an_or_that_lacks_a_side_is_refused(client, q):
    assert refusal(client.get("/v1/search", params={"q": q}))[:2] == (400, "invalid_query")


@pytest.mark.parametrize("before", [0, 7])
def test_words_are_found_with_a_segments_end_between_them(manual_worker, found, before):
    finished_job(manual_worker, *["so"] * before, "I want", "one of those quick and easy refunds", "today")
    assert found("want refunds") == ["I want"] and found("want today") == found("want refunds -easy") == []


def test_a_segment_with_all_the_words_does_not_make_a_hit_of_the_one_before(manual_worker, found):
    finished_job(manual_worker, "I want", "want refunds")
    assert found("want refunds") == ["want refunds"]


def test_the_language_is_each_segments_own(manual_worker, found):
    finished_job(manual_worker, "taxi")
    assert (found("taxi", language="English"), found("taxi", language="de")) == (["taxi"], [])


@pytest.mark.parametrize(
    ("value", "typed"), [("Zoë", "Zoë"), (42, "42"), (True, "true"), ('50% "off"', '50% "off"')]
)
def test_metadata_narrows_a_search(manual_worker, found, value, typed):
    finished_job(manual_worker, "refund one", metadata={"team": value})
    finished_job(manual_worker, "refund two", metadata={"team": "other", "note": value})
    assert found("refund", **{"metadata.team": typed}) == ["refund one"]


@pytest.fixture
def calls(manual_worker, ledger):
    for team, lines in [
        ("a", ["refund"] * 20),
        ("a", ["refund"]),
        ("b", ["refund", "refund"]),
        ("b", ["fee"]),
    ]:
        job_id = finished_job(manual_worker, *lines, metadata={"team": team})
        ledger.edits.append(job_id, 0, [SetSpeaker(segment=1, speaker="Ada")])


@pytest.mark.parametrize(
    ("by", "counts"), [("metadata.team", {"a": 2, "b": 1}), ("speaker", {"Ada": 3, None: 2})]
)
def test_a_recording_is_counted_once_for_each_value(client, calls, by, counts):
    reply = client.get("/v1/search/counts", params={"q": "refund", "by": by}).json()
    assert ({one["value"]: one["recordings"] for one in reply["data"]}, reply["recordings"]) == (counts, 3)


def test_the_pages_of_a_count_that_runs_out_of_time_add_up(client, calls, monkeypatch):
    monkeypatch.setattr("stenopool.ledger.search.searching._MAX_COUNTING_SECONDS", 0)
    monkeypatch.setattr("stenopool.ledger.search.searching._READ_AT_ONCE", 2)
    pages = [client.get("/v1/search/counts?q=refund").json()]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(client.get("/v1/search/counts", params={"q": "refund", "cursor": cursor}).json())
    assert len(pages) > 1 and sum(one["recordings"] for page in pages for one in page["data"]) == 3


def test_an_unnamed_channel_is_found_by_the_label_that_it_is_shown_with(manual_worker, found):
    job = finished_job(manual_worker, "refund one", "refund two")
    with manual_worker.ledger.database.writing() as tx:
        tx.sql.execute(segments.update().filter_by(job_id=job).values(channel=segments.c.id - 1))
    assert found("refund", speaker="Channel 1") == ["refund two"]
