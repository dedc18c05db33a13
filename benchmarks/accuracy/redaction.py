"""Measure redaction: what it misses in text and audio, what else it removes, and the time that it adds.

It needs the extra `peers`, and the recordings in ../shared/audio.
"""

import argparse
import json
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.contenders import hardware, measured, print_table
from rig import keypad, media
from rig.panel import panel, readers
from rig.scoring.secrets import Transcript, other_words, secrets_of
from stenopool.parsing.redaction import KINDS
from stenopool.pipeline.window import SAMPLE_RATE
from stenopool.settings import read_settings
from stenopool_worker.engines.registry import fetch_model
from stenopool_worker.redaction.entity_model import fetch_entity_model
from stenopool_worker.redaction.keypad import find_keypad_spans

_CALLS = sorted((media.SHARED / "audio/calls").glob("*.ogg"))
_COLUMNS = ["Secrets", "Heard", "Left in the text", "Found in the audio", "Other words removed"]
_SETS = ("calls", "consultations", "conversations", "languages", "long", "meetings", "nonspeech", "short")
_TIMED_ROUNDS = 5


def calls(given: argparse.Namespace, scratch: Path) -> None:
    rows = [
        [
            model,
            channels,
            *_cells(sum(_counts(_CALLS, scratch, model, "--channels", channels).values(), Counter())),
        ]
        for model in given.model
        for channels in ("mix", "separate")
    ]
    print_table(["Model", "Channels", *_COLUMNS], rows)


def synthetic(given: argparse.Namespace, scratch: Path) -> None:
    from benchmarks.accuracy.synthetic_calls import synthetic_calls

    files = synthetic_calls(scratch, given.seed, given.rounds)
    rows = [
        [model, kind, *_cells(counts)]
        for model in given.model
        for kind, counts in _counts(files, scratch, model).items()
    ]
    print_table(["Model", "Kind", *_COLUMNS], rows)


def languages(given: argparse.Namespace, scratch: Path) -> None:
    from benchmarks.accuracy.synthetic_calls import OTHER_LANGUAGES, calls_in

    kinds, rows = ",".join(set(KINDS) - {"name", "address"}), []
    for model, code in product(given.model, OTHER_LANGUAGES):
        counts = _counts(calls_in(code, scratch, given.seed, given.rounds), scratch, model, kinds=kinds)
        rows.append([model, code, *_cells(sum(counts.values(), Counter()))])
    print_table(["Model", "Language", *_COLUMNS], rows)


def tones(given: argparse.Namespace, scratch: Path) -> None:
    """Have multimon-ng read typed cards from the redacted audio, and look for tones where there are none."""
    random, calls = np.random.default_rng(given.seed), {}
    for seconds, noise_db in product((0.04, 0.06, 0.1, 0.2), (-30, -10, -3)):
        keys = keypad.typed("".join(random.choice([*"0123456789"], 16)), seconds, random.uniform(0.05, 0.6))
        call = (media.lines(0, 1) + media.silence(1) + media.Speech(keys) + media.silence(1)).audio
        noise = random.normal(0, keypad.LEVEL * 10 ** (noise_db / 20), len(call))
        file = scratch / f"keys-{seconds * 1000:.0f}ms{noise_db}dB.wav"
        calls[media.write(file, media.Speech(keypad.through_mu_law(call + noise)))] = seconds, noise_db
    _transcribe(list(calls), scratch, "base", "--redact", "card", "--redacted-audio")
    rows = [
        [
            *made,
            *(len(keypad.decoded_keys(media.decoded(f))) for f in (file, file.with_suffix(".redacted.wav"))),
        ]
        for file, made in calls.items()
    ]
    print_table(["Seconds of a key", "Noise, dB", "Keys decoded before", "After"], rows)
    files = [file for folder in _SETS for file in (media.SHARED / "audio" / folder).iterdir()]
    audio = (media.decoded(file) for file in files if file.suffix in (".flac", ".mp3", ".ogg"))
    found = [(len(own) / SAMPLE_RATE / 60, len(find_keypad_spans([own[None]]))) for own in audio]
    print_table(
        ["Minutes of speech and music", "Taken for tones"],
        [[round(sum(n)) for n in zip(*found, strict=True)]],
    )


def ordinary(given: argparse.Namespace, scratch: Path) -> None:
    """Count what the kinds other than `name` remove from speech that has no such secrets."""
    files = sorted((media.SHARED / "audio/meetings").glob("*.flac"))
    files.append(media.write(scratch / "books.flac", panel(readers(), 900)[0]))
    plain, _ = _transcribe(files, scratch, "base")
    redacted, _ = _transcribe(files, scratch, "base", "--redact", ",".join(set(KINDS) - {"name"}))
    found = [other_words(plain[file], redacted[file], []) for file in files]
    removed = [word for words, _ in found for word in words]
    print_table(
        ["Words", "Removed", "Which"], [[sum(count for _, count in found), len(removed), " ".join(removed)]]
    )


def speed(given: argparse.Namespace, scratch: Path) -> None:
    """Time whole runs in turns. The books are dense with words and names, so they are the worse case."""
    books = media.write(scratch / "books.mp3", panel(readers(), 600)[0])
    rows = []
    for name, files in {"The calls": _CALLS, "10 minutes of books": [books]}.items():
        rounds = [
            [_transcribe(files, scratch, "base", *flags)[1] for flags in ([], ["--redact", "all"])]
            for _ in range(_TIMED_ROUNDS)
        ]
        ratios = sorted(redacted / plain for plain, redacted in rounds)
        seconds = [f"{median(side):.1f}" for side in zip(*rounds, strict=True)]
        rows.append([name, *seconds, f"{median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})"])
    print_table(["Recording", "Seconds", "With redact=all", "Ratio"], rows)


def _counts(
    files: Sequence[Path], scratch: Path, model: str, *flags: str, kinds: str = "all"
) -> dict[str, Counter[str]]:
    """Return the counts by each recording's last secret's kind, and print every fault."""
    plain, _ = _transcribe(files, scratch, model, *flags)
    redacted, _ = _transcribe(files, scratch, model, *flags, "--redact", kinds, "--redacted-audio")
    copies = {file: scratch / f"{file.stem}.redacted.wav" for file in files}
    again, _ = _transcribe(list(copies.values()), scratch, model, *flags)
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for file in files:
        secrets = secrets_of(file)
        removed, others = other_words(plain[file], redacted[file], secrets)
        if removed:
            print(f"{model}, {file.name}: also removed", *removed, file=sys.stderr)
        counts[secrets[-1].kind].update(secrets=len(secrets), removed=len(removed), others=others)
        for secret in (secret for secret in secrets if secret.found_in(plain[file])):
            left = {"text": secret.found_in(redacted[file]), "audio": secret.found_in(again[copies[file]])}
            counts[secrets[-1].kind].update(["heard", *(place for place, words in left.items() if words)])
            if any(left.values()):
                texts = (one["text"] for one in (plain[file], redacted[file], again[copies[file]]))
                print(f"{model}, {file.name}, {secret.value}: {left}", *texts, sep="\n  ", file=sys.stderr)
    return counts


def _cells(counts: Counter[str]) -> list[object]:
    share = f"{counts['removed']} of {counts['others']} ({100 * counts['removed'] / counts['others']:.1f}%)"
    return [*(counts[name] for name in ("secrets", "heard", "text", "audio")), share]


def _transcribe(
    files: Sequence[Path], scratch: Path, model: str, *flags: str
) -> tuple[dict[Path, Transcript], float]:
    command = [
        sys.executable,
        "-m",
        "stenopool_cli",
        "transcribe",
        *map(str, files),
        "--model",
        model,
        *flags,
    ]
    seconds, _ = measured([*command, "--redo", "--overwrite", "-f", "json", "-o", str(scratch)], str(scratch))
    return {file: json.loads((scratch / f"{file.stem}.json").read_bytes()) for file in files}, seconds


def main() -> None:
    parts = {
        "calls": calls,
        "synthetic": synthetic,
        "languages": languages,
        "tones": tones,
        "ordinary": ordinary,
        "speed": speed,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=parts)
    parser.add_argument("--model", nargs="+", default=["base", "parakeet"])
    parser.add_argument("--seed", type=int, default=2, help="It chooses the synthetic secrets and voices.")
    parser.add_argument("--rounds", type=int, default=3, help="Each has a synthetic call of every form.")
    given = parser.parse_args()
    fetch_entity_model(read_settings())
    for model in {"base", *given.model}:
        fetch_model(read_settings(), model)
    print(f"On {hardware()}.\n")
    for name in given.only or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](given, Path(scratch))


if __name__ == "__main__":
    main()
