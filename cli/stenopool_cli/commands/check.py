"""This module defines `stenopool check`, which holds subtitles against a layout's rules."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from stenopool.errors import StenopoolError, printable
from stenopool.formats import Style, check_subtitles
from stenopool.formats.cue_rules import Violation, violations
from stenopool.formats.cues import Cue
from stenopool.formats.stream import TranscriptStream
from stenopool.formats.timecodes import clock_time
from stenopool.parsing.fields import parsed
from stenopool.parsing.subtitles import is_subtitles, read_cues
from stenopool.parsing.typed_input import read_file
from stenopool_cli.commands.server_commands import Json, Server, client_of, print_json
from stenopool_cli.console.flags import given, with_flags
from stenopool_cli.console.terminal import print_error, print_message

_BROKEN, _UNREADABLE = 1, 2
_ASS_RESOLUTION = 0.01


@with_flags({"Layout": Style})
def check(
    targets: Annotated[
        list[str],
        typer.Argument(metavar="FILE|ID...", help="SRT, WebVTT, ASS, TTML, a JSON transcript, or a job."),
    ],
    as_json: Json = False,
    server: Server = None,
    **flags: Any,
) -> None:
    """List the subtitles that break the layout's rules. The status is 1 if any do, and 2 for a bad file."""
    style, status = parsed(Style, given(flags, Style)), 0
    for target in targets:
        try:
            found = list(_violations(target, style, server))
        except StenopoolError as error:
            print_error(error.message)
            status = _UNREADABLE
            continue
        status = max(status, _BROKEN * bool(found))
        if as_json:
            print_json({"file": target, **vars(one)} for one in found)
            continue
        for one in found:
            time = f"{clock_time(one.start)}.{round(one.start * 1000) % 1000:03}"
            typer.echo(printable(f"{target} {time} cue {one.cue}: {one.message} ({one.rule})"))
        count = len({one.cue for one in found})
        print_message(f"{target}: {count or 'no'} cue{'s' * (count > 1)} break{'s' * (count < 2)} a rule.")
    raise typer.Exit(status)


def _violations(target: str, style: Style, server: str | None) -> Iterable[Violation]:
    from stenopool.saved import load_transcript

    if target.startswith("job_") and not Path(target).is_file():
        return client_of(server).check(target, **style.model_dump(exclude_defaults=True))
    if (suffix := Path(target).suffix.lower()) == ".json":
        return check_subtitles(TranscriptStream.of(load_transcript(target)), style)
    text = read_file(target, "check")
    if is_subtitles(text) or text.startswith("WEBVTT"):
        return violations((Cue(cue.start, cue.end, cue.lines, None) for cue in read_cues(text)), style.layout)
    return violations(
        _styled_cues(target, text), style.layout, 0.001 if suffix == ".ttml" else _ASS_RESOLUTION
    )


def _styled_cues(name: str, text: str) -> list[Cue]:
    from pysubs2 import SSAFile
    from pysubs2.exceptions import Pysubs2Error

    try:
        events = SSAFile.from_string(text).events if text.strip() else []
    except (Pysubs2Error, SyntaxError, ValueError):
        raise StenopoolError("invalid_subtitles", f"{name}: it is not SRT, WebVTT, ASS or TTML.") from None
    return [Cue(e.start, e.end, e.plaintext.split("\n"), None) for e in sorted(events) if not e.is_comment]
