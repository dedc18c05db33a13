import pytest
from standardwebhooks.webhooks import WebhookVerificationError

from tests.rig.servers import eventually
from tests.rig.site import Site


def settled(shop, job):
    def hook():
        return shop.api.get("/v1/webhooks", params={"job": job["id"]}).json()["data"][0]

    return eventually(lambda: (now := hook())["state"] != "pending" and now)


def test_a_webhook_is_signed_retried_logged_and_redelivered(shop, site):
    hook = site.serve("/hook", 503, 204) + "?token=secret"
    job = shop.post("/v1/jobs", source=f"{site.url}/gone.mp3", webhook_url=hook, metadata={"é": 1})
    logged, secret = settled(shop, job), shop.api.get("/v1/tenant").json()["webhook_secret"]
    assert (logged["state"], [one["status"] for one in logged["deliveries"]]) == ("delivered", [503, 204])
    assert "secret" not in f"{job} {logged}"
    shop.api.post(f"/v1/webhooks/{logged['id']}/redeliver").raise_for_status()
    visits = site.visited("/hook", 3)
    assert {(visit.headers["webhook-id"], visit.target) for visit in visits} == {
        (logged["id"], "/hook?token=secret")
    }
    for told in (visit.verified(secret) for visit in visits):
        assert told["type"] == "job.failed" and told["data"].items() <= job.items()
    with pytest.raises(WebhookVerificationError):
        visits[0]._replace(body=visits[0].body.replace(b"failed", b"passed")).verified(secret)


def test_a_receiver_that_is_gone_or_not_allowed_is_tried_once(shop, site):
    with Site(host="127.0.0.2") as inner:
        for hook in (site.serve("/hook", 410), inner.serve("/hook", 200).replace("127.0.0.2", "127.2")):
            logged = settled(shop, shop.post("/v1/jobs", source=f"{site.url}/gone.mp3", webhook_url=hook))
            assert (logged["state"], len(logged["deliveries"])) == ("failed", 1)
    assert "not a public address" in logged["deliveries"][0]["error"] and not inner.visits


def test_receivers_that_hang_hold_up_no_transcription_and_no_export(shop, site, clip, bucket, monkeypatch):
    monkeypatch.setattr("stenopool_worker.steps.notify.TIMEOUT_SECONDS", 3600)
    hook, threads = site.serve("/hook", lambda handler: site.closing.wait()), shop.worker.slots["notify"]
    shop.post(
        "/v1/batches", sources=[{"source": f"{site.url}/gone.mp3", "webhook_url": hook}] * (threads + 1)
    )
    site.visited("/hook", threads)
    job = shop.post("/v1/jobs", source=site.serve("/a.m4a", clip), output=f"s3://{bucket}/out")
    assert (job["state"], len(site.visits["/hook"])) == ("succeeded", threads)
    site.closing.set()
