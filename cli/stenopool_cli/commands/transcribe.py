"""This module defines `stenopool transcribe` and its flags."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from stenopool.errors import StenopoolError
from stenopool.formats import FormatName, Style
from stenopool.options import Decoding, JobOptions, parse_options, parsed
from stenopool.parsing.phrases import read_list
from stenopool.parsing.redaction import split_terms
from stenopool.parsing.speakers import with_files_read
from stenopool.parsing.spelling import with_spelling_files_read
from stenopool.selection import Selection
from stenopool.settings import read_settings
from stenopool_cli.commands.server_commands import FormatChoice
from stenopool_cli.console.flags import given, with_flags
from stenopool_cli.console.logs import log_only_warnings


@with_flags({"Job options": JobOptions, "Selection": Selection, "Decoding": Decoding, "Layout": Style})
def transcribe(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            help="Files, folders, s3:// objects or prefixes/, http(s):// addresses, or - for a pipe."
        ),
    ] = None,
    manifest: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="A list, JSON Lines or CSV of sources, for a server."),
    ] = None,
    formats: Annotated[
        list[FormatChoice] | None,
        typer.Option(
            "--format", "-f", case_sensitive=False, help="Repeatable. Unset: text, and json too in a folder."
        ),
    ] = None,
    output_dir: Annotated[
        Path | None, typer.Option("--output-dir", "-o", help="Unset: standard output.")
    ] = None,
    redacted_audio: Annotated[
        bool, typer.Option("--redacted-audio", help="Also write NAME.redacted.wav, with the secrets silent.")
    ] = False,
    live: Annotated[bool, typer.Option("--live", help="Print segments as they come.")] = False,
    server: Annotated[
        str | None, typer.Option(help="A server to do the work. Unset: STENOPOOL_SERVER, or this machine.")
    ] = None,
    **flags: Any,
) -> None:
    """Transcribe recordings. After an interruption, run it again to go on."""
    from stenopool_cli.transcribe.outputs import Outputs
    from stenopool_cli.transcribe.run import transcribe_all

    everything: list[str | Path] = [*(sources or []), *([manifest] if manifest else [])]
    if not everything:
        raise typer.BadParameter("Give a recording, or --manifest.")
    fields, style = given(flags, JobOptions), parsed(Style, given(flags, Style))
    _read_files(fields)
    names = [cast(FormatName, str(name)) for name in dict.fromkeys(formats or [])]
    if isinstance(prefix := fields.get("output"), str):
        fields["output"] = {"prefix": prefix, "formats": names or ["json"], **style.model_dump()}
    if redacted_audio and "output" in fields:
        fields["output"] |= {"redacted_audio": True}
    options = parse_options(fields | {"decoding": fields.get("decoding", {}) | given(flags, Decoding)})
    if redacted_audio and not (options.redacts and (output_dir or options.output)):
        raise typer.BadParameter(
            "--redacted-audio needs --redact or --redact-terms, and --output-dir or --output."
        )
    if output_dir:
        names = names or ["json", "text"]
    else:
        names = [] if options.output else names or ([] if live else ["text"])
    style.check(every := [*names, *(options.output.formats if options.output else ())])
    options.check_formats(every)
    log_only_warnings()
    settings, outputs = (
        read_settings(),
        Outputs(names, style, output_dir, live, redacted_audio and bool(output_dir)),
    )
    selection = parsed(Selection, given(flags, Selection))
    if not transcribe_all(settings, server or settings.server, everything, options, selection, outputs):
        raise typer.Exit(1)


def _read_files(fields: dict[str, Any]) -> None:
    """Replace the names of files among the options by what the files hold."""
    if (grammar := fields.get("grammar")) and "::=" not in grammar:
        fields["grammar"] = _read_grammar(grammar)
    if "known_speakers" in fields:
        fields["known_speakers"] = with_files_read(fields["known_speakers"])
    if "spelling" in fields:
        fields["spelling"] = with_spelling_files_read(fields["spelling"])
    if "redact_terms" in fields:
        fields["redact_terms"] = [term for text in fields["redact_terms"] for term in _term_or_file(text)]


def _term_or_file(text: str) -> list[str]:
    """Read what is or looks like a file's name, since a mistyped one would remove nothing as a term."""
    names_file = os.path.isfile(text) or re.fullmatch(r"(?i)[^,]*\.(txt|csv|tsv)", text)  # noqa: PTH113
    return split_terms(read_list(text, "redact_terms")) if names_file else [text]


def _read_grammar(name: str) -> str:
    try:
        return Path(name).expanduser().read_text("utf-8-sig")
    except (OSError, ValueError) as error:
        message = (
            f'grammar: it has no rule such as root ::= "yes", and cannot be read as a UTF-8 file: {error}'
        )
        raise StenopoolError("invalid_option", message, "grammar") from None
