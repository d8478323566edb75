"""Put several files into a user's folder, all of them or none."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pipelines.errors import FULL_DISK, InputError, JostleError
from pipelines.scratch import scratch_in
from pipelines.signals import undisturbed

RESERVED_NAME = re.compile(r"(con|prn|aux|nul|(com|lpt)\d)(\..*)?", re.IGNORECASE)
"""Windows lets no file or folder have such a name."""

_NEW, _OLD = "new", "old"


@contextmanager
def staged(folder: Path, *, remove: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` if the block succeeds.

    Files of the same names are replaced, those in `remove` go, and others are left alone. After a failure, `folder`
    is as it was, or absent. If the process is killed while the files move, the next job there finishes the move.
    """
    with ExitStack() as cleanup:
        try:
            for missing in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
                cleanup.callback(_remove_if_empty, missing)
            folder.mkdir(parents=True, exist_ok=True)
            # Inside the folder, because a move is only atomic within one file system.
            scratch = cleanup.enter_context(scratch_in(folder, rescue=_finish_swap))
            (new := scratch / _NEW).mkdir()
        except OSError as error:
            if error.errno in FULL_DISK:
                raise _unwritten(folder, error) from error
            raise InputError(f"{folder}: cannot use this as a folder ({error.strerror}); choose another") from error
        try:
            yield new
            with undisturbed():
                _swap_in(scratch, remove)
        except OSError as error:
            raise _unwritten(folder, error) from error


def refuse_replacing(files: Iterable[Path], *, inputs: Iterable[Path]) -> None:
    """Raise if writing these files would destroy a folder or one of the inputs."""
    inputs = [source for source in inputs if source.exists()]
    for file in files:
        if os.path.isdir(file):  # noqa: PTH112  # Path.is_dir raises on a name that is too long.
            raise InputError(f"{file}: a folder is in the result's way; choose another place for the result")
        if os.path.exists(file) and any(map(file.samefile, inputs)):  # noqa: PTH110
            raise InputError(f"{file}: the result would replace this input; choose another place for the result")


def _unwritten(folder: Path, error: OSError) -> JostleError:
    if error.errno in FULL_DISK:
        return JostleError(f"{folder}: nothing was written ({error.strerror}); free some disk space and try again")
    return JostleError(
        f"{folder}: nothing was written ({error}); check the disk's space and access, and close any program that has "
        "the earlier files open"
    )


def _swap_in(scratch: Path, remove: Iterable[Path]) -> None:
    """All old files leave before a new one comes, so the folder never holds a mixture."""
    folder, old = scratch.parent, scratch / _OLD
    files, leaving = sorted((scratch / _NEW).iterdir()), list(remove)
    if len(files) == 1 and not leaving:  # A reader never finds this file missing.
        files[0].replace(folder / files[0].name)
        return
    leaving += [folder / file.name for file in files if (folder / file.name).is_file()]
    old.mkdir()
    with ExitStack() as undo:
        for file in dict.fromkeys(leaving):
            undo.callback(file.replace(old / file.name).replace, file)
        for file in files:
            undo.callback(file.replace(folder / file.name).replace, file)
        undo.pop_all()


def _finish_swap(scratch: Path) -> None:
    """If its process was killed after the swap had begun, the new files are whole."""
    if (scratch / _OLD).is_dir() and not (scratch / _NEW).is_symlink():
        for file in (scratch / _NEW).glob("*"):
            file.replace(scratch.parent / file.name)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
