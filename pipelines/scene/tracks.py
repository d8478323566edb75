"""Where objects are in each frame of a video."""

import math
from collections.abc import Iterable
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from pipelines import limits
from pipelines.arrays import Floats
from pipelines.errors import InputError
from pipelines.scene.fields import Document, Name, Number, Whole, refuse_repeats


class Track(Document):
    id: Name = Field(coerce_numbers_to_str=True)
    points: tuple[tuple[Number, Number] | None, ...] = Field(fail_fast=True)
    """One [x, y] per frame, or None where the object is not seen."""


class Tracks(Document):
    """Points are in the pixels of the size stated here."""

    width: Whole = Field(gt=0)
    height: Whole = Field(gt=0)
    fps: Number = Field(gt=0)
    tracks: tuple[Track, ...] = Field(fail_fast=True)

    @model_validator(mode="after")
    def _check_tracks(self) -> Self:
        refuse_repeats("track id", (track.id for track in self.tracks))
        if len({len(track.points) for track in self.tracks}) > 1:
            raise ValueError("the tracks differ in length; give each one point per frame, null where it is not seen")
        return self

    @classmethod
    def from_array(cls, points: Floats, *, size: tuple[int, int], fps: float, ids: Iterable[str] | None = None) -> Self:
        """From (tracks, frames, 2) pixels, NaN where not seen, kept to a thousandth. Ids count from 1 by default."""
        names = map(str, range(1, len(points) + 1)) if ids is None else ids
        tracks = (Track(id=name, points=_listed(rows)) for name, rows in zip(names, points, strict=True))
        return cls(width=size[0], height=size[1], fps=fps, tracks=tuple(tracks))

    def to_array(self) -> Floats:
        """(tracks, frames, 2) pixels, NaN where not seen."""
        rows = [[point or (math.nan, math.nan) for point in track.points] for track in self.tracks]
        return np.array(rows, np.float64).reshape(len(self.tracks), self.frames, 2)

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def frames(self) -> int:
        return len(self.tracks[0].points) if self.tracks else 0

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(track.id for track in self.tracks)

    def resized(self, size: tuple[int, int]) -> Self:
        """The same tracks on the picture stretched to `size`."""
        return self.from_array(self.to_array() * np.divide(size, self.size), size=size, fps=self.fps, ids=self.ids)

    def retimed(self, frames: int) -> Self:
        """The same motion, from first frame to last in the same time, in this many frames."""
        check_count("the resampled tracks", len(self.tracks), frames)
        fps = self.fps * (frames - 1) / (self.frames - 1) if min(frames, self.frames) > 1 else self.fps
        return self.from_array(resampled(self.to_array(), frames), size=self.size, fps=fps, ids=self.ids)


def check_count(source: object, tracks: float, frames: float) -> None:
    """Before that many points are made: a few bytes of a file can ask for any number."""
    if tracks > limits.TRACKS:
        raise InputError(f"{source}: there are over {limits.TRACKS:,} tracks; keep fewer")
    if frames > limits.TRACK_FRAMES:
        raise InputError(f"{source}: there are over {limits.TRACK_FRAMES:,} frames; use a shorter clip")
    if tracks * frames > limits.TRACK_POINTS:
        raise InputError(
            f"{source}: {tracks:,.0f} tracks of {frames:,.0f} frames are over {limits.TRACK_POINTS:,} points; "
            "use a shorter clip, or fewer tracks"
        )


def _listed(points: Floats) -> tuple[tuple[float, float] | None, ...]:
    listed: list[tuple[float, float] | None] = [None] * len(points)
    seen = np.flatnonzero(~np.isnan(points).any(axis=1))
    for frame, (x, y) in zip(seen.tolist(), points[seen].astype(np.float64).round(3).tolist(), strict=True):
        listed[frame] = x, y
    return tuple(listed)


def resampled(points: Floats, frames: int) -> Floats:
    """(..., any, 2) points as (..., frames, 2), with the same ends. Beside a gap, the nearer frame is taken whole."""
    if not points.size:
        return np.full((*points.shape[:-2], frames, 2), np.nan)
    times = np.linspace(0, points.shape[-2] - 1, frames)
    before, after, nearest = (points[..., whole(times).astype(int), :] for whole in (np.floor, np.ceil, np.rint))
    between = before + (after - before) * (times % 1)[:, None]
    return np.where(np.isnan(between), nearest, between)
