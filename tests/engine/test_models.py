import json
import shutil
import subprocess
from pathlib import Path

import httpx2
import numpy as np
import pytest
import safetensors.numpy
from ctranslate2.specs import WhisperSpec
from huggingface_hub import HfApi, snapshot_download

from rig import media
from rig.processes import COMMAND, environment, stenopool
from stenopool.errors import StenopoolError
from stenopool.settings import Settings
from stenopool_worker.engines.cache import ModelCache
from stenopool_worker.engines.device import usable_cores
from stenopool_worker.engines.registry import fetch_model
from stenopool_worker.engines.whisper.convert import convert


@pytest.fixture(scope="module")
def checkpoint():
    return Path(
        snapshot_download("openai/whisper-base", allow_patterns=["*.json", "*.txt", "model.safetensors"])
    )


@pytest.fixture
def clip(tmp_path):
    return media.write(tmp_path / "clip.wav", media.lines(0, 1))


def test_two_pulls_at_once_convert_once_and_the_cache_needs_no_network(
    checkpoint, clip, tmp_path, monkeypatch
):
    cache = tmp_path / "cache"
    pull = [*COMMAND, "models", "pull", "base"]
    pulls = [subprocess.Popen(pull, env=environment(model_cache=cache), stderr=subprocess.PIPE) for _ in "ab"]
    # A slow conversion repeats its title with a colon and a percentage.
    assert sum(process.communicate()[1].count(b"Converting base, once.") for process in pulls) == 1
    assert [process.returncode for process in pulls] == [0, 0]
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
    for name in ("base", "openai/whisper-base", next(cache.glob("[!.]*whisper*"))):
        assert "weekly report" in stenopool("transcribe", clip, "--model", name, model_cache=cache).stdout
    listing = [line.split()[:2] for line in stenopool("models", model_cache=cache).stdout.splitlines()]
    assert listing[:2] == [["tiny", "not"], ["base", "cached,"]]
    assert "could not be downloaded" in stenopool("models", "pull", "small", model_cache=cache).stderr


def test_a_fine_tune_loads_as_a_trainer_saves_it(checkpoint, clip, tmp_path):
    """In shards, in half precision, with only the slow tokenizer and no generation config."""
    left_out = shutil.ignore_patterns("*.safetensors", "tokenizer.json", "generation_config.json")
    folder = shutil.copytree(checkpoint, tmp_path / "tuned", ignore=left_out)
    weights = safetensors.numpy.load_file(checkpoint / "model.safetensors")
    shards = {name: f"model-0000{1 + ('decoder' in name)}-of-00002.safetensors" for name in weights}
    for shard in set(shards.values()):
        part = {name: weights[name].astype(np.float16) for name in weights if shards[name] == shard}
        safetensors.numpy.save_file(part, folder / shard)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    done = stenopool("transcribe", clip, "--model", folder, model_cache=tmp_path / "cache")
    assert "weekly report" in done.stdout, done.stderr


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda folder: (folder / "config.json").write_text('{"model_type": "bert"}'), "no Whisper model"),
        (lambda folder: (folder / "config.json").write_text("{"), "damaged"),
        (lambda folder: (folder / "model.safetensors").unlink(), "as safetensors"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"version https"), "damaged"),
    ],
)
def test_a_folder_that_is_no_model_is_refused_and_not_cached(checkpoint, tmp_path, spoil, cause):
    folder, cache = shutil.copytree(checkpoint, tmp_path / "model"), ModelCache(tmp_path / "cache")
    spoil(folder)
    with pytest.raises(StenopoolError, match=cause):
        fetch_model(Settings(model_cache=tmp_path / "cache"), str(folder))
    assert list(cache.listing()) == []


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 64),
        ({"cpu.max": "max 100000"}, 64),
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
    ],
)
def test_cores_are_counted_as_the_container_has_them(tmp_path, monkeypatch, files, cores):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(f"{text}\n")
    assert usable_cores(tmp_path) == cores


def test_converting_reads_each_matrix_only_when_it_is_written(checkpoint, tmp_path, monkeypatch):
    for graph in ("encoder", "memory", "step"):
        monkeypatch.setattr(f"stenopool_worker.engines.whisper.convert.write_{graph}", lambda *_: None)

    def saving(spec, folder):
        largest = max((v.array.size for v in spec.variables().values() if hasattr(v, "array")), default=0)
        assert largest == 1500 * 512  # That is the encoder's positions, and no layer's weights.
        save(spec, folder)

    save = WhisperSpec.save
    monkeypatch.setattr(WhisperSpec, "save", saving)
    convert(checkpoint, tmp_path, lambda share: None)
    # It is half of the float32 checkpoint, so the embeddings and the projection still share one copy.
    size = (checkpoint / "model.safetensors").stat().st_size
    assert (tmp_path / "model.bin").stat().st_size == pytest.approx(size / 2, rel=0.01)


def test_a_mirror_that_cannot_list_a_commit_still_serves_the_model(checkpoint, tmp_path, monkeypatch):
    list_tree = HfApi.list_repo_tree

    def only_branches(self, repo_id, *, revision=None, **how):
        if revision:
            raise httpx2.ConnectError("It has no such commit.")
        return list_tree(self, repo_id, **how)

    monkeypatch.setattr(HfApi, "list_repo_tree", only_branches)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    assert ModelCache(tmp_path / "cache").model_type("openai/whisper-base") == "whisper"
