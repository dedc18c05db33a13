"""Simulation: how many windows a second the host can feed to a card that takes no time.

The worker takes its path for GPUs on a simulated card. The networks' answers are real ones that were computed
before, so fetching, padding, words, checks, stitching and commits all do their work.
"""

import argparse
import os
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median
from types import SimpleNamespace

import ctranslate2
import numpy as np
import pytest
from onnxruntime import OrtValue

from benchmarks.contenders import hardware, print_table
from rig import servers, simulated_card
from stenopool.settings import Settings
from stenopool_cli.benchmark.trial import run_trial
from stenopool_cli.benchmark.workload import prepare_workload
from stenopool_cli.console.logs import log_only_warnings
from stenopool_worker.engines.conformer.padding import PaddedGraph
from stenopool_worker.engines.onnx_session import open_session
from stenopool_worker.engines.registry import load_engine
from stenopool_worker.engines.whisper.model import SLICES

_DISTINCT_WINDOWS = 4


class RememberedWhisper:
    """This computes each window's answers once. Its encodings are only the windows' numbers."""

    def __init__(self, whisper, features_of):
        self._whisper, self._features_of, self._encodings, self._answers = whisper, features_of, {}, {}
        self.n_mels, self.is_multilingual = whisper.n_mels, whisper.is_multilingual

    def encode(self, features, to_cpu):
        numbers = np.array(features)
        for number in {*numbers.ravel().astype(int).tolist()} - self._encodings.keys():
            self._encodings[number] = self._whisper.encode(
                ctranslate2.StorageView.from_array(self._features_of(number))
            )
        return ctranslate2.StorageView.from_array(np.repeat(numbers, SLICES, axis=1))

    def detect_language(self, encodings):
        return self._each(encodings, "language", lambda one, row: self._whisper.detect_language(one))

    def generate(self, encodings, prompts, **how):
        return self._each(
            encodings, "text", lambda one, row: self._whisper.generate(one, [prompts[row]], **how)
        )

    def align(self, encodings, start, texts, frames):
        return self._each(
            encodings, "times", lambda one, row: self._whisper.align(one, start, [texts[row]], [frames[row]])
        )

    def _each(self, encodings, question, ask):
        numbers = np.asarray(encodings)[:, 0, 0].astype(int).tolist()
        for row, number in enumerate(numbers):
            if (question, number) not in self._answers:
                (self._answers[question, number],) = ask(self._encodings[number], row)
        return [self._answers[question, number] for number in numbers]


class RememberedGraph:
    """This stands for Parakeet's or Granite's session, and computes each window's tokens once."""

    def __init__(self, session, blank):
        self._session, self._blank, self._answers = session, blank, {}

    def run(self, outputs, inputs):
        rows = [self._row(outputs, inputs, row) for row in range(len(inputs["lengths"]))]
        steps = max(
            len(row[0]) for row in rows
        )  # The last step is a blank, with which the others are padded.
        stacked = [np.empty((len(rows), steps), column.dtype) for column in rows[0]]
        for number, row in enumerate(rows):
            for whole, column in zip(stacked, row, strict=True):
                whole[number, : len(column)], whole[number, len(column) :] = column, column[-1]
        return stacked

    def _row(self, outputs, inputs, row):
        if (key := (inputs["lengths"][row], inputs["samples"][row, :64].tobytes())) not in self._answers:
            alone = {name: given[row : row + 1] for name, given in inputs.items()}
            tokens, *others = (output[0] for output in self._session.run(outputs, alone))
            self._answers[key] = [np.append(tokens, self._blank), *(np.append(o, o[-1]) for o in others)]
        return self._answers[key]


class RememberedFeatures:
    """This stands for the session that computes Whisper's features. It numbers the windows that it sees."""

    def __init__(self, session):
        self._session, self._numbers, self.features = session, {}, []
        self.get_providers = session.get_providers

    def io_binding(self):
        binding = SimpleNamespace(bind_output=lambda *_: None, synchronize_outputs=lambda: None)
        binding.bind_cpu_input = lambda _, samples: setattr(binding, "samples", samples)
        return binding

    def run_with_iobinding(self, binding):
        numbers = np.array([[[self._number(row)]] for row in binding.samples], np.float32)
        binding.get_outputs = partial(list, [OrtValue.ortvalue_from_numpy(numbers)])

    def _number(self, samples):
        if (key := samples[::4000].tobytes()) not in self._numbers:
            self.features.append(self._session.run(None, {"samples": samples[None]})[0])
            self._numbers[key] = len(self.features) - 1
        return self._numbers[key]


def remember_networks(patch: pytest.MonkeyPatch) -> None:
    whisper, engines, sessions = ctranslate2.models.Whisper, "stenopool_worker.engines", []

    def features_session(*given):
        sessions.append(RememberedFeatures(open_session(*given)))
        return sessions[-1]

    def remembered_whisper(*given, **how):
        number = len(sessions)  # Each model opens its session for features next.
        return RememberedWhisper(whisper(*given, **how), lambda window: sessions[number].features[window])

    def padded_graph(blank_of):
        return lambda session, tokens: PaddedGraph(RememberedGraph(session, blank_of(tokens)), tokens)

    patch.setattr(ctranslate2.models, "Whisper", remembered_whisper)
    patch.setattr(f"{engines}.whisper.card_features.open_session", features_session)
    patch.setattr(f"{engines}.parakeet.network.PaddedGraph", padded_graph(lambda tokens: tokens - 1))
    patch.setattr(f"{engines}.granite.network.PaddedGraph", padded_graph(lambda tokens: 0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path)
    parser.add_argument("--model", action="append", help="Unset: base, parakeet and granite.")
    parser.add_argument("--windows", type=int, default=384)
    parser.add_argument("--rounds", type=int, default=3)
    given, rows = parser.parse_args(), []
    stored = prepare_workload([given.recording], Settings().model_cache).windows[:_DISTINCT_WINDOWS]
    log_only_warnings()
    print(f"{__doc__.splitlines()[0]} On {hardware()}.\n")
    os.environ.update(servers.DUMMY_CREDENTIALS)
    with (
        tempfile.TemporaryDirectory() as scratch,
        pytest.MonkeyPatch.context() as patch,
        servers.Postgres(durable=True) as postgres,
        servers.SeaweedFS() as s3,
    ):
        patch.setenv("AWS_ENDPOINT_URL", s3.url)
        simulated_card.simulate_here(simulated_card.build(Path(scratch)), patch)
        remember_networks(patch)
        places = {
            "SQLite and a folder": dict,
            "Postgres and SeaweedFS": lambda: {
                "database_url": postgres.new_database(),
                "storage_url": f"s3://{s3.new_bucket()}",
            },
        }
        for model in given.model or ["base", "parakeet", "granite"]:
            engine = load_engine(Settings(device="cuda"), model)

            def trial(count, model=model, engine=engine, **where):
                settings = Settings(home=tempfile.mkdtemp(dir=scratch), models=[model], **where)
                return run_trial(settings, engine, stored, "en", count)

            for count in (1, _DISTINCT_WINDOWS):  # These compute the answers.
                trial(count)
            for name, place in places.items():
                trials = sorted(
                    (trial(given.windows, **place()) for _ in range(given.rounds)), key=lambda t: t.speed
                )
                rates = [each.windows / each.seconds for each in trials]
                shares = sorted(trials[len(trials) // 2].stage_shares.items(), key=lambda entry: -entry[1])
                rate = f"{median(rates):.0f} ({rates[0]:.0f}–{rates[-1]:.0f})"
                rows.append([model, name, rate, ", ".join(f"{stage} {share:.0%}" for stage, share in shares)])
    print_table(["Model", "Ledger and storage", "Windows a second", "The threads' time"], rows)


if __name__ == "__main__":
    if "OPENBLAS_NUM_THREADS" not in os.environ:  # The command sets this before NumPy loads, and so must we.
        os.execve(sys.executable, sys.orig_argv, os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    main()
