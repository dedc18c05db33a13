"""This is moto's S3 server, which can be told to fail or be slow. Run `python -m rig.s3 PORT`."""

import json
import random
import sys
import time
from dataclasses import dataclass

from moto.moto_server.werkzeug_app import create_backend_app
from werkzeug.serving import run_simple
from werkzeug.wrappers import Request, Response


@dataclass
class Behaviour:
    error_share: float = 0
    status: int = 503
    code: str = "SlowDown"
    delay_seconds: float = 0
    only_if: str = ""  # Only requests with this in their address or their headers' names fail.
    unless: str = ""  # Requests with this there do not.


class Unreliable:
    def __init__(self, app):
        self._app, self._random, self._how = app, random.Random(0), Behaviour()

    def __call__(self, environment, start_response):
        request, how = Request(environment), self._how
        if request.path == "/_behave":
            self._how = Behaviour(**json.loads(request.data))
            return Response()(environment, start_response)
        time.sleep(how.delay_seconds)
        seen = " ".join([request.url, *request.headers.keys()]).lower()
        is_aimed_at = how.only_if in seen and not (how.unless and how.unless in seen)
        if is_aimed_at and self._random.random() < how.error_share:
            request.get_data()
            body = f"<Error><Code>{how.code}</Code><Message>It is refused.</Message></Error>"
            return Response(body, how.status)(environment, start_response)
        return self._app(environment, start_response)


if __name__ == "__main__":
    run_simple("127.0.0.1", int(sys.argv[1]), Unreliable(create_backend_app("s3")), threaded=True)
