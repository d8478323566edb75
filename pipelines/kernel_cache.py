"""Mends Taichi's folder of compiled kernels before Taichi reads it.

Taichi writes there in place, so a kill or a full disk leaves damage. It then compiles a damaged kernel again in every
run, stores nothing while a stale lock is there, and crashes on a damaged index.
"""

import hashlib
import os
import re
import time
from contextlib import suppress
from pathlib import Path

from pipelines.cache import cache_folder

_INDEX, _LOCK = "ticache.tcb", "ticache.lock"
_SAVING_SECONDS = 10  # A lock that is older has lost its process.
_INDEX_HEAD, _KERNEL_HEAD, _DIGEST = 30, 24, 64  # bytes
_ENTRY = re.compile(rb"(\x41\0{7}(T[0-9a-f]{64}))\1.{24}", re.DOTALL)
"""A kernel's key twice, each time after its length, and then its size and two dates."""


def is_empty() -> bool:
    return not os.path.exists(_folder() / _INDEX)  # noqa: PTH110  # Path.exists raises where access is denied.


def mend() -> None:
    folder = _folder()
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        _drop_damage(folder)
    if not os.access(folder, os.W_OK):
        os.environ["TI_OFFLINE_CACHE"] = "0"  # Taichi would crash on its way out.


def _folder() -> Path:
    return cache_folder() / "kernels"


def _drop_damage(folder: Path) -> None:
    lock, index = folder / _LOCK, folder / _INDEX
    if lock.exists() and abs(time.time() - lock.stat().st_mtime) > _SAVING_SECONDS:
        lock.unlink()
    kernels = {file: _is_whole(file.read_bytes()) for file in folder.glob("*.tic")}
    sound = not index.exists() or _lists_only(index.read_bytes(), {file.stem for file in kernels if kernels[file]})
    if not lock.exists():  # Otherwise another process is still writing.
        for file in [file for file in kernels if not kernels[file]] + ([] if sound else [index]):
            file.unlink()


def _is_whole(kernel: bytes) -> bool:
    return hashlib.sha256(kernel[_KERNEL_HEAD:-_DIGEST]).hexdigest().encode() == kernel[-_DIGEST:]


def _lists_only(index: bytes, keys: set[str]) -> bool:
    """Its head starts with its length, and ends with the number of entries."""
    entries = list(_ENTRY.finditer(index, _INDEX_HEAD))
    length, count = (int.from_bytes(part, "little") for part in (index[:8], index[_INDEX_HEAD - 8 : _INDEX_HEAD]))
    whole = length == len(index) == _INDEX_HEAD + sum(len(entry[0]) for entry in entries) and count == len(entries)
    return whole and all(entry[2].decode() in keys for entry in entries)
