"""The quicker ways to prepare give the same windows."""

from contextlib import closing

import numpy as np

from rig import media
from rig.decoding import open_recording
from stenopool.pipeline.block import Checkpoint
from stenopool_worker.audio import speech
from stenopool_worker.audio.blocks import BlockReader
from stenopool_worker.engines.speech_detector import fetch_speech_detector


def test_the_rebuilt_detector_gives_the_published_ones_probabilities(tmp_path):
    frames = speech._frames((media.lines(0, 2) + media.music(3) + media.lines(2, 3).scaled(0.1)).audio)
    graphs = fetch_speech_detector(tmp_path), speech.PUBLISHED_DETECTOR
    rebuilt, published = (speech._probabilities(frames, speech._silero(graph)) for graph in graphs)
    assert tmp_path in graphs[0].parents and np.ptp(published) > 0.9
    assert np.abs(rebuilt - published).max() < 1e-4


def test_a_model_cache_that_cannot_be_written_leaves_the_published_detector(tmp_path):
    (tmp_path / "file").touch()
    assert fetch_speech_detector(tmp_path / "file" / "models") == speech.PUBLISHED_DETECTOR


def test_reading_ahead_changes_no_block(tmp_path):
    path = media.write(tmp_path / "long.wav", media.lines(0, 1) + media.silence(95), repeats=8)

    def blocks(reads_ahead):
        with closing(open_recording(path)) as decoder:
            reader = BlockReader(decoder, speech.PUBLISHED_DETECTOR, separate=False, short_windows=False)
            found = [reader.next_block(Checkpoint(), lambda: None, reads_ahead)]
            while not found[-1].last:
                found.append(reader.next_block(found[-1].checkpoint, lambda: None, reads_ahead))
            return found

    assert len(plain := blocks(False)) == 4 and blocks(True) == plain
