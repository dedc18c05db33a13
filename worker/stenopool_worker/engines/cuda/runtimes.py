"""This module checks that a runtime can use a card, and loads the libraries that it will look for.

pip puts NVIDIA's libraries where no loader searches. Once a library is loaded, runtimes find it by name.
"""

import ctypes
import sys
from contextlib import redirect_stdout, suppress
from importlib.metadata import PackageNotFoundError, files, version
from io import StringIO

from stenopool.errors import StenopoolError
from stenopool_worker.engines.cuda.driver import Card

# CTranslate2 has machine code up to compute capability 8. Later cards compile its PTX, from CUDA 12.8.
PTX_CUDA = 12, 8
_LAST_PRECOMPILED_MAJOR = 8
_LIBRARY_FILE = "{}64_12.dll" if sys.platform == "win32" else "lib{}.so.12"
_INSTALL = 'Install Stenopool with its extra for GPUs, as in `pip install ".[cuda]"`.'


class GpuUnusable(StenopoolError):
    """The message says why a model cannot run on the GPU, and what would mend that."""

    def __init__(self, message: str) -> None:
        super().__init__("no_gpu", message)


def compiles_at_first_use(card: Card) -> bool:
    return card.capability[0] > _LAST_PRECOMPILED_MAJOR


def prepare_ctranslate2(card: Card) -> None:
    _check_driver(card)
    packaged = {}
    with suppress(PackageNotFoundError):  # The system may have a CUDA toolkit instead.
        packaged = {file.name: str(file.locate()) for file in files("nvidia-cublas-cu12") or []}
    for name in map(_LIBRARY_FILE.format, ["cublasLt", "cublas"]):
        try:
            ctypes.CDLL(packaged.get(name, name))
        except OSError:
            raise GpuUnusable(f"{name} cannot be loaded. {_INSTALL}") from None


def prepare_onnx_runtime(card: Card) -> None:
    import onnxruntime

    _check_driver(card)
    if "CUDAExecutionProvider" not in onnxruntime.get_available_providers():
        raise GpuUnusable(f"This build of ONNX Runtime is for CPUs. {_onnx_runtime_remedy()}")
    with redirect_stdout(StringIO()) as complaints:  # Failures are printed, and would spoil a transcript.
        onnxruntime.preload_dlls()
    if failures := [line for line in complaints.getvalue().splitlines() if line.startswith("Failed")]:
        raise GpuUnusable(f"{failures[0]}. {_INSTALL}")


def _onnx_runtime_remedy() -> str:
    try:
        wanted = f"onnxruntime-gpu=={version('onnxruntime-gpu')}"
    except PackageNotFoundError:
        return _INSTALL
    # The two builds share a folder, so the one that was installed last has overwritten the other.
    return f"Run `pip install --force-reinstall --no-deps {wanted}`."


def _check_driver(card: Card) -> None:
    cuda, driver = (PTX_CUDA, 570) if compiles_at_first_use(card) else ((12, 0), 525)
    if card.driver_cuda < cuda:
        found = ".".join(map(str, card.driver_cuda))
        raise GpuUnusable(
            f"The {card.name} needs NVIDIA's driver {driver} or later, and this one supports only CUDA "
            f"{found}. Upgrade the driver."
        )
