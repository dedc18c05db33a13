"""Each tab keeps its own team, and nobody is offered what they may not do."""

import pytest
from playwright.sync_api import expect

from rig import media
from rig.browser import audio, press, sign_in, sign_out, watched_page, word
from rig.identity_provider import IdentityProvider
from rig.servers import eventually, skip_if_missing


def keep_key(page, fleet, team):
    page.get_by_label("API key").fill(fleet.manual_worker.ledger.tenants.create_key(team)[1])
    page.get_by_label("Keep it in this browser").check()
    press(page, "Sign in")
    expect(page.locator("#account .team")).to_have_text(team)


@pytest.fixture
def keyed_fleet(idle_fleet):
    idle_fleet.manual_worker.ledger.tenants.create_key("admin")
    eventually(lambda: idle_fleet.api.get("/v1/jobs").status_code == 401)
    return idle_fleet


def test_a_tab_keeps_its_team_when_another_signs_in(page, keyed_fleet):
    other = page.context.new_page()
    for tab in (page, other):
        tab.goto(keyed_fleet.api.url)
        expect(tab.get_by_label("API key")).to_be_visible()
    keep_key(page, keyed_fleet, "sales")
    keep_key(other, keyed_fleet, "legal")
    page.reload()
    expect(page.locator("#account .team")).to_have_text("sales")


def test_the_next_team_does_not_see_the_last_ones_search(page, keyed_fleet):
    page.goto(f"{keyed_fleet.api.url}/#/search")
    keep_key(page, keyed_fleet, "sales")
    page.get_by_label("Words").fill("takeover")
    page.keyboard.press("Enter")
    expect(page.locator(".empty")).to_be_visible()
    sign_out(page)
    keep_key(page, keyed_fleet, "legal")
    expect(page.get_by_label("Words")).to_have_value("")
    assert "takeover" not in page.url


def test_a_read_only_key_is_offered_no_change_on_any_page(page, keyed_fleet):
    worker = keyed_fleet.manual_worker
    batch = worker.listed("abc")
    failed = worker.fail_next()
    sign_in(page, keyed_fleet.api, key=worker.ledger.tenants.create_key("admin", read_only=True)[1])
    expect(page.locator("#account")).to_contain_text("read-only")
    for place in ("", "jobs", "batches", f"batches/{batch}", f"jobs/{failed}", "watches", "voices", "submit"):
        page.goto(f"{keyed_fleet.api.url}/#/{place}")
        page.reload()  # Otherwise the last page's card could be taken for this one's.
        expect(page.locator("main :is(.card, .empty):visible").first).to_be_visible()
        offered = " ".join(page.locator("button:visible, a:visible").all_text_contents())
        assert not [
            act for act in ("Submit", "Retry", "Cancel ", "Delete", "Enrol", "Watch a") if act in offered
        ]
    expect(page.locator("main")).to_contain_text("may read and listen here, but not submit")


def test_a_person_signs_in_at_the_provider_hears_their_teams_job_and_signs_out(browser, new_fleet, tmp_path):
    with skip_if_missing(), IdentityProvider() as provider, watched_page(browser) as page:
        fleet = new_fleet(models="base", api_key="sesame", **provider.settings)
        provider.stop()
        provider.callback = f"{fleet.api.url}/auth/callback"
        provider.start()
        recording = media.write(tmp_path / "ours.wav", media.lines(0, 1))
        fleet.api.submit(recording.rename(tmp_path / "theirs.wav"))
        fleet.api.headers["Authorization"] = f"Bearer {provider.service_token()}"
        job = fleet.api.submit(media.write(recording, media.lines(0, 1)))

        page.goto(f"{fleet.api.url}/#/jobs")
        page.get_by_role("link", name="Sign in with your organisation").click()
        page.locator("[name=login]").fill("ada+sales")
        page.locator("[name=password]").fill("anything")
        press(page, "Sign-in")
        press(page, "Continue")
        expect(page.locator("td.name")).to_have_text(["ours.wav"])
        assert page.evaluate("document.cookie") == ""
        fleet.add_workers(1)
        page.get_by_role("link", name="ours.wav").click()
        eventually(lambda: audio(page, "readyState"))
        word(page, "morning").click()
        assert eventually(lambda: audio(page, "currentTime") > 1)
        page.get_by_role("link", name="Who has seen it").click()
        expect(page.locator("tr", has_text="audio.read")).to_contain_text("ada@example.com")

        cookies = {cookie["name"]: cookie["value"] for cookie in page.context.cookies(fleet.api.url)}
        sign_out(page)
        expect(page.get_by_role("link", name="Sign in with your organisation")).to_be_visible()
        del fleet.api.headers["Authorization"]
        fleet.api.cookies.update(cookies)
        assert cookies and fleet.api.get(f"/v1/jobs/{job}").status_code == 401
