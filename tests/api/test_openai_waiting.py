"""Requests that time out, are repeated or are abandoned."""

from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from stenopool.ledger.leases import Setback
from tests.rig.relay import Relay
from tests.rig.servers import eventually


def transcribe(url, **how):
    with openai.OpenAI(base_url=f"{url}/v1", api_key="none", **how) as client:
        return client.audio.transcriptions.create(file=("a.mp3", b"audio"), model="whisper-1", language="en")


def prepare(desk, windows):
    desk.add_block(*eventually(lambda: desk.claim("prepare")), windows, windows)


def states(fleet):
    return [job.state for job in fleet.desk.ledger.views.page(9)]


def test_the_clients_retry_after_a_timeout_joins_the_job(idle_fleet):
    with ThreadPoolExecutor() as pool:
        sent = []
        counting = openai.DefaultHttpxClient(event_hooks={"request": [sent.append]})
        reply = pool.submit(transcribe, idle_fleet.api.url, timeout=1, max_retries=20, http_client=counting)
        eventually(lambda: len(sent) > 2)
        prepare(idle_fleet.desk, 2)
        idle_fleet.desk.finish()
        assert reply.result().text == "w0 w1"
    assert (states(idle_fleet), len(idle_fleet.s3.keys(idle_fleet.storage))) == (["succeeded"], 1)


def test_a_lost_reply_is_given_again_but_a_new_request_is_a_new_job(idle_fleet):
    with ThreadPoolExecutor() as pool, Relay(idle_fleet.api) as relay:
        for count, lost in [(1, 1), (2, 0)]:
            relay.lose_replies = lost
            reply = pool.submit(transcribe, relay.url, timeout=30)
            prepare(idle_fleet.desk, 1)
            idle_fleet.desk.finish()
            assert (reply.result().text, states(idle_fleet), relay.breaks) == ("w0", ["succeeded"] * count, 1)


@pytest.mark.parametrize("gone", ["client", "server"])
def test_an_abandoned_job_is_cancelled_and_a_repeat_goes_on_from_what_is_done(idle_fleet, gone):
    desk, api = idle_fleet.desk, idle_fleet.api
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(transcribe, api.url, timeout=3 if gone == "client" else 60, max_retries=0)
        prepare(desk, 2)
        desk.commit(desk.claim(), "first")
        if gone == "server":
            api.process.end()
            api.start()
        assert isinstance(reply.exception(), openai.APIConnectionError)
        worker = idle_fleet.start_worker("--role", "deliver")
        eventually(lambda: states(idle_fleet) == ["cancelled"])
        worker.end()
        reply = pool.submit(transcribe, api.url, timeout=60)
        prepare(desk, 2)
        desk.finish()
        assert (reply.result().text, states(idle_fleet)) == ("first w1", ["succeeded"])


def test_a_waiting_request_keeps_its_job_and_hears_of_its_failure_once(idle_fleet):
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(transcribe, idle_fleet.api.url, timeout=60)
        claims = eventually(lambda: idle_fleet.desk.claim("prepare"))
        eventually(lambda: idle_fleet.query("SELECT 1 FROM jobs WHERE awaited_until > created_at + '4 s'"))
        idle_fleet.desk.ledger.leases.release(claims, Setback("attempts_exhausted", "Crashed.", final=True))
        error = reply.exception()
    assert (error.status_code, error.code) == (500, "attempts_exhausted")
    assert error.request.headers["x-stainless-retry-count"] == "0"
