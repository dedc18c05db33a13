"""Simulation: how many windows a second the host can feed to a card that takes no time.

The worker takes its path for GPUs on a simulated card. The networks' answers are real ones that were computed
before, so fetching, features, decoding's host side, words, checks, stitching and commits all do their work.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path
from statistics import median

import ctranslate2
import numpy as np
import pytest

from benchmarks.contenders import hardware, print_table
from rig import servers, simulated_card
from stenopool.settings import Settings
from stenopool_cli.benchmark.trial import run_trial
from stenopool_cli.benchmark.workload import prepare_workload
from stenopool_cli.console.logs import log_only_warnings
from stenopool_worker.engines.onnx_session import open_session
from stenopool_worker.engines.parakeet.files import ENCODER_FILES
from stenopool_worker.engines.registry import load_engine

_DISTINCT_WINDOWS = 4


class RememberedWhisper:
    """This computes each window's answers once. Its encodings are only the windows' numbers."""

    def __init__(self, whisper):
        self._whisper, self._numbers, self._encodings, self._answers = whisper, {}, [], {}
        self.n_mels, self.is_multilingual = whisper.n_mels, whisper.is_multilingual

    def encode(self, features, to_cpu):
        numbers = [self._number(window) for window in np.asarray(features)]
        return ctranslate2.StorageView.from_array(np.array(numbers, np.float32)[:, None, None])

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

    def _number(self, window):
        if (key := window[10, ::50].tobytes()) not in self._numbers:
            encoding = self._whisper.encode(ctranslate2.StorageView.from_array(window[None].copy()))
            self._encodings.append(encoding)
            self._numbers[key] = self._encodings.index(encoding)
        return self._numbers[key]

    def _each(self, encodings, question, ask):
        numbers = np.asarray(encodings).ravel().astype(int).tolist()
        for row, number in enumerate(numbers):
            if (question, number) not in self._answers:
                (self._answers[question, number],) = ask(self._encodings[number], row)
        return [self._answers[question, number] for number in numbers]


class RememberedEncoder:
    """This stands for Parakeet's batched encoder, with the frames that the CPU's gave for each window."""

    def __init__(self, folder):
        self._session, self._frames = open_session(folder / ENCODER_FILES["cpu"]), {}

    def run(self, _, inputs):
        rows = []
        for features, mask in zip(inputs["features"], inputs["mask"], strict=True):
            if (key := features[0, :8].tobytes()) not in self._frames:
                own = features[None, :, : np.count_nonzero(mask)]
                self._frames[key] = self._session.run(None, {"features": own})[0][0]
            rows.append(self._frames[key])
        return [rows]


class RememberedSteps:
    def __init__(self, session):
        self._session, self._answers = session, {}

    def run(self, _, inputs):
        key = inputs["token"].tobytes(), inputs["frame"][:, 0].tobytes(), inputs["memory"][:, 0].tobytes()
        if key not in self._answers:
            self._answers[key] = self._session.run(None, inputs)
        return self._answers[key]


def remember_networks(patch: pytest.MonkeyPatch) -> None:
    whisper, parakeet = ctranslate2.models.Whisper, "stenopool_worker.engines.parakeet"
    patch.setattr(
        ctranslate2.models, "Whisper", lambda *given, **how: RememberedWhisper(whisper(*given, **how))
    )
    patch.setattr(f"{parakeet}.lockstep.open_session", lambda *given: RememberedSteps(open_session(*given)))
    patch.setattr(
        f"{parakeet}.model.open_session",
        lambda graph, device="cpu": (
            RememberedEncoder(graph.parent) if device == "cuda" else open_session(graph)
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path)
    parser.add_argument("--model", action="append", help="Unset: base and parakeet.")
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
        for model in given.model or ["base", "parakeet"]:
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
