"""Simplified and traditional characters find each other."""

import pytest

from rig.written import finished_job, transcript_of
from stenopool.editing.text import with_replaced
from stenopool.search import query
from stenopool.search.passages import passages_of
from stenopool.text.matching import caseless

LINES = ["這個項目的頭髮在裏面", "这个项目的头发在里面", "這個项目的頭发在裡面", "别的事情"]
QUERIES = ["项目", "項目", "头发在里面", "頭髮在裡面", "发", "髮*", "个項目*"]


def found(client, q):
    return [hit["segment_id"] for hit in client.get("/v1/search", params={"q": q}).json()["data"]]


@pytest.mark.parametrize("indexed_as_written", [False, True])
def test_a_server_finds_either_form(client, manual_worker, monkeypatch, indexed_as_written):
    with monkeypatch.context() as patch:
        if indexed_as_written:  # An existing index may hold the characters of each transcript unchanged.
            patch.setattr(query, "_bare", caseless)
        finished_job(manual_worker, *LINES)
        assert found(client, "事情") == [4]
    assert {q: found(client, q) for q in QUERIES} == {q: [1, 2, 3] for q in QUERIES}


@pytest.mark.parametrize("q", QUERIES)
def test_a_saved_transcript_is_found_in_either_form(q):
    (passage,) = passages_of(transcript_of(*LINES).segments)
    assert [segment.id for segment in passage.find(query.parse_query(q))] == [1, 2, 3]


def test_a_replacement_finds_either_form():
    changed = with_replaced(transcript_of(*LINES).segments, "項目", "X")
    assert [segment.text[:4] for segment in changed] == ["這個X的", "这个X的", "這個X的"]
