"""This module keeps the graphs that are derived from converted ones, so no model needs converting again."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from stenopool.errors import StenopoolError
from stenopool.files import save_file


def derived_graph(path: Path, build: Callable[[], bytes]) -> bytes:
    """Return the graph that is kept at the path, or build it. A cache that can be written then keeps it."""
    if path.exists():
        return path.read_bytes()
    graph = build()
    with suppress(StenopoolError):
        save_file(path, [graph])
    return graph
