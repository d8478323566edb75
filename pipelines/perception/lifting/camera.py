"""The one perspective camera: all conversion between pixels and metres.

The world has x to the right, y up and z towards the viewer, and its floor is y = 0. Depth is measured along the lens's
axis.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pipelines.arrays import Floats
from pipelines.errors import InputError
from pipelines.scene import Framing, Scene

UP = np.array([0.0, 1.0, 0.0])

_LEAST_GRAZING = math.radians(15)  # people photograph a thing on a floor from above that floor
_STEEPEST_WITH_HORIZON = math.radians(80)


@dataclass(frozen=True)
class Camera:
    size: tuple[int, int]
    focal_px: float
    principal: tuple[float, float]
    """Where the lens's axis meets the picture. Off centre, it is a cropped picture's."""
    pitch: float
    """Radians below level."""
    height_m: float
    distance_m: float
    """The depth at which the picture is the scene's `width_m` wide."""

    @classmethod
    def infer(cls, scene: Scene, framing: Framing, ground_row: float) -> Self:
        """With the floor at the objects' distance in `ground_row`, unless the scene says otherwise."""
        width, height = framing.size
        focal = max(width, height) / 2 / math.tan(math.radians(scene.fov) / 2)
        pitch, distance = math.radians(scene.pitch_degrees), scene.width_m * focal / width
        if scene.ground.y is not None:
            ground_row = float(framing.to_result((0, scene.ground.y))[1])
        axis_row = min(height / 2, ground_row - focal * math.tan(max(_LEAST_GRAZING - pitch, -1.4)))
        if scene.ground.horizon is not None and pitch < _STEEPEST_WITH_HORIZON:
            axis_row = float(framing.to_result((0, scene.ground.horizon))[1]) + focal * math.tan(pitch)
        slope = math.sin(pitch) + math.cos(pitch) * (ground_row - axis_row) / focal
        if slope < 0:
            raise InputError("ground.horizon: lies below where things stand; give a smaller row, or set ground.y too")
        return cls(framing.size, focal, (width / 2, axis_row), pitch, distance * max(slope, 0.01), distance)

    @cached_property
    def position(self) -> Floats:
        return self.height_m * UP

    @cached_property
    def forward(self) -> Floats:
        return np.array([0, -math.sin(self.pitch), -math.cos(self.pitch)])

    @cached_property
    def facing(self) -> Floats:
        """Towards the viewer, across the plane in which things move through the air."""
        return np.array([0.0, 0.0, 1.0]) if self.pitch < math.pi / 4 else -self.forward

    @cached_property
    def to_picture(self) -> Floats:
        """Takes an offset from the camera to (x * depth, y * depth, depth)."""
        lens = np.array([[self.focal_px, 0, self.principal[0]], [0, self.focal_px, self.principal[1]], [0, 0, 1]])
        return np.asarray(lens @ np.stack([[1, 0, 0], np.cross(self.forward, [1, 0, 0]), self.forward]))

    def project(self, points: Floats) -> tuple[Floats, Floats]:
        """The (..., 2) pixels and (...) depths of (..., 3) points. Behind the camera, only the depth means anything."""
        seen = (points - self.position.astype(points.dtype)) @ self.to_picture.T.astype(points.dtype)
        return seen[..., :2] / np.maximum(seen[..., 2:], 1e-6), seen[..., 2]

    def rays(self, pixels: ArrayLike) -> Floats:
        """(..., 3) directions through (..., 2) pixels, each one unit of depth long."""
        to_world = np.linalg.inv(self.to_picture)
        return np.asarray(np.asarray(pixels) @ to_world[:, :2].T + to_world[:, 2])

    def unproject(self, pixels: ArrayLike, depths: ArrayLike) -> Floats:
        return np.asarray(self.position + self.rays(pixels) * np.asarray(depths)[..., None])

    def plane_depth(self, pixels: ArrayLike, point: Floats, normal: Floats) -> Floats:
        """The depth at which each pixel shows a plane; infinite beyond that plane's horizon."""
        with np.errstate(divide="ignore", invalid="ignore"):
            depths = (point - self.position) @ normal / (self.rays(pixels) @ normal)
        return np.where(depths > 0, depths, np.inf)

    def level_depth(self, pixels: ArrayLike, height_m: float = 0.0) -> Floats:
        """`plane_depth` for the floor, or for a level plane above it."""
        return self.plane_depth(pixels, height_m * UP, UP)

    def metres_per_pixel(self, depth: float) -> float:
        return depth / self.focal_px
