"""Nothing that is submitted is lost, doubled or given to another team."""

import pytest
from playwright.sync_api import expect

from rig import media
from rig.browser import excuse, held_upload, press, sign_in, sign_out


@pytest.fixture
def team(page, fleet, request):
    """Sign in to Submit as a new team, and return its name and its key's id."""
    name = request.node.name[5:30].replace("_", "-").strip("-")
    key_id, secret = fleet.ledger.tenants.create_key(name)
    page.goto(f"{fleet.api.url}/#/submit")
    page.get_by_label("API key").fill(secret)
    page.get_by_label("Keep it in this browser").check()
    press(page, "Sign in")
    expect(page.locator("#account .team")).to_have_text(name)
    return name, key_id


def choose(page, *names):
    files = [{"name": name, "mimeType": "audio/wav", "buffer": b"a"} for name in names]
    page.get_by_label("Drop files here").set_input_files(files)


def names_of(fleet, tenant):
    return sorted(job["name"] for job in fleet.api.get("/v1/jobs").json()["data"] if job["tenant"] == tenant)


def test_common_and_folded_options_reach_the_job(page, fleet, speaker_models, entity_tagger, tmp_path):
    sign_in(page, fleet.api, "submit")
    page.get_by_label("Drop files here").set_input_files(media.write(tmp_path / "a.wav", media.lines(0, 3)))
    page.get_by_label("Model").select_option("auto")
    page.get_by_label("Speakers").fill("auto")
    page.get_by_label("Phone numbers").check()
    page.get_by_label("Cards").check()
    expect(page.get_by_label("Up to")).to_be_hidden()
    page.get_by_text("Track and part").click()
    page.get_by_label("From", exact=True).fill("0:05")
    page.get_by_label("Up to").fill("soon")
    page.get_by_text("Track and part").click()
    press(page, "Transcribe")
    expect(page.get_by_label("Up to")).to_be_focused()
    assert "400" in page.errors.pop()
    page.get_by_label("Up to").fill("11.3")
    press(page, "Transcribe")
    expect(page.locator("h1 .badge")).to_have_text("succeeded")
    job = fleet.api.read(page.url.rpartition("/")[2])
    assert set(job["options"]["redact"]) == {"phone", "card"}
    assert fleet.api.read(job["id"], "transcript")["text"].startswith("The old bridge")
    expect(page.locator(".text")).not_to_contain_text("boats")
    expect(page.locator(".of-speakers > div")).to_have_count(1)


def test_the_languages_and_the_wording_reach_the_job(page, fleet, team):
    choose(page, "one.wav")
    page.get_by_text("Languages and wording").click()
    page.get_by_label("The only languages spoken").fill("English, Chinese")
    page.get_by_label("Chinese characters").select_option("traditional")
    page.get_by_label("Fillers and stutters").select_option("true")
    with page.expect_response(lambda reply: reply.request.method == "POST") as sent:
        press(page, "Transcribe")
    options = fleet.api.read(sent.value.json()["id"])["options"]
    assert (options["languages"], options["chinese_script"]) == (["en", "zh"], "traditional")
    assert options["verbatim"] is True


def test_uploads_stay_with_their_team_when_another_signs_in(page, fleet, team):
    choose(page, "one.wav", "two.wav")
    upload = held_upload(page)
    page.evaluate(
        "key => localStorage.setItem('stenopool-key', key)", fleet.ledger.tenants.create_key("rivals")[1]
    )
    upload.continue_()
    expect(page.locator("td.name")).to_have_count(2)
    assert names_of(fleet, team[0]) == ["one.wav", "two.wav"]


def test_signing_out_in_another_tab_stops_the_uploads(page, fleet, team):
    choose(page, "one.wav", "two.wav")
    held_upload(page)
    other = page.context.new_page()
    other.goto(fleet.api.url)
    press(other, "Sign out")
    sign_in(other, fleet.api, key=fleet.ledger.tenants.create_key("rivals")[1])
    expect(other.locator("#account .team")).to_have_text("rivals")
    expect(page.get_by_text("You were signed out in another tab. 2 uploads had to stop")).to_be_visible()
    assert names_of(fleet, "rivals") == []


def test_a_revoked_key_is_told(page, fleet, team):
    page.get_by_role("link", name="Jobs").click()
    fleet.ledger.tenants.revoke_key(team[1])
    expect(page.get_by_text("Your key is no longer accepted. It may have been revoked.")).to_be_visible()
    excuse(page, "401")


def test_a_refusal_is_told_on_whichever_page_is_open(page, team):
    choose(page, "one.wav")
    page.get_by_role("combobox", name="Language").fill("Klingon")
    upload = held_upload(page)
    page.get_by_role("link", name="Batches").click()
    expect(page.locator("#uploads")).to_contain_text("Uploading: 0 of 1 file done.")
    upload.continue_()
    expect(page.locator("#uploads")).to_contain_text("Klingon")
    page.get_by_role("link", name="Open Submit").click()
    expect(page.locator(".files li")).to_contain_text(["one.wav"])
    excuse(page, "400")


def test_a_dropped_folder_gives_its_recordings(page, fleet, team, tmp_path):
    (tmp_path / "calls" / "june").mkdir(parents=True)
    for name in ("10.wav", "9.wav", "june/1.MP3", "notes.pdf", ".DS_Store", "._9.wav"):
        (tmp_path / "calls" / name).write_bytes(b"a")
    box, devtools = page.locator(".drop").bounding_box(), page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(tmp_path / "calls")], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send(
            "Input.dispatchDragEvent", {"type": step, "x": box["x"] + 9, "y": box["y"] + 9, "data": data}
        )
    expect(page.locator(".files bdi")).to_have_text(["9.wav", "10.wav", "june/1.MP3"])
    expect(page.get_by_text("Left out, as no recordings: 1 file.")).to_be_visible()
    press(page, "Transcribe")
    expect(page.locator("td.name")).to_have_count(3)
    assert names_of(fleet, team[0]) == ["10.wav", "9.wav", "june/1.MP3"]


def test_a_changed_file_is_named_as_the_cause(page, fleet, team, tmp_path):
    path = media.write(tmp_path / "talk.wav", media.lines(0, 1))
    page.get_by_label("Drop files here").set_input_files(path)
    expect(page.locator(".files li")).to_contain_text(["kB"])
    page.wait_for_timeout(1100)  # Chromium compares whole seconds.
    media.write(path, media.lines(1, 2))
    press(page, "Transcribe")
    expect(page.locator(".files li")).to_contain_text(["It was changed or moved after it was chosen."])
    page.get_by_label("Drop files here").set_input_files(path)
    press(page, "Transcribe")
    expect(page.locator(".segment").first).to_contain_text("The old bridge")
    excuse(page, "ERR_UPLOAD_FILE_CHANGED")


def test_a_batch_whose_reply_is_lost_is_made_once(page, fleet):
    sign_in(page, fleet.api, "submit")
    page.route("**/v1/batches", lambda route: (route.fetch(), route.abort()), times=1)
    page.get_by_label("Or sources").fill(f"s3://{fleet.sources}/once/")
    press(page, "Transcribe")
    expect(page.get_by_text("The server does not answer.")).to_be_visible()
    press(page, "Transcribe")
    expect(page.locator("h1 .badge")).to_be_visible()
    assert len(fleet.api.get("/v1/batches").json()["data"]) == 1
    excuse(page, "net::ERR_")


def test_an_admin_sees_each_jobs_team(page, fleet, team):
    choose(page, "theirs.wav")
    press(page, "Transcribe")
    expect(page.locator("h1 bdi")).to_have_text("theirs.wav")
    sign_out(page)
    sign_in(page, fleet.api, "jobs")
    expect(page.locator("tr", has_text="theirs.wav").locator(".team")).to_have_text(team[0])


def test_an_option_that_is_changed_after_a_refusal_reaches_every_file(page, fleet, team):
    choose(page, "one.wav", "two.wav")
    page.route("**/v1/jobs", lambda route: route.abort(), times=1)
    press(page, "Transcribe")
    expect(page.get_by_role("alert").filter(has_text="one.wav was not taken")).to_be_visible()
    page.get_by_label("Cards").check()
    press(page, "Transcribe")
    expect(page.locator("td.name")).to_have_count(3)
    newest = [job for job in fleet.api.get("/v1/jobs").json()["data"] if job["tenant"] == team[0]][:2]
    assert {job["name"]: job["options"]["redact"] for job in newest} == {
        "one.wav": ["card"],
        "two.wav": ["card"],
    }
    excuse(page, "net::ERR_")


def choose_manifest(page, text):
    manifest = {"name": "calls.csv", "mimeType": "text/csv", "buffer": text.encode()}
    page.get_by_label("Drop files here").set_input_files(manifest)


def test_a_manifests_columns_are_shown_and_can_be_changed_before_anything_is_queued(page, fleet):
    sign_in(page, fleet.api, "submit")
    choose_manifest(page, f"url,Tongue,agent\n{fleet.put(media.SAMPLE, 'columns.mp3')},English,Ada\n")
    meanings = page.locator(".columns select")
    expect(meanings).to_have_count(3)
    assert [one.input_value() for one in meanings.all()] == ["source", "metadata", "metadata"]
    with page.expect_response("**/preview"):
        meanings.nth(1).select_option("language")
    press(page, "Transcribe")
    page.get_by_role("link", name="columns.mp3").click()
    job = fleet.api.read(page.url.rpartition("/")[2])
    assert (job["options"]["language"], job["metadata"]) == ("en", {"agent": "Ada"})


def test_a_manifest_that_was_refused_and_mended_is_taken(page, fleet):
    sign_in(page, fleet.api, "submit")
    choose_manifest(page, "source,language\nnowhere,Klingon\n")
    press(page, "Transcribe")
    expect(page.get_by_role("alert").filter(has_text="calls.csv was not taken")).to_be_visible()
    choose_manifest(page, f"source,end\n{fleet.put(media.SAMPLE, 'mended.mp3')},3\n")
    press(page, "Transcribe")
    expect(page.locator("h1 .badge")).to_have_text("succeeded")
    excuse(page, "400")


def test_thousands_of_files_are_summed_up(page, team):
    choose(page, *(f"{number}.wav" for number in range(3000)))
    expect(page.locator(".files li").first).to_contain_text("3,000 files")
    assert page.locator(".files li").count() < 60


def test_a_scripts_file_gives_the_transcript_its_words(page, team, tmp_path):
    script = media.lines(0, 2).text.replace("old bridge", "Olde Bridge")
    page.get_by_label("Drop files here").set_input_files(media.write(tmp_path / "a.wav", media.lines(0, 2)))
    page.get_by_text("A script to be given times").click()
    page.get_by_label("Its file").set_input_files(
        {"name": "a.txt", "mimeType": "", "buffer": script.encode()}
    )
    press(page, "Transcribe")
    expect(page.locator(".text")).to_contain_text("The Olde Bridge")


def test_a_watch_is_made_finds_a_recording_and_is_deleted(page, fleet, tmp_path):
    fleet.put(media.write(tmp_path / "a.wav", media.lines(0, 1)), "watched/a.wav")
    sign_in(page, fleet.api, "watches")
    page.get_by_role("link", name="Watch a prefix").click()
    page.get_by_label("Or sources").fill(f"s3://{fleet.sources}/watched/")
    press(page, "Watch")
    expect(page.get_by_role("cell", name="1", exact=True)).to_be_visible()
    press(page, "Delete")
    press(page, "Delete")
    expect(page.get_by_text("There are no watches yet")).to_be_visible()
