"""A drawn path in 3D. In the picture it is followed exactly; only its depth is inferred."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from pipelines.arrays import Floats
from pipelines.perception.lifting.relief import Relief
from pipelines.scene import Framing, Scene, SceneObject
from pipelines.scene.paths import keyed

_PATH_DEPTHS = (0.25, 8.0)  # of the depth at which the path starts
_RIM_POINTS, _FACE_POINTS = 700, 700


@dataclass(frozen=True)
class Held:
    """A body as its path carries it, unbent. Moments are in frames, and need not be whole."""

    relief: Relief
    route: Floats
    """(frames, 3) where its grip is."""
    turns: Floats
    """(frames,) radians clockwise about the view axis."""
    scales: Floats
    lowest: Floats
    """(frames,) the grip's height with the body on the floor."""
    slides: bool
    """It moves along the floor, and not through the air."""

    @classmethod
    def of(cls, scene: Scene, framing: Framing, item: SceneObject, relief: Relief, *, sole: float) -> Self | None:
        """None without a path. `sole` is the height of the lowest point that must stay above the floor."""
        path = scene.timed_path(item)
        if path is None:
            return None
        frames = scene.frames
        if item.after == "release":
            frames = min(frames, math.ceil(path[-1, 0] * scene.fps - 1e-6) + 1)
            if len(path) > 1:  # the grip goes on to the next whole frame, so that it lets go at the path's last speed
                path = np.vstack([path, path[-1] + (path[-1] - path[-2]) / (path[-1, 0] - path[-2, 0]) / scene.fps])
        times = np.arange(frames) / scene.fps
        pixels = framing.to_result(np.stack([np.interp(times, path[:, 0], path[:, axis]) for axis in (1, 2)], 1))
        turns, scales = np.radians(keyed(item.turn, times, at_rest=0)), keyed(item.scale, times, at_rest=1)
        camera = relief.camera
        depth = float(np.mean(relief.surfaces(pixels[:1])))
        grip = camera.unproject(pixels[0], depth)

        rise = np.zeros(frames)
        if item.turn or item.scale:
            offsets = _corners(_skin(relief) - grip)
            offsets[:, 1] = np.maximum(offsets[:, 1], sole - grip[1])
            ups = Rotation.from_rotvec(turns[:, None] * camera.forward).as_matrix()[:, 1]
            rise = offsets[:, 1].min() - scales * np.array([(offsets @ up).min() for up in ups])
        lowest = grip[1] - sole + rise
        stays_in_plane = relief.shape == "sheet" and not relief.lies_flat and item.on != "floor"
        slides = scene.support_of(item) == "floor" and grip[1] < 0.9 * camera.height_m and not stays_in_plane
        # Seen from below the grip's height, a level path has no depth.
        heights = np.minimum(grip[1] + rise if slides else lowest, np.maximum(grip[1], 0.95 * camera.height_m))
        falling = camera.rays(pixels)[:, 1]
        level = np.where(falling < 0, (camera.height_m - heights) / np.maximum(-falling, 1e-12), np.inf)
        depths = level
        if not slides:
            depths = camera.plane_depth(pixels, grip, camera.facing)
            depths = np.where(lowest < camera.height_m, np.minimum(depths, level), depths)
        route = camera.unproject(pixels, np.clip(depths, _PATH_DEPTHS[0] * depth, _PATH_DEPTHS[1] * depth))
        route[0] = grip
        return cls(relief, route, turns, scales, lowest, slides)

    @cached_property
    def skin(self) -> Floats:
        """(n, 3) points on its surface at rest, from the grip."""
        return np.asarray(_skin(self.relief) - self.route[0])

    @cached_property
    def corners(self) -> Floats:
        """Those of them on its convex hull."""
        return _corners(self.skin)

    @cached_property
    def reach(self) -> float:
        return float(np.linalg.norm(self.corners, axis=1).max())

    @cached_property
    def thickness(self) -> float:
        """In metres: half its width where it is typically wide."""
        silhouette = self.relief.silhouette
        return float(np.median(silhouette.radius_at(silhouette.pixels)) * self.relief.metres_per_pixel)

    def pose(self, moment: float) -> Floats:
        """The (3, 3) matrix that takes offsets from the grip at rest to those at this moment."""
        return self.posed(float(at(self.turns, moment)), float(at(self.scales, moment)))

    def posed(self, turn: float, scale: float) -> Floats:
        matrix = Rotation.from_rotvec(turn * self.relief.camera.forward).as_matrix() if turn else np.eye(3)
        return np.asarray(scale * matrix)


def at(values: Floats, moment: float) -> Floats:
    """Between the rows of two frames."""
    before = min(int(moment), len(values) - 1)
    return np.asarray(values[before] + (moment - before) * (values[min(before + 1, len(values) - 1)] - values[before]))


def _skin(relief: Relief) -> Floats:
    rim, face = relief.silhouette.outline, relief.silhouette.pixels
    chance = np.random.default_rng(0)
    rim = np.vstack([_corners(rim), chance.permutation(rim)[:_RIM_POINTS]])
    face = chance.permutation(face)[:_FACE_POINTS]
    sides = [(rim, relief.surfaces(rim, np.inf)[0]), *((face, depths) for depths in relief.surfaces(face))]
    return np.vstack([relief.camera.unproject(*side) for side in sides])


def _corners(points: Floats) -> Floats:
    return np.asarray(points[ConvexHull(points, qhull_options="QJ").vertices] if len(points) > 4 else points)
