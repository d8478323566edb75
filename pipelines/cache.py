"""Slow results kept on disk, found again by the content of their inputs."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

Arrays = dict[str, NDArray[Any]]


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
    """The arrays stored under `key`, computed and stored first if they are not there."""
    file = cache_folder() / kind / f"{key}.npz"
    if file.exists():
        with np.load(file) as stored:
            return dict(stored)
    arrays = compute()
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
        draft = Path(scratch, file.name)
        np.savez_compressed(draft, allow_pickle=False, **arrays)
        draft.replace(file)
    return arrays
