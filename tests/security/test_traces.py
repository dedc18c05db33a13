"""A job is one trace, which holds none of its words."""

import sys

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from rig import media
from rig.processes import stenopool
from rig.servers import eventually

CALLER = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"


def test_a_job_on_two_workers_is_one_connected_trace_without_its_words(
    new_fleet, base, web_server, monkeypatch
):
    web_server.serve("/v1/traces", 200)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", web_server.url)
    monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "100")
    fleet, received = new_fleet(models="base"), web_server.received["/v1/traces"]
    workers = [
        fleet.start_worker("--role", "transcribe"),
        fleet.start_worker("--role", "prepare", "--role", "deliver"),
    ]
    fleet.api.headers["traceparent"] = "00-{}-{}-01".format(*CALLER)
    talk = media.write(fleet.folder / "heron.wav", media.lines(0, 2))
    assert "bridge" in fleet.api.transcript(fleet.api.submit(talk, redact_terms="Monday"))["text"]

    def spans():
        exports = (ExportTraceServiceRequest.FromString(request.body) for request in list(received))
        return [
            span
            for one in exports
            for own in one.resource_spans
            for scope in own.scope_spans
            for span in scope.spans
        ]

    names = {
        "POST /v1/jobs",
        "submit",
        "wait for transcribe",
        "prepare",
        "transcribe",
        "finalize",
        "silence",
        "clean",
    }
    eventually(lambda: names <= {span.name for span in spans()}, 20)
    assert {span.trace_id.hex() for span in spans()} == {CALLER[0]}
    assert {span.parent_span_id.hex() for span in spans()} - {span.span_id.hex() for span in spans()} == {
        CALLER[1]
    }
    assert (
        len(
            {a.value.string_value for span in spans() for a in span.attributes if a.key == "stenopool.worker"}
        )
        == 2
    )
    sent = b"".join(request.body for request in received).lower()
    assert not [word for word in (b"bridge", b"monday", b"heron") if word in sent]
    assert all(CALLER[0] in process.log for process in (fleet.api.process, *workers))


def test_with_no_collector_nothing_of_opentelemetry_is_imported():
    program = "import sys, stenopool_worker.local.runner, stenopool.tracing as t"
    program += "; t.begin_job('a', 'b', is_alone=True)"
    done = stenopool(command=[sys.executable, "-c", f"{program}; print('opentelemetry' in sys.modules)"])
    assert done.stdout == "False\n"
