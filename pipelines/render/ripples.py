"""The waves that are too small to move a body, but that show water to be alive."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipelines.arrays import Floats
from pipelines.perception.lifting.setting import Pool
from pipelines.render.kernels import ripple_kernels
from pipelines.render.kernels.ripple_kernels import Ring, Wave
from pipelines.render.shadows import Discs

# Lengths are in sizes of the largest object, and times in seconds of video at no more than real speed.
_CHOP_LENGTHS = np.geomspace(1.7, 0.45, 7)
_CHOP_HEADINGS = np.array([1.2, -2.1, 0.5, 2.2, -1.2, 1.7, -0.6])
_CHOP_SPEED = 0.6
_RING_LENGTH, _RING_SPEED, _RING_SECONDS = 0.3, 0.6, 2.6
_MOST_RINGS = 48


@dataclass(frozen=True)
class _Wading:
    """Where a body cuts the surface."""

    centre: Floats
    radius: float
    sunk: float
    """The share of it that is under water."""


class Ripples:
    def __init__(self, pool: Pool, size_m: float, *, seed: int) -> None:
        self._pool, self._size = pool, size_m
        self._phases = np.random.default_rng(seed).uniform(0, 2 * np.pi, len(_CHOP_LENGTHS))
        self._clock = self._seconds = 0.0
        self._bodies: dict[int, tuple[_Wading | None, float, float]] = {}
        """How each body was in the frame before, when it last made a ring, and how briskly it has moved lately."""
        self._rings = np.empty((0, 5))
        """Rows of x and z in the drifting water, first radius, time of birth and slope."""

    def advance(self, clock: float, seconds: float, bodies: Sequence[Discs]) -> None:
        """Go on to this time of the video and of the simulation, at which the bodies are so."""
        step, self._clock, self._seconds = clock - self._clock, clock, seconds
        rings = [self._rings[self._rings[:, 3] > clock - _RING_SECONDS]]
        for index, discs in enumerate(bodies):
            now = self._wading(discs)
            before, rang, brisk = self._bodies.get(index, (now, -np.inf, 0.0))
            if now is not None and step > 0:
                rate = abs(now.sunk - (before.sunk if before else 0))
                rate += float(np.linalg.norm(now.centre - (before or now).centre)) / self._size / 2
                brisk = max(brisk * np.exp(-3 * step), rate / step)
                # A splash does not wait its turn.
                if clock - rang >= _RING_LENGTH / _RING_SPEED / (1 + (brisk > 2)):
                    rang, slope = clock, min(0.55 + 0.5 * brisk, 1.5) * np.sqrt(min(4 * now.radius / self._size, 1))
                    rings.append(np.array([[*now.centre, now.radius, clock, slope]]))
            self._bodies[index] = now, rang, brisk
        self._rings = np.concatenate(rings)[-_MOST_RINGS:]

    def slopes(self, cells: Floats) -> Floats:
        """(h, w, 4) the slopes of the chop and of the rings, each of about 1 at its roughest. See `ripple`."""
        numbers = 2 * np.pi / (_CHOP_LENGTHS * self._size)
        vectors = numbers[:, None] * np.stack([np.cos(_CHOP_HEADINGS), np.sin(_CHOP_HEADINGS)], 1)
        rates = 2 * np.pi * _CHOP_SPEED / np.sqrt(_CHOP_LENGTHS)
        phases = (self._phases - rates * self._clock - vectors @ self._drift) % (2 * np.pi)
        roughness = 0.7 * np.sqrt(0.05 + self._pool.water.waves)
        waves = Wave.rows(len(numbers), vector=vectors, phase=phases, slope=roughness * np.sqrt(_CHOP_LENGTHS))
        rings = Ring.rows(1)
        if len(self._rings):
            ages = self._clock - self._rings[:, 3]
            rings = Ring.rows(
                len(ages),
                centre=self._rings[:, :2] + self._drift,
                radius=self._rings[:, 2] + self._size * (_RING_SPEED * ages - 0.5 * _RING_LENGTH),
                slope=self._rings[:, 4] * np.minimum(ages / 0.15, 1) * np.maximum(1 - ages / _RING_SECONDS, 0) ** 1.5,
            )
        slopes = np.empty((*cells.shape[:2], 4), np.float32)
        ripple_kernels.ripple(cells, waves, rings, _RING_LENGTH * self._size, slopes)
        return slopes

    @property
    def _drift(self) -> Floats:
        return np.array([self._pool.water.current * self._seconds, 0])

    def _wading(self, discs: Discs) -> _Wading | None:
        if not len(discs.centres):
            return None
        places = discs.centres[:, ::2]
        heights = (discs.centres[:, 1] - self._pool.surface(discs.centres, self._seconds)) / (discs.spacing + 1e-9)
        afloat = ((places > self._pool.lower) & (places < self._pool.upper)).all(1)
        weights = afloat * np.maximum(1 - np.abs(heights), 0)
        if weights.sum() < 1:
            return None
        centre = np.average(places, 0, weights)
        radius = np.sqrt(np.average(((places - centre) ** 2).sum(1), weights=weights))
        return _Wading(centre - self._drift, float(radius), float(np.clip(0.5 - heights / 2, 0, 1).mean()))
