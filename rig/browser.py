"""This module starts Debian's chromium, and opens pages that note every error and every request."""

from contextlib import contextmanager
from dataclasses import replace

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from rig import media
from rig.manual_worker import submission
from rig.servers import program
from stenopool.pipeline.results import Phrase, TimedWord, WindowResult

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
        page.errors, page.addresses, page.excused = [], [], []
        page.on("console", lambda line: line.type == "error" and page.errors.append(line.text))
        page.on("pageerror", lambda error: page.errors.append(error.stack))
        page.on("request", lambda request: page.addresses.append(request.url))
        yield page


def sign_in(page, server, place="", key="sesame"):
    page.goto(f"{server.url}/#/{place}")
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def sign_out(page):
    press(page, "Sign out")
    excuse(page, "401")  # The page that was open may still have a request under way.


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def downloaded(page, button):
    """Press the button, and return the name and the bytes of what the browser saves."""
    page.wait_for_timeout(110)  # Chromium drops downloads past ten in a second.
    with page.expect_download() as download:
        press(page, button)
    return download.value.suggested_filename, download.value.path().read_bytes()


def held_upload(page):
    """Press Transcribe, and return the first upload, which waits until it is let go."""
    held = []
    page.route("**/v1/jobs", lambda route: held.append(route), times=1)
    press(page, "Transcribe")
    while not held:
        page.wait_for_timeout(20)
    return held[0]


def saved(page):
    expect(page.locator(".saving")).to_have_text("Saved")


def violations(page):
    found = Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
    return [(violation["id"], node["html"]) for violation in found for node in violation["nodes"]]


def word(page, text):
    return page.locator(".word", has_text=text).first


def audio(page, name):
    return page.locator("audio").evaluate("(audio, name) => audio[name]", name)


def excuse(page, *marks):
    """Allow the errors that a test causes, also those that are yet to come."""
    page.excused += marks


def unexpected_errors(page):
    return [error for error in page.errors if not any(mark in error for mark in page.excused)]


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


def written_job(manual_worker, source, lines, language="en"):
    """Make a job that has succeeded, with a segment for each line. A word that begins with ? is doubtful.

    `language` is one code for all lines, or a list with a code for each.
    """
    languages = [language] * len(lines) if isinstance(language, str) else language
    job = replace(submission(), source=source)
    manual_worker.ledger.jobs.submit(job)
    manual_worker.add_block(*manual_worker.claim("prepare"), len(lines), len(lines))
    claims = manual_worker.claim(limit=len(lines))
    manual_worker.ledger.commits.add_results(
        [(c, _result(lines[c.number].split(), languages[c.number])) for c in claims]
    )
    return job.id


def _result(words, language="en"):
    timed = [
        TimedWord(f" {text.removeprefix('?')}", [1000], n * 0.38, (n + 1) * 0.38, 0.2 if "?" in text else 0.9)
        for n, text in enumerate(words)
    ]
    return WindowResult([Phrase(timed, language, -0.1, 0.01, 1.2, 0.0)])
