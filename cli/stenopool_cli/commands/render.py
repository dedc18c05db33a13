"""This module defines `stenopool render`, which makes any format from saved transcripts."""

from pathlib import Path
from typing import Annotated, Any

import typer

from stenopool.errors import StenopoolError
from stenopool.formats import SPEAKER_FORMATS, Style, in_language
from stenopool.parsing.fields import parsed
from stenopool.transcript import Transcript
from stenopool_cli.commands.output_flags import Formats, Output, Overwrite, check_printable, formats_for
from stenopool_cli.console.flags import given, with_flags


@with_flags({"Layout": Style})
def render(
    paths: Annotated[list[Path], typer.Argument(help="Transcripts in the format json, or folders of them.")],
    output_dir: Output = None,
    formats: Formats = None,
    overwrite: Overwrite = False,
    language: Annotated[
        str | None, typer.Option(help="Give only this translation. Unset: a folder gets every language.")
    ] = None,
    **flags: Any,
) -> None:
    """Make any format from saved transcripts, with no model. The default is text."""
    from stenopool_cli.transcribe.inputs import Input
    from stenopool_cli.transcribe.outputs import Outputs
    from stenopool_cli.transcribe.saved_files import SavedFiles
    from stenopool_cli.transcribe.saved_outputs import SavedOutputs

    several, files = len(paths) > 1 or paths[0].is_dir(), SavedFiles(paths)
    names, is_file = formats_for(output_dir, formats, several=several)
    names, style = names or ["text"], parsed(Style, given(flags, Style))
    style.check(names)
    outputs = Outputs(names, style)
    if language and output_dir and not is_file:
        raise typer.BadParameter("a folder gets every language, as NAME.de.srt. Leave --language out.")
    if output_dir:
        outputs = SavedOutputs(names, style, Path(output_dir), is_file=is_file, overwrite=overwrite)
    else:
        check_printable(names, several=several)
    outputs.several = several
    for path, stem, transcript in files:
        try:
            if transcript.segments and not transcript.speakers and (needy := {*names} & {*SPEAKER_FORMATS}):
                raise StenopoolError("invalid_option", f"It has no speakers, which {min(needy)} needs.")
            transcript = Transcript(**vars(in_language(transcript, language)))
            entry = Input(str(path), stem, stem=outputs.stems.first_free(stem), recording=transcript.source)
            if placed := outputs.placed(entry, [], is_redacted=bool(transcript.redactions)):
                outputs.write(placed, None, transcript)
        except StenopoolError as error:
            outputs.fail(f"{path}: {error.message}")
    outputs.finish()
    if files.failures or not outputs.succeeded or (isinstance(outputs, SavedOutputs) and outputs.left_alone):
        raise typer.Exit(1)
