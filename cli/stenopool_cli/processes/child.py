"""This module runs a function in a new process, which may be confined to one GPU.

A process uses only one GPU, because CTranslate2 binds each thread's stream to the first GPU that the thread
uses. A child is a new interpreter: CUDA does not survive a fork, and multiprocessing reruns a user's script.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from typing import TypeVar, cast

from stenopool.errors import StenopoolError

T = TypeVar("T")


def start_child(call: Callable[[], object], card: int | None = None) -> "subprocess.Popen[bytes]":
    """Start the call, which must be picklable. The child gets SIGTERM however this process ends."""
    variables = dict(os.environ)
    if card is not None:
        visible = variables.get("CUDA_VISIBLE_DEVICES")
        variables["CUDA_VISIBLE_DEVICES"] = visible.split(",")[card].strip() if visible else str(card)
    # The child has its own session, so Ctrl-C reaches only the parent, which then stops the child cleanly.
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        env=variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )
    assert child.stdin
    pickle.dump(call, child.stdin)
    child.stdin.flush()
    return child


def result_of(child: "subprocess.Popen[bytes]") -> object:
    """Wait for the child, and return what its call returned, or raise the StenopoolError that it raised."""
    assert child.stdout
    with child:
        reply = child.stdout.read()
        child.wait()
    if not reply:
        raise StenopoolError("process_crashed", f"The process ended with status {child.returncode}.")
    result, error = pickle.loads(reply)
    if error:
        raise StenopoolError(*error)
    return result


def call_in_child(call: Callable[[], T], card: int | None = None) -> T:
    return cast(T, result_of(start_child(call, card)))


def _main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not mix with the reply.
    call = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        pickle.dump((call(), None), replies)
    except StenopoolError as error:
        pickle.dump((None, (error.code, error.message)), replies)
    except Exception:
        traceback.print_exc()
        os._exit(1)
    replies.flush()
    os._exit(0)  # A normal exit would wait for the model's threads, or crash while they are still running.


def _end_with_parent() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    _main()
