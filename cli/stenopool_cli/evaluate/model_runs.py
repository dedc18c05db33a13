"""This module transcribes the recordings with each model that is compared."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from stenopool.formats import Style
from stenopool.options import JobOptions
from stenopool.saved import load_transcript
from stenopool.selection import Selection
from stenopool.settings import Settings
from stenopool_cli.console.terminal import print_message
from stenopool_cli.evaluate.systems import Pair
from stenopool_cli.transcribe.inputs import Input
from stenopool_cli.transcribe.run import Run
from stenopool_cli.transcribe.saved_outputs import SavedOutputs


@dataclass
class ModelRuns:
    settings: Settings
    server: str | None
    options: JobOptions
    selection: Selection
    folder: Path  # Each model gets a subfolder. Transcripts that are already there are used again.
    succeeded: bool = True

    def pairs(self, model: str, sources: Sequence[str], recordings: list[tuple[Input, str]]) -> list[Pair]:
        print_message(f"Transcribing with {model}.")
        folder, chosen = self.folder / quote(model, safe=""), {"model": model}
        outputs = SavedOutputs(["json"], Style(), folder, redo=self.selection.redo)
        run = Run(self.settings, self.server, self.options.model_copy(update=chosen), self.selection, outputs)
        inputs = [replace(entry, options=entry.options.model_copy(update=chosen)) for entry, _ in recordings]
        run.transcribe_each(sources, inputs)
        outputs.finish()
        self.succeeded &= outputs.succeeded
        return [
            Pair(entry.stem, reference, load_transcript(folder / f"{stem}.json"))
            for entry, reference in recordings
            if (stem := outputs.completed.get(entry.stem))
        ]
