"""Frames kept on disk, for exports that must see the whole clip before they write its start."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from pipelines.cache import cache_folder


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._count = file, 0

    def add(self, array: NDArray[Any]) -> None:
        np.save(self._file, array)
        self._count += 1

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[NDArray[Any]]:
        self._file.seek(0)
        return (np.load(self._file) for _ in range(self._count))


@contextmanager
def spool_in(folder: Path) -> Iterator[Spool]:
    """Not in the system's temporary folder, which is often memory."""
    with tempfile.TemporaryFile(dir=folder) as file:
        yield Spool(file)


def new_spool(files: ExitStack) -> Spool:
    """In the cache if that can be written to, since the temporary folder is often memory."""
    with suppress(OSError):
        cache_folder().mkdir(parents=True, exist_ok=True)
        return files.enter_context(spool_in(cache_folder()))
    return files.enter_context(spool_in(Path(tempfile.gettempdir())))
