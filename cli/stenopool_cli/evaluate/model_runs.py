"""This module transcribes the recordings with each model that is compared."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from stenopool.formats import Style
from stenopool.options import JobOptions
from stenopool.selection import Selection
from stenopool.settings import Settings
from stenopool_cli.console.terminal import print_message
from stenopool_cli.evaluate.systems import Pair, transcribed_pairs
from stenopool_cli.transcribe.inputs import Input
from stenopool_cli.transcribe.run import Run
from stenopool_cli.transcribe.saved_outputs import SavedOutputs


@dataclass
class ModelRuns:
    settings: Settings
    server: str | None
    options: JobOptions
    selection: Selection
    folder: Path  # Each model gets a folder in it, and what is there already is not transcribed again.
    succeeded: bool = True

    def pairs(
        self, model: str, sources: Sequence[str], recordings: Sequence[tuple[Input, str]]
    ) -> list[Pair]:
        print_message(f"Transcribing with {model}.")
        folder, chosen = self.folder / quote(model, safe=""), {"model": model}
        outputs = SavedOutputs(["json"], Style(), folder, redo=self.selection.redo)
        run = Run(self.settings, self.server, self.options.model_copy(update=chosen), self.selection, outputs)
        inputs = [replace(entry, options=entry.options.model_copy(update=chosen)) for entry, _ in recordings]
        self.succeeded &= run.transcribe_each(sources, inputs) and outputs.succeeded
        outputs.finish()
        return list(transcribed_pairs([r for r in recordings if r[0].stem in outputs.completed], folder))
