"""One piece of work that takes a while: how it stands, what it asks, and when it should stop."""

import math
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from app.studio.hosting import Hosting
from app.studio.refusals import explained, for_visitor
from app.studio.sprites import as_url
from app.studio.stopping import checked_by, too_long
from app.studio.workspace import Workspace
from pipelines.errors import InputError
from pipelines.events import Event, Frame, Progress
from pipelines.motion.consent import Question, answering

SILENT_SECONDS = 150.0
"""Without a word from its page. A tab in the background may run its timers only once a minute."""
RELOAD_SECONDS = 20.0
"""For a page that has gone to come back. The owner's has three times as long."""

_LIVE_SIDE = 960
_STRAGGLER_SECONDS = 1.0  # A request may arrive this long after its page has said that it goes.
_SLOWEST_DOWNLOAD = 5e6  # bytes a second
_ESTIMATE_MARGIN = 3


class CancelledError(Exception):
    pass


class _EnoughError(Exception):
    """A preview ends well with the frames that it has."""


class Job:
    """Work that reports events. A preview keeps every frame until it is fetched, and any other job its latest."""

    def __init__(self, owner: Workspace, work: Callable[["Job"], Any], *, preview: bool, watched: bool) -> None:
        self.id = secrets.token_hex(8)
        self.owner, self.preview = owner, preview
        self.state = "waiting"
        self.place = 0
        """How many jobs are ahead of it."""
        self.queued_at = time.monotonic()
        self.first_frame_at = self.stopped_at = self.read_at = math.inf
        self.cut_short = False
        """Set it to have a preview give way at its next frame."""
        self.live: Any = None
        """What the work wants shown while it runs, as JSON data."""
        self._hosting = Hosting.from_environment()
        self._work: Callable[[Job], Any] = work
        self._progress = Progress("Starting")
        self._frames: dict[int, str] = {}
        self._latest: Frame | None = None
        self._count = 0
        self._outcome: dict[str, Any] = {}
        self._why_stopped: str | None = None
        self._question: Question | None = None
        self._agreed = threading.Event()
        # The owner's browser may freeze a tab for hours, and their long render must outlast that.
        self._heard_at = self.queued_at if watched and (self._hosting.public or preview) else math.inf
        self._left_at = self._deadline = math.inf

    @property
    def over(self) -> bool:
        return self.state not in {"waiting", "running"}

    @property
    def cancelled(self) -> bool:
        return self.stopped_at < math.inf

    @property
    def overdue(self) -> bool:
        return time.monotonic() > self._deadline

    def report(self, event: Event) -> None:
        """Raises once the job is cancelled.

        A preview goes on to a frame first. Stopping it earlier would end the worker, and the next would start cold.
        """
        self._check(at_frame=isinstance(event, Frame))
        if isinstance(event, Progress):
            self._progress = event
        elif isinstance(event, Frame):
            if self.cut_short:
                raise _EnoughError
            if self.preview:
                self._frames[self._count] = as_url(event.pixels, side=_LIVE_SIDE)
            else:
                self._latest = event
            self.first_frame_at = min(self.first_frame_at, time.monotonic())
            self._count += 1

    def agree(self, kind: str) -> None:
        """Answer yes to its question, if that is of this kind. To answer no, cancel it."""
        if (question := self._question) and question.kind == kind:
            self._question = None
            self._agreed.set()

    def leave(self) -> None:
        """Its page has been closed, or is being reloaded."""
        self._left_at = time.monotonic()

    def status(self, seen: int) -> dict[str, Any]:
        """How it stands, with the frames that are new to a browser that has `seen` so many."""
        state, count, latest, now = self.state, self._count, self._latest, time.monotonic()
        if self._heard_at < math.inf:
            self._heard_at = now
        if now > self._left_at + _STRAGGLER_SECONDS:
            self._left_at = math.inf
        if state not in {"waiting", "running"}:
            self.read_at = min(self.read_at, now)
        frames = [as_url(latest.pixels, side=_LIVE_SIDE)] if latest and count > seen else []
        for index, frame in self._frames.copy().items():
            if index < seen:
                self._frames.pop(index, None)
            elif index < count:
                frames.append(frame)
        progress = Progress("Waiting in the queue") if state == "waiting" and self.place else self._progress
        shown = {"question": self._question and vars(self._question), "live": self.live, "frames": frames}
        return {"state": state, "place": self.place, "count": count, **shown, **vars(progress), **self._outcome}

    def stop(self, why: str | None = None) -> None:
        """With a reason it fails, and without one it is cancelled. Only the runner calls this and the next two."""
        if not (self.cancelled or self.over):
            self._why_stopped, self.stopped_at = why, time.monotonic()
        if self.state == "waiting":
            self._end_stopped()

    def stop_if_due(self) -> None:
        now = time.monotonic()
        reload_seconds = 0 if self.preview else RELOAD_SECONDS * (1 if self._hosting.public else 3)
        if now > min(self._left_at + reload_seconds, self._heard_at + SILENT_SECONDS):
            self.stop("it was stopped because its page was closed or asleep; start it again")
        elif self.overdue:
            self.stop(too_long(self._hosting.limits.job_seconds))

    def run(self) -> None:
        self._deadline = time.monotonic() + self._hosting.limits.job_seconds
        result = None
        try:
            with answering(self._ask), checked_by(self._check), suppress(_EnoughError):
                self._check(at_frame=True)
                result = self._work(self)
        except Exception as error:  # noqa: BLE001  # `explained` logs it.
            if self.cancelled:
                self._end_stopped()
            else:
                self._end("failed", error=for_visitor(explained(error)))
        else:
            self._end("done", result=result)

    def _check(self, *, at_frame: bool = False) -> None:
        if self.cancelled and (at_frame or not self.preview or self.overdue):
            raise CancelledError

    def _end_stopped(self) -> None:
        self._frames = {}
        if self._why_stopped:
            self._end("failed", error=self._why_stopped)
        else:
            self.read_at = time.monotonic()  # Its visitor knows.
            self._end("cancelled")

    def _end(self, state: str, **outcome: object) -> None:
        self._work, self._latest, self._question = lambda _: None, None, None
        if self.preview:  # Its frames are large, and of no use later.
            self.read_at = time.monotonic()
        self._outcome, self.place, self.state = outcome, 0, state

    def _ask(self, question: Question) -> bool:
        download = question.kind == "download"
        self._hosting.require("downloads" if download else "long_runs", because=question.text)
        self._agreed.clear()
        self._question, self._progress = question, Progress("Waiting for your answer")
        deadline = time.monotonic() + self._hosting.limits.answer_seconds
        while not self._agreed.wait(0.1):
            self._check(at_frame=True)
            if time.monotonic() > deadline:
                raise InputError(f"{question.text}. Nobody answered, so it was not begun; start it again")
        self._deadline += question.amount * (1 / _SLOWEST_DOWNLOAD if download else _ESTIMATE_MARGIN)
        return True
