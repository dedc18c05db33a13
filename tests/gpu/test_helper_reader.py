"""A worker with a card decodes each recording in a helper process."""

import os
import sys
from functools import partial

import psutil
import pytest

from rig import media
from rig.local_server import LocalServer, matches_text
from rig.servers import eventually
from stenopool.errors import StenopoolError, TooLarge, Unavailable
from stenopool.pipeline.block import Checkpoint
from stenopool.settings import Settings
from stenopool_worker.audio.parts import WHOLE
from stenopool_worker.audio.speech import PUBLISHED_DETECTOR
from stenopool_worker.engines.registry import load_engine
from stenopool_worker.steps.helper_reader import HelperReader
from stenopool_worker.steps.source_to_decode import SourceToDecode

pytestmark = pytest.mark.slow


def opener_and_fetch(data, max_hours=1):
    source = SourceToDecode(len(data), ".mp3", [], None, None, WHOLE, True, max_hours)
    opener = partial(source.block_reader, detector=PUBLISHED_DETECTOR, separate=False, short_windows=False)
    return opener, lambda position, size: data[position : position + size]


def read_whole(reader, report_progress=lambda: None):
    blocks = [reader.next_block(Checkpoint(), report_progress)]
    while not blocks[-1].last:
        blocks.append(reader.next_block(blocks[-1].checkpoint, report_progress))
    reader.close()
    return blocks


def helpers():
    running = (child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE)
    return [child for child in running if HelperReader.__module__ in " ".join(child.cmdline())]


def test_a_helper_gives_the_blocks_the_warnings_and_the_progress_of_a_thread():
    sample, apart, here = media.SAMPLE.read_bytes(), [], []
    opener, fetch = opener_and_fetch(sample * 2 + sample[: len(sample) // 2])
    blocks = read_whole(HelperReader(opener, fetch), lambda: apart.append(1))
    assert blocks == read_whole(opener(fetch), lambda: here.append(1)) and apart == here
    assert len(blocks) == 2 and blocks[-1].warnings and here


def test_a_closed_readers_helper_serves_the_next_recording():
    given = opener_and_fetch(media.SAMPLE.read_bytes())
    first, started = read_whole(HelperReader(*given)), helpers()
    assert read_whole(HelperReader(*given)) == first and helpers() == started != []


@pytest.mark.parametrize(
    ("data", "kind", "code"),
    [
        (b"These are notes.", StenopoolError, "unreadable_media"),
        (media.SAMPLE.read_bytes(), TooLarge, "recording_too_long"),
    ],
    ids=["text", "too long"],
)
def test_an_error_in_a_helper_keeps_its_kind_and_its_code(data, kind, code):
    with pytest.raises(kind) as raised:
        read_whole(HelperReader(*opener_and_fetch(data, max_hours=0.001)))
    assert raised.value.code == code


def test_a_bug_in_a_helper_keeps_its_kind_and_its_place():
    with pytest.raises(TypeError, match=r"argument.*, in helper_reader\.py:\d+"):
        HelperReader(int, print)


def test_a_helper_that_hangs_ends_when_its_worker_is_killed(tmp_path):
    (tmp_path / "hanging.py").write_text(
        f"import time\ndef hang(fetch): open({str(tmp_path / 'hangs')!r}, 'w'); time.sleep(600)"
    )
    program = f"import hanging, {HelperReader.__module__} as h; h.HelperReader(hanging.hang, print)"
    with psutil.Popen(
        [sys.executable, "-c", program], env=os.environ | {"PYTHONPATH": str(tmp_path)}
    ) as worker:
        try:
            eventually((tmp_path / "hangs").exists, 60)
            (helper,) = worker.children()
        finally:
            worker.kill()
    assert eventually(lambda: not helper.is_running() or helper.status() == psutil.STATUS_ZOMBIE)


def test_a_worker_that_has_been_joined_leaves_no_helper(tiny, card, tmp_path):
    with LocalServer(tmp_path, load_engine(Settings(), "tiny")) as server:
        server.transcribe(media.lines(0, 1))
        assert helpers()
    assert not helpers()


def test_an_outage_of_the_source_is_raised_as_it_is():
    def fetch(position, size):
        raise outage

    outage, (opener, _) = Unavailable("storage_down", "It is down."), opener_and_fetch(bytes(1000))
    with pytest.raises(Unavailable) as raised:
        HelperReader(opener, fetch)
    assert raised.value is outage


def test_a_job_loses_nothing_when_its_helper_is_killed(tiny, card, monkeypatch, tmp_path):
    def kill_once(reader, checkpoint, *others):
        if checkpoint.decoded and not killed:
            killed.extend(helpers())
            for helper in killed:
                helper.kill()
        return next_block(reader, checkpoint, *others)

    killed, next_block = [], HelperReader.next_block
    monkeypatch.setattr(HelperReader, "next_block", kill_once)
    speech = media.lines(0, 1) + media.silence(110) + media.lines(1, 2)
    with LocalServer(tmp_path, load_engine(Settings(), "tiny")) as server:
        assert matches_text(server.transcribe(speech), speech.text) and killed
