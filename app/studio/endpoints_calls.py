"""One API call: a job in the studio's queue, in a workspace that lasts as long as the call."""

import inspect
import sys
import threading
import time
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.context import LocalContext
from gradio.server_messages import ProcessCompletedMessage

from app.studio import disk
from app.studio.job import Job
from app.studio.jobs import Runner
from app.studio.refusals import explained, for_visitor
from app.studio.workspace import Workspace
from pipelines.errors import JostleError
from pipelines.motion.consent import answering

Work = Callable[[Job], Any]
"""Gives a tuple of files, or JSON data."""

_CANCELLED = "the job was cancelled"
_POLL_SECONDS = 0.05
_PREPARING = threading.Semaphore(2)  # Checking a call may decode a large picture.


def as_listener(prepare: Callable[..., Work], runner: Runner, keep: Callable[[Path], object]) -> Callable[..., Any]:
    """A Gradio listener with `prepare`'s arguments but the first, a workspace.

    `prepare` refuses bad input at once, and its work waits its turn. `keep` puts a file where the caller can fetch it.
    """

    @wraps(prepare)
    def listener(*arguments: object) -> Any:
        try:
            return _call(lambda visitor: prepare(visitor, *arguments), runner, keep)
        except Exception as error:
            raise gr.Error(for_visitor(explained(error)), print_exception=False) from error

    listener.__signature__ = inspect.Signature(list(inspect.signature(prepare).parameters.values())[1:])  # type: ignore[attr-defined]
    return listener


def _call(prepare: Callable[[Workspace], Work], runner: Runner, keep: Callable[[Path], object]) -> Any:
    visitor = Workspace.resume("")
    try:
        with _PREPARING:
            work = prepare(visitor)

        def unattended(job: Job) -> Any:
            with answering(lambda _: False):  # Every other job would wait for an answer that cannot come.
                return work(job)

        outcome = _watch(runner.job(visitor, runner.start(visitor, unattended)), runner)
        return tuple(map(keep, outcome)) if isinstance(outcome, tuple) else outcome
    finally:
        disk.forget(visitor.folder)


def _watch(job: Job, runner: Runner) -> Any:
    """Show the job's progress until it is over, and cancel it if the caller has gone."""
    progress, shown = gr.Progress(), None
    while (status := job.status(sys.maxsize))["state"] in {"waiting", "running"}:
        if not job.cancelled and _caller_has_gone():
            runner.cancel(job)
        if shown != (shown := _news(status)):
            progress(shown[0], desc=shown[1])
        time.sleep(_POLL_SECONDS)
    if status["state"] != "done":
        raise JostleError(status.get("error") or _CANCELLED)
    return status["result"]


def _news(status: dict[str, Any]) -> tuple[tuple[int, int | None], str]:
    if ahead := status["place"]:
        return (0, None), f"Waiting: {ahead} ahead"
    return (status["done"], status["total"]), status["stage"]


def _caller_has_gone() -> bool:
    """Gradio does not tell a running function of a lost connection, but its queue knows."""
    page, name = LocalContext.blocks.get(), LocalContext.event_id.get()
    event = page._queue.event_ids_to_events.get(name) if page and name else None
    return event is None or not event.alive


def cancel_call(page: gr.Blocks, session: str | None, name: str | None) -> None:
    """Gradio's own way drops all of a client's calls to an endpoint, and leaves it waiting for the others for ever."""
    event = page._queue.event_ids_to_events.get(name or "")
    if event and event.session_hash == session:
        page._queue.send_message(event, ProcessCompletedMessage(output={"error": _CANCELLED}, success=False))
        event.alive = False
