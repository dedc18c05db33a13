import pytest
from standardwebhooks.webhooks import WebhookVerificationError

from rig.servers import eventually
from rig.web_server import WebServer


def settled(server, job):
    def hook():
        return server.api.get("/v1/webhooks", params={"job": job["id"]}).json()["data"][0]

    return eventually(lambda: (now := hook())["state"] != "pending" and now)


def test_a_webhook_is_signed_retried_logged_and_redelivered(server, web_server):
    hook = web_server.serve("/hook", 503, 204) + "?token=secret"
    job = server.post("/v1/jobs", source=f"{web_server.url}/gone.mp3", webhook_url=hook, metadata={"é": 1})
    logged, secret = settled(server, job), server.api.get("/v1/tenant").json()["webhook_secret"]
    assert (logged["state"], [one["status"] for one in logged["deliveries"]]) == ("delivered", [503, 204])
    assert "secret" not in f"{job} {logged}"
    server.api.post(f"/v1/webhooks/{logged['id']}/redeliver").raise_for_status()
    received = web_server.wait_for_requests("/hook", 3)
    assert {(request.headers["webhook-id"], request.target) for request in received} == {
        (logged["id"], "/hook?token=secret")
    }
    for told in (request.verified(secret) for request in received):
        assert told["type"] == "job.failed" and told["data"].items() <= job.items()
    with pytest.raises(WebhookVerificationError):
        received[0]._replace(body=received[0].body.replace(b"failed", b"passed")).verified(secret)


def test_a_receiver_that_is_gone_or_not_allowed_is_tried_once(server, web_server):
    with WebServer(host="127.0.0.2") as inner:
        for hook in (web_server.serve("/hook", 410), inner.serve("/hook", 200).replace("127.0.0.2", "127.2")):
            logged = settled(
                server, server.post("/v1/jobs", source=f"{web_server.url}/gone.mp3", webhook_url=hook)
            )
            assert (logged["state"], len(logged["deliveries"])) == ("failed", 1)
    assert "not a public address" in logged["deliveries"][0]["error"] and not inner.received


def test_receivers_that_hang_hold_up_no_transcription_and_no_export(
    server, web_server, clip, bucket, monkeypatch
):
    monkeypatch.setattr("stenopool_worker.steps.notify.TIMEOUT_SECONDS", 3600)
    hook, share = web_server.serve("/hook", lambda handler: web_server.closing.wait()), 10
    server.post(
        "/v1/batches", sources=[{"source": f"{web_server.url}/gone.mp3", "webhook_url": hook}] * (share + 1)
    )
    web_server.wait_for_requests("/hook", share)
    job = server.post("/v1/jobs", source=web_server.serve("/a.m4a", clip), output=f"s3://{bucket}/out")
    assert (job["state"], len(web_server.received["/hook"])) == ("succeeded", share)
    web_server.closing.set()
