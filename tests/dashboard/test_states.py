"""The dashboard runs on a live API, while a manual worker puts the ledger into each state."""

from dataclasses import replace

from playwright.sync_api import expect

from rig.browser import downloaded, excuse, held_upload, long_transcript, press, word, written_job
from rig.manual_worker import submission
from stenopool.pipeline.results import Phrase, TimedWord, WindowResult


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
    excuse(page, "net::ERR_")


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
    lefts = [one.bounding_box()["x"] for one in page.locator(".word").all()]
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
    expect(page.locator(".whole")).to_contain_text("25%")
    assert downloaded(page, "Download report")[1].count(b'"cancelled"') == 3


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
    for place in ("", "jobs", "batches", "submit", "search?q=w0", f"jobs/{job}", f"batches/{batch}"):
        page.goto(f"{idle_fleet.api.url}/#/{place}")
        page.reload()
        expect(page.locator(".card:visible").first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 340, place
    page.get_by_role("link", name="Jobs", exact=True).click()
    expect(page.locator(".of-work").get_by_role("button", name="Cancel")).to_be_in_viewport()


def test_a_file_that_is_dropped_during_an_upload_is_sent_too(page, idle_fleet):
    def add(name):
        page.get_by_label("Drop files here").set_input_files(
            {"name": name, "mimeType": "audio/wav", "buffer": b"a"}
        )

    page.goto(f"{idle_fleet.api.url}/#/submit")
    add("one.wav")
    upload = held_upload(page)
    expect(page.get_by_label("Upload")).to_be_visible()
    add("two.wav")
    upload.continue_()
    expect(page.locator("td.name")).to_have_text(["two.wav", "one.wav"])


def test_a_poll_that_fails_leaves_the_page_with_a_notice(page, idle_fleet):
    idle_fleet.manual_worker.submit()
    page.goto(f"{idle_fleet.api.url}/#/jobs")
    expect(page.locator("td.name")).to_have_text("talk.mp3")
    page.route("**/v1/jobs", lambda route: route.fulfill(status=500, body="<h1>Oops</h1>"))
    expect(page.locator("#connection")).to_contain_text("status 500")
    assert page.locator("td.name").is_visible()
    page.unroute_all()
    expect(page.locator("#connection")).to_be_hidden()
    excuse(page, "500")


def test_find_minds_no_accent_no_comma_and_no_end_of_a_row(page, idle_fleet, source):
    lines = ["Die Höhle, sagte er, ist groß.", "Niemand kennt sie."]
    page.goto(f"{idle_fleet.api.url}/#/jobs/{written_job(idle_fleet.manual_worker, source, lines, 'de')}")
    found = {
        "hohle": ["Höhle,"],
        "sagte er ist": ["sagte", "er,", "ist"],
        "gross niemand": ["groß.", "Niemand"],
    }
    for typed, words in found.items():
        page.get_by_label("Find in the transcript").fill(typed)
        expect(page.locator(".word.current")).to_have_text(words)
    expect(word(page, "kennt")).to_have_class("word")


def test_delete_never_takes_the_place_of_cancel_and_its_dialog_goes_with_its_page(page, idle_fleet, source):
    job = prepared(idle_fleet, source, 1)
    page.goto(f"{idle_fleet.api.url}/#/jobs")
    page.get_by_role("link", name="talk.mp3").click()
    expect(page.locator("h1")).to_contain_text("talk.mp3")
    cancel = page.get_by_role("button", name="Cancel").bounding_box()
    idle_fleet.manual_worker.finish()
    assert page.get_by_role("button", name="Delete").bounding_box()["x"] >= cancel["x"] + cancel["width"]
    press(page, "Delete")
    expect(page.get_by_role("dialog")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert idle_fleet.api.read(job)["state"] == "succeeded"


def test_a_double_click_on_retry_acts_once(page, idle_fleet):
    idle_fleet.manual_worker.submit()
    job = idle_fleet.manual_worker.fail_next()
    page.goto(f"{idle_fleet.api.url}/#/jobs/{job}")
    page.get_by_role("button", name="Retry").dblclick(delay=150)
    expect(page.locator("h1 .badge")).to_have_text("queued")
    assert [address for address in page.addresses if address.endswith(("/retry", "/cancel"))] == [
        f"{idle_fleet.api.url}/v1/jobs/{job}/retry"
    ]


def test_a_running_jobs_download_is_named_as_partial(page, idle_fleet, source):
    job = prepared(idle_fleet, source, 2)
    idle_fleet.manual_worker.commit(idle_fleet.manual_worker.claim())
    page.goto(f"{idle_fleet.api.url}/#/jobs/{job}")
    assert downloaded(page, "SRT")[0] == "talk.partial.srt"


def test_a_backlog_with_unopened_files_is_marked_as_an_estimate(page, idle_fleet):
    manual_worker, backlog = idle_fleet.manual_worker, page.locator(".stat").first
    manual_worker.submit()
    page.goto(idle_fleet.api.url)
    expect(backlog).to_contain_text("≈")
    expect(backlog).to_contain_text("an estimate")
    manual_worker.add_block(*manual_worker.claim("prepare"), 3, 3)
    expect(backlog).to_have_text("Backlog30 sof audio")


def test_a_batch_offers_no_retry_once_its_failed_job_is_deleted(page, idle_fleet):
    batch = idle_fleet.manual_worker.listed("ab")
    failed, _ = idle_fleet.manual_worker.fail_next(), idle_fleet.manual_worker.succeed_next()
    page.goto(f"{idle_fleet.api.url}/#/batches/{batch}")
    expect(page.locator(".heading .buttons button")).to_have_text(["Retry", "Delete"])
    idle_fleet.api.delete(f"/v1/jobs/{failed}").raise_for_status()
    expect(page.locator(".heading .buttons button")).to_have_text(["Delete"])


def test_a_second_click_on_cancel_lands_on_nothing(page, idle_fleet):
    job = idle_fleet.manual_worker.submit()
    page.goto(f"{idle_fleet.api.url}/#/jobs/{job}")
    box = page.get_by_role("button", name="Cancel").bounding_box()
    page.mouse.click(box["x"] + 9, box["y"] + 9)
    expect(page.get_by_role("button", name="Retry")).to_be_visible()
    under = page.evaluate("({x, y}) => document.elementFromPoint(x + 9, y + 9).tagName", box)
    assert under != "BUTTON"


def test_usage_is_shown_and_downloaded(page, idle_fleet):
    idle_fleet.manual_worker.prepared(18)
    idle_fleet.manual_worker.finish()
    page.goto(f"{idle_fleet.api.url}/#/usage")
    expect(page.locator("tbody tr")).to_contain_text(["3 min"])
    assert b",180" in downloaded(page, "Download CSV")[1]
