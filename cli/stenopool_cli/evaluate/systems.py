"""This module gathers the transcripts of each system that is compared, and scores them.

A system is a model that is run here, or a folder of transcripts that were saved before.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from statistics import fmean
from typing import NamedTuple

from stenopool.errors import StenopoolError
from stenopool.segments import joined_text
from stenopool.transcript import Transcript
from stenopool_cli.console.terminal import print_warning
from stenopool_cli.evaluate.references import References, read_text
from stenopool_cli.evaluate.scoring import Errors, count_errors
from stenopool_cli.transcribe.inputs import Input
from stenopool_cli.transcribe.saved_files import SavedFiles, files_in, stem_of


class Pair(NamedTuple):
    name: str
    reference: str | None
    transcript: Transcript


class ScoredFile(NamedTuple):
    name: str
    errors: Errors
    confidence: float | None


@dataclass
class ScoredSystem:
    name: str
    files: list[ScoredFile] = field(default_factory=list)
    total: Errors = field(default_factory=Errors)


def saved_pairs(paths: Sequence[Path], files: SavedFiles, references: References) -> Iterator[Pair]:
    """Pair saved transcripts with their references. A folder without JSON is read as plain text."""
    if paths[0].is_dir() and not files_in(paths[0], ".json"):
        for path in files_in(paths[0], ".txt"):
            stem, plain = stem_of(path, paths[0]), Transcript(read_text(path), None, 0, [], [])
            yield Pair(str(stem), references.find(stem, None, {}), plain)
        return
    for _, stem, transcript in files:
        yield Pair(str(stem), references.find(stem, transcript.source, transcript.metadata), transcript)


def with_references(inputs: Sequence[Input], references: References) -> list[tuple[Input, str]]:
    """Return the recordings that have a reference, so that no other is transcribed."""
    found = [
        (entry, references.find(PurePosixPath(entry.stem), entry.source, entry.options.metadata))
        for entry in inputs
    ]
    _report_missing([entry.stem for entry, reference in found if reference is None], len(found))
    return [(entry, reference) for entry, reference in found if reference is not None]


def score_systems(systems: dict[str, list[Pair]], language: str | None) -> list[ScoredSystem]:
    """Score the systems on the recordings that they all have, with one normalizer for each recording."""
    by_name = {system: {pair.name: pair for pair in pairs} for system, pairs in systems.items()}
    every = list(dict.fromkeys(name for pairs in by_name.values() for name in pairs))
    shared = [name for name in every if all(name in pairs for pairs in by_name.values())]
    if left_out := sorted(set(every) - set(shared)):
        message = f"Not every system has {len(left_out):,} of the recordings, such as {left_out[0]}."
        print_warning(f"{message} They are left out.")
    scored, missing = [ScoredSystem(system) for system in systems], []
    for name in shared:
        pairs = [by_name[system][name] for system in systems]
        if (reference := next((p.reference for p in pairs if p.reference is not None), None)) is None:
            missing.append(name)
            continue
        heard = [pair.transcript.language for pair in pairs if pair.transcript.language]
        is_english = language == "en" if language else "en" in heard or (not heard and reference.isascii())
        for system, pair in zip(scored, pairs, strict=True):
            errors = count_errors(reference, _scored_text(pair.transcript), is_english=is_english)
            system.files.append(ScoredFile(name, errors, _confidence(pair.transcript)))
            system.total.add(errors)
    _report_missing(missing, len(shared))
    return scored


def _scored_text(transcript: Transcript) -> str:
    """Return the transcript's text, or only one channel's text if the dataset's row names a channel."""
    channel = transcript.metadata.get("channel")
    if not isinstance(channel, int) or all(segment.channel is None for segment in transcript.segments):
        return transcript.text
    return joined_text(segment for segment in transcript.segments if segment.channel == channel)


def _confidence(transcript: Transcript) -> float | None:
    known = [segment for segment in transcript.segments if segment.confidence is not None]
    weights = [len(segment.text) for segment in known]
    return round(fmean([segment.confidence or 0 for segment in known], weights), 4) if known else None


def _report_missing(names: Sequence[str], total: int) -> None:
    remedy = "A reference is NAME.txt beside the recording or under --references, or a manifest's `text`."
    if len(names) == total:
        raise StenopoolError("no_references", f"There is no transcript with a reference to score. {remedy}")
    if names:
        print_warning(f"{len(names):,} of {total:,} have no reference, such as {names[0]}.")
