"""Put several files into a user's folder, all of them or none."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pipelines.errors import InputError, JostleError


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` if the block succeeds.

    Files of the same names are replaced and others are left alone. After a failure, `folder` is as it was, or absent.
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
            _swap_in(new, folder, old)
        except OSError as error:
            raise JostleError(f"{folder}: nothing was written ({error}); check the disk's space and access") from error


def _swap_in(new: Path, folder: Path, old: Path) -> None:
    with ExitStack() as undo:
        for file in sorted(new.iterdir()):
            target = folder / file.name
            if target.is_file():
                undo.callback(target.replace(old / file.name).replace, target)
            undo.callback(file.replace(target).unlink)
        undo.pop_all()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
