"""This module runs the code for GPUs on a machine that has none.

A small driver lists cards, and the runtimes compute on the CPU what they are asked to compute on a card. So
it tests every decision of ours, and nothing of CUDA's.
"""

import ctypes
import subprocess
from pathlib import Path

import ctranslate2

from rig.servers import program, skip_if_missing
from stenopool_worker.engines import onnx_session
from stenopool_worker.engines.cuda import driver

# This replaces the runtimes' entry points. As `sitecustomize`, it also reaches a command's child processes.
_ON_THE_CPU = """
import ctranslate2
from stenopool_worker.engines import onnx_session
from stenopool_worker.engines.cuda import runtimes

real = ctranslate2.models.Whisper
ctranslate2.models.Whisper = lambda folder, device, **how: real(folder, **how | {"compute_type": "int8"})
onnx_session.PROVIDERS["cuda"] = onnx_session.PROVIDERS["cpu"]
runtimes.prepare_ctranslate2 = runtimes.prepare_onnx_runtime = lambda card: None
"""
_NVIDIA_SMI = '#!/bin/sh\necho "80, 1000"; echo "100, 3000"; echo "[N/A], [N/A]"; exec sleep 600\n'


def build(folder):
    """Fill the folder with the driver, nvidia-smi and `sitecustomize`."""
    with skip_if_missing():
        compiler = program("gcc")
    source = Path(__file__).with_name("cuda_driver.c")
    subprocess.run([compiler, "-shared", "-fPIC", "-o", folder / "libcuda.so.1", source], check=True)
    (folder / "sitecustomize.py").write_text(_ON_THE_CPU)
    (folder / "nvidia-smi").touch(0o755)
    (folder / "nvidia-smi").write_text(_NVIDIA_SMI)
    return folder


def list_cards_in_children(folder, monkeypatch, **settings):
    """Let new processes find the driver, with these of its settings. No runtime can use its cards."""
    monkeypatch.setenv("LD_LIBRARY_PATH", str(folder))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    for name, value in settings.items():
        monkeypatch.setenv(f"FAKE_CUDA_{name.upper()}", str(value))


def simulate_in_children(folder, monkeypatch, **settings):
    list_cards_in_children(folder, monkeypatch, **settings)
    monkeypatch.setenv("PYTHONPATH", str(folder))
    monkeypatch.setenv("PATH", str(folder), prepend=":")


def simulate_here(folder, monkeypatch):
    library, real = ctypes.CDLL(folder / "libcuda.so.1"), ctranslate2.models.Whisper
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(driver, "_library", lambda: library)
    monkeypatch.setattr(
        ctranslate2.models,
        "Whisper",
        lambda path, device, **how: real(path, **how | {"compute_type": "int8"}),
    )
    monkeypatch.setitem(onnx_session.PROVIDERS, "cuda", onnx_session.PROVIDERS["cpu"])
    monkeypatch.setattr("stenopool_worker.engines.whisper.engine.prepare_ctranslate2", lambda card: None)
    monkeypatch.setattr("stenopool_worker.engines.cuda.runtimes.prepare_onnx_runtime", lambda card: None)
