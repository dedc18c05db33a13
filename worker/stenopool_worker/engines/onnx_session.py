"""This module opens ONNX graphs for engines that run one inference batch on each core, or on a GPU."""

import sys
from contextlib import redirect_stdout
from pathlib import Path

import onnxruntime
from onnxruntime import OrtAllocatorType, OrtArenaCfg, OrtMemoryInfo, OrtMemType

from stenopool_worker.engines.cuda.runtimes import GpuUnusable

_EFFICIENT_OR_PLAIN_ATTENTION = 2 | 16
_CUDA_OPTIONS = {
    "arena_extend_strategy": "kSameAsRequested",  # By default the arena doubles whenever it grows.
    "sdpa_kernel": _EFFICIENT_OR_PLAIN_ATTENTION,  # cuDNN's kernel builds a plan for each new shape.
    "use_tf32": 0,  # TF32 would round the samples to ten bits, whose noise covers the quiet bands.
}
_ONLY_ERRORS = 3
PROVIDERS = {"cpu": ("CPUExecutionProvider", {}), "cuda": ("CUDAExecutionProvider", _CUDA_OPTIONS)}

# A memory pool never shrinks. The graphs take turns on the cores, so one shared pool needs the least memory.
_POOL = OrtMemoryInfo("Cpu", OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, OrtMemType.DEFAULT)
onnxruntime.create_and_register_allocator(_POOL, OrtArenaCfg({}))


def open_session(
    graph: Path | bytes, device: str = "cpu", *, pools_memory: bool = True, weights_folder: Path | None = None
) -> onnxruntime.InferenceSession:
    """Open a graph. Turn `pools_memory` off for small steps on every core, since the pool has one lock."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = _ONLY_ERRORS  # On a GPU it would warn that shapes are computed on the CPU.
    options.enable_cpu_mem_arena = pools_memory
    options.add_session_config_entry("session.use_env_allocators", str(int(pools_memory and device == "cpu")))
    options.enable_mem_pattern = False  # Each shape of the input would add a block to the pool.
    if weights_folder:
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", str(weights_folder)
        )
    onnxruntime.disable_telemetry_events()
    with redirect_stdout(sys.stderr):  # If CUDA fails to start, ONNX Runtime prints why and takes the CPU.
        session = onnxruntime.InferenceSession(graph, options, [PROVIDERS[device]])
    session.disable_fallback()  # ONNX Runtime would also take the CPU after any failed run.
    if PROVIDERS[device][0] not in session.get_providers():
        raise GpuUnusable("ONNX Runtime could not start CUDA. Its own message above has the cause.")
    return session
