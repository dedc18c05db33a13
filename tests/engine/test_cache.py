import json
import os
import pty
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace

import pytest
from huggingface_hub import snapshot_download

from rig import media
from rig.processes import COMMAND, environment, stenopool
from stenopool.errors import StenopoolError
from stenopool.models.families import hub_id, short_names
from stenopool.models.revisions import PINNED_REVISIONS
from stenopool.settings import Settings
from stenopool_worker.engines.cache import CheckpointFormat, ModelCache
from stenopool_worker.engines.registry import fetch_model, load_engine, warm_up

TINY, SEGMENTATION = "openai%2Fwhisper-tiny", Settings().segmentation_model


def copy_graph(source, target, on_progress):
    shutil.copyfile(source / "onnx/model.onnx", target / "model.onnx")


def fail(source, target, on_progress):
    raise ValueError("It is cut off.")


COPIED = CheckpointFormat(["onnx/model.onnx"], lambda folder: False, copy_graph)


def files_in(folder):
    found = (file for file in folder.rglob("*") if file.is_file() and file.suffix != ".lock")
    return sorted(str(file.relative_to(folder)) for file in found)


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def hub_cache(tmp_path, monkeypatch):
    """Give this process and its children an empty Hugging Face cache."""
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    return tmp_path / "hub"


@pytest.fixture
def unnumbered(tiny, cache):
    """Return a whole entry of tiny that records no format."""
    return shutil.copytree(tiny, cache / TINY, ignore=shutil.ignore_patterns("format.txt"))


@pytest.fixture
def stale(unnumbered):
    for file in unnumbered.glob("decoder_*"):
        file.unlink()
    return unnumbered


def test_the_default_models_are_pinned():
    settings = Settings()
    defaults = {*map(hub_id, short_names()), SEGMENTATION, settings.embedding_model, settings.entity_model}
    assert defaults - PINNED_REVISIONS.keys() == {"openai/whisper-large-v2", "openai/whisper-large-v3"}


def test_a_model_is_downloaded_at_its_pin(cache, hub_cache, monkeypatch):
    monkeypatch.setitem(PINNED_REVISIONS, SEGMENTATION, "0" * 40)
    with pytest.raises(StenopoolError, match="could not be downloaded"):
        ModelCache(cache).fetch(SEGMENTATION, COPIED)


def test_a_pull_leaves_only_the_conversion_even_after_one_that_was_killed(cache, hub_cache):
    (left := cache / ".onnx-community%2Fpyannote-segmentation-3.0.draft/download").mkdir(parents=True)
    (left / "part.incomplete").write_text("half")
    entry = ModelCache(cache).fetch(SEGMENTATION, COPIED)
    assert files_in(cache) == [f"{entry.name}/format.txt", f"{entry.name}/model.onnx"]
    assert files_in(hub_cache) == []


def test_a_failed_conversion_leaves_no_download(cache, hub_cache):
    with pytest.raises(StenopoolError, match="cut off"):
        ModelCache(cache).fetch(SEGMENTATION, replace(COPIED, convert=fail))
    assert files_in(cache) == files_in(hub_cache) == []


@pytest.mark.parametrize("offline", [False, True])
def test_the_users_own_copy_is_used_and_kept(cache, hub_cache, monkeypatch, capsys, offline):
    snapshot_download(SEGMENTATION, allow_patterns="onnx/model.onnx")
    own = files_in(hub_cache)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", offline)
    capsys.readouterr()
    assert (ModelCache(cache).fetch(SEGMENTATION, COPIED) / "model.onnx").stat().st_size > 5e6
    assert files_in(hub_cache) == own and "Downloading" not in capsys.readouterr().err


def test_the_size_is_said_first_and_then_the_progress_in_lines(cache, hub_cache, monkeypatch, capsys):
    monkeypatch.setattr("stenopool_worker.engines.progress._SECONDS_BETWEEN_LINES", 0)
    ModelCache(cache).fetch(SEGMENTATION, replace(COPIED, is_instant=True))
    (out, err), title = capsys.readouterr(), f"Downloading {SEGMENTATION}, 6.0 MB"
    assert (out, err.splitlines()[0], err.splitlines()[-1]) == ("", f"{title}.", f"{title}: 100%")
    assert "\r" not in err


def test_a_terminal_gets_a_bar_in_one_line(cache, hub_cache):
    ours, theirs = pty.openpty()
    subprocess.run(["stty", "cols", "100", "rows", "24"], stdin=theirs, check=True)
    env, shown = environment(model_cache=cache, embedding_model=SEGMENTATION), b""
    with subprocess.Popen([*COMMAND, "models", "pull", "speakers"], env=env, stderr=theirs):
        os.close(theirs)
        with suppress(OSError):  # That is how a terminal ends.
            while part := os.read(ours, 4096):
                shown += part
    os.close(ours)
    size, bar = shown.decode().split("\r\n")
    assert size == f"Downloading {SEGMENTATION}, 6.0 MB." and "%|" in bar


def test_python_says_the_size_and_keeps_standard_output_clean(cache, hub_cache, tmp_path):
    clip = media.write(tmp_path / "clip.wav", media.lines(0, 1))
    program = f"import stenopool; stenopool.transcribe({str(clip)!r}, model='tiny')"
    done = stenopool("-c", program, command=[sys.executable], model_cache=cache)
    assert (done.returncode, done.stdout) == (0, "")
    assert done.stderr.startswith("Downloading openai/whisper-tiny, 155.4 MB.\n")


def test_a_whole_entry_without_a_number_is_used_as_it_is(unnumbered, cache, capsys):
    before = unnumbered.stat()
    assert fetch_model(Settings(model_cache=cache), "tiny").stat().st_ino == before.st_ino
    assert capsys.readouterr().err == "" and not (unnumbered / "format.txt").exists()


def test_a_stale_entry_is_converted_again_beside_an_engine_that_has_it_loaded(stale, cache):
    running = load_engine(Settings(model_cache=cache, device="cpu"), str(stale))
    assert (fetch_model(Settings(model_cache=cache), "tiny") / "decoder_step.onnx").exists()
    warm_up(running)
    assert list(ModelCache(cache).listing(unfinished=True)) == []


@pytest.mark.parametrize("obstacle", ["offline", "unwritable"])
def test_a_stale_entry_stays_in_use_if_it_cannot_be_converted_again(
    stale, cache, hub_cache, monkeypatch, capsys, obstacle
):
    if obstacle == "offline":
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    else:  # Permissions would not stop root.
        (cache / f".{TINY}.lock").mkdir()
    for _ in range(2):
        warm_up(load_engine(Settings(model_cache=cache, device="cpu"), "tiny"))
    assert capsys.readouterr().err.count("The older conversion of tiny stays in use") == 1


@pytest.mark.parametrize(("number", "recorded"), [(1, "2"), (2, "2"), (3, "3")])
def test_only_a_higher_format_number_converts_again(cache, number, recorded):
    ModelCache(cache).fetch(SEGMENTATION, replace(COPIED, number=2))
    entry = ModelCache(cache).fetch(SEGMENTATION, replace(COPIED, number=number))
    assert (entry / "format.txt").read_text() == recorded


@pytest.fixture
def filled(cache):
    for name in (
        TINY,
        "dslim%2Fbert-base-NER",
        "onnx-community%2Fpyannote-segmentation-3.0",
        ".a%2Fb.en.draft",
    ):
        (cache / name).mkdir(parents=True)
        (cache / name / "weights").write_bytes(bytes(2000))
    return cache


def test_the_list_shows_everything_in_the_cache(filled):
    rows = dict(
        line.split(maxsplit=1) for line in stenopool("models", model_cache=filled).stdout.splitlines()
    )
    cached = dict.fromkeys(["tiny", "dslim/bert-base-NER", SEGMENTATION], "cached, 2.0 kB")
    assert rows.pop("best") == "is parakeet, granite, small"
    assert {n: s for n, s in rows.items() if s != "not pulled"} == cached | {"a/b.en": "unfinished, 2.0 kB"}


def test_rm_removes_the_named_models_and_no_other(filled):
    assert stenopool("models", "rm", "tiny", "speakers", "a/b.en", model_cache=filled).returncode == 0
    assert files_in(filled) == ["dslim%2Fbert-base-NER/weights"]


@pytest.mark.parametrize("name", ["base", "..", "", "own"])
def test_rm_removes_nothing_if_a_name_is_not_in_the_cache(filled, tmp_path, name):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/config.json").write_text(json.dumps({"model_type": "whisper"}))
    before = files_in(tmp_path)
    done = stenopool("models", "rm", "entities", name, model_cache=filled, cwd=tmp_path)
    assert done.returncode and f"{name} is not in the cache" in done.stderr and files_in(tmp_path) == before
