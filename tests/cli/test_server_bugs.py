"""A bug in a route is reported to the caller and to the operator."""

import sys

from rig.processes import Api, environment

WITH_A_BUG = """
import runpy
from stenopool.ledger.workers import Workers
Workers.throughput = lambda *_: 1 / 0
runpy.run_module("stenopool_cli", run_name="__main__")
"""


def test_a_routes_exception_gives_the_caller_its_type_and_the_log_its_traceback(tmp_path, tiny):
    with Api(environment(home=tmp_path, models="tiny"), tmp_path, [sys.executable, "-c", WITH_A_BUG]) as api:
        reply = api.get("/v1/throughput")
        assert (reply.status_code, reply.json()["error"]["code"]) == (500, "internal_error")
        assert "ZeroDivisionError" in reply.json()["error"]["message"]
        log = api.process.wait_for("ZeroDivisionError: division by zero").log
        assert "Traceback" in log and "in read_throughput" in log
