"""This module runs the network on several windows at once, to encode, detect, generate and align."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import ctranslate2
import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor

from stenopool.options import Decoding
from stenopool.pipeline.window import samples
from stenopool_worker.engines.device import Device
from stenopool_worker.engines.interface import EngineBroken, OutOfMemory, WindowAudio
from stenopool_worker.engines.whisper.encoders import GRAPH_FILE, BuiltInEncoder, Encoder, OnnxEncoder
from stenopool_worker.engines.whisper.tokenizer import SECONDS_PER_STEP, WhisperTokenizer

_POSITIONS = 448
_FRAME = 160  # Samples in a mel frame; the encoder gives one step for two frames.
_FULL_WINDOW = samples(30)


@dataclass(frozen=True)
class Search:
    beam_size: int = 1
    temperature: float = 0.0
    # Attend to the encoding at half its rate. Reading the encoding is most of a decoder step's cost.
    halved: bool = False


@dataclass(frozen=True)
class Generated:
    tokens: list[int]
    avg_logprob: float
    no_speech_prob: float
    temperature: float
    capped: bool  # It ran out of positions before it was done.


@dataclass(frozen=True)
class Alignment:
    starts: list[float]  # Of each token, and of the end of the text.
    probabilities: list[float]


class Model:
    def __init__(self, folder: Path, device: Device) -> None:
        self._whisper = ctranslate2.models.Whisper(
            str(folder),
            device.kind,
            compute_type=device.compute_type,
            inter_threads=device.replicas,
            intra_threads=1,
        )
        self._encoder: Encoder = BuiltInEncoder(self._whisper)
        if device.kind == "cpu" and (folder / GRAPH_FILE).exists():
            self._encoder = OnnxEncoder(folder)
        self._features = FeatureExtractor(feature_size=self._whisper.n_mels)
        self.tokenizer = WhisperTokenizer(folder, self._whisper.is_multilingual)

    def encode(self, windows: Sequence[WindowAudio]) -> None:
        if new := [window for window in windows if window.encoding is None]:
            padded = (np.pad(window.audio, (0, _FULL_WINDOW - len(window.audio))) for window in new)
            features = [self._features(audio, padding=0) for audio in padded]
            with _device_errors():
                encoded = self._encoder(features)
            for window, encoding in zip(new, encoded, strict=True):
                window.encoding = encoding

    def languages(self, windows: Sequence[WindowAudio]) -> list[dict[str, float]]:
        if not self._whisper.is_multilingual:
            return [{"en": 1.0} for _ in windows]
        with _device_errors():
            found = self._whisper.detect_language(self._encodings(windows, halved=True))
        return [{token.strip("<|>"): probability for token, probability in ranked} for ranked in found]

    def generate(
        self, windows: Sequence[WindowAudio], prompts: Sequence[list[int]], decoding: Decoding, search: Search
    ) -> list[Generated]:
        """Decode each window after its prompt. The prompts must all have the same length."""
        latest_first = 1.0 if decoding.max_initial_timestamp is None else decoding.max_initial_timestamp
        with _device_errors():
            results = self._whisper.generate(
                self._encodings(windows, halved=search.halved),
                prompts,
                beam_size=search.beam_size,
                sampling_temperature=search.temperature or 1,
                sampling_topk=0 if search.temperature else 1,
                length_penalty=decoding.length_penalty,
                max_length=_POSITIONS,
                max_initial_timestamp_index=round(latest_first / SECONDS_PER_STEP),
                suppress_blank=decoding.suppress_blank,
                suppress_tokens=self.tokenizer.suppressed(decoding),
                return_scores=True,
                return_no_speech_prob=True,
            )
        room = min(_POSITIONS // 2, _POSITIONS - len(prompts[0]))
        generated = []
        for result in results:
            tokens = result.sequences_ids[0]
            # The score is the sum over the length to the penalty's power. Whisper's mean counts the end.
            total = result.scores[0] * len(tokens) ** decoding.length_penalty if tokens else 0.0
            capped = len(tokens) >= room
            generated.append(
                Generated(
                    tokens, total / (len(tokens) + 1), result.no_speech_prob, search.temperature, capped
                )
            )
        return generated

    def align(
        self, windows: Sequence[WindowAudio], start: list[int], texts: Sequence[list[int]]
    ) -> list[Alignment | None]:
        """Align each text with its window, and give None for one that could not be aligned."""
        frames, results = [len(window.audio) // _FRAME for window in windows], []
        # A CPU gains nothing from a batch here, and would hold all of its attention weights at once.
        size = 1 if self._whisper.device == "cpu" else len(windows)
        for part in (slice(first, first + size) for first in range(0, len(windows), size)):
            with _device_errors():
                results += self._whisper.align(
                    self._encodings(windows[part]), start, texts[part], frames[part]
                )
        alignments: list[Alignment | None] = []
        for result, text in zip(results, texts, strict=True):
            first_step = dict(reversed(result.alignments))
            starts = [
                first_step[token] * SECONDS_PER_STEP for token in range(len(text) + 1) if token in first_step
            ]
            whole = len(starts) > len(text) and np.isfinite(result.text_token_probs).all()
            alignments.append(Alignment(starts, result.text_token_probs) if whole else None)
        return alignments

    def _encodings(self, windows: Sequence[WindowAudio], *, halved: bool = False) -> ctranslate2.StorageView:
        self.encode(windows)
        whole = [window.encoding for window in windows if window.encoding is not None]
        return ctranslate2.StorageView.from_array(
            np.stack([(steps[::2] + steps[1::2]) / 2 for steps in whole] if halved else whole)
        )


@contextmanager
def _device_errors() -> Iterator[None]:
    """Raise the engine's own errors for CTranslate2's, which differ only in their message."""
    try:
        yield
    except RuntimeError as error:
        message = str(error)
        if "out of memory" in message or "ALLOC_FAILED" in message:
            raise OutOfMemory(message) from error
        if "cuda" in message.lower() or "cublas" in message.lower():
            raise EngineBroken(message) from error
        raise
