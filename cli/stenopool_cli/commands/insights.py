"""This module defines `stenopool insights`, which asks the language model about transcripts that exist."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import create_model
from pydantic_core import to_json

from stenopool.errors import printable
from stenopool.files import save_file
from stenopool.formats.timecodes import clock_time
from stenopool.insights import MISSING, Insights
from stenopool.options import INSIGHT_OPTIONS, JobOptions, parse_options
from stenopool.parsing.local_files import with_files_read
from stenopool.pipeline.insight_plan import with_wishes
from stenopool.settings import read_settings
from stenopool.transcript import Transcript
from stenopool_cli.commands.server_commands import Server, client_of
from stenopool_cli.console.flags import given, with_flags
from stenopool_cli.console.terminal import print_error

_FIELDS: dict[str, Any] = {
    n: (f.annotation, f) for n, f in JobOptions.model_fields.items() if n in INSIGHT_OPTIONS
}
_Wishes = create_model("Wishes", **_FIELDS)


@with_flags({"Insights": _Wishes})
def insights(
    targets: Annotated[
        list[str], typer.Argument(metavar="FILE|ID...", help="JSON transcripts, folders of them, or jobs.")
    ],
    server: Server = None,
    **flags: Any,
) -> None:
    """Add a summary, chapters, answers or translations to transcripts, renew stale ones, and print them."""
    from stenopool_cli.transcribe.saved_files import SavedFiles

    wishes, is_whole = with_files_read(given(flags, _Wishes)), True
    jobs = [target for target in targets if target.startswith("job_") and not Path(target).exists()]
    files = SavedFiles(paths := [Path(target) for target in targets if target not in jobs])

    def results() -> Iterator[tuple[str, Transcript]]:
        yield from ((job, client_of(server).insights(job, **wishes)) for job in jobs)
        for path, _, transcript in files if paths else ():
            yield str(path), _add_to_file(path, transcript, parse_options(wishes))

    for name, transcript in results():
        typer.echo("\n".join(map(printable, [name, *_lines(transcript.insights)])))
        for warning in (warning for warning in transcript.warnings if warning.code == MISSING):
            print_error(f"{name}: {warning.message}")
            is_whole = False
    raise typer.Exit(int(bool(files.failures) or not is_whole))


def _add_to_file(path: Path, transcript: Transcript, wishes: JobOptions) -> Transcript:
    from stenopool_worker.insights.making import with_insights

    made = transcript.insights or Insights(0)
    questions = {name: answer.question for name, answer in made.answers.items()}
    own = {"summary": bool(made.summary), "chapters": bool(made.chapters), "questions": questions}
    options = with_wishes(parse_options(own | {"translate_to": list(transcript.translations)}), wishes)
    if not options.wants_insights:
        raise typer.BadParameter("give --summary, --chapters, --questions or --translate-to.")
    if (new := with_insights(transcript, options, read_settings())) != transcript:
        save_file(path, [new.render("json").encode()])
    return new


def _lines(made: Insights | None) -> Iterator[str]:
    if made:
        yield from [f"  {made.summary.text}"] if made.summary else []
        yield from (f"  [{clock_time(chapter.start)}] {chapter.title}" for chapter in made.chapters)
        yield from (f"  {name}: {to_json(answer.value).decode()}" for name, answer in made.answers.items())
