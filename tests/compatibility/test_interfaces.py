"""Every interface of release 0.1.0 is still there, unchanged but for additions."""

import json
from pathlib import Path

import httpx
import pytest

from rig import media
from rig.cluster import CHART
from rig.servers import eventually, free_port
from tests.compatibility.freeze import describe_celery
from tests.compatibility.interfaces import (
    describe_chart,
    describe_code,
    describe_metrics,
    describe_openapi,
    describe_schema,
    losses,
)

RECORDED = Path(__file__).with_name("release_0_1_0")


def recorded(name):
    return json.loads((RECORDED / f"{name}.json").read_bytes())


@pytest.mark.parametrize("name", ["flags", "settings", "python"])
def test_the_command_the_settings_and_the_python_api_have_lost_nothing(name):
    """A second `--model` used to replace the first in silence. It is now collected, so as to be refused."""
    repeats = [f"/commands/{c}/flags/--model/repeats was False and is True" for c in ("transcribe", "worker")]
    found = losses(recorded(name), json.loads(json.dumps(describe_code()[name])))
    widened = ["/properties/redis_url/anyOf/0/pattern was '^rediss?://' and is '^(rediss?|sentinel)://'"]
    assert found == {"flags": repeats, "settings": widened, "python": []}[name]


def test_the_chart_takes_the_same_values_with_the_same_defaults():
    assert losses(recorded("chart"), describe_chart(CHART)) == []


def test_the_rest_api_has_lost_nothing(live_api):
    """Whisper's scores may now be null, but only for another family of models, which the release lacks."""
    scores = ("avg_logprob", "no_speech_prob", "compression_ratio", "temperature")
    cursor = "^job_[0-9a-f]{30}"
    patterns = f"{cursor}$", cursor + r"(\.[0-9]{1,17})?$"  # The new one takes every earlier cursor.
    assert losses(recorded("openapi"), describe_openapi(live_api)) == [
        "/paths//v1/jobs/get/parameters/cursor/schema/anyOf/0/pattern was {!r} and is {!r}".format(*patterns),
        *(f"/components/schemas/Segment/properties/{score}/type is gone" for score in scores),
    ]


def test_a_fleet_has_the_same_metrics_task_and_queues(new_fleet, base):
    fleet, port = new_fleet(models="base"), free_port()
    fleet.api.submit(media.SPANISH_SAMPLE)
    ticket = json.loads(eventually(lambda: fleet.redis.client.lindex("stenopool.prepare", 0)))
    (worker,) = fleet.add_workers(1, metrics_port=port)
    ready = next(json.loads(line) for line in worker.log.splitlines() if "worker_ready" in line)
    assert losses(recorded("celery"), describe_celery(ticket, ready["queues"])) == []
    scraped = httpx.get(f"http://127.0.0.1:{port}/metrics").text + fleet.api.get("/metrics").text
    assert losses(recorded("metrics"), describe_metrics(scraped)) == []


def test_an_addition_is_no_loss_but_a_removal_a_change_or_a_new_demand_is():
    def route(*required, **parameters):
        listed = [{"name": n, "required": n in required, "schema": s} for n, s in parameters.items()]
        return describe_schema({"operationId": "list", "parameters": listed})

    released = route(state={"enum": ["a", "b"], "default": "a"})
    assert losses(released, route(state={"enum": ["c", "b", "a"], "default": "a"}, more={})) == []
    assert losses(released, route("more", state={"enum": ["b"], "default": "b"}, more={})) == [
        "/parameters/state/schema/enum/a is gone",
        "/parameters/state/schema/default was 'a' and is 'b'",
        "/required was '' and is 'more'",
    ]
