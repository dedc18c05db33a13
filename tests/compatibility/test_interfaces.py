"""Every interface of the last release is still there, unchanged but for additions."""

import json
import re
from pathlib import Path

import httpx

from rig import media
from rig.cluster import CHART
from rig.release import RELEASED_COMMIT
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

RECORDED = Path(__file__).with_name(f"release_{RELEASED_COMMIT}")
# These were internal, but stood in a public module with no underscore.
REMOVED = {
    *(
        "Bookmark",
        "BOOKMARK_PATTERN",
        "Role",
        "Model",
        "from_text",
        "json_object",
        "parsed",
        "needs_finalize",
    ),
    *("as_one_segment", "ends_clause", "ends_sentence", "joined_text", "label_of", "space_between"),
    *("spaced_texts", "speakers_of"),
}


def recorded(name):
    return json.loads((RECORDED / f"{name}.json").read_bytes())


def test_the_command_has_lost_nothing():
    assert losses(recorded("flags"), json.loads(json.dumps(describe_code()["flags"]))) == [
        "/commands/edit/commands/redact/required was 3 and is 1"  # --find takes the place of the times.
    ]


def test_the_settings_have_changed_only_the_default_model():
    assert losses(recorded("settings"), json.loads(json.dumps(describe_code()["settings"]))) == [
        "/properties/models/default/0 was 'small' and is 'auto'"
    ]


def test_the_python_api_has_lost_only_names_that_no_doc_showed(release):
    pages = "".join(
        page.read_text() for page in [release.folder / "README.md", *release.folder.glob("docs/**/*.md")]
    )
    shown = set(re.findall(r"\w+", " ".join(re.findall("```.*?```|`.*?`", pages, re.DOTALL))))
    found = losses(recorded("python"), json.loads(json.dumps(describe_code()["python"])))
    assert [
        loss for loss in found if loss.split("/")[-1] not in {f"{name} is gone" for name in REMOVED}
    ] == []
    assert "Client" in shown and shown.isdisjoint(REMOVED)


def test_the_chart_has_changed_only_its_default_model_its_pools_and_a_link():
    chart = describe_chart(CHART)
    assert chart["defaults"]["pools"].pop()["model"] == "parakeet"
    assert losses(recorded("chart"), chart) == [
        "/defaults/pools/0/resources/requests/cpu was '2' and is '4'",
        "/defaults/auto/default was False and is True",
        "/defaults/monitoring/runbookUrl was 'docs/runbooks.md' and is 'docs/how-to/runbooks.md'",
    ]


def test_the_rest_api_has_lost_nothing(live_api):
    assert losses(recorded("openapi"), describe_openapi(live_api)) == []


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
