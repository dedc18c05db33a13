"""This module calls the CUDA driver, which numbers cards as the runtimes do, unlike nvidia-smi."""

import ctypes
import sys
import weakref
from collections.abc import Sequence
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass
from functools import cache

from stenopool_worker.engines.interface import EngineBroken, OutOfMemory

_OUT_OF_MEMORY, _NO_DEVICE = 2, 100  # These are values of CUresult.
_CAPABILITY_ATTRIBUTES = 75, 76


@dataclass(frozen=True)
class Card:
    number: int
    name: str
    capability: tuple[int, ...]  # The compute capability, such as (9, 0) for an H100.
    memory_bytes: int
    bus_id: str
    driver_cuda: tuple[int, int]  # The latest version of CUDA that the driver supports.


def list_cards() -> list[Card]:
    """Return the cards that this process may use. A machine with no driver has none."""
    try:
        status = _library().cuInit(0)
    except OSError:
        return []
    if status == _NO_DEVICE:
        return []
    _check(status, "cuInit")
    count = c_int()
    _call("cuDeviceGetCount", byref(count))
    return list(map(_card, range(count.value)))


def free_bytes() -> int:
    """Return the free memory of the first card, which is the only one that a process uses."""
    free, total = c_size_t(), c_size_t()
    _call_in_context("cuMemGetInfo_v2", byref(free), byref(total))
    return free.value


class DeviceBuffer:
    """A buffer concatenates pieces of GPU memory of one size, and is freed when it is garbage collected."""

    def __init__(self, addresses: Sequence[int], size: int) -> None:
        start = c_uint64()
        _call_in_context("cuMemAlloc_v2", byref(start), c_size_t(size * len(addresses)))
        self.address = start.value
        weakref.finalize(self, _call_in_context, "cuMemFree_v2", start).atexit = False
        for number, source in enumerate(addresses):
            _call("cuMemcpyDtoD_v2", c_uint64(self.address + number * size), c_uint64(source), c_size_t(size))
        _call("cuStreamSynchronize", None)  # The runtimes read the buffer on streams of their own.


def _card(number: int) -> Card:
    device, major, minor, version, memory = c_int(), c_int(), c_int(), c_int(), c_size_t()
    name, bus_id = ctypes.create_string_buffer(256), ctypes.create_string_buffer(32)
    _call("cuDeviceGet", byref(device), number)
    _call("cuDeviceGetName", name, len(name), device)
    _call("cuDeviceGetPCIBusId", bus_id, len(bus_id), device)
    _call("cuDeviceTotalMem_v2", byref(memory), device)
    for value, attribute in zip((major, minor), _CAPABILITY_ATTRIBUTES, strict=True):
        _call("cuDeviceGetAttribute", byref(value), attribute, device)
    _call("cuDriverGetVersion", byref(version))
    cuda = version.value // 1000, version.value % 1000 // 10
    capability = major.value, minor.value
    return Card(number, name.value.decode(), capability, memory.value, bus_id.value.decode(), cuda)


@cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")


@cache
def _context() -> c_void_p:
    """Return the first card's primary context, which the runtimes use too."""
    context = c_void_p()
    _call("cuInit", 0)
    _call("cuDevicePrimaryCtxRetain", byref(context), 0)
    return context


def _call_in_context(name: str, *arguments: object) -> None:
    _call("cuCtxSetCurrent", _context())  # Each thread has a current context of its own.
    _call(name, *arguments)


def _call(name: str, *arguments: object) -> None:
    _check(getattr(_library(), name)(*arguments), name)


def _check(status: int, name: str) -> None:
    if status:
        text = ctypes.c_char_p()
        _library().cuGetErrorString(status, byref(text))
        message = f"CUDA's {name} failed with error {status}: {(text.value or b'unknown').decode()}."
        raise (OutOfMemory if status == _OUT_OF_MEMORY else EngineBroken)(message)
