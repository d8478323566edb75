"""A 3D object in the place of a lifted cut-out, answering the same questions from its real shape."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import ndimage

from pipelines.arrays import Floats, Ints, Mask
from pipelines.perception.lifting.camera import Camera
from pipelines.perception.lifting.relief import Relief
from pipelines.perception.splats.sculpture import Sculpture

_BIN_VOXELS = 0.6
_MARGIN = 6  # bins


@dataclass(frozen=True, eq=False)
class Pose:
    """A sculpture's offset from the camera when its centre is 1 deep. Any other depth only scales that."""

    linear: Floats
    """(3, 3) a turn, perhaps mirrored, times a scale."""
    shift: Floats

    def of(self, points: Floats) -> Floats:
        return np.asarray(points @ self.linear.T + self.shift)

    @cached_property
    def scale(self) -> float:
        return float(np.linalg.norm(self.linear[0]))


@dataclass(frozen=True, eq=False)
class DepthMaps:
    """The nearest and farthest depths of a posed sculpture, over the camera's slopes: they suit any size of picture."""

    corner: Floats
    step: float
    front: Floats
    back: Floats
    covered: Mask

    @classmethod
    def of(cls, sculpture: Sculpture, pose: Pose, camera: Camera) -> Self:
        pixels, depths = camera.project(camera.position + pose.of(sculpture.filling.surface[0]))
        slopes = slopes_of(pixels, camera)
        step = _BIN_VOXELS * sculpture.filling.grid.voxel * pose.scale / float(depths.min())
        corner = slopes.min(0) - _MARGIN * step
        columns, rows = np.rint((slopes - corner) / step).astype(int).T
        maps = np.full((2, rows.max() + _MARGIN, columns.max() + _MARGIN), -np.inf)
        for extremes, sign in zip(maps, (-1, 1), strict=True):
            np.maximum.at(extremes, (rows, columns), sign * depths)
            extremes[:] = ndimage.grey_closing(extremes, 3)
        covered = np.isfinite(maps[0])
        nearest = ndimage.distance_transform_edt(~covered, return_distances=False, return_indices=True)
        return cls(corner, step, -maps[0][tuple(nearest)], maps[1][tuple(nearest)], covered)

    def depths_at(self, slopes: Floats) -> tuple[Floats, Floats]:
        return self._read(self.front, slopes), self._read(self.back, slopes)

    def coverage_at(self, slopes: Floats, *, pixel: float) -> Floats:
        """For pixels this wide in slope."""
        sigma = max(0.8, 0.4 * pixel / self.step)
        soft = self._read(ndimage.gaussian_filter(self.covered.astype(np.float32), sigma, mode="constant"), slopes)
        return np.asarray(np.clip(0.5 + (soft / soft.max() - 0.5) * max(2 * self.step / pixel, 1.1), 0, 1))

    def _read(self, values: Floats, slopes: Floats) -> Floats:
        where = np.moveaxis((slopes - self.corner) / self.step, -1, 0)[::-1]
        return np.asarray(ndimage.map_coordinates(values, where, order=1, mode="nearest"))


def slopes_of(pixels: Floats, camera: Camera) -> Floats:
    return np.asarray((pixels - camera.principal) / camera.focal_px)


@dataclass(frozen=True)
class SplatRelief(Relief):
    """Its `depth` is that of its centre of volume."""

    sculpture: Sculpture
    pose: Pose
    maps: DepthMaps

    @cached_property
    def centre(self) -> Floats:
        return self.to_world(self.sculpture.filling.centre)

    @cached_property
    def lowest(self) -> float:
        return float(self.to_world(self.sculpture.filling.surface[0])[:, 1].min())

    @property
    def leeway(self) -> float:
        """Its base in the picture is the near edge of what it stands on."""
        return super().leeway + max(self.depth - float(self.surfaces(self.silhouette.base[None])[0][0]), 0)

    @property
    def linear(self) -> Floats:
        """(3, 3) takes an offset in the sculpture to one in the world."""
        return self.depth * self.pose.linear

    def to_world(self, points: Floats) -> Floats:
        return self.camera.position + self.depth * self.pose.of(points)

    def surfaces(self, pixels: Floats, inset_px: float = 0.0) -> tuple[Floats, Floats]:
        front, back = (self.depth * depths for depths in self.maps.depths_at(slopes_of(pixels, self.camera)))
        return (front, back) if np.isfinite(inset_px) else ((front + back) / 2,) * 2

    def sample(self, points: Floats) -> tuple[Floats, Ints]:
        return self.distance(points), self.sculpture.part_at(self._own(points))

    def distance(self, points: Floats) -> Floats:
        return self.sculpture.filling.distance_at(self._own(points)) * (self.depth * self.pose.scale)

    def normals(self, points: Floats) -> Floats:
        return np.asarray(self.sculpture.filling.normals_at(self._own(points)) @ self.pose.linear.T / self.pose.scale)

    def _own(self, points: Floats) -> Floats:
        return np.asarray((points - self.to_world(np.zeros(3))) @ np.linalg.inv(self.linear).T)
