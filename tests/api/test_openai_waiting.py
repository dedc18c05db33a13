"""Requests that time out, are repeated or are abandoned."""

from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from rig.faulty_proxy import FaultyProxy
from rig.servers import eventually
from stenopool.ledger.queue.failures import StepFailure


def transcribe(url, **how):
    with openai.OpenAI(base_url=f"{url}/v1", api_key="none", **how) as client:
        return client.audio.transcriptions.create(file=("a.mp3", b"audio"), model="whisper-1", language="en")


def prepare(manual_worker, windows):
    manual_worker.add_block(*eventually(lambda: manual_worker.claim("prepare")), windows, windows)


def states(fleet):
    return [job.state for job in fleet.manual_worker.ledger.job_queries.page(9)]


def test_the_clients_retry_after_a_timeout_joins_the_job(idle_fleet):
    with ThreadPoolExecutor() as pool:
        sent = []
        counting = openai.DefaultHttpxClient(event_hooks={"request": [sent.append]})
        reply = pool.submit(transcribe, idle_fleet.api.url, timeout=1, max_retries=20, http_client=counting)
        eventually(lambda: len(sent) > 2)
        prepare(idle_fleet.manual_worker, 2)
        idle_fleet.manual_worker.finish()
        assert reply.result().text == "w0 w1"
    assert (states(idle_fleet), len(idle_fleet.s3.keys(idle_fleet.storage))) == (["succeeded"], 1)


def test_a_lost_reply_is_given_again_but_a_new_request_is_a_new_job(idle_fleet):
    with ThreadPoolExecutor() as pool, FaultyProxy(idle_fleet.api) as proxy:
        for count, lost in [(1, 1), (2, 0)]:
            proxy.lose_replies = lost
            reply = pool.submit(transcribe, proxy.url, timeout=30)
            prepare(idle_fleet.manual_worker, 1)
            idle_fleet.manual_worker.finish()
            assert (reply.result().text, states(idle_fleet), proxy.breaks) == ("w0", ["succeeded"] * count, 1)


@pytest.mark.parametrize("gone", ["client", "server"])
def test_an_abandoned_job_is_cancelled_and_a_repeat_goes_on_from_what_is_done(idle_fleet, gone):
    manual_worker, api = idle_fleet.manual_worker, idle_fleet.api
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(transcribe, api.url, timeout=3 if gone == "client" else 60, max_retries=0)
        prepare(manual_worker, 2)
        manual_worker.commit(manual_worker.claim(), "first")
        if gone == "server":
            api.process.end()
            api.start()
        assert isinstance(reply.exception(), openai.APIConnectionError)
        worker = idle_fleet.start_worker("--role", "deliver")
        eventually(lambda: states(idle_fleet) == ["cancelled"])
        worker.end()
        reply = pool.submit(transcribe, api.url, timeout=60)
        prepare(manual_worker, 2)
        manual_worker.finish()
        assert (reply.result().text, states(idle_fleet)) == ("first w1", ["succeeded"])


def test_a_waiting_request_keeps_its_job_and_hears_of_its_failure_once(idle_fleet):
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(transcribe, idle_fleet.api.url, timeout=60)
        claims = eventually(lambda: idle_fleet.manual_worker.claim("prepare"))
        eventually(lambda: idle_fleet.query("SELECT 1 FROM jobs WHERE awaited_until > created_at + '4 s'"))
        idle_fleet.manual_worker.ledger.leases.release(
            claims, StepFailure("attempts_exhausted", "Crashed.", final=True)
        )
        error = reply.exception()
    assert (error.status_code, error.code) == (500, "attempts_exhausted")
    assert error.request.headers["x-stainless-retry-count"] == "0"
