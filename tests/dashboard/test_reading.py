"""A transcript is read, found and followed. Its words are written by the test."""

from dataclasses import replace

from playwright.sync_api import expect

from rig.browser import audio, long_transcript, word, written_job
from rig.manual_worker import submission
from rig.servers import eventually

FILLER = ["Nothing much happens in this line at all."]


def opened(page, fleet, job):
    page.goto(f"{fleet.api.url}/#/jobs/{job}")
    expect(page.locator(".editable .word").first).to_be_attached()


def test_a_double_click_opens_the_word_that_was_under_the_pointer(page, idle_fleet, source):
    opened(
        page,
        idle_fleet,
        written_job(idle_fleet.manual_worker, source, ["One fish.", "Two cats.", *FILLER * 3]),
    )
    word(page, "fish").dblclick()
    word(page, "cats").dblclick(delay=50)  # Its first click closes the field above, which moves every line.
    page.keyboard.type("dogs\n")
    expect(page.locator(".segment p").nth(1)).to_have_text("Two dogs.")


def test_a_hit_opens_at_its_word_which_is_marked(page, idle_fleet, source):
    written_job(idle_fleet.manual_worker, source, [*FILLER, "So we all went down the long Straße to Łódź."])
    idle_fleet.start_worker("--role", "prepare")  # It converts the audio for the player.
    page.goto(f"{idle_fleet.api.url}/#/search?q=strasse")
    expect(page.locator(".found mark")).to_have_text(["Straße"])
    page.locator(".found").click()
    expect(page.locator(".word.current")).to_have_text("Straße")
    assert (
        eventually(lambda: audio(page, "readyState") and audio(page, "currentTime")) >= 10 + 7 * 0.38 - 0.01
    )


def test_find_folds_letters_as_search_does_and_shows_its_match(page, idle_fleet, source):
    lines = [*FILLER * 30, " ".join([*FILLER * 60, "We left Łódź."])]
    opened(page, idle_fleet, written_job(idle_fleet.manual_worker, source, lines))
    page.get_by_label("Find in the transcript").fill("lodz")
    expect(page.locator(".word.current")).to_be_in_viewport()


def test_playback_leaves_the_page_where_the_reader_has_scrolled(page, idle_fleet, source):
    opened(page, idle_fleet, long_transcript(idle_fleet.manual_worker, source, 0.2))
    idle_fleet.start_worker("--role", "prepare")
    eventually(lambda: audio(page, "readyState"))
    page.locator(".word").first.click()
    eventually(lambda: audio(page, "currentTime") > 0.5)
    page.locator(".text").evaluate("text => text.scrollTop = 1200")
    reached = audio(page, "currentTime")
    eventually(lambda: audio(page, "currentTime") > reached + 1)
    assert page.locator(".text").evaluate("text => text.scrollTop") > 1000


def test_each_segment_shows_its_language_where_there_are_several(page, idle_fleet, source):
    opened(
        page, idle_fleet, written_job(idle_fleet.manual_worker, source, ["Press two.", "Hola."], ["en", "es"])
    )
    assert [line.get_attribute("data-tag") for line in page.locator(".segment p").all()] == [
        "English",
        "Spanish",
    ]


def test_a_search_that_finds_nothing_says_what_is_not_searched(page, idle_fleet):
    page.goto(f"{idle_fleet.api.url}/#/search?q=boats")
    expect(page.locator(".empty")).to_contain_text("In a cancelled or running one, open it and use Find.")


def test_what_lies_before_a_part_is_not_drawn_as_silence(page, idle_fleet, source):
    worker = idle_fleet.manual_worker
    job = replace(submission(start=15), source=source)
    worker.ledger.jobs.submit(job)
    worker.add_block(*worker.claim("prepare"), 3, 3)
    worker.finish()
    page.goto(f"{idle_fleet.api.url}/#/jobs/{job.id}")
    expect(page.locator("rect.skipped title")).to_have_text("0:00–0:15: not transcribed")


def test_a_job_with_speakers_says_that_it_is_at_work(page, idle_fleet):
    worker = idle_fleet.manual_worker
    job = worker.prepared(4, speakers="2")
    worker.commit(worker.claim(limit=2))
    page.goto(f"{idle_fleet.api.url}/#/jobs/{job}")
    expect(page.locator(".text .status")).to_contain_text("once the speakers are told apart")


def test_on_a_phone_the_text_begins_in_the_upper_half_and_gets_most_of_the_screen(page, idle_fleet, source):
    page.set_viewport_size({"width": 390, "height": 800})
    opened(page, idle_fleet, long_transcript(idle_fleet.manual_worker, source, 0.2))
    box = page.locator(".text").bounding_box()
    assert box["y"] < 400 and box["height"] > 480
