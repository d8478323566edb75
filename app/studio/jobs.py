"""The queue: one job at a time, in a fair order, with a watch on each and on the disk."""

import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from app.studio import disk, memory
from app.studio.hosting import Hosting
from app.studio.job import Job
from app.studio.refusals import BusyError, FullError
from app.studio.workspace import Workspace
from pipelines import worker
from pipelines.errors import InputError

PREVIEW_SECONDS = 4.0
"""That a preview goes on from its first frame, if another visitor waits."""
SWEEP_SECONDS = 60.0
TRIM_SECONDS = 5.0

_TICK_SECONDS = 0.1
_PATIENCE_SECONDS = 0.3  # for a cancelled job to stop by itself
_MEASURE_SECONDS = 2.0
_READ_SECONDS = 600  # that an outcome is kept once it has been read, since an answer can go astray
_READ_JOBS = 16  # of each visitor


class Runner:
    def __init__(self) -> None:
        hosting = Hosting.from_environment()
        _ = hosting.limits, hosting.backbones  # A wrong setting stops the server, and not each request.
        memory.share_arenas()
        self._jobs: dict[str, Job] = {}
        self._waiting: list[Job] = []
        self._running: Job | None = None
        self._round_began = math.inf
        """The previews that were queued before this go ahead of the next other job."""
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._threads = [
            threading.Thread(target=self._work, name="job", daemon=True),
            threading.Thread(target=self._repeat, args=[self._watch, _TICK_SECONDS], daemon=True),
            threading.Thread(target=self._repeat, args=[self._measure, _MEASURE_SECONDS], daemon=True),
            threading.Thread(target=self._repeat, args=[memory.give_back, TRIM_SECONDS], daemon=True),
            threading.Thread(target=self._repeat, args=[self._sweep, SWEEP_SECONDS], daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    def start(
        self, owner: Workspace, work: Callable[[Job], Any], *, preview: bool = False, watched: bool = False
    ) -> str:
        """Queue a job and return its id, or raise if there is no room. It takes the place of the visitor's preview.

        A job that a page has `watched` ends once nothing asks for its status any more.
        """
        if not preview:
            owner.require_room()
        job = Job(owner, work, preview=preview, watched=watched)
        with self._changed:
            self._require_place(job)
            for old in [each for each in self._jobs.values() if each.preview and each.owner == owner]:
                if preview and old.state == "waiting":
                    job.queued_at = old.queued_at
                old.stop()
            self._jobs[job.id] = job
            self._waiting.append(job)
            self._forget_read()
            self._arrange()
        return job.id

    def job(self, owner: Workspace, name: str) -> Job:
        job = self._jobs.get(name)
        if job is None or job.owner != owner:
            raise InputError("that job is no longer known; start it again")
        return job

    def cancel(self, job: Job) -> None:
        with self._changed:
            job.stop()
            self._arrange()

    def close(self) -> None:
        with self._changed:
            self._closed.set()
            for job in self._jobs.values():
                job.stop()
            self._arrange()
            if self._running:
                worker.interrupt()
        for thread in self._threads:
            thread.join()

    def _require_place(self, job: Job) -> None:
        limits = Hosting.from_environment().limits
        alike = [each for each in self._jobs.values() if each.preview == job.preview and not each.over]
        own = [each for each in alike if each.owner == job.owner and (job.preview or not each.cancelled)]
        if self._closed.is_set():
            raise BusyError("the studio is stopping; try again once it is back")
        if len(own) >= limits.visitor_jobs and not job.preview:
            raise BusyError(
                f"you have {len(own)} in the queue already, which is this studio's limit; "
                "wait for a job to end, or cancel one"
            )
        if len(alike) - job.preview * len(own) >= limits.queue:
            raise BusyError(f"the queue is full, with {len(alike)} in it; try again in a minute")

    def _arrange(self) -> None:
        """Rounds of previews take turns with single other jobs, and each kind goes in the order of its arrival."""
        waiting = sorted((job for job in self._waiting if not job.over), key=lambda job: job.queued_at)
        previews, others = [job for job in waiting if job.preview], [job for job in waiting if not job.preview]
        due = sum(job.queued_at <= self._round_began for job in previews)
        self._waiting = [*previews[:due], *others[:1], *previews[due:], *others[1:]]
        for place, job in enumerate(self._waiting, bool(self._running)):
            job.place = place
        self._changed.notify()

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closed.is_set())
                if not self._waiting:
                    return
                job = self._running = self._waiting.pop(0)
                job.state, job.place = "running", 0
                self._round_began = min(self._round_began, time.monotonic()) if job.preview else math.inf
                self._arrange()
            job.run()
            with self._changed:  # So no job begins while the one before is being interrupted.
                self._running = None
                self._arrange()

    def _repeat(self, chore: Callable[[], None], seconds: float) -> None:
        while not self._closed.wait(seconds):
            try:
                chore()
            except Exception:
                logging.getLogger(__name__).exception("The queue's upkeep failed")

    def _watch(self) -> None:
        with self._changed:
            for each in filter(None, [*self._waiting, self._running]):
                each.stop_if_due()
            self._arrange()
            if (job := self._running) is None or job.over:
                return
            now = time.monotonic()
            if job.preview and now > job.first_frame_at + PREVIEW_SECONDS:
                job.cut_short |= any(other.owner != job.owner for other in self._waiting)
            if now > job.stopped_at + _PATIENCE_SECONDS and (job.overdue or not job.preview):
                worker.interrupt()  # It still waits for the worker, as it does during a long stage.

    def _measure(self) -> None:
        if (job := self._running) and not job.preview:
            try:
                job.owner.require_room()
            except FullError as error:
                with self._changed:
                    job.stop(str(error))

    def _sweep(self) -> None:
        with self._changed:
            self._forget_read()
            jobs = list(self._jobs.values())
        disk.sweep(busy=frozenset(job.owner.folder for job in jobs if not job.over))
        for job in jobs:
            if job.over and not job.owner.folder.exists():
                with self._changed:
                    self._jobs.pop(job.id, None)

    def _forget_read(self) -> None:
        """An outcome that its visitor has not read lasts as long as their files."""
        newer, now = Counter[Workspace](), time.monotonic()
        for job in reversed(list(self._jobs.values())):
            if job.over and job.read_at < math.inf:
                newer[job.owner] += 1
                if newer[job.owner] > _READ_JOBS or now > job.read_at + _READ_SECONDS:
                    del self._jobs[job.id]
