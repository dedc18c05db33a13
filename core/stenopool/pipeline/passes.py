"""This module lists the passes of the finalize step, which are the features that need a whole recording."""

from collections.abc import Callable

from stenopool.options import JobOptions

# These are the passes in order, each below `stenopool_worker.steps`, with the condition for a job to take it.
_PASSES: dict[str, Callable[[JobOptions], bool]] = {
    "script:ScriptPass": lambda options: bool(options.script),
    "speakers.finalize:SpeakersPass": lambda options: options.diarizes,
    "redaction.finalize:RedactionPass": lambda options: options.redacts,
}


def passes_of(options: JobOptions) -> list[str]:
    """Return the job's passes. A job that has any publishes no segment before its finalize step."""
    return [path for path, applies in _PASSES.items() if applies(options)]
