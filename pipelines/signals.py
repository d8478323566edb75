"""The signals that ask a program to end, and steps that they must not cut in two."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

ENDING = [each for each in signal.Signals if each.name in {"SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"}]
"""Ctrl-C, `kill`, a closed terminal, and Windows' Ctrl-Break: those that this system has."""


@contextmanager
def undisturbed() -> Iterator[None]:
    """Such a signal takes effect after the block. Only the main thread is ever interrupted."""
    with ExitStack() as after:
        if threading.current_thread() is threading.main_thread():
            late = after.enter_context(ExitStack())
            for number in ENDING:
                if signal.getsignal(number) not in {None, signal.SIG_IGN}:  # None is a handler from outside Python.
                    usual = signal.signal(number, lambda caught, _: late.callback(signal.raise_signal, caught))
                    after.callback(signal.signal, number, usual)
        yield
