"""The messages are worded as in the sources of CTranslate2, Thrust, cuBLAS, cuDNN and ONNX Runtime."""

import mmap
import os
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import ctranslate2
import pytest

from stenopool.settings import Settings
from stenopool_worker.engines.cuda.batch_size import gpu_batch_size
from stenopool_worker.engines.cuda.driver import Card
from stenopool_worker.engines.cuda.runtimes import (
    PTX_CUDA,
    GpuUnusable,
    prepare_ctranslate2,
    prepare_onnx_runtime,
)
from stenopool_worker.engines.device_errors import call_on_device
from stenopool_worker.engines.interface import EngineBroken, OutOfMemory
from stenopool_worker.steps.reduced_batch_size import reduce_batch_size, restore_batch_size

STALE = [
    "parallel_for failed: cudaErrorInvalidDevice: invalid device ordinal",
    "parallel_for failed: cudaErrorMemoryAllocation: out of memory",
]
# An H100 gave this message, which is shortened here.
NO_ROOM_FOR_CUBLAS = (
    "/onnxruntime_src/cuda_call.cc:154 std::conditional_t<THRW, void> onnxruntime::CudaCall(ERRTYPE, int) "
    "[with ERRTYPE = cublasStatus_t] /onnxruntime_src/cuda_call.cc:146 onnxruntime::CudaCall(ERRTYPE, int) "
    "[with ERRTYPE = cublasStatus_t] CUBLAS failure 3: the resource allocation failed ; GPU=0 ; line=79 ; "
    "expr=cublasCreate(&cublas_handle_);"
)


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("CUDA failed with error out of memory", OutOfMemory),
        ("cuBLAS failed with status CUBLAS_STATUS_ALLOC_FAILED", OutOfMemory),
        ("CUDA failure 2: out of memory ; GPU=0", OutOfMemory),
        ("CUDNN failure 4004: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED", OutOfMemory),
        (
            "BFCArena::AllocateRawInternal Failed to allocate memory for requested buffer of size 9",
            OutOfMemory,
        ),
        ("Available memory of 0 is smaller than requested bytes of 256", OutOfMemory),
        (NO_ROOM_FOR_CUBLAS, OutOfMemory),
        ("CUDA failed with error an illegal memory access was encountered", EngineBroken),
        ("CUDA failed with error the provided PTX was compiled with an unsupported toolchain.", EngineBroken),
        ("parallel_for failed: cudaErrorNoKernelImageForDevice: no kernel image is available", EngineBroken),
        ("parallel_for failed: cudaErrorInvalidDeviceFunction: invalid device function", EngineBroken),
        ("Library libcublas.so.12 is not found or cannot be loaded", EngineBroken),
        ("<|startoftranscript|> token was not found in the prompt", RuntimeError),
    ],
)
def test_an_error_is_known_by_its_message_and_not_tried_again(message, kind):
    runtime = Mock(side_effect=RuntimeError(message))
    with pytest.raises(kind):
        call_on_device(runtime)
    assert runtime.call_count == 1


def test_an_error_of_onnx_runtime_is_told_without_its_cpp_signature():
    with pytest.raises(OutOfMemory, match=r"^CUBLAS failure 3: the resource allocation failed$"):
        call_on_device(Mock(side_effect=RuntimeError(NO_ROOM_FOR_CUBLAS)))


@pytest.mark.parametrize("message", STALE)
def test_the_error_that_running_out_of_memory_leaves_behind_is_never_fatal(message):
    assert call_on_device(Mock(side_effect=[RuntimeError(message), "text"])) == "text"
    with pytest.raises(OutOfMemory):
        call_on_device(Mock(side_effect=RuntimeError(message)))


def test_a_batch_follows_the_free_memory_and_stays_below_the_overflow():
    assert [gpu_batch_size(None, free * 10**9, 580e6) for free in (0, 4, 12, 77)] == [1, 3, 14, 32]
    assert gpu_batch_size(48, 0, 580e6) == 48
    heads, steps = 20, 1500
    assert gpu_batch_size(1000, 10**12, 1) * heads * steps**2 < 2**32 <= 96 * heads * steps**2


def test_a_reduced_batch_is_kept_for_a_day_for_that_model_card_and_setting(tmp_path, monkeypatch):
    def restarted(model="base", **settings):
        engine = SimpleNamespace(device="cuda", inference_batch_size=32)
        restore_batch_size(Settings(home=tmp_path, **settings), model, engine)
        return engine.inference_batch_size

    reduce_batch_size(
        Settings(home=tmp_path), "base", SimpleNamespace(device="cuda", inference_batch_size=32), 20
    )
    assert (restarted(), restarted("small"), restarted(batch_size=32)) == (10, 32, 32)
    with monkeypatch.context() as other:
        other.setenv("CUDA_VISIBLE_DEVICES", "7")
        assert restarted() == 32
    os.utime(next(tmp_path.glob("batch-sizes/*")), (0, 0))
    assert restarted() == 32


@pytest.mark.parametrize("prepare", [prepare_ctranslate2, prepare_onnx_runtime])
@pytest.mark.parametrize(("capability", "cuda", "needed"), [((9, 0), (12, 7), 570), ((8, 9), (11, 8), 525)])
def test_a_driver_that_is_too_old_for_its_card_is_named(prepare, capability, cuda, needed):
    with pytest.raises(GpuUnusable, match=f"driver {needed} or later"):
        prepare(Card(0, "card", capability, 0, "", cuda))


def test_an_older_card_needs_no_driver_that_compiles_ptx(monkeypatch):
    monkeypatch.setattr("ctypes.CDLL", load := Mock())
    prepare_ctranslate2(Card(0, "L4", (8, 9), 0, "", (12, 2)))
    assert [Path(call.args[0]).name for call in load.mock_calls] == ["libcublasLt.so.12", "libcublas.so.12"]


def test_the_installed_ctranslate2_has_the_ptx_that_the_driver_check_assumes():
    libraries = Path(ctranslate2.__file__).parents[1].glob("ctranslate2.libs/libctranslate2*")
    if not (library := next(libraries, None)):
        pytest.skip("only the wheel for Linux is known")
    ptx = {(12, 8): b".version 8.7"}[PTX_CUDA]
    with library.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        assert content.find(ptx) > 0 and content.find(b".target sm_86") > 0
