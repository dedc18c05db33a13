"""What keeps a large ledger quick must not change any answer."""

from dataclasses import replace

import pytest
import sqlalchemy as sa

from rig.manual_worker import submission
from stenopool.errors import Outage
from stenopool.formats import FORMATS, Style
from stenopool.ledger import read_limit
from stenopool.ledger.queries import job_list, segments
from stenopool.ledger.queries.job_list import JobFilter
from stenopool.storage.sources import Source
from stenopool_migrations import migrate, unbuilt_indexes

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"


def test_a_read_that_takes_too_long_is_cancelled_and_the_next_one_works(ledger, monkeypatch):
    monkeypatch.setattr(read_limit, "MAX_READ_SECONDS", 0.1)
    with pytest.raises(Outage) as outage, ledger.database.reading() as sql:
        sql.execute(sa.text(ENDLESS))
    monkeypatch.undo()
    assert outage.value.summary == "The database took too long to answer."
    assert ledger.job_queries.page(1) == []


@pytest.mark.parametrize("tried_first", [1, 1000])
def test_a_name_is_found_by_any_part_of_it_or_of_its_folders(ledger, monkeypatch, tried_first):
    monkeypatch.setattr(job_list, "NAMES_TRIED_FIRST", tried_first)
    paths = ["2026/Höhle/a.mp3", "ИНТЕРВЬЮ.wav", "it's 100%_\\.mp3", "z.mp3", "other.mp3"]
    for source in (Source(f"s3://calls/{path}", 9) for path in paths):
        ledger.jobs.submit(replace(submission(), name=source.name, source=source))
    wanted = {"hÖhle/": ["a.mp3"], "интервью": [paths[1]], "'s 100%_\\": [paths[2]], "%": [paths[2]]}
    wanted |= {"hohle": ["a.mp3"], "z": ["z.mp3"], "av": [paths[1]], "calls": [], "mp3 & z": []}
    found = {part: ledger.job_queries.page(9, None, JobFilter(name=part)) for part in wanted}
    assert {part: [job.name for job in jobs] for part, jobs in found.items()} == wanted


def test_every_format_is_the_same_when_it_is_read_page_by_page(manual_worker, monkeypatch):
    job, queries = manual_worker.prepared(7), manual_worker.ledger.job_queries
    manual_worker.finish()
    whole = queries.transcript(job)
    monkeypatch.setattr(segments, "PAGE", 2)
    for chosen in (chosen for chosen in FORMATS.values() if not chosen.is_binary):
        assert b"".join(chosen.chunks(queries.transcript_stream(job), Style())) == chosen.content(
            whole, Style()
        )
    pages = [manual_worker.ledger.sessions.read(job, after, limit=4) for after in (0, 4)]
    assert [(page.cursor, page.more) for page in pages] == [(4, True), (7, False)]
    assert pages[0].segments + pages[1].segments == whole.segments


def test_an_index_whose_build_was_interrupted_is_built_by_the_next_migration(ledger):
    with ledger.database.writing() as tx:
        tx.sql.exec_driver_sql("DROP INDEX jobs_by_error")
    assert unbuilt_indexes(ledger.database) == ["jobs_by_error"]
    migrate(ledger.database)
    assert unbuilt_indexes(ledger.database) == []
