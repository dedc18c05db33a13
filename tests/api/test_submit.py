import json
import re

import pytest

from rig.replies import refusal
from stenopool.errors import StenopoolError
from stenopool.tenant import Caller
from stenopool_api.auth.admission import AdmissionPolicy

FILE = {"file": ("talk.mp3", b"audio")}


def test_an_upload_is_stored_whole_with_its_options(client, stored):
    content = bytes(range(256)) * 20_000
    fields = {"language": " German ", "vocabulary": "Ada, Kubernetes", "decoding": '{"beam_size": 3}'}
    fields |= {"no_context": "false", "metadata": '{"case": 7}', "prompt": ""}
    reply = client.post("/v1/jobs", files={"file": ("C:\\calls\\Grüße.mp3", content)}, data=fields)
    job = reply.json()
    assert (reply.status_code, reply.headers["location"]) == (202, f"/v1/jobs/{job['id']}")
    assert (job["name"], job["state"], job["progress"], job["error"]) == ("Grüße.mp3", "queued", 0, None)
    assert (job["model"], job["language"], job["metadata"]) == ("base", "de", {"case": 7})
    options = job["options"]
    assert (options["vocabulary"], options["decoding"]["beam_size"]) == (["Ada", "Kubernetes"], 3)
    assert (options["no_context"], options["prompt"]) == (False, None)
    assert [file.read_bytes() for file in stored()] == [content]


@pytest.mark.parametrize(
    ("fields", "code", "param", "remedy"),
    [
        ({"language": "Klingon"}, "invalid_option", "language", "a code like de"),
        ({"langauge": "de"}, "invalid_option", "langauge", "no such option"),
        ({"decoding": '{"beams": 3}'}, "invalid_option", "decoding.beams", "no such option"),
        ({"metadata": "{"}, "invalid_json", "metadata", "not JSON"),
        ({"model": "/etc"}, "unknown_model", "model", "Choose from: base"),
        ({"model": "large-v3-turbo", "task": "translate"}, "unsupported_option", "task", "use small"),
        ({"model": "tiny.en", "language": "de"}, "unsupported_option", "language", "multilingual model"),
        ({"prompt": "word " * 300}, "prompt_too_long", "prompt", "Shorten"),
        ({"source": "s3://a/b"}, "invalid_source", "source", "not both"),
    ],
)
def test_a_bad_option_is_refused_with_its_remedy_and_nothing_is_kept(
    client, stored, fields, code, param, remedy
):
    reply = client.post("/v1/jobs", files=FILE, data=fields)
    assert refusal(reply) == (400, code, param)
    assert remedy in reply.json()["error"]["message"]
    assert (stored(), client.get("/v1/jobs").json()["data"]) == ([], [])


@pytest.mark.parametrize(
    ("source", "status"),
    [
        ("/etc/passwd", 400),
        ("file:///etc/passwd", 400),
        ("upload:", 400),
        ("s3://calls/open/../closed/a.mp3", 400),
        ("s3://calls/open/", 400),
        ("ftp://calls/open/a.mp3", 400),
        ("s3://calls/opened/a.mp3", 403),
        ("s3://calls-2/open/a.mp3", 403),
    ],
)
def test_only_the_source_buckets_may_be_read(new_client, source, status):
    reply = new_client(source_buckets="calls/open").post("/v1/jobs", json={"source": source})
    assert refusal(reply)[::2] == (status, "source")


@pytest.mark.parametrize(
    "body", [b"", b"[]", b"{}", b'{"source": 1}', b'{"priority": NaN}', b"\xff", b"[" * 9999]
)
def test_a_malformed_body_is_refused(client, body):
    assert refusal(client.post("/v1/jobs", content=body))[0] == 400


def test_a_form_that_is_cut_short_leaves_nothing(client, stored):
    body = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.mp3"\r\n\r\n' + bytes(3_000_000)
    reply = client.post("/v1/jobs", content=body, headers={"Content-Type": "multipart/form-data; boundary=b"})
    assert (refusal(reply), stored()) == ((400, "invalid_form", None), [])


def test_input_past_a_limit_is_refused(new_client, stored):
    client = new_client(max_source_bytes=1000)
    assert client.post("/v1/jobs", files={"file": bytes(1000)}).status_code == 202
    assert refusal(client.post("/v1/jobs", files={"file": bytes(1001)}))[:2] == (413, "source_too_large")
    assert refusal(client.post("/v1/jobs", json={"prompt": "a" * 300_000}))[:2] == (413, "body_too_large")
    assert len(stored()) == 1


def test_an_idempotency_key_gives_the_same_job_and_refuses_another_body(client, stored):
    def submit(content, **fields):
        return client.post("/v1/jobs", files={"file": content}, data=fields, headers={"Idempotency-Key": "k"})

    assert submit(b"audio").json()["id"] == submit(b"audio").json()["id"]
    for other in (submit(b"other audio"), submit(b"audio", language="de")):
        assert refusal(other)[:2] == (409, "idempotency_key_reused")
    assert len(stored()) == 1


def test_json_as_an_editor_saves_it_is_read(client):
    metadata = "\ufeff" + json.dumps({"a": 1}, indent=2).replace("\n", "\r\n")
    assert client.post("/v1/jobs", files=FILE, data={"metadata": metadata}).json()["metadata"] == {"a": 1}


@pytest.mark.parametrize(
    ("route", "file"), [("jobs", FILE), ("batches", {"file": ("list.txt", b"s3://a/b")})]
)
def test_a_vocabulary_too_long_for_whisper_is_refused_with_the_number_that_fits(local_server, route, file):
    """Each of these words takes several tokens, which only the worker's tokenizer can show."""
    terms = [f"Zyxq{number}wvk" for number in range(60)]
    reply = local_server.api.post(f"/v1/{route}", files=file, data={"vocabulary": ",".join(terms)})
    assert refusal(reply) == (400, "prompt_too_long", "vocabulary")
    fitting = int(
        re.search(r"first (\d+) of the 60 terms fit.*parakeet", reply.json()["error"]["message"])[1]
    )
    policy = AdmissionPolicy(local_server.api.app.state.backend, Caller("admin", None))
    assert len(policy.options({"vocabulary": terms[:fitting]}).vocabulary) == fitting
    with pytest.raises(StenopoolError, match="has room for 223"):
        policy.options({"vocabulary": terms[: fitting + 1]})


def test_a_repeated_request_finds_its_job_after_auto_has_become_the_default(new_client):
    before, after = (
        new_client(models=models).post("/v1/jobs", files=FILE, headers={"Idempotency-Key": "a"}).json()
        for models in (["base"], ["auto", "base"])
    )
    assert after["id"] == before["id"]


def test_auto_can_be_the_default_and_starts_with_the_model_that_fits(new_client):
    client = new_client(models=["auto", "base", "parakeet"])
    asked = [
        {},
        {"language": "de"},
        {"language": "ja"},
        {"task": "translate", "language": "de"},
        {"model": "base"},
    ]
    jobs = [client.post("/v1/jobs", files=FILE, data=fields).json() for fields in asked]
    assert [job["model"] for job in jobs] == ["auto", "parakeet", "base", "base", "base"]
    assert jobs[0]["waiting_for"] == "No worker serves the model parakeet."
    refused = client.post("/v1/jobs", files=FILE, data={"grammar": '\nroot ::= "a" b'})
    assert refusal(refused) == (400, "invalid_option", "grammar") and "line 2" in refused.text
