"""Measure the API's memory while it streams a small batch and a large one as Parquet."""

import tempfile
import time
from pathlib import Path

import psycopg
from pyarrow import parquet

from benchmarks.contenders import hardware, print_table
from benchmarks.scale.copies import copy_jobs
from rig import media
from rig.manual_worker import ManualWorker
from rig.processes import Api, environment
from rig.servers import Postgres, Redis
from rig.written import phrases
from stenopool import Client
from stenopool.ledger import Ledger
from stenopool.ledger.schema import entries, jobs, segments
from stenopool.pipeline.results import WindowResult
from stenopool.settings import Settings
from stenopool_migrations import migrate

_SIZES, _MADE, _SEGMENTS = (10_000, 100_000), 100, 5


def main() -> None:
    print(f"The API and Postgres on {hardware()}; {_SEGMENTS} segments in each transcript.\n")
    rows = []
    with Postgres() as postgres, tempfile.TemporaryDirectory() as folder:
        for size in _SIZES:
            batch = _batch(url := postgres.new_database(), size)
            # With Redis named, the API does no work itself, and so indexes nothing meanwhile.
            with (
                Redis() as redis,
                Api(environment(database_url=url, redis_url=redis.url, home=folder), folder) as api,
            ):
                started = time.perf_counter()
                table = Client(api.url).batches.transcripts(batch, Path(folder, "all.parquet"))
                seconds, count = time.perf_counter() - started, parquet.read_metadata(table).num_rows
                assert count == size * _SEGMENTS
                rows.append(
                    [f"{size:,}", f"{count:,}", f"{seconds:.0f}", f"{api.process.peak_bytes / 1e6:.0f}"]
                )
    print_table(["Transcripts", "Rows", "Seconds", "API peak MB"], rows)


def _batch(url: str, size: int) -> str:
    worker = ManualWorker(Ledger(Settings(database_url=url)))
    migrate(worker.ledger.database)
    batch = worker.listed([f"{number}.wav" for number in range(_MADE)])
    result = WindowResult(phrases(*(text for _, _, text in media.utterances()[:_SEGMENTS])))
    for _ in range(_MADE):
        worker.add_block(*worker.claim("prepare"), 1, 1)
        worker.ledger.commits.add_results([(*worker.claim(), result)])
    with psycopg.connect(url, autocommit=True) as database:
        copy_jobs(database, size // _MADE - 1, {jobs: "id", segments: "job_id", entries: "job_id"})
        database.execute("ANALYZE")
    return batch


if __name__ == "__main__":
    main()
