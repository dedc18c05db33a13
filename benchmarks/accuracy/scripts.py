"""Measure how well scripts are aligned: as they are, with sentences changed, and as subtitles that drift."""

import argparse
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import srt

from benchmarks.contenders import print_table
from rig import media
from rig.scoring.words import aligned_pairs, rows_of
from stenopool import Transcriber, Transcript
from stenopool.segments import Word

_AUDIO = media.SHARED / "audio"
_CHANGED_SHARE, _FEWEST_WORDS = 0.1, 5
_LATE_SECONDS, _SLOW = 7, 1.04


@dataclass(frozen=True)
class _Utterance:
    start: float
    end: float
    text: str


def _utterances(book: Path) -> list[_Utterance]:
    return [
        _Utterance(float(a), float(b), text) for a, b, text in rows_of(book.with_suffix(".utterances.tsv"))
    ]


def _words(transcript: Transcript) -> list[Word]:
    return [word for segment in transcript.segments for word in segment.words]


def _inside(transcript: Transcript, utterances: Sequence[_Utterance]) -> tuple[int, int]:
    """Count the utterances' words that came back with their middle inside their own utterance."""
    right, words = [(word, own) for own in utterances for word in own.text.split()], _words(transcript)
    pairs = aligned_pairs([word for word, _ in right], [word.word.strip() for word in words], "equal")
    middles = ((right[i][1], (words[j].start + words[j].end) / 2) for i, j in pairs)
    return sum(own.start <= middle <= own.end for own, middle in middles), len(right)


def intact(transcriber: Transcriber, books: Sequence[Path]) -> None:
    rows = []
    for file in [*books, _AUDIO / "long/interview.mp3"]:
        script = file.with_suffix(".txt").read_text("utf-8")
        transcript = transcriber(file, script=script)
        inside, count = _inside(transcript, _utterances(file)) if file in books else (0, 0)
        share = f"{100 * inside / count:.1f}" if count else ""
        rows.append([file.stem, transcript.text.split() == script.split(), share, len(transcript.warnings)])
    print_table(["Recording", "Words unchanged", "Inside their utterance %", "Warnings"], rows)


def changed(transcriber: Transcriber, books: Sequence[Path], seed: int) -> None:
    """Remove a tenth of each book's utterances from its script, and add as many of another book's."""
    rows, chance = [], random.Random(seed)
    for book, other in zip(books, [*books[1:], books[0]], strict=True):
        own = _utterances(book)
        removed = chance.sample(own, count := max(round(_CHANGED_SHARE * len(own)), 1))
        lines = [utterance.text for utterance in own if utterance not in removed]
        for foreign in (added := chance.sample(_utterances(other), count)):
            lines.insert(chance.randint(0, len(lines)), foreign.text)
        transcript = transcriber(book, script="\n".join(lines))
        inside, words = _inside(transcript, [utterance for utterance in own if utterance not in removed])
        unscripted = [warning for warning in transcript.warnings if warning.code == "speech_not_in_script"]
        reported = [any(w.start < u.end and u.start < w.end for w in unscripted) for u in _long(removed)]
        reported += [u.text not in transcript.text for u in _long(added)]
        rows.append([book.stem, f"{100 * inside / words:.1f}", len(reported), sum(reported)])
    print_table(["Recording", "Inside their utterance %", "Changes", "Reported"], rows)


def _long(utterances: Sequence[_Utterance]) -> list[_Utterance]:
    return [utterance for utterance in utterances if len(utterance.text.split()) >= _FEWEST_WORDS]


def word_starts(transcriber: Transcriber) -> None:
    errors = []
    for file in sorted(_AUDIO.glob("meetings/*.flac")):
        right = rows_of(file.with_suffix(".words.tsv"))
        words = _words(transcriber(file, script=file.with_suffix(".txt").read_text("utf-8")))
        pairs = aligned_pairs([row[3] for row in right], [word.word.strip() for word in words], "equal")
        errors += [abs(words[j].start - float(right[i][0])) for i, j in pairs]
    print_table(
        ["Words in meetings", "Median error of starts, ms"], [[len(errors), round(1000 * median(errors))]]
    )


def drifting(transcriber: Transcriber, files: Sequence[Path]) -> None:
    """Make subtitles, make them late and slow, and see how far each cue returns from where it was."""
    rows = []
    for file in files:
        right = list(srt.parse(transcriber(file).render("srt")))
        late = [srt.Subtitle(c.index, c.start * _SLOW, c.end * _SLOW, c.content) for c in right]
        for cue in late:
            cue.start, cue.end = (time + type(time)(seconds=_LATE_SECONDS) for time in (cue.start, cue.end))
        back = list(srt.parse(transcriber(file, script=srt.compose(late)).render("srt")))
        errors = [
            max(abs(a.start - b.start), abs(a.end - b.end)).total_seconds()
            for a, b in zip(right, back, strict=False)
        ]
        is_same = [cue.content for cue in right] == [cue.content for cue in back]
        rows.append([file.stem, len(right), is_same, sum(e <= 0.2 for e in errors), f"{max(errors):.2f}"])
    print_table(["Recording", "Cues", "Cues unchanged", "Within 0.2 s", "Largest error, s"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="parakeet")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=["intact", "changed", "starts", "drifting"])
    given, books = parser.parse_args(), sorted(_AUDIO.glob("long/book-*.mp3"))
    with Transcriber(given.model, language="en") as transcriber:
        measures = {
            "intact": lambda: intact(transcriber, books),
            "changed": lambda: changed(transcriber, books, given.seed),
            "starts": lambda: word_starts(transcriber),
            "drifting": lambda: drifting(transcriber, [books[0], _AUDIO / "long/interview.mp3"]),
        }
        for name in [given.only] if given.only else measures:
            measures[name]()


if __name__ == "__main__":
    main()
