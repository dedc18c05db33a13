"""A workload of short clips, cut from recordings that have NAME.utterances.tsv."""

import wave
from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path

from faster_whisper import decode_audio

from rig.scoring.words import rows_of
from stenopool.pipeline.window import BYTES_PER_SAMPLE, SAMPLE_RATE, samples
from stenopool_worker.audio.samples import to_pcm

SHORTEST_SECONDS, LONGEST_SECONDS = 3, 15


def cut_clips(recordings: Sequence[Path], count: int, folder: Path) -> list[Path]:
    """Each has its reference beside it. Utterances repeat where there are too few; no contender caches."""
    clips = [folder / f"clip-{number}.wav" for number in range(count)]
    for path, (pcm, text) in zip(clips, cycle(_utterances(recordings))):
        with wave.open(str(path), "wb") as file:
            file.setparams((1, BYTES_PER_SAMPLE, SAMPLE_RATE, 0, "NONE", ""))
            file.writeframes(pcm)
        path.with_suffix(".txt").write_text(text, encoding="utf-8")
    return clips


def _utterances(recordings: Sequence[Path]) -> Iterator[tuple[bytes, str]]:
    for recording in recordings:
        audio = decode_audio(str(recording))
        for row in rows_of(recording.with_suffix(".utterances.tsv")):
            start, end = float(row[0]), float(row[1])
            if SHORTEST_SECONDS <= end - start <= LONGEST_SECONDS:
                yield to_pcm(audio[samples(start) : samples(end)]), row[-1]
