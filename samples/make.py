"""Speak NAME.txt into NAME.mp3, and note each line's span in NAME.utterances.tsv.

Needs `pip install piper-tts huggingface-hub av`, and espeak-ng. The texts are the project's own. English is
Piper's voice ljspeech, trained on Keith Ito's public-domain LJ Speech; Spanish is eSpeak NG's synthesis.
"""

import io
import shutil
import subprocess
import wave
from collections.abc import Callable
from functools import cache
from pathlib import Path

import av
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from piper import PiperVoice, SynthesisConfig

from stenopool_cli.benchmark.sample import SAMPLE

RATE = 22_050  # Of both voices.
PAUSE_SECONDS = 0.6

Audio = NDArray[np.float32]


@cache
def ljspeech() -> PiperVoice:
    name = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    return PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", name + end) for end in ("", ".json")))


def english(line: str) -> Audio:
    clearly = SynthesisConfig(noise_scale=0.3, noise_w_scale=0.3, length_scale=1.05, volume=0.7)
    return np.concatenate([chunk.audio_float_array for chunk in ljspeech().synthesize(line, clearly)])


def spanish(line: str) -> Audio:
    command = ["espeak-ng", "-v", "es", "-s", "150", "-z", "--stdout", line]
    with wave.open(io.BytesIO(subprocess.check_output(command))) as sound:
        return np.frombuffer(sound.readframes(60 * RATE), "<i2") / np.float32(32_768)


def speak(text: Path, voice: Callable[[str], Audio]) -> None:
    pause = np.zeros(round(PAUSE_SECONDS * RATE), np.float32)
    audio, rows = pause, ["start\tend\ttext"]
    for line in text.read_text(encoding="utf-8").splitlines():
        spoken = voice(line)
        rows.append(f"{len(audio) / RATE:.2f}\t{(len(audio) + len(spoken)) / RATE:.2f}\t{line}")
        audio = np.concatenate([audio, spoken, pause])
    text.with_suffix(".utterances.tsv").write_text("\n".join(rows) + "\n", encoding="utf-8")
    with av.open(text.with_suffix(".mp3"), "w") as container:
        stream = container.add_stream("libmp3lame", rate=16_000, layout="mono", bit_rate=32_000)
        frame = av.AudioFrame.from_ndarray(audio[None], format="flt", layout="mono")
        frame.sample_rate = RATE
        container.mux([*stream.encode(frame), *stream.encode(None)])


if __name__ == "__main__":
    speak(Path(__file__).with_name("harbour.txt"), english)
    speak(Path(__file__).with_name("tiempo.txt"), spanish)
    shutil.copy(Path(__file__).with_name("harbour.mp3"), SAMPLE)  # The package has a copy.
