"""The worker's side of `pipelines.worker`, and the messages that the two exchange.

A request is a pickled job, or `CANCEL`. Each job is answered by any number of items, and then one `DONE` or `ERROR`.
"""

import contextlib
import gc
import importlib
import os
import pickle
import pkgutil
import queue
import threading
import traceback
from enum import Enum, auto
from typing import IO

from pipelines.errors import JostleError

CANCEL = None
_ORPHAN_SECONDS = 2.0  # How long a job may run on without yielding, once the parent is gone.


class Reply(Enum):
    ITEM = auto()
    DONE = auto()
    ERROR = auto()


def send(pipe: IO[bytes], message: object) -> None:
    # Pickled whole first, so that a value that cannot be pickled leaves nothing in the pipe.
    pipe.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    pipe.flush()


class _Job:
    def __init__(self, request: bytes) -> None:
        self._request = request
        self.cancelled = threading.Event()
        self.finished = threading.Event()

    def run(self, replies: IO[bytes]) -> None:
        try:
            target, args = pickle.loads(self._request)  # From our own parent.
            with contextlib.closing(pkgutil.resolve_name(target)(*args)) as items:
                for item in items:
                    send(replies, (Reply.ITEM, item))
                    if self.cancelled.is_set():
                        break
        except Exception as error:  # noqa: BLE001  # Raised again in the parent.
            send(replies, (Reply.ERROR, _portable(error)))
        else:
            send(replies, (Reply.DONE, None))
        finally:
            self.finished.set()


def serve(prepare: str) -> None:
    """Run jobs on this thread until the parent closes the pipe or dies."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Taichi prints from C++ too, so the descriptors themselves must lead nowhere.
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, jobs), daemon=True).start()

    if prepare:
        with contextlib.suppress(Exception):  # The job meets the same failure, and can report it.
            pkgutil.resolve_name(prepare)()
    gc.freeze()  # So that collecting after each job is quick.
    with contextlib.suppress(OSError), replies:  # The parent is gone.
        while job := jobs.get():
            job.run(replies)
            gc.collect()  # A job's arrays are held in cycles, and the collector does not know how large they are.
    gc.unfreeze()  # Taichi saves its kernels only when its own objects are collected.


def start_taichi() -> None:
    from pipelines.kernel_cache import mend

    mend()
    importlib.import_module("pipelines.physics.take")


def _listen(requests: IO[bytes], jobs: queue.SimpleQueue[_Job | None]) -> None:
    job = None
    with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
        while True:
            request = pickle.load(requests)
            if request is not CANCEL:
                job = _Job(request)
                jobs.put(job)
            elif job:
                job.cancelled.set()
    jobs.put(None)
    if job is None or not job.finished.wait(_ORPHAN_SECONDS):
        os._exit(1)


def _portable(error: Exception) -> Exception:
    """The error with its traceback as a note, in a form that the parent can unpickle without importing Taichi."""
    trace = "".join(traceback.format_exception(error))
    if not isinstance(error, JostleError):
        error.add_note(f"In the worker:\n{trace}")
    if not type(error).__module__.startswith("taichi"):
        with contextlib.suppress(Exception):
            copy: Exception = pickle.loads(pickle.dumps(error))
            return copy
    return RuntimeError(f"In the worker:\n{trace}")
