"""The scene's wind, water and heat, as functions of place and of seconds of video."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from pipelines.arrays import Floats
from pipelines.perception.lifting.camera import UP
from pipelines.perception.lifting.placing import Figure
from pipelines.perception.lifting.setting import TOWARDS_VIEWER, Setting
from pipelines.physics.bodies import size_of
from pipelines.physics.medium import DRY, Surround
from pipelines.physics.wind import Breeze
from pipelines.scene import Scene
from pipelines.scene.surroundings import Heat

_FELT_WARMTH = 0.02


class Weather:
    def __init__(self, scene: Scene, setting: Setting, figures: Sequence[Figure]) -> None:
        self._scene, self._setting, self._breeze = scene, setting, None
        if wind := scene.wind:
            upwards = UP if setting.camera.pitch < math.pi / 4 else -TOWARDS_VIEWER
            angle = math.radians(wind.direction)
            stream = wind.speed * (np.array([math.cos(angle), 0, 0]) + math.sin(angle) * upwards)
            bending = [f for f in figures if any(m.kind in {"cloth", "elastic"} for m in f.item.materials)]
            size = max(map(size_of, bending or figures))
            self._breeze = Breeze.of(
                stream, gusts=wind.gusts, start=wind.start, size=size, pace=scene.speed, seed=scene.seed
            )

    def at(self, seconds: float) -> Surround:
        wind = Surround.wind if self._breeze is None else partial(self._breeze.at, seconds=seconds)
        pool = self._setting.pool
        if pool is None:
            return Surround(wind)

        def level(points: Floats) -> Floats:
            return np.where(pool.covers(points), pool.surface(points, seconds * self._scene.speed), DRY)

        return Surround(wind, level, (pool.water.current, 0, 0), pool.water.density)

    def ground(self, point: Floats) -> float:
        """The floor's height beneath a point. What has sunk below the bank does not climb it by drifting."""
        pool = self._setting.pool
        return pool.bed if pool is not None and (pool.covers(point) or point[1] < 0) else 0.0

    def warmth(self, seconds: float, points: Floats) -> Floats:
        """From 0 to 1 at (n, 3) points. A source's depth is unknown, so nearness is measured in the picture."""
        pixels = self._setting.camera.project(points)[0]
        lit = [self._warmth(heat, pixels) for heat in self._scene.heat if seconds >= heat.start]
        return np.asarray(np.max([np.zeros(len(points)), *lit], 0))

    def reaches(self, figure: Figure) -> float | None:
        """As `Life.heated`."""
        if not self._scene.heat:
            return None
        pixels = figure.relief.silhouette.pixels
        moves = figure.route is not None or not figure.standing
        near = [heat.start for heat in self._scene.heat if moves or self._warmth(heat, pixels).max() > _FELT_WARMTH]
        return min(near, default=math.inf)

    def _warmth(self, heat: Heat, pixels: Floats) -> Floats:
        framing = self._setting.framing
        apart = np.linalg.norm(pixels - framing.to_result(heat.at), axis=1) / (heat.radius * framing.scale)
        return np.asarray(1 / (1 + (1.5 * np.minimum(apart, 1e3)) ** 4))
