"""The beam search on a table of probabilities, and the time warp against a plain one."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stenopool_worker.engines.whisper.attention_alignment import _cheapest_path
from stenopool_worker.engines.whisper.beam_search import WindowSearch
from stenopool_worker.engines.whisper.model import Search

TOKENS = "abcd4,."


def searched(table, beams):
    """Return the best text, and the number of live beams after each step. A full stop ends a text."""

    def log_probs(_, so_far):
        chances = table["".join(TOKENS[token] for token in so_far)]
        return np.log([chances.get(token, 1e-9) for token in TOKENS])

    search, live = (
        WindowSearch(Search(beams, pruned=True), SimpleNamespace(log_probs=log_probs), TOKENS.index(".")),
        [],
    )
    while search.live:
        search.advance(0, np.zeros((beams, 1)), np.zeros((beams, 1, 1, 1)))
        live.append(len(search.live))
    return "".join(TOKENS[token] for token in search.best(1.0).tokens), live


def certain(start, text):
    return {text[:n]: {text[n]: 1} for n in range(start, len(text))}


def test_a_second_beam_finds_what_the_likeliest_first_token_misses():
    table = {"": {"a": 0.6, "b": 0.4}, "a": {"c": 0.3, "d": 0.29}} | certain(2, "ac.") | certain(2, "ad.")
    table |= certain(1, "bc.")
    assert [searched(table, beams)[0] for beams in (1, 2)] == ["ac.", "bc."]


def test_no_beam_is_kept_for_a_token_that_is_far_behind():
    assert searched({"": {"a": 0.95, "b": 0.05}} | certain(1, "ac."), 3) == ("ac.", [1, 1, 0])


@pytest.mark.parametrize(("comma", "best"), [(0.6, "a,bcdab."), (0.4, "abcdab.")])
def test_beams_that_differ_by_a_comma_become_one_again(comma, best):
    table = {"": {"a": 1}, "a": {",": comma, "b": 1 - comma}} | certain(2, "a,bcdab.") | certain(2, "abcdab.")
    text, live = searched(table, 3)
    assert text == best and live[:5] == [1, 2, 2, 1, 1]


def test_a_digit_that_is_really_repeated_is_not_taken_for_an_earlier_one():
    table = certain(0, "444") | {"444": {"4": 0.45, "a": 0.55}, "444a": {"b": 0.2}} | certain(4, "4444b.")
    assert searched(table | certain(5, "444ab."), 2)[0] == "4444b."


@given(st.integers(1, 6), st.integers(1, 9), st.integers(0, 2**32))
def test_the_time_warp_is_that_of_the_plain_recurrence(rows, columns, seed):
    costs = np.random.default_rng(seed).normal(size=(rows, columns))
    best = {(-1, -1): (0, [])}
    for row, column in np.ndindex(rows, columns):
        ways = [
            place for place in ((row - 1, column - 1), (row - 1, column), (row, column - 1)) if place in best
        ]
        total, starts = min(best[place] for place in ways)
        best[row, column] = total + costs[row, column], [*starts, column][: row + 1]
    assert _cheapest_path(costs) == best[rows - 1, columns - 1][1]
