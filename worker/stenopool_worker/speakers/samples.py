"""This module makes a voiceprint of a known speaker's sample."""

from contextlib import closing

import numpy as np

from stenopool.errors import StenopoolError, Unavailable
from stenopool.parsing.times import MAX_SECONDS
from stenopool.pipeline.window import samples
from stenopool_worker.audio.media_file import ByteRange, MediaFile, open_container
from stenopool_worker.audio.parts import WHOLE, Part
from stenopool_worker.audio.recording import RecordingDecoder
from stenopool_worker.audio.samples import Audio
from stenopool_worker.audio.speech import find_speech, quiet_speech_gains
from stenopool_worker.audio.tracks import choose_tracks
from stenopool_worker.speakers.clustering import find_voices
from stenopool_worker.speakers.diarizer import Diarizer
from stenopool_worker.speakers.voiceprints import Voiceprints

_USED_LENGTH = samples(30)
_FEWEST_SECONDS = 1.0


def voiceprint_of_sample(diarizer: Diarizer, name: str, file: MediaFile) -> Voiceprints:
    """Return the voice that speaks most in the sample's first half minute."""
    return main_voice(diarizer, name, _decoded(name, file))


def main_voice(diarizer: Diarizer, name: str, audio: Audio) -> Voiceprints:
    speech = find_speech(audio)
    gain = np.float32(min(quiet_speech_gains(audio, speech), default=1))
    utterances = [u for u in (diarizer(audio * gain, speech) if speech else []) if u.embedding]
    if sum(utterance.embedded_seconds for utterance in utterances) < _FEWEST_SECONDS:
        raise invalid_sample(name, "It has less than a second of speech. Give 5 to 30 s of that voice alone.")
    voices = find_voices(Voiceprints.of(utterances))
    return voices[[int(voices.seconds.argmax())]]


def invalid_sample(name: str, cause: str) -> StenopoolError:
    message = f"The sample of {name} cannot be used. {cause}"
    return StenopoolError("invalid_voice_sample", message, "known_speakers")


def open_recording(file: MediaFile, part: Part = WHOLE, mix: bool = True) -> RecordingDecoder:
    with open_container(ByteRange(file)) as container:
        tracks = choose_tracks(container, None, None)
    return RecordingDecoder(file, tracks, part, mix=mix, max_hours=MAX_SECONDS / 3600)


def _decoded(name: str, file: MediaFile) -> Audio:
    audio = np.zeros(0, np.float32)
    try:
        with closing(open_recording(file)) as decoder:
            for chunk in decoder.chunks():
                if len(audio := np.concatenate([audio, chunk[0]])) >= _USED_LENGTH:
                    break
    except Unavailable:
        raise
    except StenopoolError as error:
        raise invalid_sample(name, error.message) from None
    return audio[:_USED_LENGTH]
