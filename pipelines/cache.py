"""Slow results kept on disk, found again by the content of their inputs."""

import hashlib
import os
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from pipelines.scratch import scratch_in

Arrays = dict[str, NDArray[Any]]

KEPT_DAYS = 30
MOST_BYTES = 2e9
_TRIM_SECONDS = 600


def cache_folder() -> Path:
    """`JOSTLE_CACHE`, or the user's cache folder. Everything in it can be deleted."""
    return Path(os.environ.get("JOSTLE_CACHE") or user_cache_path("jostle"))


def fingerprint(*inputs: object) -> str:
    """A name for these inputs: arrays count by their content, anything else by its `repr`."""
    digest = hashlib.sha256()  # Processors have instructions for it.
    for item in inputs:
        if isinstance(item, np.ndarray):
            digest.update(repr((item.shape, item.dtype)).encode())
            digest.update(np.ascontiguousarray(item).data)
        else:
            digest.update(repr(item).encode())
    return digest.hexdigest()[:32]


def cached(kind: str, key: str, compute: Callable[[], Arrays]) -> Arrays:
    """The arrays stored under `key`, a fingerprint. They are computed if they are missing or damaged.

    A file's modification time is when it was last used. A cache that cannot be written to only costs time.
    """
    file = cache_folder() / kind / f"{key}.npz"
    # Damage shows as an error of the zip, of zlib or of NumPy's header, each with several kinds.
    with suppress(Exception), file.open("rb") as stream, np.load(stream) as stored:
        arrays = dict(stored)
        if stored.zip.comment == _seal(arrays):
            with suppress(OSError):
                os.utime(file)
            return arrays
    arrays = compute()
    with suppress(OSError):
        _trim_now_and_then()
        _store(file, arrays)
    return arrays


def trim(*, days: float = KEPT_DAYS, most_bytes: float = MOST_BYTES) -> None:
    """Delete what `cached` stored and nobody has used for so many days, and the least recently used past the size."""
    entries = []
    for file in cache_folder().glob(f"*/{'[0-9a-f]' * 32}.npz"):
        with suppress(OSError):
            entries.append((file.stat(), file))
    total, oldest = 0, time.time() - days * 86400
    for status, file in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        total += status.st_size
        if total > most_bytes or status.st_mtime < oldest:
            with suppress(OSError):
                file.unlink()


def _trim_now_and_then() -> None:
    stamp = cache_folder() / "trimmed"
    if not stamp.exists() or abs(time.time() - stamp.stat().st_mtime) > _TRIM_SECONDS:
        trim()
        stamp.parent.mkdir(parents=True, exist_ok=True)
        stamp.touch()


def _store(file: Path, arrays: Arrays) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with scratch_in(cache_folder()) as scratch:
        draft = scratch / file.name
        np.savez_compressed(draft, allow_pickle=False, **arrays)
        with zipfile.ZipFile(draft, "a") as archive:
            archive.comment = _seal(arrays)
        draft.replace(file)


def _seal(arrays: Arrays) -> bytes:
    """A zip has checksums for its members, but none for the list of them."""
    return fingerprint([(name, np.shape(array)) for name, array in arrays.items()]).encode()
