"""This module opens ONNX graphs for engines that run one inference batch on each core, or on a card."""

import sys
from contextlib import redirect_stdout
from pathlib import Path

import onnxruntime

from stenopool_worker.engines.cuda.runtimes import GpuUnusable

PROVIDERS = {
    "cpu": ("CPUExecutionProvider", {}),
    # By default cuDNN times every algorithm for each new shape, and the arena doubles whenever it grows.
    "cuda": (
        "CUDAExecutionProvider",
        {"cudnn_conv_algo_search": "HEURISTIC", "arena_extend_strategy": "kSameAsRequested"},
    ),
}

# A pool never shrinks. The graphs take turns on the cores, so one pool for all needs less than one for each.
onnxruntime.create_and_register_allocator(
    onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    ),
    onnxruntime.OrtArenaCfg({}),
)


def open_session(
    graph: Path, device: str = "cpu", *, pools_memory: bool = True
) -> onnxruntime.InferenceSession:
    """A pool has one lock, so a graph of many small steps that runs on every core does without it."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = pools_memory
    options.add_session_config_entry("session.use_env_allocators", str(int(pools_memory and device == "cpu")))
    options.enable_mem_pattern = device != "cpu"  # Each length of a window would add a block to the pool.
    onnxruntime.disable_telemetry_events()
    with redirect_stdout(sys.stderr):  # If CUDA fails to start, it prints that and takes the CPU.
        session = onnxruntime.InferenceSession(graph, options, [PROVIDERS[device]])
    session.disable_fallback()  # It would do the same after any error of a run.
    if PROVIDERS[device][0] not in session.get_providers():
        raise GpuUnusable("ONNX Runtime could not start CUDA. Its own message above has the cause.")
    return session
