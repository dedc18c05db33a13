import gzip
import io
import json

import pytest

from rig.workbooks import workbook
from stenopool.errors import StenopoolError
from stenopool.manifest import read_manifest
from stenopool.options import JobOptions
from stenopool.selection import Selection
from stenopool_cli.transcribe.inputs import from_rows

ONE, TWO = "s3://calls/Grüße, 1.wav", "https://files.example/b.mp3?x=1,2"
CLEAN = f'source,language,priority,case no\n"{ONE}",de,5,007\n"{TWO}",,,\n'
ROWS = [{"source": ONE, "language": "de", "priority": "5", "metadata": {"case_no": "007"}}, {"source": TWO}]


def rows(text, *columns):
    return list(read_manifest(io.BytesIO(text if isinstance(text, bytes) else text.encode()), "a", columns))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.encode("cp1252"),
        CLEAN.encode("utf-16"),
        workbook(
            ["Source", "Language", "Priority", "Case no"],
            [ONE, "de", 5, "007"],
            [],
            [TWO],
            ["Total", None, 5],
        ),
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
        ("Title\nsource,langauge\n", "Line 2: there is no option langauge. Give --column .langauge=language"),
        ("source,Task,task\n", "Line 1: the column task comes twice"),
        ('source,note\ns3://a/1,"two\nlines"\n\ns3://a/2,x,y\n', "Line 5: a cell has no heading"),
        ('source,note\ns3://a/1,"open\ns3://a/2,x\n', "Line 2: a quotation mark is opened"),
        ('source,offset\ns3://a/1,"1,200"\n', "Line 2: offset: 1,200 has two readings; write 1.200 or 1200"),
        ("source,offset\ns3://a/1,#REF!\n", "Line 2: offset: it must be seconds.* --column offset=metadata"),
        ('[\n{"source": "s3://a/1"}]', "Line 1: this is a JSON array"),
        ('path\tsentence\na.wav\t"He said\nb.wav\tthat" ok\n', "Line 2: a quotation mark is opened"),
        ("s3://a/1.wav,de\n", "Line 1: this is not one"),
        ("file,language\ns3://a/1.wav,de\n", "Line 1: .* header row with `source`"),
        ('{"source": "s3://a/1"}\n{"source": \n', "Line 2: This line is not JSON"),
        (bytes(range(256)), "not text that can be read"),
        (workbook(["source"], far_cell="XFD1000000"), "a sheet may span"),
        ("s3://a/1\n" + "s3://a/" * 20_000, "Line 2: a line may have 65,536"),
    ],
    ids=range(14),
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


def test_a_column_that_sets_an_option_is_also_kept_as_data():
    (row,) = rows(f"source,track,speakers\n{TWO[:27]},German,2\n")
    given = {"track": "German", "speakers": "2"}
    assert row.fields == {"source": TWO[:27], "metadata": given} | given


@pytest.mark.parametrize(
    ("column", "cell"), [("track", "Main stage"), ("speakers", "Ada"), ("end", "2026-01-01")]
)
def test_a_cell_that_is_no_value_of_its_option_is_refused_with_the_way_to_keep_it(tmp_path, column, cell):
    with pytest.raises(StenopoolError, match=f"Line 2: {column}: .*--column {column}=metadata"):
        from_rows(rows(f"source,{column}\na.wav,{cell}\n"), tmp_path, JobOptions())
    (kept,) = from_rows(rows(f"source,metadata.{column}\na.wav,{cell}\n"), tmp_path, JobOptions())
    assert kept.options == JobOptions(metadata={column: cell})


def lines(*objects):
    return "".join(json.dumps(entry) + "\n" for entry in objects)


def recording(*sources, **more):
    files = [{"type": "file", "channels": channels, "source": path} for path, channels in sources]
    return {"id": "r1", "sources": files, "sampling_rate": 16_000, "duration": 60.0} | more


def cut(of, channel=0):
    said = [{"id": "s", "start": 0, "duration": 2, "text": "Hello", "speaker": 7}, {"text": "there"}]
    return {
        "id": "c1",
        "start": 1.1,
        "duration": 2.2,
        "channel": channel,
        "supervisions": said,
        "recording": of,
    }


def test_an_offset_and_a_duration_are_a_part_but_a_duration_alone_cuts_nothing():
    nemo = lines(
        {
            "audio_filepath": "a.wav",
            "offset": 1.1,
            "duration": 2.2,
            "text": "Hi",
            "speaker": 3,
            "source": "web",
        },
        {"audio_filepath": "b.wav", "duration": 9.9, "language": "de", "beam_size": 2},
    )
    data = {"offset": 1.1, "duration": 2.2, "text": "Hi", "speaker": 3, "source": "web"}
    assert [row.fields for row in rows(nemo)] == [
        {"source": "a.wav", "start": 1.1, "end": 3.3, "metadata": data},
        {"source": "b.wav", "language": "de", "decoding": {"beam_size": 2}, "metadata": {"duration": 9.9}},
    ]
    table = rows("Path;Offset;Duration;End\na.wav;1,500;2;\nb.wav;;9;\nc.wav;;9;0:30\n")
    assert [(row.fields.get("start"), row.fields.get("end")) for row in table] == [
        (1.5, 3.5),
        (None, None),
        (None, "0:30"),
    ]


def test_lhotses_recordings_and_cuts():
    mono, apart = recording(("a.wav", [0])), recording(("l.wav", [0]), ("r.wav", [1]))
    whole, part, right, stereo = (
        row.fields
        for row in rows(lines(mono, cut(mono), cut(apart, 1), cut(recording(("s.wav", [0, 1])), 1)))
    )
    assert whole == {"source": "a.wav", "metadata": {"id": "r1", "duration": 60}}
    data = {"id": "c1", "channel": 0, "text": "Hello there", "speaker": "7"}
    assert part == {"source": "a.wav", "start": 1.1, "end": 3.3, "metadata": data}
    assert (right["source"], "channels" in right, stereo["channels"]) == ("r.wav", False, "separate")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"source": ONE, "redacts": "all"}, "no option redacts. Give --column .redacts=redact"),
        ({"audio_filepath": "a.wav", "offset": "soon"}, "offset: it must be seconds"),
        ({"wav": "a.wav"}, "no `source`, no `audio_filepath`"),
        ({"id": "s", "recording_id": "r1", "start": 0}, "supervisions name no audio"),
        (recording(("l.wav", [0]), ("r.wav", [1])), "lie in 2 files"),
        (cut(recording(("a.wav", [0]), transforms=[{"name": "Speed"}])), "transformed"),
        (recording(sources=[{"type": "command", "channels": [0], "source": "sox a |"}]), "type command"),
        ({"recording": 7}, "start: Field required"),
    ],
    ids=range(8),
)
def test_a_json_row_that_cannot_be_followed_says_why(row, cause):
    with pytest.raises(StenopoolError, match=f"Line 1: .*{cause}"):
        rows(lines(row))


def test_a_packed_manifest_is_read_and_a_cut_or_endless_one_is_refused(monkeypatch):
    packed = gzip.compress(CLEAN.encode())
    assert [row.fields for row in read_manifest(io.BytesIO(packed), "a.csv.GZ")] == ROWS
    monkeypatch.setattr("stenopool.manifest._MAX_LINES", 99)
    for content, cause in {packed[:-9]: "cannot be unpacked", gzip.compress(b"\n" * 100): "99 lines"}.items():
        with pytest.raises(StenopoolError, match=cause):
            list(read_manifest(io.BytesIO(content), "a.gz"))
