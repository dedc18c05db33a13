"""Measure a search's first page on Postgres at two sizes of the index, and what indexing costs commits."""

import argparse
import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import get_context
from statistics import median

import numpy as np
import psycopg
import sqlalchemy as sa
from fastapi.testclient import TestClient

from benchmarks.contenders import hardware, print_table
from benchmarks.scale.copies import copy_jobs
from rig.manual_worker import ManualWorker
from rig.servers import Postgres
from rig.written import finished_job, phrases
from stenopool.ledger import Ledger
from stenopool.ledger.jobs.publishing import add_segments
from stenopool.ledger.schema import jobs, passages
from stenopool.pipeline.results import WindowResult
from stenopool.settings import Settings
from stenopool.storage import open_storage
from stenopool.transcript import Segment
from stenopool_api.app import create_app
from stenopool_migrations import migrate
from stenopool_worker.runtime.worker import INDEX_PAUSE_SECONDS, INDEX_SECONDS

_JOBS, _SEGMENTS, _WORDS = 200, 500, 12  # These make the 100,000 segments that are then copied.
_VOCABULARY, _REQUESTS = 50_000, 7
# The rare ones are said once, in the oldest job, so no search finds them early.
_RARE = "zeppelin w1 w9 w1 w9 w2 w2"
_QUERIES = {
    "A rare word": "zeppelin",
    "The commonest word": "w1",
    "A common phrase": '"w1 w2"',
    "A rare phrase of common words": '"w9 w1 w9 w2"',
    "A word in 1 segment of 5,000": "w5000",
    "A prefix": "w123*",
    "Either of two such words": "w5000 OR w5001",
    "One such word without the commonest": "w5000 -w1",
    "Two common words": "w50 w51",
    "One such word, in one language": "w5000&language=en",
    "One such word, with metadata that a fifth of the jobs have": "w5000&metadata.queue=q0",
    "A count of a rare word's recordings by day": "zeppelin&by=day",
    "A count of one such word's recordings by metadata": "w5000&by=metadata.queue",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=100, help="Of 100,000 segments, in the large index.")
    given = parser.parse_args()
    print(f"Postgres and the API on {hardware()}.\n")
    with Postgres(durable=True) as postgres:
        oldest = _index_segments(url := postgres.new_database())
        small, large = (_copied(postgres.new_database(url), copies, oldest) for copies in (1, given.copies))
        rows = []
        for name, query in _QUERIES.items():
            pairs = [[_first_page(api, query) for api in (small, large)] for _ in range(_REQUESTS)]
            few, many = (median(seconds for seconds, _ in own) for own in zip(*pairs, strict=True))
            hits = "{} and {}".format(*(count for _, count in pairs[0]))
            rows.append([name, hits, f"{1000 * few:.1f}", f"{1000 * many:.1f}", f"{many / few:.2f}"])
        print_table(
            ["Query", "Hits", "ms, 100,000 segments", f"ms, {100_000 * given.copies:,}", "Ratio"], rows
        )
        _commits(large.app.state.backend.settings.database_url)


def _sentences(count: int, seed: int) -> list[str]:
    """Return sentences of made-up words, whose frequencies follow Zipf's law as those of speech do."""
    weights = 1 / np.arange(1, _VOCABULARY + 1)
    ranks = 1 + np.random.default_rng(seed).choice(_VOCABULARY, (count, _WORDS), p=weights / weights.sum())
    return [" ".join(f"w{rank}" for rank in sentence) for sentence in ranks]


def _index_segments(url: str) -> str:
    """Have the ledger index 100,000 segments, and return the oldest job."""
    worker = ManualWorker(ledger := Ledger(Settings(database_url=url)))
    migrate(ledger.database)
    oldest = finished_job(worker, _RARE, tenant="team")
    for seed in range(_JOBS):
        job_id, texts = (
            finished_job(worker, "w1", tenant="team", metadata={"queue": f"q{seed % 5}"}),
            enumerate(_sentences(_SEGMENTS - 1, seed), 2),
        )
        made = [Segment(n, n, n + 1, text, "en", None, [], [], None, None, None, None) for n, text in texts]
        with ledger.database.writing() as tx:
            add_segments(tx, ((job_id, segment) for segment in made))
    started = time.perf_counter()
    ledger.indexing.catch_up(3600)
    print(f"Indexed {_JOBS * _SEGMENTS / (time.perf_counter() - started):,.0f} segments a second.")
    ledger.close()
    return oldest


def _copied(url: str, copies: int, oldest: str) -> TestClient:
    """Copy the jobs and their index by SQL. The segments need no copies, since no search reads them."""
    ledger = Ledger(settings := Settings(database_url=url))
    with psycopg.connect(url, autocommit=True, options="-c maintenance_work_mem=2GB") as database:
        if copies > 1:
            database.execute("DROP INDEX passages_by_lexeme")
            copy_jobs(database, copies - 1, {jobs: "id", passages: "job_id"}, leaving_out=oldest)
            database.execute("CREATE INDEX passages_by_lexeme ON passages USING gin (lexemes)")
        database.execute("VACUUM ANALYZE")
        database.execute("CHECKPOINT")
        (size,) = database.execute("SELECT pg_total_relation_size('passages')").fetchone()
        print(f"The index takes {size / (copies * _JOBS * _SEGMENTS):.0f} bytes for each segment.\n")
    headers = {"Authorization": f"Bearer {ledger.tenants.create_key('team')[1]}"}
    return TestClient(
        create_app(settings, ledger, open_storage(settings)), "http://127.0.0.1", headers=headers
    )


def _first_page(api: TestClient, query: str) -> tuple[float, int]:
    started = time.perf_counter()
    if "&by=" in query:
        counted, following = 0, ""
        while following is not None:
            page = api.get(f"/v1/search/counts?q={query}{following}").json()
            counted, following = (
                counted + page["recordings"],
                page["next_cursor"] and f"&cursor={page['next_cursor']}",
            )
        return time.perf_counter() - started, counted
    page = api.get(f"/v1/search?q={query}").json()
    assert page["complete"] and (len(page["data"]) == 50 or not page["next_cursor"])
    return time.perf_counter() - started, len(page["data"])


def _commits(url: str, rounds: int = 5, seconds: float = 4) -> None:
    """Commit windows as fast as one client can, with and without a worker that indexes what they finish."""
    worker, results = ManualWorker(Ledger(Settings(database_url=url))), _sentences(4 * 32, 0)
    results = [WindowResult(phrases(*results[first : first + 4])) for first in range(0, len(results), 4)]

    def seconds_a_commit() -> float:
        times, until = [], time.monotonic() + seconds
        while time.monotonic() < until:
            worker.prepared(len(results))
            claimed = list(zip(worker.claim(limit=len(results)), results, strict=False))
            started = time.perf_counter()
            worker.ledger.commits.add_results(claimed)
            times.append(time.perf_counter() - started)
        return sum(times) / len(times)

    ratios = []
    for _ in range(rounds):
        alone = seconds_a_commit()
        with _indexing(url):
            ratios.append(seconds_a_commit() / alone)
    with worker.ledger.database.reading() as sql:
        assert sql.scalar(
            sa.select(sa.func.count()).where(jobs.c.tenant == "admin", jobs.c.indexed_revision == 0)
        )
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
    print(f"\nA commit beside indexing, against one alone: {median(ratios):.2f} ({spread})")


@contextmanager
def _indexing(url: str) -> Iterator[None]:
    process = get_context("fork").Process(target=_index, args=(url,))
    process.start()
    yield
    process.kill()
    process.join()


def _index(url: str) -> None:
    indexing = Ledger(Settings(database_url=url)).indexing
    while True:
        indexing.catch_up(INDEX_SECONDS)
        time.sleep(INDEX_PAUSE_SECONDS)


if __name__ == "__main__":
    main()
