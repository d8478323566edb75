"""A scene's frames, of any number and rate, laid over the clips that a backbone can make."""

from dataclasses import dataclass
from math import ceil
from typing import Self

import numpy as np

from pipelines.arrays import Floats
from pipelines.motion.backbone import Traits


@dataclass(frozen=True, eq=False)
class Timing:
    """Each clip starts on the last frame of the one before."""

    clips: int
    length: int
    """Frames in each clip."""
    fps: float
    times: Floats
    """(clips * (length - 1) + 1,) when each of the backbone's frames is, counted in frames of the scene."""

    @classmethod
    def of(cls, frames: int, fps: float, traits: Traits, *, on_frames: bool) -> Self:
        """As few clips as will do, and then the highest rate.

        With `on_frames`, the backbone's frames are evenly spaced ones of the scene, and any left over repeat its last.
        """
        span, most = max(frames - 1, 1), traits.frames[-1] - 1
        longest, shortest = (fps / rate for rate in traits.fps)
        if on_frames:
            longest, shortest = max(int(longest), 1), max(round(shortest), 1)
        needed = span / (_at_least(span / longest / most) * most)
        step = max(shortest, _at_least(needed) if on_frames else needed)
        clips = _at_least(span / step / most)
        length = next(length for length in traits.frames if length > _at_least(span / step / clips))
        times = step * np.arange(clips * (length - 1) + 1.0)
        return cls(clips, length, fps / step, times.clip(max=frames - 1) if on_frames else times)

    def clip(self, index: int) -> slice:
        """Its part of `times`."""
        return slice(index * (self.length - 1), (index + 1) * (self.length - 1) + 1)

    def locate(self, frame: int) -> tuple[int, float]:
        """The backbone's frame at or before one of the scene's, and the share of the way from it to the next."""
        after = int(np.searchsorted(self.times, frame - 1e-6))
        if self.times[after] < frame + 1e-6:
            return after, 0
        return after - 1, float((frame - self.times[after - 1]) / (self.times[after] - self.times[after - 1]))


def _at_least(number: float) -> int:
    return max(ceil(number - 1e-12), 1)
