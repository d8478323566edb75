"""One API call: a job in the studio's queue, in a workspace that lasts as long as the call."""

import inspect
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.context import LocalContext

from app.studio.jobs import Job, Runner
from app.studio.workspace import Workspace, for_visitor
from pipelines.errors import JostleError
from pipelines.motion.consent import answering

Work = Callable[[Job], Any]
"""Gives a tuple of files, or JSON data."""

_POLL_SECONDS = 0.05


def as_listener(prepare: Callable[..., Work], runner: Runner, keep: Callable[[Path], object]) -> Callable[..., Any]:
    """A Gradio listener with `prepare`'s arguments but the first, a workspace.

    `prepare` refuses bad input at once, and its work waits its turn. `keep` puts a file where the caller can fetch it.
    """

    @wraps(prepare)
    def listener(*arguments: object) -> Any:
        try:
            return _call(lambda visitor: prepare(visitor, *arguments), runner, keep)
        except JostleError as error:
            raise gr.Error(for_visitor(error), print_exception=False) from error

    listener.__signature__ = inspect.Signature(list(inspect.signature(prepare).parameters.values())[1:])  # type: ignore[attr-defined]
    return listener


def _call(prepare: Callable[[Workspace], Work], runner: Runner, keep: Callable[[Path], object]) -> Any:
    visitor = Workspace.resume("")
    try:
        work = prepare(visitor)

        def unattended(job: Job) -> Any:
            with answering(lambda _: False):  # Every other job would wait for an answer that cannot come.
                return work(job)

        outcome = _watch(runner.job(visitor, runner.start(visitor, unattended)), runner)
        return tuple(map(keep, outcome)) if isinstance(outcome, tuple) else outcome
    finally:
        shutil.rmtree(visitor.folder, ignore_errors=True)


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
        raise JostleError(status.get("error") or "the job was cancelled")
    return status["result"]


def _news(status: dict[str, Any]) -> tuple[tuple[int, int | None], str]:
    if ahead := status.get("place"):
        return (0, None), f"Waiting: {ahead} ahead"
    return (status["done"], status["total"]), status["stage"]


def _caller_has_gone() -> bool:
    """Gradio tells a running function of neither a cancel nor a lost connection, but its queue knows of both."""
    with suppress(KeyError):
        if (page := LocalContext.blocks.get()) and (event := LocalContext.event_id.get()):
            return not page._queue.event_ids_to_events[event].alive
    return True
