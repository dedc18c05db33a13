"""This module makes recordings from the project's samples."""

import subprocess
import tempfile
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import numpy as np

from rig.servers import REPOSITORY, program, skip_if_missing
from stenopool.pipeline.window import SAMPLE_RATE, samples

SAMPLE = REPOSITORY / "samples" / "harbour.mp3"
SPANISH_SAMPLE = SAMPLE.with_stem("tiempo")
SHARED = REPOSITORY.parent / "shared"
EMBEDDING_MODEL = SHARED / "models" / "campplus.onnx"

_CODECS = {".wav": "pcm_s16le", ".flac": "flac", ".mp3": "libmp3lame", ".ogg": "libopus", ".ac3": "ac3"}
_LAYOUTS = {1: "mono", 2: "stereo", 6: "5.1(side)"}


@dataclass(frozen=True)
class Speech:
    audio: np.ndarray
    text: str = ""

    @property
    def seconds(self):
        return len(self.audio) / SAMPLE_RATE

    def __add__(self, other):
        return Speech(np.concatenate([self.audio, other.audio]), f"{self.text} {other.text}".strip())

    def scaled(self, gain, offset=0.0):
        return Speech(self.audio * np.float32(gain) + np.float32(offset), self.text)

    def between(self, start, end):
        return Speech(self.audio[samples(start) : samples(end)])

    def mixed_with(self, other):
        """Return this speech with another sound on top of it. The text stays its own."""
        length = max(len(self.audio), len(other.audio))
        return Speech(sum(np.pad(s.audio, (0, length - len(s.audio))) for s in (self, other)), self.text)


@cache
def decoded(path):
    with av.open(path) as container:
        resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE)
        frames = [new for frame in (*container.decode(audio=0), None) for new in resampler.resample(frame)]
    return np.concatenate([frame.to_ndarray()[0] for frame in frames])


def utterances(sample=SAMPLE):
    rows = [
        line.split("\t") for line in sample.with_suffix(".utterances.tsv").read_text("utf-8").splitlines()
    ]
    return [(float(start), float(end), text) for start, end, text in rows[1:]]


def lines(first=0, stop=None, sample=SAMPLE):
    """Return these lines of a sample, with 0.3 s of silence on either side."""
    chosen = utterances(sample)[first:stop]
    audio = decoded(sample)[samples(chosen[0][0] - 0.3) : samples(chosen[-1][1] + 0.3)]
    return Speech(audio, " ".join(text for _, _, text in chosen))


def spoken(text, speed=150, voice="en-us"):
    """Return the text in eSpeak's voice."""
    with tempfile.TemporaryDirectory() as folder, skip_if_missing():
        path = Path(folder, "spoken.wav")
        subprocess.run([program("espeak-ng"), "-v", voice, "-s", str(speed), "-w", path, text], check=True)
        return Speech(decoded(path), text)


def silence(seconds):
    return Speech(np.zeros(samples(seconds), np.float32))


def noise(seconds, level=0.05):
    return Speech(np.random.default_rng(0).normal(0, level, samples(seconds)).astype(np.float32))


def music(seconds):
    time = np.arange(samples(0.5)) / SAMPLE_RATE
    chords = [(220, 277, 330), (247, 294, 370), (196, 247, 294), (220, 262, 330)]
    notes = [sum(np.sin(2 * np.pi * pitch * n * time) / n for pitch in c for n in (1, 2, 3)) for c in chords]
    bar = np.concatenate([0.06 * note * np.exp(-3 * time) for note in notes])
    return Speech(np.resize(bar, samples(seconds)).astype(np.float32))


def write(path, *channels, codec=None, rate=SAMPLE_RATE, repeats=1, muxer=None, **muxer_options):
    with av.open(path, "w", muxer, options=muxer_options) as container:
        stream = add_track(container, codec or _CODECS.get(path.suffix, "aac"), rate, len(channels))
        mux(container, stream, *channels, repeats=repeats)
    return path


def write_amr(path, speech):
    """PyAV has no encoder for it."""
    with skip_if_missing():
        wav = write(path.with_suffix(".wav"), speech)
        subprocess.run([program("sox"), wav, "-r", "8000", "-C", "7", "-t", "amr-nb", path], check=True)
    return path


def write_variable_mp3(path, speech):
    """Its bit rate follows the sound, and it has no Xing header to say where a time lies."""
    options = {"abr": "1", "b": "64k"}
    with av.open(path, "w", options={"write_xing": "0"}) as container:
        mux(container, container.add_stream("libmp3lame", SAMPLE_RATE, options, layout="mono"), speech)
    return path


def add_track(container, codec, rate=SAMPLE_RATE, channels=1):
    # FFmpeg's own Vorbis encoder counts as experimental.
    return container.add_stream(codec, rate=rate, layout=_LAYOUTS[channels], options={"strict": "-2"})


def joined(path, *parts):
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    return path


def mux(container, stream, *channels, start=0.0, repeats=1):
    length = max(len(channel.audio) for channel in channels)
    planes = np.stack([np.pad(channel.audio, (0, length - len(channel.audio))) for channel in channels])
    for repeat in range(repeats):
        frame = av.AudioFrame.from_ndarray(planes, "fltp", _LAYOUTS[len(channels)])
        frame.sample_rate, frame.time_base = SAMPLE_RATE, Fraction(1, SAMPLE_RATE)
        frame.pts = samples(start) + repeat * length
        container.mux(stream.encode(frame))
    container.mux(stream.encode(None))


def write_tracks(path, *tracks, codec="flac", default=None, languages=(), rate=SAMPLE_RATE):
    """Write each speech as a mono track of its own."""
    with av.open(path, "w") as container:
        streams = [add_track(container, codec, rate) for _ in tracks]
        for stream, language in zip(streams, languages, strict=False):
            stream.metadata["language"] = language
        if default is not None:
            streams[default].disposition = av.stream.Disposition.default
        for stream, speech in zip(streams, tracks, strict=True):
            mux(container, stream, speech)
    return path


def write_video(
    path, speech=None, audio_start=0.0, codecs=("mpeg4", "aac"), rate=SAMPLE_RATE, **muxer_options
):
    with av.open(path, "w", options=muxer_options) as container:
        video = container.add_stream(codecs[0], rate=2, width=32, height=32)
        track = speech and add_track(container, codecs[1], rate)
        for _ in range(round(2 * (audio_start + (speech.seconds if speech else 2)))):
            container.mux(video.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8), "rgb24")))
        container.mux(video.encode(None))
        if speech:
            mux(container, track, speech, start=audio_start)
    return path
