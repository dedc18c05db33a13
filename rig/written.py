"""This module makes phrases and finished jobs from written text, where a test needs no audio."""

from dataclasses import replace
from itertools import cycle

import sqlalchemy as sa

from stenopool.conversation import talk_of
from stenopool.ledger.schema import metadata
from stenopool.options import JobOptions, parse_options
from stenopool.pipeline.results import Phrase, TimedWord, WindowResult
from stenopool.segments import joined_text
from stenopool.text.stitch import segment_of
from stenopool.transcript import Transcript
from stenopool_worker.redaction.redactor import Redactor

WORD_SECONDS = 0.25
_WITHOUT_NAMES = "phone,card,account,email,address,birth_date,id,password,number"


def phrases(*lines, start=0.0):
    """Return a phrase for each line, half a second apart. A line that starts with `1:` is on that channel."""
    made = []
    for line in lines:
        channel, text = (int(line[0]), line[2:]) if line[1:2] == ":" else (None, line)
        times = (start + n * WORD_SECONDS for n in range(10**6))
        words = [
            TimedWord(f" {w}", [7], t, t + WORD_SECONDS, 0.9)
            for w, t in zip(text.split(), times, strict=False)
        ]
        made.append(Phrase(words, "en", channel=channel))
        start = words[-1].end + 0.5
    return made


def text_of(phrase):
    return "".join(word.text for word in phrase.words).strip()


def redacted(text, kinds=_WITHOUT_NAMES, terms=(), tagger=None, language="en", **options):
    """Return the text with its secrets removed. A bar divides segments, and an empty segment is left out."""
    heard = [replace(phrase, language=language) for phrase in phrases(*text.split(" | "))]
    redactor = Redactor(heard, parse_options({"redact": kinds, **options}), terms, tagger)
    return " | ".join(filter(None, (text_of(redactor(phrase)) for phrase in heard)))


def transcript_of(*lines):
    """Return a transcript in which Ada and Ben say these lines in turn, from 1:01 on."""
    said = zip(phrases(*lines, start=61), cycle(["Ada", "Ben"]))
    segments = [
        segment_of(n, phrase, JobOptions(), speaker) for n, (phrase, speaker) in enumerate(said, start=1)
    ]
    return Transcript(
        joined_text(segments), "en", 99, segments, [], name="a.wav", speakers=talk_of(segments).speakers()
    )


def finished_job(worker, *lines, **options):
    """Return a job that has succeeded, with each line as the one segment of a window of 10 s."""
    job_id = worker.prepared(len(lines), **options)
    while claims := worker.claim(limit=100):
        results = [(claim, WindowResult(phrases(lines[claim.number], start=1))) for claim in claims]
        worker.ledger.commits.add_results(results)
    return job_id


def whole_database(database):
    """Return every value as one text in lower case, without the models' vocabularies, which have any word."""
    tables = metadata.tables.keys() - {"tokenizers"}
    with database.reading() as sql:
        rows = [row for table in tables for row in sql.execute(sa.text(f"SELECT * FROM {table}"))]
    return " ".join(repr(bytes(v) if isinstance(v, memoryview) else v) for row in rows for v in row).lower()
