"""The dashboard runs on a live API, while a manual worker puts the ledger into each state."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from stenopool.pipeline.results import Phrase, TimedWord, WindowResult
from stenopool.storage.sources import Source, pin_version
from tests.rig import media
from tests.rig.browser import long_transcript
from tests.rig.manual_worker import submission


@pytest.fixture
def source(idle_fleet):
    return pin_version(Source(idle_fleet.put(media.SAMPLE)))


def prepared(fleet, source, windows, **options):
    job = fleet.manual_worker.ledger.jobs.submit(replace(submission(**options), source=source))
    fleet.manual_worker.add_block(*fleet.manual_worker.claim("prepare"), windows, windows)
    return job


def test_a_lost_connection_is_shown_and_nothing_is_missed_or_doubled(page, idle_fleet, source):
    api, manual_worker, job = idle_fleet.api, idle_fleet.manual_worker, prepared(idle_fleet, source, 3)
    manual_worker.commit(manual_worker.claim(worker="first"))
    page.goto(f"{api.url}/#/jobs/{job}")
    expect(page.locator(".segment p")).to_have_text(["w0"])
    api.process.end()
    expect(page.get_by_text("The connection to the server is lost.")).to_be_visible()
    manual_worker.claim(worker="doomed")
    manual_worker.expire()
    manual_worker.commit(manual_worker.claim(limit=9, worker="second"))
    api.start()
    expect(page.locator(".segment p")).to_have_text(["w0", "w1", "w2"])
    expect(page.locator("#connection")).to_be_hidden()
    expect(page.locator(".legend li")).to_have_text(["first1 window", "second2 windows", "retry"])
    page.errors[:] = [error for error in page.errors if "net::ERR_" not in error]


def test_text_keeps_its_direction_its_doubts_and_its_markup(page, idle_fleet, source):
    manual_worker, job = (
        idle_fleet.manual_worker,
        prepared(idle_fleet, source, 1, metadata={"<i>": "</code><i>"}),
    )
    timed = [
        TimedWord(" <i>Ada</i>", [1], 0, 1, 0.9),
        TimedWord(" שלום", [1], 1, 2, 0.2),
        TimedWord(" עולם.", [1], 2, 3, 0.9),
    ]
    manual_worker.ledger.commits.add_results(
        [(*manual_worker.claim(), WindowResult([Phrase(timed, "he", -0.1, 0.01, 1.2, 0.0)]))]
    )
    page.goto(f"{idle_fleet.api.url}/#/jobs/{job}")
    expect(page.locator(".word.doubtful")).to_have_text("שלום")
    lefts = [word.bounding_box()["x"] for word in page.locator(".word").all()]
    assert lefts == sorted(lefts, reverse=True) and page.locator(".segment i, .facts i").count() == 0
    policy = idle_fleet.api.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy


def test_jobs_are_filtered_paged_and_retried_by_cause_with_the_keyboard(page, idle_fleet):
    manual_worker = idle_fleet.manual_worker
    manual_worker.ledger.jobs.submit(replace(submission(), name="Board meeting.mp3"))
    manual_worker.fail_next("source_forbidden")
    batch = manual_worker.listed(list(map(str, range(60))))
    manual_worker.fail_next(), manual_worker.fail_next()
    rows = page.locator("table").last.locator("tbody tr")
    page.goto(f"{idle_fleet.api.url}/#/jobs")
    expect(rows).to_have_count(50)
    page.get_by_role("link", name="Older").press("Enter")
    expect(rows).to_have_count(11)
    page.get_by_label("Filter by name").press_sequentially("board")
    expect(rows).to_contain_text(["Board meeting.mp3"])
    expect(rows).to_have_count(1)
    expect(page.get_by_label("Filter by name")).to_be_focused()
    page.get_by_label("Filter by name").clear()
    page.get_by_label("Filter by batch").select_option(batch)
    expect(page.locator("table").first.locator("tbody tr")).to_contain_text(["unreadable media2"])
    page.get_by_role("link", name="failed", exact=True).press("Enter")
    expect(rows).to_have_count(2)
    page.get_by_role("button", name="Retry").first.press("Enter")
    expect(page.get_by_text("No job fits")).to_be_visible()
    assert [cause["code"] for cause in idle_fleet.api.get("/v1/failures").json()["data"]] == [
        "source_forbidden"
    ]


def test_a_prefix_is_submitted_followed_cancelled_and_reported(page, idle_fleet):
    manual_worker, sources = idle_fleet.manual_worker, page.get_by_label("Or sources")
    page.goto(f"{idle_fleet.api.url}/#/submit")
    sources.fill("s3://elsewhere/")
    page.get_by_role("button", name="Transcribe").click()
    expect(page.get_by_text("is outside STENOPOOL_SOURCE_BUCKETS")).to_be_visible()
    assert "403" in page.errors.pop()
    sources.fill(f" s3://{idle_fleet.sources}/calls/\n")
    page.get_by_role("button", name="Transcribe").click()
    expect(page.get_by_text("No worker serves the model base.")).to_be_visible()
    cancel = page.get_by_role("button", name="Cancel")
    cancel.focus()
    manual_worker.add_page(*manual_worker.claim("list"), "abcd")
    manual_worker.succeed_next()
    expect(page.locator(".whole")).to_contain_text("25%")
    expect(cancel).to_be_focused()
    cancel.click()
    expect(page.locator("h1 .badge")).to_have_text("cancelled")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download report").click()
    assert download.value.path().read_text("utf-8").count('"cancelled"') == 3


def test_a_long_transcript_is_searched_whole_and_drawn_in_part(page, idle_fleet, source):
    job = long_transcript(idle_fleet.manual_worker, source, hours=2)
    page.goto(f"{idle_fleet.api.url}/#/jobs/{job}")
    page.get_by_label("Find in the transcript").fill("zebra")
    expect(page.locator(".find")).to_contain_text("1 of 1")
    page.keyboard.press("Enter")
    expect(page.locator(".word.current")).to_be_in_viewport()
    assert page.locator(".segment").count() <= 160


def test_no_page_is_wider_than_a_phone(page, idle_fleet, source):
    job = prepared(idle_fleet, source, 1, metadata={"long": "x" * 300})
    idle_fleet.manual_worker.finish()
    batch = idle_fleet.manual_worker.listed("ab")
    idle_fleet.manual_worker.fail_next()
    page.set_viewport_size({"width": 340, "height": 700})
    for place in ("", "jobs", "batches", "submit", f"jobs/{job}", f"batches/{batch}"):
        page.goto(f"{idle_fleet.api.url}/#/{place}")
        page.reload()
        expect(page.locator(".card:visible").first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 340, place


def test_a_file_that_is_dropped_during_an_upload_is_sent_too(page, idle_fleet):
    def add(name):
        page.get_by_label("Drop files here").set_input_files(
            {"name": name, "mimeType": "audio/wav", "buffer": b"a"}
        )

    held = []
    page.route("**/v1/jobs", lambda route: held.append(route), times=1)
    page.goto(f"{idle_fleet.api.url}/#/submit")
    add("one.wav")
    page.get_by_role("button", name="Transcribe").click()
    expect(page.get_by_label("Upload")).to_be_visible()
    add("two.wav")
    held[0].continue_()
    expect(page.locator("td.name")).to_have_text(["two.wav", "one.wav"])
