"""Measure what a large batch costs, and what it does to another tenant's clips."""

import argparse
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.contenders import hardware, print_table
from rig import media
from rig.processes import Fleet, stenopool
from rig.servers import DUMMY_CREDENTIALS, Postgres, Redis, SeaweedFS
from stenopool import Client
from stenopool.pipeline.window import samples

_SIZES = (10_000, 100_000)
_READS, _CLIPS = 200, 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("forms", nargs="+", choices=["manifest", "prefix"])
    given, rows = parser.parse_args(), []
    print(f"The API, a worker, Postgres, Redis and SeaweedFS on {hardware()}.\n")
    os.environ.update(DUMMY_CREDENTIALS)
    with ExitStack() as stack:
        servers = [stack.enter_context(kind) for kind in (Postgres(durable=True), Redis(), SeaweedFS())]
        os.environ["AWS_ENDPOINT_URL"] = servers[-1].url
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        clip = media.write(folder / "clip.mp3", media.Speech(media.lines().audio[: samples(2)]))
        for form, size in ((form, size) for form in given.forms for size in _SIZES):
            with Fleet(*servers, folder, api_key="sesame") as fleet:
                rows.append(
                    [form, f"{size:,}", *(f"{figure:.1f}" for figure in _measure(fleet, form, size, clip))]
                )
    header = ["Form", "Sources", "Reply, s", "All queued, s", "API peak MB", "Worker peak MB", "Status, ms"]
    print_table([*header, "Clip alone, s", "During listing, worst", "Behind the batch, worst"], rows)


def _measure(fleet: Fleet, form: str, size: int, clip: Path) -> list[float]:
    """The clips are another tenant's. An engine's batch takes 0.5 s."""
    given = _fill(fleet, form, size, clip)
    key = stenopool("keys", "create", "--tenant", "other", **fleet.settings).stdout
    admin, other = Client(fleet.api.url, "sesame", timeout=600), Client(fleet.api.url, key)
    (worker,) = fleet.add_workers(1, "--batch-seconds", 0.5, "--inference-batch-size", 16)

    def clip_seconds() -> float:
        job = other.wait(other.submit(clip))
        return (job.finished_at - job.created_at).total_seconds()

    alone, started = median(clip_seconds() for _ in range(_CLIPS)), time.perf_counter()
    batch = admin.batches.submit(**given)
    replied = time.perf_counter() - started
    with ThreadPoolExecutor(1) as pool:
        listed = pool.submit(_when_listed, admin, batch.id, size)
        during = [clip_seconds()]
        while not listed.done():
            during.append(clip_seconds())
    behind = [clip_seconds() for _ in range(_CLIPS)]
    status = median(_seconds(lambda: admin.batches.get(batch)) for _ in range(_READS))
    peaks = [process.peak_bytes / 1e6 for process in (fleet.api.process, worker)]
    return [replied, listed.result() - started, *peaks, 1000 * status, alone, max(during), max(behind)]


def _fill(fleet: Fleet, form: str, size: int, clip: Path) -> dict[str, object]:
    if form == "manifest":
        source, manifest = fleet.put(clip), Path(fleet.folder, "manifest.csv")
        manifest.write_text("source;language;case\n" + "".join(f"{source};en;{n}\n" for n in range(size)))
        return {"manifest": manifest}
    put, body = fleet.s3.client.put_object, clip.read_bytes()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: put(Bucket=fleet.sources, Key=f"{n // 700}/{n}.mp3", Body=body), range(size)))
    return {"prefix": f"s3://{fleet.sources}/"}


def _when_listed(client: Client, batch_id: str, size: int) -> float:
    while (batch := client.batches.get(batch_id)).stage == "listing":
        time.sleep(0.1)
    assert batch.total == size, batch
    return time.perf_counter()


def _seconds(call) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


if __name__ == "__main__":
    main()
