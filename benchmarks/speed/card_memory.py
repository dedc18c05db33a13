"""Measure whether the graphs for GPUs keep to the memory of their warm-up, on ONNX Runtime's CPU provider.

The weights' own memory is left out. Only the first layers are kept, to save hours, since each layer reuses
the memory of the one before it.
"""

import argparse
import json
import shutil
import tempfile
from importlib import import_module
from pathlib import Path
from random import Random

import psutil
import pytest

from benchmarks.contenders import print_table
from rig import media, simulated_card
from stenopool.models.families import family_of, hub_id
from stenopool.options import JobOptions
from stenopool.pipeline.window import samples
from stenopool_worker.engines.cache import ModelCache
from stenopool_worker.engines.conformer.checkpoint import FILE_PATTERNS
from stenopool_worker.engines.conformer.engine import ConformerEngine
from stenopool_worker.engines.cuda.driver import list_cards
from stenopool_worker.engines.device import gpu_device
from stenopool_worker.engines.download import download
from stenopool_worker.engines.interface import TranscriptionRequest, WindowAudio

_LAYERS = 2


def shortened(model: str, scratch: Path) -> Path:
    source, folder = download(hub_id(model), list(FILE_PATTERNS), scratch / "download"), scratch / model
    shutil.copytree(source, folder, copy_function=lambda old, new: Path(new).symlink_to(Path(old).resolve()))
    config = json.loads((folder / "config.json").read_bytes())
    config["encoder_config"]["num_hidden_layers"] = _LAYERS
    (folder / "config.json").unlink()
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=["parakeet", "granite"])
    parser.add_argument("--batches", type=int, default=500)
    parser.add_argument("--size", type=int, default=4)
    given, random, speech = parser.parse_args(), Random(0), media.decoded(media.SAMPLE)
    with tempfile.TemporaryDirectory() as name, pytest.MonkeyPatch.context() as patch:
        scratch, process, used = Path(name), psutil.Process(), []
        simulated_card.simulate_here(simulated_card.build(scratch), patch)
        checkpoint = str(shortened(given.model, scratch))
        family = import_module(family_of(checkpoint).engine_module)
        folder = family.fetch(checkpoint, ModelCache(scratch / "cache"), lambda share: None)
        claim = ConformerEngine._claim_memory
        patch.setattr(
            ConformerEngine, "_claim_memory", lambda e: (used.append(process.memory_info().rss), claim(e))
        )
        engine = family.load(checkpoint, folder, gpu_device(list_cards()[0], given.size))
        for _ in range(given.batches):
            used.append(process.memory_info().rss)
            longest = random.uniform(1, 30)
            lengths = (samples(random.uniform(0.2, longest)) for _ in range(random.randint(1, given.size)))
            windows = [WindowAudio(speech[:length], [(0, length)]) for length in lengths]
            engine.transcribe([TranscriptionRequest(window, JobOptions(), "en") for window in windows])
    warm, most = used[1] - used[0], max(*used, process.memory_info().rss) - used[0]
    row = [given.model, given.batches, f"{warm / 1e6:.0f}", f"{most / 1e6:.0f}", f"{most / warm:.2f}"]
    print_table(["Model", "Inference batches", "MB that the warm-up took", "Most MB later", "Ratio"], [row])


if __name__ == "__main__":
    main()
