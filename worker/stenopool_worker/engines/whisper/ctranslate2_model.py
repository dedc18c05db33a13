"""This module runs Whisper in CTranslate2: on a GPU, and on a CPU for a model that has no ONNX decoder."""

from collections.abc import Sequence
from pathlib import Path

import ctranslate2
import numpy as np
from numpy.typing import NDArray

from stenopool.options import Decoding
from stenopool_worker.engines.device import Device
from stenopool_worker.engines.device_errors import call_on_device
from stenopool_worker.engines.interface import WindowAudio
from stenopool_worker.engines.whisper.cuda_encoder import CudaEncoder
from stenopool_worker.engines.whisper.encoders import FRAME, GRAPH_FILE, BuiltInEncoder, Encoder, OnnxEncoder
from stenopool_worker.engines.whisper.model import POSITIONS, SLICES, Alignment, Generated, Search, room_after
from stenopool_worker.engines.whisper.tokenizer import SECONDS_PER_STEP, WhisperTokenizer
from stenopool_worker.stages import timed

_FIRST_WITH_FAST_FLOAT16 = 7, 0
_FEW_ROWS = 8


class CTranslate2Model:
    def __init__(self, folder: Path, device: Device) -> None:
        self._whisper = ctranslate2.models.Whisper(
            str(folder),
            device.kind,
            compute_type=_compute_type(device),
            inter_threads=device.replicas,
            intra_threads=1,
        )
        self.is_on_card = bool(device.card)
        self._encoder: Encoder
        if device.card:
            self._encoder = CudaEncoder(self._whisper, device.card)
        elif (folder / GRAPH_FILE).exists():
            self._encoder = OnnxEncoder(folder)
        else:
            self._encoder = BuiltInEncoder(self._whisper)
        self.tokenizer = WhisperTokenizer(folder, self._whisper.is_multilingual)

    def encode(self, windows: Sequence[WindowAudio]) -> None:
        if new := [window for window in windows if window.encoding is None]:
            with timed("encode"):
                encoded = call_on_device(self._encoder, [window.audio for window in new])
            for window, encoding in zip(new, encoded, strict=True):
                window.encoding = encoding

    def languages(self, windows: Sequence[WindowAudio]) -> list[dict[str, float]]:
        return self._languages(self._encodings(windows, halved=True))

    def languages_of_slices(self, windows: Sequence[WindowAudio]) -> list[list[dict[str, float]]]:
        self.encode(windows)
        found = self._languages(
            self._encoder.stack([w.encoding for w in windows], halved=False, slices=SLICES)
        )
        return [found[first : first + SLICES] for first in range(0, len(found), SLICES)]

    def _languages(self, encodings: ctranslate2.StorageView) -> list[dict[str, float]]:
        if len(self.tokenizer.languages) == 1:
            return [dict.fromkeys(self.tokenizer.languages, 1.0)] * int(encodings.shape[0])
        with timed("decode"):
            found = call_on_device(self._whisper.detect_language, encodings)
        return [{token.strip("<|>"): probability for token, probability in ranked} for ranked in found]

    def generate(
        self, windows: Sequence[WindowAudio], prompts: Sequence[list[int]], decoding: Decoding, search: Search
    ) -> list[Generated]:
        """On a GPU, forbid tokens only to those windows that turn out to have one.

        For a GPU, CTranslate2 sorts each row's forbidden tokens into one list on the host, at every step.
        That takes longer than the step, and its time grows with the square of the list.
        """
        forbidden = self.tokenizer.suppressed(decoding)
        if not self.is_on_card:
            return self._generate(windows, prompts, decoding, search, forbidden)
        generated, unwanted = self._generate(windows, prompts, decoding, search, []), set(forbidden)
        again = [row for row, own in enumerate(generated) if not unwanted.isdisjoint(own.tokens)]
        for rows in (again[first : first + _FEW_ROWS] for first in range(0, len(again), _FEW_ROWS)):
            chosen = [windows[row] for row in rows], [prompts[row] for row in rows]
            for row, own in zip(rows, self._generate(*chosen, decoding, search, forbidden), strict=True):
                generated[row] = own
        return generated

    def _generate(
        self,
        windows: Sequence[WindowAudio],
        prompts: Sequence[list[int]],
        decoding: Decoding,
        search: Search,
        forbidden: list[int],
    ) -> list[Generated]:
        latest_first = 1.0 if decoding.max_initial_timestamp is None else decoding.max_initial_timestamp
        with timed("decode"):
            results = call_on_device(
                self._whisper.generate,
                self._encodings(windows, halved=search.halved),
                prompts,
                beam_size=search.beam_size,
                sampling_temperature=search.temperature or 1,
                sampling_topk=0 if search.temperature else 1,
                length_penalty=decoding.length_penalty,
                max_length=POSITIONS,
                max_initial_timestamp_index=round(latest_first / SECONDS_PER_STEP),
                suppress_blank=decoding.suppress_blank,
                suppress_tokens=forbidden,
                return_scores=True,
                return_no_speech_prob=True,
            )
        room = room_after(prompts[0])
        generated = []
        for result in results:
            tokens = result.sequences_ids[0]
            # CTranslate2's score is the sum divided by length ** length_penalty.
            total = result.scores[0] * len(tokens) ** decoding.length_penalty if tokens else 0.0
            mean, capped = total / (len(tokens) + 1), len(tokens) >= room  # The mean counts the end token.
            generated.append(Generated(tokens, mean, result.no_speech_prob, search.temperature, capped))
        return generated

    def score_ahead(
        self, window: WindowAudio, prompt: list[int], text: list[int], decoding: Decoding, count: int
    ) -> tuple[list[int], list[NDArray[np.float32]], float]:
        length = len(text) + count  # CTranslate2 generates half of `max_length`, or what the prompt leaves.
        with timed("decode"):
            (result,) = call_on_device(
                self._whisper.generate,
                self._encodings([window]),
                [prompt + text],
                beam_size=1,
                max_length=min(length + max(length, len(prompt)), POSITIONS),
                suppress_blank=False,
                suppress_tokens=self.tokenizer.suppressed(decoding),
                return_logits_vocab=True,
                return_no_speech_prob=True,
            )
            new_steps = result.logits[0][len(text) :]  # The result begins with the given text.
            logits = [np.array(call_on_device(step.to_device, ctranslate2.Device.cpu)) for step in new_steps]
        steps = np.array(logits, np.float32).reshape(len(logits), -1)[:, : len(self.tokenizer.table.texts)]
        steps[:, [t for t in self.tokenizer.suppressed(decoding) if t < steps.shape[1]]] = -np.inf
        steps -= steps.max(axis=1, keepdims=True)
        steps -= np.log(np.exp(steps).sum(axis=1, keepdims=True))
        return result.sequences_ids[0][len(text) :], list(steps), result.no_speech_prob

    def align(
        self, windows: Sequence[WindowAudio], start: list[int], texts: Sequence[list[int]]
    ) -> list[Alignment | None]:
        frames, results = [len(window.audio) // FRAME for window in windows], []
        # A CPU gains nothing from a batch here, and would hold all of its attention weights at once.
        size = len(windows) if self.is_on_card else 1
        for part in (slice(first, first + size) for first in range(0, len(windows), size)):
            with timed("align"):
                results += call_on_device(
                    self._whisper.align, self._encodings(windows[part]), start, texts[part], frames[part]
                )
        alignments: list[Alignment | None] = []
        for result, text in zip(results, texts, strict=True):
            first_step = dict(reversed(result.alignments))
            starts = [first_step[n] * SECONDS_PER_STEP for n in range(len(text) + 1) if n in first_step]
            whole = len(starts) > len(text) and np.isfinite(result.text_token_probs).all()
            alignments.append(Alignment(starts, result.text_token_probs) if whole else None)
        return alignments

    def _encodings(self, windows: Sequence[WindowAudio], *, halved: bool = False) -> ctranslate2.StorageView:
        self.encode(windows)
        return self._encoder.stack([window.encoding for window in windows], halved=halved)


def _compute_type(device: Device) -> str:
    if not device.card:
        return "int8"
    return "float16" if device.card.capability >= _FIRST_WITH_FAST_FLOAT16 else "float32"
