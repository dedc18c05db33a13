"""Speak NAME.txt into NAME.mp3, and note each line's span in NAME.utterances.tsv.

Needs `pip install piper-tts huggingface-hub av`. The texts are the project's own. The voice is Piper's
ljspeech, trained on Keith Ito's public-domain LJ Speech. Given other phonemes, it speaks with an accent.
"""

from pathlib import Path

import av
import numpy as np
from huggingface_hub import hf_hub_download
from piper import PiperVoice

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
PHONEMES = {"harbour": "en-us", "wetter": "de"}
PAUSE_SECONDS = 0.6


def speak(text: Path, phonemes: str) -> None:
    voice = PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", VOICE + e) for e in ("", ".json")))
    voice.config.espeak_voice = phonemes
    rate = voice.config.sample_rate
    pause = np.zeros(round(PAUSE_SECONDS * rate), np.float32)
    audio, rows = pause, ["start\tend\ttext"]
    for line in text.read_text(encoding="utf-8").splitlines():
        spoken = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(line)]) * 0.7
        rows.append(f"{len(audio) / rate:.2f}\t{(len(audio) + len(spoken)) / rate:.2f}\t{line}")
        audio = np.concatenate([audio, spoken, pause])
    text.with_suffix(".utterances.tsv").write_text("\n".join(rows) + "\n", encoding="utf-8")
    with av.open(text.with_suffix(".mp3"), "w") as container:
        stream = container.add_stream("libmp3lame", rate=16_000, layout="mono", bit_rate=24_000)
        frame = av.AudioFrame.from_ndarray(audio[None], format="flt", layout="mono")
        frame.sample_rate = rate
        container.mux([*stream.encode(frame), *stream.encode(None)])


if __name__ == "__main__":
    for name, phonemes in PHONEMES.items():
        speak(Path(__file__).with_name(f"{name}.txt"), phonemes)
