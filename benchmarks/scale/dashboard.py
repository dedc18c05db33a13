"""The dashboard in chromium, on a small ledger and on one with 100,000 jobs and a 10-hour transcript."""

import re
import secrets
import time
from collections.abc import Callable
from statistics import median

from playwright.sync_api import Page, expect

from benchmarks.contenders import hardware, print_table
from rig import media
from rig.browser import chromium, long_transcript, watched_page
from rig.manual_worker import ManualWorker
from rig.processes import Api, own_fleet
from stenopool.edits import MAX_EDITS
from stenopool.ledger import Ledger
from stenopool.settings import Settings
from stenopool.storage.sources import Source, pin_version

_SIZES = {"1,000 jobs, 1 hour": (1000, 1), "100,000 jobs, 10 hours": (100_000, 10)}
_ROUNDS = 3
_LONGEST_STALL = "Math.max(...stalls.splice(1), 0)"
_NOTE_STALLS = """
    window.stalls = [0];
    new PerformanceObserver((seen) => stalls.push(...seen.getEntries().map((task) => task.duration)))
        .observe({type: "longtask"});
"""


def main() -> None:
    print(f"{__doc__} All on {hardware()}. Medians of {_ROUNDS} rounds, in ms.\n")
    columns = []
    with own_fleet(models="base") as fleet, chromium() as browser:
        manual_worker = ManualWorker(Ledger(Settings(database_url=fleet.settings["database_url"])))
        source, batch, queued = (
            pin_version(Source(fleet.put(media.SAMPLE))),
            manual_worker.batch(redo=True),
            0,
        )
        transcripts = [long_transcript(manual_worker, source, hours) for _, hours in _SIZES.values()]
        for (jobs, hours), job in zip(_SIZES.values(), transcripts, strict=True):
            _give_speakers(fleet.api, job, 360 * hours)
            for first in range(queued, jobs, 1000):
                manual_worker.add_page(
                    *manual_worker.claim("list"), [f"{n}.mp3" for n in range(first, first + 1000)], "more"
                )
            queued, rounds = jobs, []
            for _ in range(_ROUNDS):
                with watched_page(browser) as page:
                    rounds.append(_round(page, fleet.api.url, job, batch))
            columns.append({name: median(one[name] for one in rounds) for name in rounds[0]})
    print_table(["", *_SIZES], [[name, *(round(column[name]) for column in columns)] for name in columns[0]])


def _give_speakers(api: Api, job: str, segments: int) -> None:
    """Four people take turns, a segment each."""
    edits = [{"op": "set_speaker", "segment": n + 1, "speaker": "ABCD"[n % 4]} for n in range(segments)]
    for revision, first in enumerate(range(0, segments, MAX_EDITS)):
        body = {"revision": revision, "edits": edits[first : first + MAX_EDITS]}
        api.post(f"/v1/jobs/{job}/edits", json=body).raise_for_status()


def _correct(page: Page) -> None:
    """Type in three segments with pauses that save, rename a speaker, and replace a word everywhere."""
    saved = page.locator(".saving", has_text=re.compile("^Saved$"))
    page.locator(".text").focus()
    for _ in range(3):
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
        for _ in range(2):
            page.keyboard.type(" and then some more", delay=60)
            saved.wait_for()
        page.keyboard.press("Enter")
    page.locator(".of-speakers button").first.click()
    page.keyboard.type(f"{secrets.token_hex(3)}\n")
    for old, new in (("Monday", "Tuesday"), ("Tuesday", "Monday")):
        saved.wait_for()
        page.keyboard.press("Control+h")
        page.get_by_label("Replace", exact=True).fill(old)
        page.get_by_label("With", exact=True).fill(new)
        with page.expect_response("**/edits"):
            page.keyboard.press("Enter")
    saved.wait_for()


def _drag_edges(page: Page) -> None:
    for by in (-30, 30, -20):
        edge = page.locator(".wave .edge.end").first.bounding_box()
        page.mouse.move(x := edge["x"] + edge["width"] / 2, y := edge["y"] + 40)
        page.mouse.down()
        page.mouse.move(x + by, y, steps=30)
        with page.expect_response("**/edits"):
            page.mouse.up()
        page.locator(".saving", has_text=re.compile("^Saved$")).wait_for()


def _round(page: Page, url: str, job: str, batch: str) -> dict[str, float]:
    def timed(act: Callable[[], object], sight: str) -> float:
        started = time.perf_counter()
        act()
        while not page.locator(sight).count():  # Playwright's own waiting backs off by hundreds of ms.
            time.sleep(0.01)
        return 1000 * (time.perf_counter() - started)

    def opened(place: str, sight: str) -> float:
        page.goto("about:blank")
        return timed(lambda: page.goto(f"{url}/#/{place}"), sight)

    page.add_init_script(_NOTE_STALLS)
    page.route("**/peaks", lambda route: route.fulfill(body=secrets.token_bytes(50 * 36_000)))  # Ten hours.
    find = page.get_by_label("Find in the transcript")
    figures = {
        "Overview": opened("", ".chart"),
        "Batch": opened(f"batches/{batch}", ".stats"),
        "Jobs": opened("jobs", "tbody tr"),
        "Filter by a name that no job has": timed(
            lambda: page.get_by_label("by name").fill("zebra"), ".empty"
        ),
        "First words of the transcript": (first := opened(f"jobs/{job}", ".word")),
        "All of it loaded": first + timed(lambda: None, ".status:empty"),
        "Find the last word": timed(lambda: find.fill("zebra"), ".word.current"),
        "Find every e": timed(lambda: find.fill("e"), ".passage:first-child .word.current"),
        "Longest freeze so far": page.evaluate(_LONGEST_STALL),
    }
    find.clear()
    _correct(page)
    figures["Longest freeze in typing, saving and replacing"] = page.evaluate(_LONGEST_STALL)
    _drag_edges(page)
    figures["Longest freeze in dragging on the waveform"] = page.evaluate(_LONGEST_STALL)
    expect(page.locator("#connection")).to_be_hidden()
    return figures


if __name__ == "__main__":
    main()
