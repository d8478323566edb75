"""Gaussians on a lattice."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

from pipelines.arrays import Floats, Ints
from pipelines.media.splats import Gaussians

_SAMPLES_PER_VOXEL = 4  # of a Gaussian's face
_MOST_EXTRA_SAMPLES = 600_000
_FARTHEST_SAMPLE = 2.0  # standard deviations


@dataclass(frozen=True)
class Grid:
    origin: Floats
    """(3,) the centre of voxel (0, 0, 0)."""
    voxel: float
    shape: tuple[int, ...]

    @classmethod
    def over(cls, lower: Floats, upper: Floats, *, across: int, padding: int) -> Self:
        """With `across` voxels along the box's longest side, and `padding` more all round."""
        voxel = float((upper - lower).max()) / across
        shape = np.ceil((upper - lower) / voxel).astype(int) + 2 * padding + 1
        return cls(lower - padding * voxel, voxel, tuple(shape.tolist()))

    def centres(self, voxels: Ints) -> Floats:
        return np.asarray(self.origin + voxels * self.voxel, np.float32)

    def numbers(self, points: Floats) -> Ints:
        """The flat index of the voxel at each of (n, 3) points, or one past the last beyond the grid."""
        voxels = np.rint(np.clip((points - self.origin) / self.voxel, -1, self.shape)).astype(int)
        within = ((voxels >= 0) & (voxels < self.shape)).all(1)
        return np.where(within, np.ravel_multi_index(tuple(voxels.T), self.shape, mode="clip"), np.prod(self.shape))

    def total(self, points: Floats, amounts: Floats) -> Floats:
        sums = np.bincount(self.numbers(points), amounts, np.prod(self.shape) + 1)
        return sums[:-1].reshape(self.shape).astype(np.float32)

    def read(self, values: Floats, points: Floats) -> Floats:
        """Interpolated at (..., 3) points; beyond the grid, as at its edge."""
        where = np.moveaxis((points - self.origin) / self.voxel, -1, 0)
        return np.asarray(ndimage.map_coordinates(values, where, order=1, mode="nearest"))

    def optical_depth(self, gaussians: Gaussians) -> Floats:
        """How much light each voxel stops: about 1 or more where an opaque surface runs through it."""
        sizes = np.sort(np.linalg.norm(gaussians.axes, axis=1), 1) / self.voxel
        faces = 2 * np.pi * sizes[:, 1] * sizes[:, 2]
        # A Gaussian that is larger than a voxel is scattered over those that it covers.
        extra = np.minimum(_SAMPLES_PER_VOXEL * (faces + sizes[:, 2]), _MOST_EXTRA_SAMPLES)
        counts = 1 + (extra * min(1, _MOST_EXTRA_SAMPLES / max(extra.sum(), 1))).astype(int)
        owners = np.repeat(np.arange(len(counts)), counts)
        steps = np.random.default_rng(0).standard_normal((len(owners), 3), np.float32)
        steps = steps.clip(-_FARTHEST_SAMPLE, _FARTHEST_SAMPLE)
        points = gaussians.centres[owners] + np.einsum("nij,nj->ni", gaussians.axes[owners], steps)
        return self.total(points, (gaussians.opacities * faces / counts)[owners])
