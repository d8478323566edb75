"""How much of the disk the visitors use, and the deleting of what is old."""

import math
import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from app.studio.hosting import Hosting
from app.studio.refusals import FullError
from pipelines import cache

HOME = re.compile(r"[0-9a-f]{24}")
"""The name of a visitor's folder."""

_HOUR = 3600
_AWAY_SECONDS = 900  # A visitor who has been away for less is not made to give way.
_FETCHED_SECONDS = 120  # for a download to have begun
_BLOCK = 4096  # bytes that even an empty file or folder takes
_VISITORS_SHARE = 0.9  # of the disk's limit; the rest is for the masks and backgrounds that are cached
_CROWDED = 0.8  # of the visitors' share, from where those who are away give way
_LASTING = {"pictures", "takes", "imports", "downloads", "plans"}

_used: dict[Path, int] = {}
"""Each visitor's bytes, as last measured."""


def root() -> Path:
    return (cache.cache_folder() / "studio").resolve()


def require_room(home: Path, coming: int = 0) -> None:
    """Raise unless the visitor's folder may grow by so many bytes."""
    limits = Hosting.from_environment().limits
    if limits.visitor_mb == limits.disk_mb == math.inf:
        return
    if _measure(home) + coming > limits.visitor_mb * 1e6:
        _delete_older(home.glob("downloads/*"), _FETCHED_SECONDS)
        if _measure(home) + coming > limits.visitor_mb * 1e6:
            raise FullError(
                f"your files would take more than the {limits.visitor_mb:g} MB that this studio keeps for a visitor; "
                "delete some takes, or make something smaller"
            )
    if sum(_used.copy().values()) + coming > _VISITORS_SHARE * limits.disk_mb * 1e6:
        raise FullError("this studio has no room for more files just now; try again in a while")


def forget(home: Path) -> None:
    shutil.rmtree(home, ignore_errors=True)
    _used.pop(home, None)


def sweep(*, busy: frozenset[Path] = frozenset()) -> None:
    """Delete what nobody has used for long, and more if the disk is crowded. The `busy` visitors keep everything."""
    limits = Hosting.from_environment().limits
    kept_seconds, most = limits.idle_hours * _HOUR, limits.disk_mb * 1e6
    homes = [folder for folder in root().glob("*") if HOME.fullmatch(folder.name)]
    for gone in _used.copy().keys() - homes:
        _used.pop(gone, None)
    _delete_older((folder for folder in root().glob("*") if folder not in busy), kept_seconds)
    for home in set(homes) - busy:
        _delete_older([*home.glob("downloads/*"), *home.glob("imports/*")], min(kept_seconds, _HOUR))
        _delete_older(_unfinished(home), kept_seconds)  # No sooner, since another studio may be at work on it.
    if most < math.inf:
        total = sum(map(_measure, homes))
        for home in sorted(set(homes) - busy, key=_age, reverse=True):
            if total > _CROWDED * _VISITORS_SHARE * most and _age(home) > _AWAY_SECONDS:
                total -= _used.get(home, 0)
                forget(home)
    cache.trim(days=limits.idle_hours / 24, most_bytes=min(cache.MOST_BYTES, (1 - _VISITORS_SHARE) * most))


def _unfinished(home: Path) -> Iterator[Path]:
    """What a server that was killed may have left."""
    with suppress(OSError):
        yield from (entry for entry in home.iterdir() if entry.name not in _LASTING)
        yield from (take for take in home.glob("takes/*") if not (take / "card.json").exists())


def _delete_older(entries: Iterable[Path], seconds: float) -> None:
    for entry in list(entries):
        if _age(entry) > seconds:
            _delete(entry)


def _delete(entry: Path) -> None:
    shutil.rmtree(entry, ignore_errors=True)
    with suppress(OSError):
        entry.unlink()


def _measure(home: Path) -> int:
    walk = os.walk(home)
    _used[home] = size = sum(_size(Path(at, name)) for at, folders, files in walk for name in folders + files)
    return size


def _size(entry: Path) -> int:
    with suppress(OSError):  # Here and below: it may have just been deleted.
        return max(entry.stat().st_size, _BLOCK)
    return 0


def _age(entry: Path) -> float:
    with suppress(OSError):
        return time.time() - entry.stat().st_mtime
    return 0
