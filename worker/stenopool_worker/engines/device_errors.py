"""This module turns the errors of CTranslate2 and ONNX Runtime into the engines' own."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from stenopool_worker.engines.interface import EngineBroken, OutOfMemory

_OUT_OF_MEMORY = re.compile("out of memory|ALLOC_FAILED|Failed to allocate memory")
_DEVICE_FAULT = re.compile("cuda|cublas|cudnn", re.IGNORECASE)


@contextmanager
def device_errors() -> Iterator[None]:
    """Tell the errors apart by their messages, since their types say nothing."""
    try:
        yield
    except Exception as error:
        if _OUT_OF_MEMORY.search(str(error)):
            raise OutOfMemory(str(error)) from error
        if _DEVICE_FAULT.search(str(error)):
            raise EngineBroken(str(error)) from error
        raise
