import io
import json

import pytest

from rig.replies import refusal
from rig.workbooks import workbook
from rig.written import whole_database
from stenopool.errors import StenopoolError
from stenopool.manifest import read_manifest
from stenopool.options import parse_options
from stenopool.parsing.fields import from_text
from stenopool.parsing.redaction import KINDS

FILE = {"file": b"audio"}


def typed(**texts):
    return parse_options(from_text({name: [text] for name, text in texts.items()}))


@pytest.mark.parametrize(
    "text", ["name,address", " Address; NAMES ", "addresses name,", '["name", "address"]']
)
def test_kinds_are_read_as_people_type_them(text):
    assert typed(redact=text).redact == ("name", "address")


def test_all_is_every_kind_and_a_slip_is_refused_with_the_choices():
    assert typed(redact="ALL").redact == parse_options({"redact": True}).redact == KINDS
    assert not typed(redact="no").redacts
    with pytest.raises(StenopoolError, match="no kind ssn. Give all, or some of name, phone"):  # noqa: RUF043
        typed(redact="name,ssn")


@pytest.mark.parametrize(
    "text", ["Heron, Blue Bird", '\ufeff"Heron";\r\n\r\nBlue  Bird;\r\n', '["Heron","Blue Bird"]']
)
def test_terms_are_read_as_people_type_and_save_them(text):
    assert typed(redact_terms=text).redact_terms == ("Heron", "Blue Bird")


def test_a_term_keeps_its_comma_in_a_list_in_quotation_marks_and_in_a_sum():
    terms = ("Acme, Inc.", "$1,250,000", "Zoë")
    assert parse_options({"redact_terms": list(terms)}).redact_terms == terms
    assert typed(redact_terms=json.dumps(terms)).redact_terms == terms
    assert typed(redact_terms='"Acme, Inc.", $1,250,000,Zoë').redact_terms == terms


def test_terms_and_rules_are_in_no_reply_and_what_stands_for_them_is_refused(client, ledger):
    fields = {"redact_terms": "Heron", "spelling": "herron=Heron", "webhook_url": "https://hooks.example/"}
    job = client.post("/v1/jobs", files=FILE, data=fields).json()
    batch = client.post("/v1/batches", json={"sources": ["https://calls.example/a.wav"], **fields}).json()
    assert job["options"]["redact_terms"] == batch["options"]["redact_terms"] == ["(hidden)"]
    assert "heron" not in (json.dumps([job, batch]) + client.get("/v1/jobs").text).lower()
    again = client.post("/v1/jobs", files=FILE, data={"redact_terms": job["options"]["redact_terms"]})
    assert refusal(again) == (400, "invalid_option", "redact_terms")
    assert "heron" in whole_database(ledger.database)


def test_another_jobs_terms_cannot_be_reached_by_their_reference(manual_worker, ledger):
    manual_worker.submit(redact_terms="Heron")
    (first,) = manual_worker.claim("prepare")
    manual_worker.submit(redact_terms=first.job.options.redact_terms, tenant="admin")
    (second,) = manual_worker.claim("prepare")
    assert ledger.finalizing.redact_terms(first.job) == ["Heron"]
    with pytest.raises(StenopoolError, match="Send the list itself"):
        ledger.finalizing.redact_terms(second.job)


def test_a_term_is_also_removed_as_the_spelling_rules_write_it(manual_worker, ledger):
    manual_worker.submit(redact_terms="Jon Smith", spelling={"jon": "John"})
    assert ledger.finalizing.redact_terms(manual_worker.claim("prepare")[0].job) == [
        "Jon Smith",
        "John Smith",
    ]


def test_a_manifests_slip_in_redact_is_not_taken_for_data_and_terms_are_no_data():
    lines = [
        "source,redact,redact_terms",
        "s3://b/a.wav,nmae,",
        "s3://b/b.wav,by Friday,",
        "s3://b/c.wav,,Heron",
    ]
    slip, note, terms = (row.fields for row in read_manifest(io.BytesIO("\n".join(lines).encode()), "a.csv"))
    assert slip["redact"] == ["nmae"] and terms == {"source": "s3://b/c.wav", "redact_terms": ["Heron"]}
    assert note == {"source": "s3://b/b.wav", "redact": ["by Friday"]}


def test_audio_is_exported_only_if_it_is_redacted():
    with pytest.raises(StenopoolError, match="needs redact"):
        parse_options({"output": {"prefix": "s3://out/", "redacted_audio": True}})


def test_a_file_of_terms_that_is_uploaded_is_read_like_a_local_one(client, ledger, manual_worker):
    reply = client.post(
        "/v1/jobs", files=FILE | {"redact_terms": ("terms.xlsx", workbook(["Zoë"], ["AC/DC"]))}
    )
    (claim,) = manual_worker.claim("prepare")
    assert reply.status_code == 202 and ledger.finalizing.redact_terms(claim.job) == ["Zoë", "AC/DC"]


@pytest.mark.parametrize(
    "given",
    [
        {"files": FILE | {"redact_terms": ("terms.txt", b"")}},
        {"files": FILE, "data": {"redact_terms": "terms.txt"}},
    ],
)
def test_an_empty_file_of_terms_or_only_its_name_is_refused(client, given):
    assert client.post("/v1/jobs", **given).json()["error"]["param"] == "redact_terms"
