"""This module runs Whisper on a CPU in ONNX Runtime, where one pass gives both the text and its times."""

from collections.abc import Sequence
from math import ceil, exp
from pathlib import Path
from typing import cast

import numpy as np

from stenopool.options import Decoding
from stenopool_worker.engines.interface import WindowAudio
from stenopool_worker.engines.spectrogram import Floats
from stenopool_worker.engines.whisper.attention_alignment import token_starts
from stenopool_worker.engines.whisper.beam_search import Beam, WindowSearch, run_searches
from stenopool_worker.engines.whisper.decoder import Decoder, DecoderState, MergedEncoding, merged, sliced
from stenopool_worker.engines.whisper.encoders import FRAME, OnnxEncoder
from stenopool_worker.engines.whisper.model import SLICE_SECONDS, Alignment, Generated, Search, room_after
from stenopool_worker.engines.whisper.token_rules import TokenRules, log_softmax
from stenopool_worker.engines.whisper.tokenizer import WhisperTokenizer
from stenopool_worker.stages import timed

_FEWEST_MULTILINGUAL_TOKENS = 51_865


class OnnxModel:
    is_on_card = False

    def __init__(self, folder: Path, whole_layers: int | None = None) -> None:
        self._encoder, self._decoder = OnnxEncoder(folder, whole_layers), Decoder(folder)
        is_multilingual = self._decoder.vocabulary_size >= _FEWEST_MULTILINGUAL_TOKENS
        self.tokenizer = WhisperTokenizer(folder, is_multilingual)

    def encode(self, windows: Sequence[WindowAudio]) -> None:
        new = [window for window in dict.fromkeys(windows) if window.encoding is None]
        with timed("encode"):
            for window, encoding in zip(new, self._encoder([window.audio for window in new]), strict=True):
                window.encoding = encoding

    def languages(self, windows: Sequence[WindowAudio]) -> list[dict[str, float]]:
        return [self._languages([encoding])[0] for encoding in self._merged(windows, halved=True)]

    def languages_of_slices(self, windows: Sequence[WindowAudio]) -> list[list[dict[str, float]]]:
        self.encode(windows)
        return [
            self._languages(sliced(cast(Floats, w.encoding))[: ceil(w.seconds / SLICE_SECONDS)])
            for w in windows
        ]

    def _languages(self, encodings: Sequence[MergedEncoding]) -> list[dict[str, float]]:
        if len(codes := sorted(self.tokenizer.languages)) == 1:
            return [{codes[0]: 1.0} for _ in encodings]
        with timed("decode"):
            state = DecoderState(self._decoder, encodings)
            logits, _ = state.read([[self.tokenizer.start_of_text]] * len(encodings))
        rows = logits[:, list(map(self.tokenizer.special, codes))]
        return [dict(zip(codes, np.exp(log_softmax(row)).tolist(), strict=True)) for row in rows]

    def generate(
        self, windows: Sequence[WindowAudio], prompts: Sequence[list[int]], decoding: Decoding, search: Search
    ) -> list[Generated]:
        tokenizer, encodings = self.tokenizer, self._merged(windows, halved=search.halved)
        timestamps = prompts[0][-1] != tokenizer.special("notimestamps")
        rules = TokenRules(tokenizer, decoding, timestamps=timestamps)
        searches = [WindowSearch(search, rules, tokenizer.end_of_text) for _ in windows]
        with timed("decode"):
            state = DecoderState(self._decoder, encodings)
            output, no_speech = self._read_prompts(state, prompts)
            run_searches(state, searches, output, room_after(prompts[0]))
        generated = []
        for window, encoding, found, silence in zip(windows, encodings, searches, no_speech, strict=True):
            beam = found.best(decoding.length_penalty)
            is_capped = beam.tokens[-1] != tokenizer.end_of_text
            tokens = list(beam.tokens if is_capped else beam.tokens[:-1])
            mean, alignment = beam.score / (len(tokens) + 1), self._alignment(window, encoding, beam)
            generated.append(Generated(tokens, mean, silence, search.temperature, is_capped, alignment))
        return generated

    def score_ahead(
        self, window: WindowAudio, prompt: list[int], text: list[int], decoding: Decoding, count: int
    ) -> tuple[list[int], list[Floats], float]:
        end, forbidden = self.tokenizer.end_of_text, self.tokenizer.suppressed(decoding)
        tokens: list[int] = []
        steps: list[Floats] = []
        with timed("decode"):
            state = DecoderState(self._decoder, self._merged([window], halved=False))
            (logits, _), (no_speech,) = self._read_prompts(state, [prompt + text])
            while True:
                logits[0, forbidden] = -np.inf
                steps.append(log_softmax(logits[0, : end + 1]))
                if (token := int(steps[-1].argmax())) == end or len(steps) == count:
                    return tokens, steps, no_speech
                tokens.append(token)
                logits, _ = state.read([[token]])

    def align(
        self, windows: Sequence[WindowAudio], start: list[int], texts: Sequence[list[int]]
    ) -> list[Alignment | None]:
        alignments: list[Alignment | None] = []
        end, prompt = self.tokenizer.end_of_text, [*start, self.tokenizer.special("notimestamps")]
        for window, encoding, text in zip(windows, self._merged(windows, halved=False), texts, strict=True):
            log_probs, attention = [], []
            with timed("align"):
                state = DecoderState(self._decoder, [encoding])
                for given, token in zip([prompt, *([token] for token in text)], [*text, end], strict=True):
                    (logits,), (shares,) = state.read([given])
                    log_probs.append(float(log_softmax(logits[: end + 1])[token]))
                    attention.append(shares[:, -1])
            beam = Beam((*text, end), tuple(log_probs), tuple(attention))
            alignments.append(self._alignment(window, encoding, beam))
        return alignments

    def _merged(self, windows: Sequence[WindowAudio], *, halved: bool) -> list[MergedEncoding]:
        self.encode(windows)
        return [merged(cast(Floats, window.encoding), halved=halved) for window in windows]

    def _read_prompts(
        self, state: DecoderState, prompts: Sequence[list[int]]
    ) -> tuple[tuple[Floats, Floats], list[float]]:
        """Return the decoder's output after the prompts, and each window's probability of no speech."""
        split = prompts[0].index(self.tokenizer.start_of_text) + 1
        output = state.read([prompt[:split] for prompt in prompts])
        no_speech = [exp(log_softmax(logits)[self.tokenizer.no_speech]) for logits in output[0]]
        return state.read([prompt[split:] for prompt in prompts]) if prompts[0][split:] else output, no_speech

    def _alignment(self, window: WindowAudio, encoding: MergedEncoding, beam: Beam) -> Alignment | None:
        """Align the text tokens and the end. In a text that was cut off, the last token is the end."""
        rows = [row for row, token in enumerate(beam.tokens) if token < self.tokenizer.end_of_text]
        if not (rows and (steps := len(window.audio) // FRAME // 2)):
            return None
        with timed("align"):
            end = min(rows[-1] + 1, len(beam.tokens) - 1)
            attention = np.stack([beam.attention[row] for row in (*rows, end)])
            starts = token_starts(attention, encoding.lengths, steps)
        return Alignment(starts, [exp(beam.log_probs[row]) for row in rows])
