"""Work that takes a while: one at a time, watched by polling, and cancelled within a second."""

import logging
import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from app.studio.sprites import as_url
from app.studio.workspace import Workspace, for_visitor
from pipelines import worker
from pipelines.errors import InputError, JostleError
from pipelines.events import Event, Frame, Progress
from pipelines.motion.consent import Question, answering

_LIVE_SIDE = 960
_PATIENCE_SECONDS = 0.4  # for a cancelled job to stop by itself
_ANSWER_SECONDS = 600  # for the visitor to answer a question, while every other job waits
_REMEMBERED = 16

_on_this_thread = threading.local()


class CancelledError(Exception):
    pass


class Job:
    """Work that reports events. A preview keeps all its frames for the browser, and any other job its latest."""

    def __init__(self, owner: Workspace, work: Callable[["Job"], Any], *, preview: bool) -> None:
        self.id = secrets.token_hex(8)
        self.owner, self.preview = owner, preview
        self.state = "waiting"
        self.cancelled = False
        self.live: Any = None
        """What the work wants shown while it runs, as JSON data."""
        self._work = work
        self._progress = Progress("Waiting for the simulator")
        self._frames: list[str] = []
        self._latest: Frame | None = None
        self._count = 0
        self._outcome: dict[str, Any] = {}
        self._question: Question | None = None
        self._agreed = threading.Event()

    @property
    def over(self) -> bool:
        return self.state not in {"waiting", "running"}

    def report(self, event: Event) -> None:
        """Raises once the job is cancelled.

        A preview goes on to a frame first. Stopping it earlier would end the worker, and the next would start cold.
        """
        if self.cancelled and (isinstance(event, Frame) or not self.preview):
            raise CancelledError
        if isinstance(event, Progress):
            self._progress = event
        elif isinstance(event, Frame):
            if self.preview:
                self._frames.append(as_url(event.pixels, side=_LIVE_SIDE))
            else:
                self._latest = event
            self._count += 1

    def agree(self, kind: str) -> None:
        """Answer yes to its question, if that is of this kind. To answer no, cancel it."""
        if (question := self._question) and question.kind == kind:
            self._question = None
            self._agreed.set()

    def status(self, seen: int) -> dict[str, Any]:
        """How it stands, with the frames that are new to a browser that has `seen` so many."""
        state, count, latest = self.state, self._count, self._latest
        if state == "waiting" and self.cancelled:
            state = "cancelled"
        frames = [as_url(latest.pixels, side=_LIVE_SIDE)] if latest and count > seen else self._frames[seen:count]
        shown = {"question": self._question and vars(self._question), "live": self.live}
        return {"state": state, "count": count, "frames": frames, **shown, **vars(self._progress), **self._outcome}

    def run(self) -> None:
        self.state = "running"
        _on_this_thread.job = self
        try:
            if self.cancelled:
                raise CancelledError
            self._progress = Progress("Starting")
            with answering(self._ask):
                self._outcome, state = {"result": self._work(self)}, "done"
        except Exception as error:
            if not (self.cancelled or isinstance(error, JostleError)):
                logging.getLogger(__name__).exception("A job failed")
                error = JostleError("something went wrong; the studio's terminal has the details")
            self._outcome, state = {"error": for_visitor(error)}, "cancelled" if self.cancelled else "failed"
        self._latest, self._question, self.state = None, None, state

    def _ask(self, question: Question) -> bool:
        self._agreed.clear()
        self._question, self._progress = question, Progress("Waiting for your answer")
        deadline = time.monotonic() + _ANSWER_SECONDS
        while not self._agreed.wait(_PATIENCE_SECONDS / 4):
            if self.cancelled:
                raise CancelledError
            if time.monotonic() > deadline:
                raise InputError(f"{question.text}. Nobody answered, so it was not begun; start it again")
        return True


class Runner:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "job")
        self._jobs: dict[str, Job] = {}
        self._lock = threading.Lock()

    def start(self, owner: Workspace, work: Callable[[Job], Any], *, preview: bool = False) -> str:
        """Queue a job and return its id. It takes the place of the visitor's preview."""
        job = Job(owner, work, preview=preview)
        with self._lock:
            for old in [other for other in self._jobs.values() if other.over][:-_REMEMBERED]:
                del self._jobs[old.id]
            for other in self._jobs.values():
                other.cancelled |= other.preview and other.owner == owner
            self._jobs[job.id] = job
        self._thread.submit(self._run, job)
        return job.id

    def job(self, owner: Workspace, name: str) -> Job:
        job = self._jobs.get(name)
        if job is None or job.owner != owner:
            raise InputError("that job is no longer known; start it again")
        return job

    def cancel(self, job: Job) -> None:
        job.cancelled = True
        if not job.preview:
            threading.Timer(_PATIENCE_SECONDS, self._interrupt, [job]).start()

    def close(self) -> None:
        for job in list(self._jobs.values()):
            job.cancelled = True
            self._interrupt(job)
        self._thread.shutdown()

    def _run(self, job: Job) -> None:
        with self._lock:  # No job begins while the one before is being interrupted.
            pass
        job.run()

    def _interrupt(self, job: Job) -> None:
        """End the worker if the job still waits for it, as it does during a long stage."""
        with self._lock:
            if job.state == "running":
                worker.interrupt()


def stop_models_when_cancelled() -> None:
    """Have torch check between layers whether its thread's job is cancelled: a model sends no events as it runs."""
    from torch.nn.modules.module import register_module_forward_pre_hook

    def check(*_: object) -> None:
        job = getattr(_on_this_thread, "job", None)
        if job and job.cancelled and not job.preview:
            raise CancelledError

    register_module_forward_pre_hook(check)
