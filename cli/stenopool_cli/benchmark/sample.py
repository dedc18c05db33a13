"""This module has the recording that comes with the package: a synthetic voice that reads a short report."""

from pathlib import Path

from stenopool.settings import Settings
from stenopool.text.similarity import is_mostly_in
from stenopool_cli.benchmark.workload import prepare_workload, transcribe_windows
from stenopool_cli.console.models import load_engine_with_progress

SAMPLE = Path(__file__).with_name("harbour.mp3")
_OPENING = "Good morning, and welcome to the weekly report from the harbour office."


def transcribe_sample(settings: Settings, model: str) -> str:
    """Load the model, and return its text for the sample's first window."""
    engine = load_engine_with_progress(settings, model, warm=False)
    return transcribe_windows(engine, prepare_workload([SAMPLE], settings.model_cache).windows[:1])[1]


def is_sample_text(text: str) -> bool:
    return is_mostly_in(_OPENING, text)
