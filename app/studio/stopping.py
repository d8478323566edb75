"""Stopping work that sends no events, as a model does while it runs."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from app.studio.hosting import Hosting
from pipelines.errors import JostleError

_check: ContextVar[Callable[[], None]] = ContextVar("check", default=lambda: None)


def check() -> None:
    """Raise if the work that calls this should stop."""
    _check.get()()


@contextmanager
def checked_by(raise_to_stop: Callable[[], None]) -> Iterator[None]:
    token = _check.set(raise_to_stop)
    try:
        yield
    finally:
        _check.reset(token)


@contextmanager
def in_time() -> Iterator[None]:
    """Give work outside the queue as long as a job has."""
    seconds, began = Hosting.from_environment().limits.job_seconds, time.monotonic()

    def watch_the_clock() -> None:
        if time.monotonic() - began > seconds:
            raise JostleError(too_long(seconds))

    with checked_by(watch_the_clock):
        yield


def too_long(seconds: float) -> str:
    return f"it was stopped after {seconds:g} s, this studio's limit; try it shorter or smaller, or with fewer objects"


@cache
def check_between_layers() -> None:
    """Of every torch model in this process."""
    from torch.nn.modules.module import register_module_forward_pre_hook

    register_module_forward_pre_hook(lambda *_: check())
