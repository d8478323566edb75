"""What a track format is, and what its readers and writers share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pipelines import limits
from pipelines.arrays import Floats
from pipelines.errors import InputError
from pipelines.scene.track_files.source import Source
from pipelines.scene.tracks import Tracks, check_count, resampled

Files = dict[Path, bytes]
"""What to write where, all in one folder."""


@dataclass(frozen=True, kw_only=True)
class Format:
    description: str
    suffixes: tuple[str, ...]
    """The usual one first. A folder counts as ""."""
    fits: Callable[[Source], bool]
    """Whether a file with one of those suffixes could be in this format. If several could, the user must say."""
    read: Callable[[Source], Tracks]
    write: Callable[[Tracks, Path], Files]


def found(
    source: Source, points: Floats, *, fps: float, ids: Iterable[str] | None = None, size: tuple[int, int] | None = None
) -> Tracks:
    """A reader's result, from (tracks, frames, 2) pixels."""
    if not points.size:
        raise source.fault("holds no points; check that it is the right file")
    check_points(source, points)
    return Tracks.from_array(points, size=size or source.size, fps=fps, ids=ids)


def check_points(source: Source, points: Floats) -> None:
    check_count(source.path, *points.shape[:2])
    if (np.abs(points) > limits.TRACK_PIXELS).any():
        raise source.fault(f"a point lies {np.nanmax(np.abs(points)):g} pixels out; correct or remove it")


def spread(source: Source, paths: Sequence[Floats]) -> Floats:
    """(any, 2) paths that each last the whole clip, as (tracks, frames, 2)."""
    frames = max(map(len, paths), default=0)
    check_count(source.path, len(paths), frames)
    return np.array([resampled(path, frames) for path in paths])


def without_gaps(tracks: Tracks, path: Path) -> Floats:
    """For formats that cannot say "not seen": gaps are bridged, and tracks that are never seen are left out."""
    frames = np.arange(tracks.frames)
    bridged = [
        np.column_stack([np.interp(frames, frames[seen], axis[seen]) for axis in points.T])
        for points in tracks.to_array()
        if (seen := ~np.isnan(points[:, 0])).any()
    ]
    if not bridged:
        raise InputError(f"{path}: no track is ever seen, which this format cannot say; choose another with --to")
    return np.array(bridged)
