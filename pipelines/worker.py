"""Run generators in the one long-lived process that owns Taichi.

Taichi must stay on one thread and holds the GIL while a kernel runs, so it cannot share the studio's process. The
worker is a plain subprocess: `multiprocessing` would run the top level of the user's script again.
"""

import atexit
import contextlib
import pickle
import subprocess
import sys
import threading
from collections.abc import Generator
from pathlib import Path
from typing import IO, Any, cast

from pipelines.errors import JostleError
from pipelines.worker_loop import CANCEL, Reply, send

_CANCEL_SECONDS = 0.7  # A job that has not yielded by then is ended with its process.
_EXIT_SECONDS = 20.0  # Taichi saves its compiled kernels on the way out.
_BOOTSTRAP = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); "  # Ctrl-C is for the parent to act on.
    "sys.path[:] = sys.argv[1:]; from pipelines.worker_loop import serve; serve()"
)


class _Worker:
    def __init__(self) -> None:
        search_path = [str(Path(entry).absolute()) for entry in [*sys.path, str(Path(__file__).parents[1])]]
        self._process = subprocess.Popen(  # This interpreter, running the constant above.
            [sys.executable, "-c", _BOOTSTRAP, *search_path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._requests = cast("IO[bytes]", self._process.stdin)
        self._replies = cast("IO[bytes]", self._process.stdout)
        self._used = False

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def run(self, job: bytes) -> Generator[Any, None, None]:
        self._used = True
        try:
            send(self._requests, job)
            reply, value = pickle.load(self._replies)  # From our own child.
            while reply is Reply.ITEM:
                yield value
                reply, value = pickle.load(self._replies)
        except GeneratorExit:
            self._cancel()
            raise
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            self.kill()
            raise JostleError(
                f"the simulator stopped unexpectedly (exit status {self._process.returncode}), perhaps for want of "
                "memory; try again, or with a smaller size"
            ) from error
        except BaseException:
            self.kill()  # The interruption may have left half a message in the pipe.
            raise
        if reply is Reply.ERROR:
            raise value

    def _cancel(self) -> None:
        deadline = threading.Timer(_CANCEL_SECONDS, self.end_process)
        deadline.start()
        try:
            send(self._requests, CANCEL)
            while pickle.load(self._replies)[0] is Reply.ITEM:
                pass
        except (OSError, EOFError, pickle.UnpicklingError):
            self.kill()
        finally:
            deadline.cancel()
            deadline.join()

    def end_process(self) -> None:
        self._process.kill()
        self._process.wait()

    def kill(self) -> None:
        self.end_process()
        self._close_pipes()

    def stop(self) -> None:
        if self._used:
            self._close_pipes()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_EXIT_SECONDS)
        self.kill()

    def _close_pipes(self) -> None:
        with contextlib.suppress(OSError):  # Closing flushes, and the other end may be gone.
            self._requests.close()
        self._replies.close()


_worker: _Worker | None = None
_launch_lock = threading.Lock()
_job_lock = threading.Lock()


def _running_worker() -> _Worker:
    global _worker  # noqa: PLW0603  # One per process, by design.
    with _launch_lock:
        if _worker is None or not _worker.alive:
            if _worker is not None:
                _worker.kill()
            _worker = _Worker()
        return _worker


def start() -> None:
    """Launch the worker, if it is not running, and return at once. Taichi starts up while the caller works on."""
    _running_worker()


def stream(target: str, *args: object) -> Generator[Any, None, None]:
    """Yield the items of the generator `"package.module:function"`, called with `args` in the worker.

    The worker runs about one item ahead. Its exceptions are raised here. Closing this generator cancels the job, and
    until it is exhausted or closed, other jobs wait.
    """
    job = pickle.dumps((target, args), pickle.HIGHEST_PROTOCOL)
    with _job_lock:
        yield from _running_worker().run(job)


def interrupt() -> None:
    """From another thread, end the running job with its process. A long stage yields nothing to cancel it at."""
    if _job_lock.locked() and _worker is not None:
        _worker.end_process()


@atexit.register
def stop() -> None:
    """End the worker. The next job starts a new one."""
    with _launch_lock:
        if _worker is not None:
            _worker.stop()
