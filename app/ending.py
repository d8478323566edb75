"""How a command ends when something stops it: in one line, with an exit status, and with no traceback."""

import _thread
import io
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import typer

from pipelines.errors import InputError, JostleError
from pipelines.signals import ENDING

_PATIENCE_SECONDS = 10
"""For cleaning up after a signal. What is left by then, the next job clears away."""


def in_words(error: BaseException) -> str | None:
    """None for a failure that is a bug in Jostle."""
    if isinstance(error, JostleError):
        return str(error)
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":  # The second is torch's.
        return "there is not enough memory; close other programs, or try a smaller size"
    if isinstance(error, BrokenPipeError):
        return "the program that was reading this command's output has closed it"
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{error.strerror or error}; check the disk's space and access"
    return None


@contextmanager
def failures_as_messages() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        words = in_words(error)
        if words is None or _stop.number:
            raise
        _say(f"Error: {words}")
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from error


@contextmanager
def whole_process() -> Iterator[None]:
    """Around a program's main function. From here on, each signal to end unwinds it as Ctrl-C does, but only once."""
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # A pipe on Windows cannot spell most file names.
    for number in ENDING:
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, _stop.catch)
    sys.unraisablehook = _stop.repeat_if_lost
    try:
        yield
    except BaseException as error:
        # A library that is interrupted may raise anything. The studio takes Ctrl-C as its usual end.
        if not _stop.number or (isinstance(error, SystemExit) and not error.code):
            raise
        raise SystemExit(_stop.announce()) from None
    finally:
        _stop.armed = False
        for stream in filter(None, [sys.stdout, sys.stderr]):
            try:
                stream.flush()
            except OSError:  # Python would try again on its way out, and complain.
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class _Stop:
    def __init__(self) -> None:
        self.number = 0
        """Of the first signal."""
        self.armed = True
        self._announced = False

    def catch(self, number: int, _frame: object) -> None:
        if not self.number:
            self.number = number
            _later(_PATIENCE_SECONDS, lambda: os._exit(self.announce()))
        if self.armed:
            self.armed = False
            raise KeyboardInterrupt

    def repeat_if_lost(self, lost: "sys.UnraisableHookArgs") -> None:
        """An exception cannot leave a finaliser, and imports run many."""
        if lost.exc_type is KeyboardInterrupt:
            self.armed = True
            _later(0.05, lambda: _thread.interrupt_main(signal.Signals(self.number)))
        elif not self.number:
            sys.__unraisablehook__(lost)

    def announce(self) -> int:
        """Returns the exit status."""
        if not self._announced:
            self._announced = True
            _say(f"Stopped by {'Ctrl-C' if self.number == signal.SIGINT else signal.Signals(self.number).name}.")
        return 128 + self.number


_stop = _Stop()


def _later(seconds: float, act: Callable[[], object]) -> None:
    timer = threading.Timer(seconds, act)
    timer.daemon = True
    with suppress(RuntimeError):  # Python is already on its way out.
        timer.start()


def _say(line: str) -> None:
    with suppress(OSError):  # The terminal may be gone.
        typer.echo(line, err=True)
