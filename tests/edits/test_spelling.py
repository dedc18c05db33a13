import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rig.replies import refusal
from rig.written import finished_job, phrases, text_of
from stenopool.errors import StenopoolError
from stenopool.ledger.schema import attachments
from stenopool.options import JobOptions, parse_options
from stenopool.parsing.fields import from_text
from stenopool.pipeline.results import Phrase, TimedWord, WindowResult
from stenopool.pipeline.window import Window, samples
from stenopool.text.spelling import Spelling
from stenopool.text.stitch import Stitcher

RULES = {"steno pool": "Stenopool", "Zoe": "Zoë, Inc."}


def typed(text):
    return parse_options(from_text({"spelling": [text]})).spelling


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RULES),
        '{"steno pool": "Stenopool", "Zoe": "Zoë, Inc.", "zoe": "Zoë, Inc."}',
        'steno pool,Stenopool\nZoe,"Zoë, Inc."',
        "\ufeffsep=;\r\nHeard;Written;\r\n\r\n steno  pool ;Stenopool;\r\n;;\r\nZoe;Zoë, Inc.;\r\n",
        "From\tTo\rsteno pool\tStenopool\rZoe\tZoe\u0308, Inc.\rSTENO POOL\tStenopool",
        "# Our names\nsteno pool = Stenopool\nZoe=Zoë, Inc.",
    ],
)
def test_rules_are_read_as_people_type_and_save_them(text):
    assert typed(text) == RULES


def test_a_comma_in_a_typed_rule_is_no_delimiter():
    assert typed("acme=Acme, Inc.") == {"acme": "Acme, Inc."}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n\nc,d,e\nf,g", "line 3: a rule has two cells"),
        ("a,b\nc,", "line 2: a rule has two cells"),
        ("a,b\nA,c", "line 2: an earlier rule spells A in another way"),
        ("a,b\n...,c", "line 2: what is heard needs a letter"),
        ("caf\ufffd,b", "save as CSV UTF-8"),
        ("a\0,\0b\0", "save as CSV UTF-8"),
        ('{"a": 1}', "an object from what is heard"),
        ('{"a": ', "not JSON"),
        ("".join(f"a{n},b\n" for n in range(50_001)), "50,000 entries"),
    ],
    ids=range(9),
)
def test_a_wrong_rule_is_refused_with_its_line(text, cause):
    with pytest.raises(StenopoolError, match=cause):
        typed(text)


@pytest.mark.parametrize(
    ("rules", "heard", "written"),
    [
        ({"jon": "John"}, 'JON, "Jon\'s" jonathan don-jon', 'John, "John\'s" jonathan don-John'),
        ({"don": "Donald", "5": "five", "c": "see"}, "don't pay 1.5 for C++", "don't pay 1.5 for C++"),
        ({"new york": "NY", "new york times": "NYT", "NYT": "x"}, "New York Times, new York.", "NYT, NY."),
        ({"Dr.": "Doctor", "ink": "Inc."}, "Dr. Who of Acme ink.", "Doctor Who of Acme Inc."),
        ({"um": ""}, "So, um, yes, um. Next", "So, yes. Next"),
        ({"acme": "ACME", "कि": "x"}, "l'Acme का कि", "l'ACME का x"),
        ({"a": "\\1 $& <b>"}, "a", "\\1 $& <b>"),
    ],
)
def test_rules_match_whole_words_in_any_case(rules, heard, written):
    assert [text_of(phrase) for phrase in Spelling(rules).of_phrases(phrases(heard))] == [written]


def test_a_rule_matches_inside_a_run_of_a_script_without_spaces():
    words = [TimedWord(text, [1], n, n + 1, 0.9) for n, text in enumerate(["私は", "東", "今日に", "行く"])]
    (phrase,) = Spelling({"東今日": "東京"}).of_phrases([Phrase(words, "ja")])
    assert text_of(phrase) == "私は東京に行く"
    assert [(w.start, w.end) for w in (phrase.words[0], phrase.words[-1])] == [(0, 1), (3, 4)]


def test_times_survive_and_a_phrase_may_cross_segments_but_not_channels():
    heard = phrases("0:I use steno.", "1:Pool?", "0:Pool daily in knew", "0:york")
    first, other, last = Spelling({"steno pool": "Stenopool", "knew york": "New York"}).of_phrases(heard)
    assert list(map(text_of, (first, other, last))) == ["I use Stenopool daily in New", "Pool?", "York"]
    times = [(word.start, word.end) for word in first.words + last.words]
    assert times == [(0, 0.25), (0.25, 0.5), (0.5, 2.25), (2.25, 2.5), (2.5, 2.75), (2.75, 3), (3.5, 3.75)]


@given(
    st.lists(st.lists(st.sampled_from("abc"), min_size=1, max_size=3).map(" ".join), min_size=1, max_size=12)
)
def test_publishing_window_by_window_gives_what_the_whole_text_would(lines):
    spelling, stitcher, published = (
        Spelling({"a b": "X", "a b c": "Y Z", "c c": "a", "b": "b b"}),
        Stitcher(),
        [],
    )
    for number, line in enumerate(lines):
        window = Window(samples(2 * number), samples(2 * number + 2), [], next_start=samples(2 * number + 2))
        published += stitcher.add(window, WindowResult(phrases(line)), JobOptions(), spelling)[0]
    published += stitcher.finish(JobOptions(), spelling)
    assert " ".join(map(text_of, published)) == spelling.of_text(" ".join(lines))
    times = [time for phrase in published for word in phrase.words for time in (word.start, word.end)]
    assert times == sorted(times) and stitcher.published == len(published)


def test_thousands_of_rules_are_stored_once_and_the_job_still_publishes_live(manual_worker, ledger):
    rules = {f"term {n}": f"T{n}" for n in range(20_000)} | {"w0": "first"}
    job_id = manual_worker.prepared(2, spelling=rules)
    (claim,) = manual_worker.claim()
    assert len(claim.job.options.model_dump_json()) < 2000
    manual_worker.commit([claim])
    assert manual_worker.texts(job_id) == ["first"]
    manual_worker.finish()
    assert manual_worker.count(attachments) == 0 and ledger.job_queries.job(job_id).state == "succeeded"
    assert manual_worker.texts(finished_job(manual_worker, "see Term 19999.", spelling=rules)) == [
        "see T19999."
    ]


def test_a_form_takes_a_large_file_of_rules_and_never_reads_a_path(client, tmp_path):
    table = "".join(f"a rather long term {n},Term {n}\r\n" for n in range(20_000)).encode("utf-8-sig")
    reply = client.post("/v1/jobs", files={"file": b"audio", "spelling": ("rules.csv", table)})
    assert reply.status_code == 202 and len(reply.content) < 3000
    (path := tmp_path / "rules.csv").write_text("a,b")
    reply = client.post("/v1/jobs", files={"file": b"audio"}, data={"spelling": str(path)})
    assert refusal(reply) == (400, "invalid_option", "spelling")
