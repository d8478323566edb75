"""The scene's light, an even sky and one soft key, estimated from the photo's shadows and shading."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pipelines.arrays import Floats
from pipelines.colour import GAMMA, LUMINANCE
from pipelines.perception.background.plate import OldShadow
from pipelines.perception.lifting.camera import UP, Camera
from pipelines.perception.lifting.placing import Figure
from pipelines.render.mesh import Mesh
from pipelines.scene.surroundings import KeyLight

_CONTRAST = 1.7  # cameras' tone curves deepen shade beyond what sRGB's gamma alone would show
_FLATTEST = 1.6  # the key's run over its rise; longer shadows would reach where the floor is unknown


@dataclass(frozen=True)
class Light:
    direction: Floats
    """Unit vector towards the key."""
    key: float
    """The key's share of the light on the floor."""
    spread: float
    """The key's angular radius in radians."""

    @classmethod
    def estimate(cls, camera: Camera, seen: Sequence[tuple[Figure, Mesh, OldShadow | None]]) -> Self:
        """From the figures that were in the photo. With none, it is overhead and a little to the upper left."""
        ahead = np.array([0, 0, np.cos(camera.pitch) ** 2 - 0.7 * np.sin(camera.pitch) ** 2])
        runs, weights = [0.1 * ahead - (0.25, 0, 0)], [0.15]
        hardness = [0.0]
        for figure, mesh, shadow in seen:
            runs.append(0.1 * ahead + (1.5 * shading_slope(figure, mesh)[0], 0, 0))
            weights.append(0.3 / len(seen))
            if shadow is not None and np.isfinite(depth := camera.level_depth(shadow.centre)):
                # The part of a shadow that shows lies farther out than its middle does.
                centre = figure.relief.centre
                run = 0.6 * (centre - camera.unproject(shadow.centre, depth)) * (1, 0, 1) / max(centre[1], 1e-6)
                runs.append(run / max(1, float(np.linalg.norm(run)) / _FLATTEST))
                weights.append(2 * shadow.darkness**2 / len(seen))
                hardness.append(shadow.darkness * min(1, abs(run[0]) / 0.6))
        direction = UP + np.average(runs, 0, weights)
        return cls(direction / np.linalg.norm(direction), 0.4 + 0.4 * max(hardness), 0.3 - 0.2 * max(hardness))

    @classmethod
    def given(cls, light: KeyLight) -> Self:
        azimuth, elevation = np.radians([light.azimuth, light.elevation])
        level = np.cos(elevation) * np.array([np.sin(azimuth), 0, np.cos(azimuth)])
        return cls(level + np.sin(elevation) * UP, 0.85 - 0.7 * light.softness, 0.07 + 0.38 * light.softness)

    def on(self, normals: Floats) -> Floats:
        """The light on surfaces with these (n, 3) unit normals; about 1 on the floor."""
        lit = 0.5 + 0.5 * (normals @ self.direction.astype(normals.dtype))
        return np.asarray((1 - self.key) * (0.8 + 0.2 * normals[:, 1]) + self.key * lit * lit)

    def left_by(self, hidden: Floats) -> Floats:
        """The share of light that remains, given (n, 2) hidden shares of the sky and of the key."""
        sky, key = np.tanh(1.6 * hidden).T
        return np.asarray((1 - 0.92 * ((1 - self.key) * sky + self.key * key)) ** _CONTRAST)


def shading_slope(figure: Figure, mesh: Mesh) -> Floats:
    """(3,) how the logarithm of its brightness grows with its normal: towards the light that it was photographed in.

    Its own markings count as well, so this is a hint, and is kept small.
    """
    front = slice(0, len(mesh.points) // 2)
    columns, rows = np.minimum(mesh.texels[front].astype(int), np.subtract(figure.cutout.alpha.shape[::-1], 1)).T
    solid = figure.cutout.alpha[rows, columns] > 0.9
    forward = figure.relief.camera.forward
    across = (mesh.normals[front] - np.outer(mesh.normals[front] @ forward, forward))[solid]
    if not len(across):
        return np.zeros(3)
    brightness = np.log(figure.cutout.colour[rows[solid], columns[solid]] ** GAMMA @ LUMINANCE + 0.02)
    across = across - across.mean(0)
    slope = np.linalg.solve(across.T @ across + 0.05 * len(across) * np.eye(3), across.T @ brightness)
    return np.asarray(slope / max(1, float(np.linalg.norm(slope)) / 0.8))
