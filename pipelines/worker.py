"""Run generators in another process. The module's own functions use the one long-lived process that owns Taichi.

Taichi must stay on one thread and holds the GIL while a kernel runs, so it cannot share the studio's process. A
worker is a plain subprocess: `multiprocessing` would run the top level of the user's script again.
"""

import atexit
import contextlib
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Generator, Mapping
from functools import partial
from pathlib import Path
from typing import IO, Any, cast

from pipelines.errors import JostleError
from pipelines.worker_loop import CANCEL, Reply, send

_CANCEL_SECONDS = 0.7  # A job that has not yielded by then is ended with its process.
_EXIT_SECONDS = 20.0  # Taichi saves its compiled kernels on the way out.
_BOOTSTRAP = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); "  # Ctrl-C is for the parent to act on.
    "sys.path[:] = sys.argv[2:]; from pipelines.worker_loop import serve; serve(sys.argv[1])"
)


class _Process:
    def __init__(self, died: str, prepare: str, environment: Mapping[str, str] | None) -> None:
        self._died = died
        search_path = [str(Path(entry).absolute()) for entry in [*sys.path, str(Path(__file__).parents[1])]]
        self._process = subprocess.Popen(  # This interpreter, running the constant above.
            [sys.executable, "-P", "-c", _BOOTSTRAP, prepare, *search_path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment and {**os.environ, **environment},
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
            raise JostleError(self._died.format(status=self._process.returncode)) from error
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


class Worker:
    """A process that runs one generator at a time, and is replaced if it dies. It ends when this process does."""

    def __init__(self, *, died: str, prepare: str = "", environment: Mapping[str, str] | None = None) -> None:
        """`died` is the message for its death, with a `{status}`. It calls `prepare`, a "module:function", first."""
        self._launch = partial(_Process, died, prepare, environment)
        self._process: _Process | None = None
        self._launch_lock, self._job_lock = threading.Lock(), threading.Lock()
        self._retired = False

    def start(self) -> None:
        """Launch the process, if it is not running, and return at once."""
        self._running()

    def stream(self, target: str, *args: object) -> Generator[Any, None, None]:
        """Yield the items of the generator `"package.module:function"`, called with `args` in the worker.

        The worker runs about one item ahead. Its exceptions are raised here. Closing this generator cancels the job,
        and until it is exhausted or closed, other jobs wait.
        """
        job = pickle.dumps((target, args), pickle.HIGHEST_PROTOCOL)
        with self._job_lock:
            yield from self._running().run(job)

    def interrupt(self) -> None:
        """From another thread, end the running job with its process. A long stage yields nothing to cancel it at."""
        if self._job_lock.locked() and self._process is not None:
            self._process.end_process()

    def retire(self) -> None:
        """From another thread, end the running job and refuse further ones."""
        with self._launch_lock:
            self._retired = True
        self.interrupt()

    def stop(self) -> None:
        """End the process. The next job starts a new one."""
        with self._launch_lock:
            if self._process is not None:
                self._process.stop()

    def _running(self) -> _Process:
        with self._launch_lock:
            if self._retired:
                raise JostleError("the work was stopped")
            if self._process is None or not self._process.alive:
                if self._process is not None:
                    self._process.kill()
                self._process = self._launch()
            return self._process


_simulator = Worker(
    died="the simulator stopped unexpectedly (exit status {status}), perhaps for want of memory; try again, or with a "
    "smaller size",
    prepare="pipelines.worker_loop:start_taichi",  # While the caller works on.
)
start, stream, interrupt, stop = _simulator.start, _simulator.stream, _simulator.interrupt, _simulator.stop
atexit.register(stop)
