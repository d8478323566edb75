"""Tracks as arrays, for arithmetic."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pipelines.arrays import Floats, Mask
from pipelines.scene.tracks import Tracks, resampled


@dataclass(frozen=True, eq=False)
class Trajectories:
    ids: tuple[str, ...]
    points: Floats
    """(tracks, frames, 2) pixels, NaN where the object is not seen."""
    size: tuple[int, int]
    fps: float

    @classmethod
    def of(cls, tracks: Tracks) -> Self:
        return cls(tracks.ids, tracks.to_array(), tracks.size, tracks.fps)

    def as_tracks(self) -> Tracks:
        return Tracks.from_array(self.points, size=self.size, fps=self.fps, ids=self.ids)

    @property
    def frames(self) -> int:
        return self.points.shape[1]

    @property
    def seen(self) -> Mask:
        return ~np.isnan(self.points[..., 0])

    @property
    def diagonal(self) -> float:
        return float(np.hypot(*self.size))

    def ever_seen(self) -> Self:
        kept = np.flatnonzero(self.seen.any(axis=1))
        return replace(self, ids=tuple(self.ids[n] for n in kept), points=self.points[kept])

    def in_picture(self) -> Self:
        """What lies outside the picture is not seen."""
        inside = ((self.points >= 0) & (self.points <= self.size)).all(axis=2, keepdims=True)
        return replace(self, points=np.where(inside, self.points, np.nan))

    def held(self) -> Self:
        """A point that is not seen takes the track's last seen position, or its first one before it appears."""
        seen = self.seen
        if seen.all():
            return self
        latest = np.maximum.accumulate(np.where(seen, np.arange(self.frames), seen.argmax(axis=1)[:, None]), axis=1)
        return replace(self, points=np.take_along_axis(self.points, latest[..., None], axis=1))

    def resized(self, size: tuple[int, int]) -> Self:
        return replace(self, points=self.points * np.divide(size, self.size), size=size)

    def stretched(self, frames: int) -> Self:
        """With this many frames, the first and the last staying first and last."""
        return self if frames == self.frames else replace(self, points=resampled(self.points, frames))
