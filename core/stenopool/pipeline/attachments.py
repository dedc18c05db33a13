"""Attachments are the large or private parts of the options: voice samples, terms, rules and scripts.

The stored options hold only a reference to each, so that no reply and no claim carries one.
"""

import json
from collections.abc import Iterable

from stenopool.options import JobOptions
from stenopool.parsing.references import is_reference, reference_to
from stenopool.parsing.speakers import inline_audio

_MAX_INLINE_RULES = 20


def split_attachments(options: JobOptions) -> tuple[JobOptions, dict[str, bytes]]:
    """Return the options with a reference in place of each attachment, and each reference's content."""
    contents: dict[str, bytes] = {}
    changes: dict[str, object] = {}

    def attach(value: object) -> str:
        text = json.dumps(value)
        contents[reference := reference_to(text)] = text.encode()
        return reference

    if samples := options.known_speakers:
        contents |= {reference_to(s): audio for s in samples.values() if (audio := inline_audio(s))}
        changes["known_speakers"] = {
            name: reference_to(sample) if reference_to(sample) in contents else sample
            for name, sample in samples.items()
        }
    # A row's own terms join the reference to its batch's.
    if terms := [term for term in options.redact_terms if not is_reference(term)]:
        changes["redact_terms"] = (*filter(is_reference, options.redact_terms), attach(terms))
    if options.script and not (is_reference(options.script) or options.script.startswith("s3://")):
        changes["script"] = attach(options.script)
    # Rules often spell names, so a job that redacts shows none.
    if len(options.spelling) > (0 if options.redacts else _MAX_INLINE_RULES) and not reference_in(
        options.spelling
    ):
        changes["spelling"] = {attach(options.spelling): ""}
    return options.model_copy(update=changes) if changes else options, contents


def without_attachments(options: JobOptions) -> JobOptions:
    return split_attachments(options)[0]


def reference_in(phrases: Iterable[str]) -> str | None:
    """Return the reference that stands for these terms or rules, if they are attached."""
    return next(filter(is_reference, phrases), None)


def has_attachments(options: JobOptions) -> bool:
    return bool(
        options.known_speakers or options.redact_terms or options.script or reference_in(options.spelling)
    )
