"""This is moto's S3 server, which can be told to fail or be slow. Run `python -m tests.rig.s3 PORT`."""

import json
import random
import sys
import time

from moto.moto_server.werkzeug_app import create_backend_app
from werkzeug.serving import run_simple
from werkzeug.wrappers import Request, Response

_SLOW_DOWN = "<Error><Code>SlowDown</Code><Message>Reduce your request rate.</Message></Error>"


class Unreliable:
    def __init__(self, app):
        self._app, self._random = app, random.Random(0)
        self._error_share = self._delay_seconds = 0

    def __call__(self, environment, start_response):
        request = Request(environment)
        if request.path == "/_behave":
            self._error_share, self._delay_seconds = json.loads(request.data)
            return Response()(environment, start_response)
        time.sleep(self._delay_seconds)
        if self._random.random() < self._error_share:
            request.get_data()
            return Response(_SLOW_DOWN, 503)(environment, start_response)
        return self._app(environment, start_response)


if __name__ == "__main__":
    run_simple("127.0.0.1", int(sys.argv[1]), Unreliable(create_backend_app("s3")), threaded=True)
