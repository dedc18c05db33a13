"""This module starts Debian's chromium, and opens pages that note every error and every request."""

from contextlib import contextmanager
from dataclasses import replace

from playwright.sync_api import expect, sync_playwright

from stenopool.pipeline.results import Phrase, TimedWord, WindowResult
from tests.rig import media
from tests.rig.manual_worker import submission
from tests.rig.servers import program

expect.set_options(timeout=120_000)  # It only ends a hang.


@contextmanager
def chromium():
    path = program("chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as browser:
        yield browser


@contextmanager
def watched_page(browser, **how):
    with browser.new_context(**how) as context:
        page = context.new_page()
        page.errors, page.addresses = [], []
        page.on("console", lambda line: line.type == "error" and page.errors.append(line.text))
        page.on("pageerror", lambda error: page.errors.append(error.stack))
        page.on("request", lambda request: page.addresses.append(request.url))
        yield page


def long_transcript(manual_worker, source, hours):
    """Make a job that has succeeded, with 25 words in each 10 s and "zebra" only at its end."""
    job, windows = replace(submission(), source=source), round(360 * hours)
    manual_worker.ledger.jobs.submit(job)
    manual_worker.add_block(*manual_worker.claim("prepare"), windows, windows)
    words = media.lines().text.replace(".", "").split()
    while claims := manual_worker.claim(limit=200):
        said = {
            c.number: [*words[c.number % 99 :][:24], "zebra." if c.number == windows - 1 else "too."]
            for c in claims
        }
        manual_worker.ledger.commits.add_results([(claim, _result(said[claim.number])) for claim in claims])
    return job.id


def _result(words):
    timed = [TimedWord(f" {word}", [1000], n * 0.38, (n + 1) * 0.38, 0.9) for n, word in enumerate(words)]
    return WindowResult([Phrase(timed, "en", -0.1, 0.01, 1.2, 0.0)])
