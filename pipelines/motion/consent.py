"""Asking the user before a download of gigabytes or a run of hours."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal

from pipelines.errors import InputError


@dataclass(frozen=True)
class Question:
    kind: Literal["download", "time"]
    amount: float
    """Bytes or seconds."""
    text: str
    """What is about to happen, as a sentence without its full stop."""


class DeclinedError(InputError):
    """A question was not answered with yes. Nothing has been downloaded or written."""


_answer: ContextVar[Callable[[Question], bool]] = ContextVar("answer", default=lambda _: False)


@contextmanager
def answering(answer: Callable[[Question], bool]) -> Iterator[None]:
    """Put the questions of the jobs that this thread runs in the block to `answer`. Without it, the answer is no."""
    token = _answer.set(answer)
    try:
        yield
    finally:
        _answer.reset(token)


def ask(question: Question) -> None:
    """Return if the user agrees, now or beforehand through `JOSTLE_YES=1`."""
    if os.environ.get("JOSTLE_YES") != "1" and not _answer.get()(question):
        raise DeclinedError(f"{question.text}; to go ahead, answer yes when asked, or set JOSTLE_YES=1")
