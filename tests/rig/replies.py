"""Reading the API's replies."""


def refusal(reply):
    """Its status, code and param, once it is seen to have the shape of every refusal."""
    error = reply.json()["error"]
    assert set(error) == {"code", "message", "type", "param"} and error["message"]
    return reply.status_code, error["code"], error["param"]
