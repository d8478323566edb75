"""Put several files into a user's folder, all of them or none."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pipelines.errors import InputError, JostleError


@contextmanager
def staged(folder: Path, *, remove: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` if the block succeeds.

    Files of the same names are replaced, those in `remove` go, and others are left alone. After a failure, `folder`
    is as it was, or absent.
    """
    with ExitStack() as cleanup:
        try:
            for missing in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
                cleanup.callback(_remove_if_empty, missing)
            folder.mkdir(parents=True, exist_ok=True)
            # Inside the folder, because a move is only atomic within one file system.
            scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix=".jostle-", dir=folder)))
        except OSError as error:
            raise InputError(f"{folder}: cannot use this as a folder ({error.strerror}); choose another") from error
        try:
            new, old = scratch / "new", scratch / "old"
            new.mkdir()
            old.mkdir()
            yield new
            _swap_in(new, folder, old, remove)
        except OSError as error:
            raise JostleError(f"{folder}: nothing was written ({error}); check the disk's space and access") from error


def refuse_replacing(files: Iterable[Path], *, inputs: Iterable[Path]) -> None:
    """Raise if writing these files would destroy a folder or one of the inputs."""
    inputs = [source for source in inputs if source.exists()]
    for file in files:
        if os.path.isdir(file):  # noqa: PTH112  # Path.is_dir raises on a name that is too long.
            raise InputError(f"{file}: a folder is in the result's way; choose another place for the result")
        if os.path.exists(file) and any(map(file.samefile, inputs)):  # noqa: PTH110
            raise InputError(f"{file}: the result would replace this input; choose another place for the result")


def _swap_in(new: Path, folder: Path, old: Path, remove: Iterable[Path]) -> None:
    with ExitStack() as undo:
        for file in remove:
            undo.callback(file.replace(old / file.name).replace, file)
        for file in sorted(new.iterdir()):
            target = folder / file.name
            if target.is_file():
                undo.callback(target.replace(old / file.name).replace, target)
            undo.callback(file.replace(target).unlink)
        undo.pop_all()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
