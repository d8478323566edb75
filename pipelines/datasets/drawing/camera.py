"""A still pinhole camera that looks at the origin. The world's z is up; its own axes are right, down and ahead."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipelines.arrays import Floats, Mask

SPAN_M = 1.28
"""What the picture's short side covers at the origin, so that a pixel is a centimetre at a size of 128."""
DISTANCE_M = 3.0


@dataclass(frozen=True)
class Camera:
    size: tuple[int, int]
    azimuth: float
    """Degrees anticlockwise from looking along +y."""
    elevation: float
    """Degrees that it looks down."""
    aim_height: float = 0.0

    @cached_property
    def axes(self) -> Floats:
        """(3, 3) with the camera's axes as rows."""
        turn, tilt = np.radians([self.azimuth, self.elevation])
        right = np.array([np.cos(turn), np.sin(turn), 0])
        ahead = np.array([-np.sin(turn) * np.cos(tilt), np.cos(turn) * np.cos(tilt), -np.sin(tilt)])
        return np.array([right, np.cross(ahead, right), ahead])

    @cached_property
    def position(self) -> Floats:
        return np.array([0, 0, self.aim_height]) - DISTANCE_M * self.axes[2]

    @cached_property
    def light(self) -> Floats:
        """Towards the sun, in the world. It stands high over the camera's left shoulder, so shadows are short."""
        right = self.axes[0]
        towards = -0.36 * right - 0.2 * np.cross([0, 0, 1], right) + [0, 0, 1]
        return towards / np.linalg.norm(towards)

    @property
    def focal_px(self) -> float:
        return min(self.size) * DISTANCE_M / SPAN_M

    def from_world(self, points: Floats) -> Floats:
        return (points - self.position) @ self.axes.T

    def to_pixels(self, seen: Floats) -> Floats:
        """(..., 3) in the camera's axes to (..., 2) pixels."""
        return seen[..., :2] / seen[..., 2:] * self.focal_px + np.divide(self.size, 2)

    def project(self, points: Floats) -> Floats:
        return self.to_pixels(self.from_world(points))

    def sees(self, points: Floats, *, margin_m: float) -> Mask:
        """Whether each point of the world lies this far inside the picture."""
        inside = np.divide(self.size, 2) - margin_m * min(self.size) / SPAN_M
        return np.asarray((np.abs(self.project(points) - np.divide(self.size, 2)) < inside).all(-1))

    def scatter(self, rng: np.random.Generator, count: int, *, height: Floats | float, margin_m: float) -> Floats:
        """(count, 3) points at this height that are spread evenly over the picture."""
        reach = np.divide(self.size, min(self.size)) * SPAN_M / 2 - margin_m
        rays = np.column_stack([rng.uniform(-reach, reach, (count, 2)), np.full(count, DISTANCE_M)]) @ self.axes
        return self.position + rays * ((height - self.position[2]) / rays[:, 2])[:, None]
