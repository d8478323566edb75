"""Scratch folders that outlive no job: one that a killed process left is cleared away by the next that comes there."""

import re
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from pipelines.signals import undisturbed

_NAME = re.compile(r"\.jostle-[0-9a-f]{12}")


@contextmanager
def scratch_in(parent: Path, *, mode: int = 0o777, rescue: Callable[[Path], object] | None = None) -> Iterator[Path]:
    """A new folder for the length of the block. `rescue` is shown each abandoned one before that is deleted.

    A lock beside the folder says that it is in use. The system frees the lock however its process ends.
    """
    from filelock import FileLock

    _clear_abandoned(parent, rescue, int(time.monotonic()))
    folder = parent / f".jostle-{secrets.token_hex(6)}"
    lock, cleanup = FileLock(_lock_of(folder), thread_local=False), ExitStack()
    try:
        with undisturbed():
            cleanup.callback(_unlink, _lock_of(folder))
            with suppress(OSError):  # Some network drives have no locks. Nothing is cleared away there either.
                cleanup.enter_context(lock)
            folder.mkdir(mode)
            cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        yield folder
    finally:
        with undisturbed():
            cleanup.close()


def temporary_folder() -> AbstractContextManager[Path]:
    """A private scratch folder among the system's temporary files."""
    return scratch_in(Path(tempfile.gettempdir()), mode=0o700)


def clear_temporary_folders() -> None:
    """Delete those that killed processes have left."""
    with suppress(OSError):
        _clear_abandoned(Path(tempfile.gettempdir()), None, int(time.monotonic()))


@lru_cache(maxsize=16)
def _clear_abandoned(parent: Path, rescue: Callable[[Path], object] | None, _second: int) -> None:
    """At most once a second, since a data set's folder is long to list and gets many files."""
    with suppress(OSError):
        for name in {path.name.removesuffix(".lock") for path in parent.glob(".jostle-*")}:
            if _NAME.fullmatch(name):
                from filelock import FileLock

                folder = parent / name
                with suppress(OSError):  # Such as the timeout on one that is in use.
                    with FileLock(_lock_of(folder), timeout=0):
                        if rescue and not folder.is_symlink():
                            rescue(folder)
                        shutil.rmtree(folder, ignore_errors=True)
                    _unlink(_lock_of(folder))


def _lock_of(folder: Path) -> Path:
    return folder.with_suffix(".lock")


def _unlink(file: Path) -> None:
    with suppress(OSError):
        file.unlink()
