"""Whether and how deeply two held bodies overlap."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pipelines.arrays import Floats
from pipelines.perception.lifting.routes import Held, at

_GRAZE_PX = 0.25
_MOST_STEPS = 400


@dataclass(frozen=True)
class _Posed:
    skin: Floats
    lower: Floats
    upper: Floats
    to_rest: Floats
    scale: float


class Pair:
    """`apart` is always the second one's grip less the first one's, in metres."""

    def __init__(self, first: Held, second: Held, *, give: float = 0.0) -> None:
        """They may press `give` metres into each other, or as much as they do at the start."""
        self.first, self.second = first, second
        self.frames = min(len(first.route), len(second.route))
        self.pixel = max(first.relief.metres_per_pixel, second.relief.metres_per_pixel)
        self._posed = lru_cache(4)(self._pose)
        self._give = self._allowed = give
        self._allowed -= min(0, self.gaps(0, second.route[:1] - first.route[:1])[0])

    def gaps(self, moment: float, apart: Floats) -> Floats:
        """For (k, 3) placings, the metres left before they overlap. Only a few pixels' worth are measured."""
        bodies = self.first, self.second
        posed = [self._posed(n, float(at(b.turns, moment)), float(at(b.scales, moment))) for n, b in enumerate(bodies)]
        near = 4 * self.pixel
        gaps = np.full(len(apart), near)
        for body, own, other, shifts in zip(bodies, posed, posed[::-1], (apart, -apart), strict=True):
            lower, upper = own.lower - near - shifts.max(0), own.upper + near - shifts.min(0)
            points = other.skin[((other.skin > lower) & (other.skin < upper)).all(1)]
            if len(points):
                at_rest = body.route[0] + (points + shifts[:, None]) @ own.to_rest
                gaps = np.minimum(gaps, own.scale * body.relief.distance(at_rest).min(1))
        return gaps + self._allowed + _GRAZE_PX * self.pixel

    def overlaps(self, moment: float, apart: Floats) -> bool:
        reach = sum(body.reach * at(body.scales, moment) for body in (self.first, self.second))
        gap = self.gaps(moment, apart[None])[0] if np.linalg.norm(apart) < reach else math.inf
        # What overlapped at the start may not do so again once it has come apart.
        self._allowed = max(self._give, self._allowed - max(gap - 2 * self.pixel, 0))
        return bool(gap < 0)

    def steps(self, frame: int, start: Floats, end: Floats) -> int:
        """How many steps keep them from jumping through each other on the way to this frame; 0 if they stay far."""
        way, span = end - start, slice(frame - 1, frame + 1)
        nearest = start + way * np.clip(-start @ way / (way @ way + 1e-18), 0, 1)
        bodies = self.first, self.second
        if np.linalg.norm(nearest) > sum(body.reach * body.scales[span].max() for body in bodies):
            return 0
        travel = np.linalg.norm(way) + sum(
            body.reach * (np.ptp(body.turns[span]) * body.scales[span].max() + np.ptp(body.scales[span]))
            for body in bodies
        )
        stride = max(0.4 * min(body.thickness * body.scales[span].min() for body in bodies), 2 * self.pixel)
        return min(math.ceil(travel / stride - 1e-9), _MOST_STEPS)

    def clashes(self, apart: Floats) -> Iterator[float]:
        """The moments at which they overlap, given (frames, 3) placings."""
        clash = False
        for frame in range(1, self.frames):
            start, end = apart[frame - 1 : frame + 1]
            steps = self.steps(frame, start, end)
            if clash and not steps and np.array_equal(start, end):
                yield frame
            for step in range(1, steps + 1):
                if clash := self.overlaps(frame - 1 + step / steps, start + (end - start) * step / steps):
                    yield frame - 1 + step / steps

    def _pose(self, which: int, turn: float, scale: float) -> _Posed:
        body = (self.first, self.second)[which]
        pose = body.posed(turn, scale)
        skin = body.skin @ pose.T
        return _Posed(skin, skin.min(0), skin.max(0), np.linalg.inv(pose).T, scale)
