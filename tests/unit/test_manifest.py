import io

import pytest

from stenopool.errors import StenopoolError
from stenopool.selection import Selection
from stenopool_api.parsing.manifest import read_rows

ONE, TWO = "s3://calls/Grüße, 1.wav", "https://files.example/b.mp3?x=1,2"
CLEAN = f'source,language,priority,case no\n"{ONE}",de,5,007\n"{TWO}",,,\n'
ROWS = [{"source": ONE, "language": "de", "priority": "5", "metadata": {"case_no": "007"}}, {"source": TWO}]


def rows(text):
    data = io.BytesIO(text if isinstance(text, bytes) else text.encode())
    return list(read_rows(io.TextIOWrapper(data, "utf-8-sig", errors="surrogateescape", newline="")))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        CLEAN + "#s3://calls/later.wav,en\n",
        f"Source ; LANGUAGE;Priority;Case-No;;\r\n{ONE} ;\xa0de; 5;007;;\r\n;;;;;\r\n\r\n{TWO};;;;;\r\n",
        f"sep=;\nSource;Language;Priority;Case No\n{ONE};de;5;007\n{TWO}\n",
        f"Calls, spring 2026\t\t\n\nURL\tlanguage\tpriority\tmetadata.case_no\n{ONE}\tde\t5\t007\n{TWO}\n",
        f',,,\n,"case no", "source",priority,language\n,007, "{ONE}" ,5,de\n,,"{TWO}"\n',
        f'source,language,priority,metadata\n"{ONE}",de,5,"{{""case_no"":\n""007""}}"\n"{TWO}"\n',
    ],
)
def test_a_table_as_spreadsheets_save_it_reads_as_a_clean_one(text):
    assert [row.fields for row in rows(text)] == ROWS


@pytest.mark.parametrize(
    "text",
    [
        f"{ONE}\n{TWO}",
        f"\ufeff# columns: id, source\r\n\r\n  {ONE} \r\n{TWO}\r\n\r\n",
        f'"{ONE}",,\n,,\n"{TWO}",,\n',
        f"Source\n{ONE}\n{TWO}\n",
        f'# for Monday\n\n{{"source": "{ONE}"}}\r\n\n {{"source": "{TWO}"}}',
    ],
)
def test_a_list_and_json_lines(text):
    assert [row.fields for row in rows(text)] == [{"source": ONE}, {"source": TWO}]


def test_a_column_may_be_a_choice_in_any_case_or_a_decoding_setting():
    (row,) = rows("source;Task;Beam size\ns3://a/b.wav;Translate;3")
    assert row.fields == {"source": "s3://a/b.wav", "task": "translate", "decoding": {"beam_size": "3"}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\nsource,langauge\n", "Line 2: there is no option langauge. Write language"),
        ("source,Task,task\n", "Line 1: the column task comes twice"),
        ('source,note\ns3://a/1,"two\nlines"\n\ns3://a/2,x,y\n', "Line 5: a cell has no heading"),
        ('source,note\ns3://a/1,"open\ns3://a/2,x\n', "Line 2: a quotation mark is opened"),
        ("s3://a/1.wav,de\n", "Line 1: this is not one"),
        ("file,language\ns3://a/1.wav,de\n", "Line 1: .* header row with `source`"),
        ('{"source": "s3://a/1"}\n{"source": \n', "Line 2: This line is not JSON"),
        ("source\ns3://a/1\ns3://a/Grüße\n".encode("cp1252"), "Line 3: .* save as CSV UTF-8"),
        (CLEAN.encode("utf-16"), "Line 1: .* save as CSV UTF-8"),
        ("s3://a/1\n" + "s3://a/" * 20_000, "Line 2: a line may have 65,536"),
    ],
    ids=range(10),
)
def test_a_bad_row_is_named_by_its_line(text, message):
    with pytest.raises(StenopoolError, match=message):
        rows(text)


@pytest.mark.parametrize(
    ("path", "size", "verdict"),
    [
        ("a/Call.WAV", 9, None),
        ("top.wav", 0, None),
        ("a/", 0, "folder"),
        ("a_$folder$", 0, "folder"),
        ("a/NOTES.TXT", 9, "not_media"),
        ("a/._Call.wav", 9, "not_media"),
        ("a/call.mp3", 9, "excluded"),
        ("Drafts/b/call.wav", 9, "excluded"),
    ],
)
def test_what_a_prefix_passes_over(path, size, verdict):
    assert Selection(include="**/*.wav", exclude=["drafts/*"]).skips(path, size) == verdict


def test_a_column_named_like_a_later_option_is_still_kept_as_data():
    found = rows(f"source,track,tracks\n{TWO[:27]},German,2\n{TWO[:27]},Main stage,\n")
    assert [{name: row.fields.get(name) for name in ("track", "metadata")} for row in found] == [
        {"track": "German", "metadata": {"tracks": "2", "track": "German"}},
        {"track": None, "metadata": {"track": "Main stage"}},
    ]


def test_a_speakers_column_is_the_option_only_where_it_holds_a_count():
    counted, named = rows(f"source,speakers\n{TWO[:27]},2\n{TWO[:27]},Ada and Ben\n")
    assert (counted.fields["speakers"], "speakers" in named.fields) == ("2", False)
    assert named.fields["metadata"] == {"speakers": "Ada and Ben"}
