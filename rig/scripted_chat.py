"""This module makes replies for a `WebServer` that stands in for a chat server, for tests of faults."""

import json
import re

import httpx

PATH = "/v1/chat/completions"


def send(handler, status, body, **headers):
    content = json.dumps(body).encode()
    handler.send_response(status)
    for name, value in (headers | {"Content-Length": len(content)}).items():
        handler.send_header(name.replace("_", "-"), value)
    handler.end_headers()
    handler.wfile.write(content)


def saying(content, finish_reason="stop"):
    text = content if isinstance(content, str) else json.dumps(content)
    return lambda handler: send(
        handler, 200, {"choices": [{"message": {"content": text}, "finish_reason": finish_reason}]}
    )


def fitting(handler):
    """Reply in the shape asked for. A text quotes the first line, and a translation is in capitals."""
    request = json.loads(handler.body)
    lines = dict(re.findall(r"(?m)^\[(\d+)\] (.*)", request["messages"][-1]["content"]))
    wanted, (first, text) = (
        request["response_format"]["json_schema"]["schema"]["properties"],
        next(iter(lines.items())),
    )
    kind = wanted.get("answer", {}).get("anyOf", [{}])[0].get("type")
    known = {
        "summary": text,
        "answer": {"boolean": True, "integer": len(lines), "array": [text]}.get(kind, text),
        "lines": [int(first), 9999],
        "chapters": [{"first_line": int(number), "title": line} for number, line in [*lines.items()][::2]],
    }
    saying({name: known[name] if name in known else lines[name].upper() for name in wanted})(handler)


def with_context(most_bytes):
    error = {"error": {"message": "the request exceeds the available context size"}}
    return lambda handler: fitting(handler) if len(handler.body) <= most_bytes else send(handler, 400, error)


def forwarding(url):
    def reply(handler):
        answer = httpx.post(url + PATH, json=json.loads(handler.body), timeout=300)
        send(handler, answer.status_code, answer.json())

    return reply
