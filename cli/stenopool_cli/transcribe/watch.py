"""This module is `transcribe --watch`, which runs the command again on whatever has arrived whole.

Between two rounds only the models stay loaded, so an idle watcher does nothing but list its folders.
"""

import json
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from stenopool.errors import Unavailable
from stenopool.files import save_file
from stenopool_cli.console.models import load_engine_with_progress
from stenopool_cli.console.terminal import print_message, print_warning
from stenopool_cli.transcribe.arrivals import Arrivals, Version
from stenopool_cli.transcribe.inputs import gather
from stenopool_cli.transcribe.outputs import Outputs
from stenopool_cli.transcribe.run import Run
from stenopool_cli.transcribe.run_folder import folder_of

_SHORTEST_PAUSE_SECONDS = 1
_IDLE_SHARE = 0.005  # Listing takes at most this share of a core, however many files there are.
# The file itself is at fault, so a restart does not try it again.
_LASTING = ("unreadable_media", "no_audio_track", "recording_too_long", "source_too_large", "script_mismatch")


def watch(
    run: Run, folders: Sequence[str], new_outputs: Callable[[], Outputs], settle_seconds: float
) -> None:
    folders = [str(Path(folder)) for folder in folders]
    name = folder_of(run.settings.home, folders, run.options, run.server).name
    record = run.settings.home.expanduser() / "watches" / f"{name}.json"
    bad: dict[str, Version] = {}
    with suppress(OSError, ValueError):
        bad = {path: tuple(version) for path, version in json.loads(record.read_bytes()).items()}
    handled, arrivals = dict(bad), Arrivals(folders, run.selection, settle_seconds)
    run = replace(run, load=cache(partial(load_engine_with_progress, run.settings, warm=False)))
    print_message(f"Watching {', '.join(folders)}. Press Ctrl-C to stop.")
    while True:
        started = time.thread_time()
        whole = arrivals.whole(handled)
        pause = max((time.thread_time() - started) / _IDLE_SHARE, _SHORTEST_PAUSE_SECONDS)
        if whole and (failures := _round(replace(run, outputs=new_outputs()), folders, whole)) is not None:
            handled |= whole
            if lasting := {
                path: own for path, own in whole.items() if failures.get(str(Path(path))) in _LASTING
            }:
                record.parent.mkdir(parents=True, exist_ok=True)
                save_file(record, [json.dumps(bad := bad | lasting).encode()])
        else:
            time.sleep(pause)


def _round(run: Run, folders: Sequence[str], whole: dict[str, Version]) -> dict[str, str] | None:
    """Transcribe these files and return the codes of those that failed, or None if the server is away."""
    wanted = set(map(os.path.normpath, whole))
    found = (entry for entry in gather(folders, run.selection) if os.path.normpath(entry.location) in wanted)
    inputs = [replace(entry, options=run.options) for entry in found if not run.outputs.is_own_output(entry)]
    try:
        if inputs:
            run.transcribe_each(folders, inputs)
            run.outputs.finish()
    except Unavailable as error:
        print_warning(f"{error.message} Trying again.")
        return None
    return run.outputs.failures
