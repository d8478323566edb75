"""A gusting wind: a steady stream, slow swells of its speed, and eddies that it carries along."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pipelines.arrays import Floats

_EDDY_SIZES = np.array([2.3, 1.3, 0.8, 0.58, 0.43, 0.33])  # wavelengths, in sizes of what it blows on
_EDDY_PACE = 0.3  # of the wind's speed; eddies in a thing's wake lag behind the stream
_GUST_SECONDS = np.array([2.3, 1.37, 0.83])
_RISE_SECONDS = 0.1


@dataclass(frozen=True)
class Breeze:
    """Times are seconds of video, so that a shot has the same few gusts in slow motion."""

    stream: Floats
    """(3,) m/s."""
    gusts: float
    start: float
    eddies: Floats
    """Rows of wave vector (3), velocity (3), rad/s and phase."""
    gust_phases: Floats

    @classmethod
    def of(cls, stream: Floats, *, gusts: float, start: float, size: float, pace: float, seed: int) -> Self:
        """`size` is in metres, and `pace` is simulated seconds per second of video."""
        random = np.random.default_rng(seed)
        speed = float(np.linalg.norm(stream))
        along = stream / max(speed, 1e-9)
        headings = along + random.normal(0, 0.3, (len(_EDDY_SIZES), 3)) * (1, 1, 0.3)
        headings /= np.linalg.norm(headings, axis=1, keepdims=True)
        # Air is not compressed, so an eddy moves it across its heading: mostly in depth, which makes cloth ripple.
        sways = random.normal(0, 0.4, headings.shape) + np.array([0, 0, 1])
        sways -= headings * (sways * headings).sum(1, keepdims=True)
        numbers = 2 * np.pi / (_EDDY_SIZES * size)
        eddies = np.column_stack(
            [
                headings * numbers[:, None],
                sways * speed * (0.1 + 0.2 * gusts),
                numbers * _EDDY_PACE * speed * pace,
                random.uniform(0, 2 * np.pi, len(numbers)),
            ]
        )
        return cls(stream, gusts, start, eddies, random.uniform(0, 2 * np.pi, len(_GUST_SECONDS)))

    def at(self, points: Floats, seconds: float) -> Floats:
        """The air's velocity at (n, 3) points."""
        swell = 1 + 1.2 * self.gusts * np.sin(2 * np.pi * seconds / _GUST_SECONDS + self.gust_phases).mean()
        eddies = np.sin(points @ self.eddies[:, :3].T - self.eddies[:, 6] * seconds + self.eddies[:, 7])
        rise = np.clip((seconds - self.start) / _RISE_SECONDS, 0, 1)
        return np.asarray(rise * max(swell, 0) * (self.stream + eddies @ self.eddies[:, 3:6]))
