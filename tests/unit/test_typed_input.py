"""What people type or save means what they meant, or is refused with the remedy."""

import io
import re
import shlex
from datetime import time
from pathlib import Path

import pytest

from rig.workbooks import workbook
from stenopool.client.requests import as_fields
from stenopool.errors import StenopoolError, TooLarge
from stenopool.manifest import MAX_ROWS, read_manifest
from stenopool.options import JobOptions, parse_options
from stenopool.parsing.redaction import KINDS
from stenopool_cli.transcribe.inputs import from_rows


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def inputs(content, *columns, **batch):
    file = io.BytesIO(content if isinstance(content, bytes) else content.encode())
    return from_rows(list(read_manifest(file, "log", columns, paths=True)), Path(), parse_options(batch))


def in_python(**fields):
    return parse_options(as_fields(None, fields))


def saved(content):
    Path("list.dat").write_bytes(content if isinstance(content, bytes) else content.encode())
    return "list.dat"


@pytest.mark.parametrize("heading", ["redact", "Redact?", " REDACT: "])
@pytest.mark.parametrize("cell", ["x", "Y", "1", "TRUE"])
def test_a_mark_under_redact_redacts(heading, cell):
    assert inputs(f"source,{heading}\na.wav,{cell}\n")[0].options.redact == KINDS


@pytest.mark.parametrize("heading", ["redaction", "Needs redacting", "Anonymise", "PII", "Mask card no"])
def test_a_column_that_speaks_of_redaction_is_refused(heading):
    with pytest.raises(StenopoolError, match=f'--column "{heading}=redact'):
        inputs(f"source,{heading}\na.wav,yes\n")


def test_a_row_adds_to_its_batchs_redaction_and_never_takes_from_it():
    more, none = inputs(
        "source,redact,redact_terms\na.wav,name,Zoe\nb.wav,no,\n", redact="card", redact_terms="Acme"
    )
    assert (more.options.redact, more.options.redact_terms) == (("name", "card"), ("Acme", "Zoe"))
    assert (none.options.redact, none.options.redact_terms) == (("card",), ("Acme",))


LOG = [
    ["Date", "Start", "End", "Priority", "Source", "Recording"],
    ["2026-05-04", time(9, 30), time(9, 42), "High", "Web", "a.wav"],
    ["2026-05-04", time(9, 50), time(9, 50), "Low", "Phone", None],
    ["Total", None, None, 2],
]


@pytest.mark.parametrize(
    "log",
    [workbook(*LOG), "Calls in May\n" + "".join(";".join(str(c or "") for c in row) + "\n" for row in LOG)],
)
def test_a_call_log_runs_whole_with_the_flags_that_its_refusals_give(log):
    columns = []
    for _ in LOG[0]:
        try:
            (call,) = inputs(log, *columns)
        except StenopoolError as error:
            columns += shlex.split(re.findall(r'--column ("[^"]+"|\w+=\w+)', error.message)[-1])
    assert (call.location, call.options.start, call.options.end) == ("a.wav", 0, None)
    assert (call.options.metadata["priority"], call.options.metadata["start"]) == ("High", "09:30:00")


@pytest.mark.parametrize("text", ["Agent,Recording\nAda,a.wav\n", "Recording\na.wav\n"])
def test_a_table_with_no_source_column_names_the_flag(text):
    with pytest.raises(StenopoolError, match='--column "Recording=source"'):
        inputs(text)
    assert [entry.location for entry in inputs(text, "recording=source")] == ["a.wav"]


def test_a_time_of_day_cuts_only_if_the_user_says_so():
    assert inputs("source,Start\na.wav,09:30\n", "Start=start")[0].options.start == 570


def test_a_column_that_the_manifest_lacks_is_refused():
    with pytest.raises(StenopoolError, match="has no column hide"):
        inputs("source,Conceal\na.wav,yes\n", "Hide=redact")


def test_too_many_rows_are_refused_before_any_is_checked():
    with pytest.raises(TooLarge):
        next(read_manifest(io.BytesIO(b"source,note\n" + b"s3://a/b,,x\n" * (MAX_ROWS + 1)), "a.csv"))


@pytest.mark.parametrize(
    "content",
    [
        "Acme\nZoë Müller",
        "1. Acme\r\n2) Zoë Müller\r\n",
        "- Acme\n• Zoë Müller\n",
        "Acme\r\nZoë Müller\r\n".encode("utf-16"),
        "Acme\r\nZoë Müller\r\n".encode("cp1252"),
        workbook(["Acme"], ["Zoë Müller"]),
    ],
    ids=range(6),
)
@pytest.mark.parametrize("option", ["redact_terms", "vocabulary"])
def test_a_list_is_read_from_its_file_however_it_was_saved(content, option):
    assert getattr(in_python(**{option: saved(content)}), option) == ("Acme", "Zoë Müller")


@pytest.mark.parametrize("name", ["terms.lst", "lists/terms", "My terms.xlsx", "C:\\terms"])
def test_terms_in_a_file_that_is_missing_are_refused(name):
    with pytest.raises(StenopoolError, match="there is no file"):
        in_python(redact_terms=name)


@pytest.mark.parametrize("content", ["", "\r\n\r\n", workbook()], ids=range(3))
def test_terms_in_a_file_that_is_empty_are_refused(content):
    with pytest.raises(StenopoolError, match="no term in it"):
        in_python(redact_terms=saved(content))


@pytest.mark.parametrize(
    ("text", "term"), [("acme.com", "acme.com"), ("AC/DC,", "AC/DC"), ("3. Oktober", "3. Oktober")]
)
def test_a_lone_term_with_a_dot_or_a_slash_stays_a_term(text, term):
    assert in_python(redact_terms=text).redact_terms == (term,)


@pytest.mark.parametrize(
    "content",
    [
        "Written,Heard\nZoë,so we\n",
        "Correct spelling;What was heard\nZoë;so we\n".encode("cp1252"),
        "so we => Zoë\n",
        "```\nOur rules\nNo,Written,Heard,Note\n1,Zoë,so we,a name\n```\n",
        "so we -> Zoë\n".encode("utf-16"),
        workbook(["Heard", "Written"], ["so we", "Zoë"]),
    ],
    ids=range(6),
)
def test_rules_are_read_as_they_were_meant(content):
    assert in_python(spelling=saved(content)).spelling == {"so we": "Zoë"}


@pytest.mark.parametrize("text", ["Ada; Ben", "Ada\rBen", "Ada\tBen\r\n"])
def test_a_vocabulary_may_have_any_separator(text):
    assert JobOptions(vocabulary=text).vocabulary == ("Ada", "Ben")
