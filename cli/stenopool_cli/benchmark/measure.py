"""This module measures one model at several sizes of inference batch, and works out the settings to use."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import partial
from math import ceil
from pathlib import Path

from stenopool.errors import StenopoolError
from stenopool.settings import Settings
from stenopool.text.similarity import letters
from stenopool_cli.benchmark.trial import Trial, run_trial
from stenopool_cli.benchmark.workload import Workload, transcribe_windows
from stenopool_cli.console.logs import log_only_warnings
from stenopool_cli.console.models import load_engine_with_progress
from stenopool_cli.console.terminal import print_message
from stenopool_cli.processes.child import call_in_child
from stenopool_worker.engines.cuda.batch_size import MAX_BATCH_SIZE
from stenopool_worker.engines.cuda.driver import list_cards

_CHECKED_WINDOWS = 3
_MAX_UNLIKE_CPU = 0.1  # Rounding changes a few words of a hard passage. A broken kernel garbles them all.
_CPU_BATCH_SIZES, _GPU_BATCH_SIZES = (1, 4, 8), (8, 16, 32, MAX_BATCH_SIZE)
# A smaller inference batch costs less in a crash, so it is preferred if it has this share of the best speed.
_NEAR_BEST = 0.95
_MEMORY_MARGIN = 1.5


@dataclass(frozen=True)
class Advice:
    settings: dict[str, str]
    speed: float  # Hours of speech that one worker transcribes in an hour.
    memory_limit_bytes: int
    prepare_cores: float  # Cores that must prepare audio to keep one worker busy.


@dataclass(frozen=True)
class Measurement:
    model: str
    device: str
    language: str
    unlike_cpu: float | None  # On a GPU, this share of the first windows' letters differs from the CPU's.
    trials: list[Trial]
    advice: Advice


def _cpu_text(settings: Settings, model: str, workload: Workload) -> str:
    engine = load_engine_with_progress(settings.model_copy(update={"device": "cpu"}), model, warm=False)
    return transcribe_windows(engine, workload.windows[:_CHECKED_WINDOWS])[1]


def check_against_cpu(text: str, cpu_text: str) -> float:
    """Return the share of the letters that differ, or raise if that is more than rounding explains."""
    unlike = 1 - SequenceMatcher(None, letters(text), letters(cpu_text), autojunk=False).ratio()
    if unlike > _MAX_UNLIKE_CPU:
        message = f'The GPU\'s text is unlike the CPU\'s: "{text[:200]}" against "{cpu_text[:200]}".'
        raise StenopoolError("benchmark_failed", message)
    return round(unlike, 4)


def measure(
    settings: Settings, model: str, workload: Workload, batch_sizes: Sequence[int], seconds: float
) -> Measurement:
    """Load the model and run a trial for each size. Peak memory is that of the whole process."""
    log_only_warnings()
    engine = load_engine_with_progress(settings, model, warm=False)
    card = list_cards()[0] if engine.device == "cuda" else None
    language, text = transcribe_windows(engine, workload.windows[:_CHECKED_WINDOWS])
    unlike_cpu = None
    if card:
        print_message(f"Checking the text of {model} against the CPU's.")
        unlike_cpu = check_against_cpu(text, call_in_child(partial(_cpu_text, settings, model, workload)))
    sizes = batch_sizes or (_GPU_BATCH_SIZES if card else _CPU_BATCH_SIZES)
    trials: list[Trial] = []

    def trial_of(size: int, rounds: int) -> Trial:
        engine.inference_batch_size = size
        with tempfile.TemporaryDirectory(prefix="stenopool-benchmark-") as home:
            own = {"database_url": None, "storage_url": None, "redis_url": None, "max_memory_bytes": None}
            scratch = settings.model_copy(update=own | {"home": Path(home), "models": [model]})
            count = rounds * size * engine.threads
            return run_trial(scratch, engine, workload.windows, language, count, card)

    for size in sorted({min(size, MAX_BATCH_SIZE) if card else size for size in sizes}):
        print_message(f"Measuring {model} with inference batches of {size}.")
        trial = trial_of(size, rounds=1)
        if 2 * trial.seconds < seconds and not trial.out_of_memory:  # One round was too short to time well.
            trial = trial_of(size, rounds=ceil(seconds / trial.seconds))
        trials.append(trial)
        if trial.out_of_memory:
            break
    advice = advise(engine.device, trials, workload)
    return Measurement(model, engine.device, language, unlike_cpu, trials, advice)


def advise(device: str, trials: Sequence[Trial], workload: Workload) -> Advice:
    fitting = [t for t in trials if not t.out_of_memory] or [replace(trials[0], batch_size=1)]
    best = next(t for t in fitting if t.speed >= _NEAR_BEST * max(other.speed for other in fitting))
    return Advice(
        {"STENOPOOL_DEVICE": device, "STENOPOOL_BATCH_SIZE": str(best.batch_size)},
        best.speed,
        ceil(_MEMORY_MARGIN * best.peak_bytes / 2**30) * 2**30,
        round(best.speed / workload.prepare_speed, 2),
    )
