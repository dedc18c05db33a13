"""This module divides a transcript into parts that fit a language model's context."""

from collections.abc import Callable, Iterator, Sequence
from math import inf
from typing import TypeVar

from stenopool_worker.insights.chat import TooLong

Item = TypeVar("Item")
Reply = TypeVar("Reply")


def in_parts(
    items: Sequence[Item],
    size_of: Callable[[Item], int],
    most_bytes: float,
    ask: Callable[[Sequence[Item]], Reply],
    most_items: float = inf,
) -> Iterator[Reply]:
    """Yield the reply for each part. Once a part proves too long, it and all later ones are made smaller."""
    first = 0
    while first < len(items):
        stop, size = first + 1, size_of(items[first])
        while stop < len(items) and stop - first < most_items and size + size_of(items[stop]) <= most_bytes:
            stop, size = stop + 1, size + size_of(items[stop])
        try:
            reply = ask(items[first:stop])
        except TooLong:
            if stop - first == 1:
                raise
            most_bytes = size / 2
            continue
        first = stop
        yield reply
