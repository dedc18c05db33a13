"""This module samples how busy a card is, and how much of its memory is in use, with nvidia-smi."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import fmean

from stenopool_worker.engines.cuda.driver import Card

_QUERY = ("--query-gpu=utilization.gpu,memory.used", "--format=csv,noheader,nounits", "--loop-ms=100")


@dataclass
class CardUse:
    """A figure is None where there is no card, or the card does not report it, as under MIG."""

    busy_share: float | None = None
    peak_bytes: int | None = None


@contextmanager
def monitor_card(card: Card | None) -> Iterator[CardUse]:
    """Yield a record that has its figures once the block has ended."""
    use = CardUse()
    if not card or not shutil.which("nvidia-smi"):
        yield use
        return
    with tempfile.TemporaryFile("w+") as log:
        with subprocess.Popen(["nvidia-smi", f"--id={card.bus_id}", *_QUERY], stdout=log) as sampler:
            try:
                yield use
            finally:
                sampler.terminate()
        log.seek(0)
        rows = [line.strip().partition(", ") for line in log]
    if busy := [int(row[0]) for row in rows if row[0].isdigit()]:
        use.busy_share = fmean(busy) / 100
    use.peak_bytes = max((int(row[2]) * 2**20 for row in rows if row[2].isdigit()), default=None)
