"""Several videos as one, so that a browser cannot play them out of step, and slices through them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Self

import numpy as np

from pipelines.arrays import Pixels
from pipelines.media import VideoWriter
from pipelines.media.clips import Clip

_TILE = 720, 540
_MOST_FRAMES = 1800
_SLICE_FRAMES = 300


@dataclass(frozen=True)
class Strip:
    path: Path
    frames: int
    fps: float
    tiles: tuple[tuple[int, int, int], ...]
    """Each video's left edge, width and height."""

    @classmethod
    def write(cls, clips: Sequence[Clip], path: Path) -> Self:
        """All are stretched to the length of the first."""
        frames = min(clips[0].count, _MOST_FRAMES)
        fps = clips[0].fps * frames / clips[0].count
        sizes = [_tile_size(clip) for clip in clips]
        # Colour is stored and blurred across blocks, so a gap keeps each video's from its neighbour.
        *lefts, width = accumulate((size[0] + 16 for size in sizes), initial=0)
        canvas = np.zeros((max(size[1] for size in sizes), width, 3), np.uint8)
        videos = [clip.frames(size, clip.spread(frames)) for clip, size in zip(clips, sizes, strict=True)]
        with VideoWriter(path, fps=fps) as video:
            for pictures in zip(*videos, strict=True):
                for left, picture in zip(lefts, pictures, strict=True):
                    canvas[: picture.shape[0], left : left + picture.shape[1]] = picture
                video.write(canvas)
        return cls(path, frames, fps, tuple((left, *size) for left, size in zip(lefts, sizes, strict=True)))

    @property
    def seconds(self) -> float:
        return self.frames / self.fps

    def slices(self, place: float, *, upright: bool) -> list[Pixels]:
        """For each video a space-time slice, (along the line, time, 3). `place` is the line's, from 0 to 1."""
        clip = Clip.open(self.path)
        lines: list[list[Pixels]] = [[] for _ in self.tiles]
        for frame in clip.frames(indices=clip.spread(min(clip.count, _SLICE_FRAMES))):
            for own, (left, width, height) in zip(lines, self.tiles, strict=True):
                tile = frame[:height, left : left + width]
                across = tile.swapaxes(0, 1) if upright else tile
                own.append(across[min(int(place * len(across)), len(across) - 1)].copy())
        return [np.stack(own, axis=1) for own in lines]


def _tile_size(clip: Clip) -> tuple[int, int]:
    scale = min(_TILE[0] / clip.size[0], _TILE[1] / clip.size[1], 4)
    return max(2, round(clip.size[0] * scale / 2) * 2), max(2, round(clip.size[1] * scale / 2) * 2)
