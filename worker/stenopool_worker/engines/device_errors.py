"""This module turns the errors of CTranslate2 and ONNX Runtime into the engines' own.

Both libraries raise generic types, so the errors are told apart by their messages.
"""

import re
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from stenopool.errors import StenopoolError
from stenopool_worker.engines.interface import EngineBroken, OutOfMemory

P = ParamSpec("P")
T = TypeVar("T")

# CTranslate2 leaves a failed allocation as CUDA's last error. Thrust finds it in the next call, and clears it
# by raising one of these. The device cannot really be invalid, since a process only ever uses its first.
_STALE = re.compile("cudaErrorInvalidDevice:|cudaErrorMemoryAllocation")
# Each of a GPU's threads may leave one such error behind.
_STALE_RETRIES = 3
_OUT_OF_MEMORY = re.compile(
    "out of memory|ALLOC(ATION)?_FAILED|allocation failed|Failed to allocate memory|"
    "smaller than requested bytes|bad_alloc"
)
_CPP_PLACE = re.compile(r"^.*\[with .*\] | ; GPU=.*")  # ONNX Runtime buries the cause between these.
_DEVICE_FAULT = re.compile("cuda|cublas|cudnn", re.IGNORECASE)


def call_on_device(function: Callable[P, T], *arguments: P.args, **keywords: P.kwargs) -> T:
    """Call a runtime, and call it again if it only reports what an earlier call left behind."""
    for _ in range(1 + _STALE_RETRIES):
        try:
            return function(*arguments, **keywords)
        except (StenopoolError, OutOfMemory, EngineBroken):
            raise
        except Exception as error:
            message, cause = str(error), _CPP_PLACE.sub("", str(error))
            if _STALE.search(message):
                continue
            if _OUT_OF_MEMORY.search(message):
                raise OutOfMemory(cause) from error
            if _DEVICE_FAULT.search(message):
                raise EngineBroken(cause) from error
            raise
    raise OutOfMemory(cause)
