"""A cut-out lifted to a filled 3D body.

The body swells both ways from a middle plane, along the camera's rays. So at rest it covers exactly the pixels that it
was cut from, and its back is its front's mirror image.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from pipelines.arrays import Floats, Ints
from pipelines.perception.lifting.camera import UP, Camera
from pipelines.perception.lifting.silhouette import Silhouette
from pipelines.scene.document import Shape

_PLUMPNESS = {"round": 0.85, "flat": 1.0, "ball": 1.0, "sheet": 1.0}  # thickness over width
_INSET_PX = 0.5  # soft edges that only just met would show a hairline of background between them
_SLAB = 0.12  # half a flat body's thickness, over its widest radius


@dataclass(frozen=True)
class Relief:
    camera: Camera
    silhouette: Silhouette
    shape: Shape
    depth: float
    """Of the middle plane, at the silhouette's centre."""

    @cached_property
    def centre(self) -> Floats:
        return self.camera.unproject(self.silhouette.centre, self.depth)

    @property
    def metres_per_pixel(self) -> float:
        return self.camera.metres_per_pixel(self.depth)

    @property
    def lies_flat(self) -> bool:
        return self.shape == "flat" or (self.shape == "sheet" and self.camera.pitch >= math.pi / 3)

    @cached_property
    def normal(self) -> Floats:
        """Of the middle plane. A ball's faces the camera, a tall thing's is upright and a flat thing's is level."""
        if self.lies_flat and self.camera.rays(self.silhouette.outline)[:, 1].max() < -0.05:
            return UP
        if self.shape == "sheet":
            return np.array([0.0, 0.0, 1.0])
        x, y, z = -self.camera.rays(self.silhouette.centre)
        facing = np.array([x, y, z]) / math.hypot(x, y, z)
        overhead = np.clip((math.degrees(self.camera.pitch) - 45) / 20, 0, 1) if self.shape == "round" else 1
        across, upward = np.maximum(np.minimum(2 * self.silhouette.widest / self.silhouette.extent, 1), overhead)
        normal = facing * (across, upward, 1)
        return np.asarray(normal / np.linalg.norm(normal))

    @cached_property
    def lowest(self) -> float:
        """The height of its underside. A round body is cut level there, to stand on."""
        pixels = np.concatenate([self.silhouette.outline, self.silhouette.pixels])
        middle, half = self._middle_and_half(pixels, 0)
        sides = (-1,) if self.shape == "round" else (-1, 1)
        return float(min(self.camera.unproject(pixels, middle + side * half)[:, 1].min() for side in sides))

    @property
    def on_floor(self) -> bool:
        return self.lowest < 2 * self.metres_per_pixel

    @property
    def leeway(self) -> float:
        """Metres of depth. A base that is this near to being on the floor was meant to be on it."""
        return 0.5 * self.silhouette.widest * self.metres_per_pixel

    def at_depth(self, depth: float) -> Self:
        """The same body slid along the camera's rays: it looks the same and is larger if it is farther."""
        return replace(self, depth=depth)

    def standing_depth(self) -> float:
        """The depth at which it stands on the floor; infinite if it is above the horizon."""
        below_camera = self.camera.height_m - self.lowest
        return self.depth * self.camera.height_m / below_camera if below_camera > 0 else math.inf

    def surfaces(self, pixels: Floats, inset_px: float = 0.0) -> tuple[Floats, Floats]:
        """The depths of its front and back at (n, 2) pixels. They meet `inset_px` within the outline."""
        middle, half = self._middle_and_half(pixels, inset_px)
        back = middle + half
        if self.shape == "round" and self.lowest < self.camera.height_m:
            back = np.clip(self.camera.level_depth(pixels, self.lowest), middle - half, back)
        return middle - half, back

    def sample(self, points: Floats) -> tuple[Floats, Ints]:
        """The signed distance to its surface (exact near it, rough far away) and its part, at (..., 3) points."""
        pixels, depths = self.camera.project(points)
        return self._distance(points, pixels, depths), self.silhouette.part_at(pixels)

    def distance(self, points: Floats) -> Floats:
        return self._distance(points, *self.camera.project(points))

    def normals(self, points: Floats) -> Floats:
        """Smooth outward unit normals near its surface, at (n, 3) points."""
        steps = np.eye(3) * self.metres_per_pixel * (1 + 0.03 * self.silhouette.widest)
        around = (points + np.stack([steps, -steps])[:, :, None]).astype(np.float32)
        ahead, behind = self.distance(around)
        slope = (ahead - behind).T
        return np.asarray(slope / np.maximum(np.linalg.norm(slope, axis=1, keepdims=True), 1e-12))

    def _middle(self, pixels: Floats) -> Floats:
        return np.minimum(self.camera.plane_depth(pixels, self.centre, self.normal), 10 * self.depth)

    def _middle_and_half(self, pixels: Floats, inset_px: float) -> tuple[Floats, Floats]:
        inside = np.maximum(self.silhouette.inside_at(pixels) - inset_px, 0)
        half = _PLUMPNESS[self.shape] * np.sqrt(inside * (2 * self.silhouette.radius_at(pixels) - inside))
        if self.shape in {"flat", "sheet"}:
            half = np.minimum(half, self._slab_px / np.abs(self.camera.rays(pixels) @ self.normal))
        return self._middle(pixels), half * self.metres_per_pixel

    @property
    def _slab_px(self) -> float:
        return max(_SLAB * self.silhouette.widest * (self.shape == "flat"), 1.5)

    def _distance(self, points: Floats, pixels: Floats, depths: Floats) -> Floats:
        radius = self.silhouette.radius_at(pixels)
        off_middle = (depths - self._middle(pixels)) / (self.metres_per_pixel * _PLUMPNESS[self.shape])
        distance = (
            np.hypot(radius - self.silhouette.inside_at(pixels), off_middle) - radius + _INSET_PX
        ) * self.metres_per_pixel
        if self.shape in {"flat", "sheet"}:
            cut = np.abs((points - self.centre) @ self.normal) - self._slab_px * self.metres_per_pixel
            return np.asarray(np.maximum(distance, cut))
        return np.asarray(np.maximum(distance, self.lowest - points[..., 1]) if self.shape == "round" else distance)
