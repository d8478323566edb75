"""The solid that a shell of Gaussians encloses. It is a fixed number of sweeps over a small grid, whatever the file."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np
from scipy import ndimage

from pipelines.arrays import Floats, Mask
from pipelines.media.splats import Gaussians
from pipelines.perception.splats.cleaning import bounds
from pipelines.perception.splats.voxels import Grid

_ACROSS = 88
_PADDING = 4
_WALL = 0.2  # optical depth of a voxel that counts as surface
_SIGHTLINES = [way for way in product((-1, 0, 1), (0, 1), (-1, 0, 1)) if any(way)]  # nothing is scanned from below
_MOST_LEAKS = 3  # sightlines that may leave through holes
_WIDEST_SHAFT = 0.2  # of its length: beneath a wider opening it is a cup, and stays open
_LEAST_PIECE = 0.01  # of the largest
_DEEPEST_SKIN = 3.0  # voxels
_THINNEST = 0.4  # voxels


@dataclass(frozen=True, eq=False)
class Filling:
    grid: Grid
    distance: Floats
    """Signed, to its surface, at each voxel."""
    hollow: Mask
    """The voxels that have no Gaussians, and that no sightline reaches."""

    @classmethod
    def of(cls, gaussians: Gaussians) -> Self:
        grid = Grid.over(*bounds(gaussians), across=_ACROSS, padding=_PADDING)
        depth = ndimage.gaussian_filter(grid.optical_depth(gaussians), 0.6)
        # Something as faint as smoke still has a body.
        wall = depth >= min(_WALL, 0.5 * np.quantile(depth[depth > 0], 0.9))
        wall &= np.pad(np.ones(np.subtract(grid.shape, 2), bool), 1)
        leaks = {way: ~_blocked(wall, way) for way in _SIGHTLINES}
        count = np.asarray(np.sum(list(leaks.values()), 0, dtype=np.uint8))
        solid = _without_crumbs(_enclosed(wall, count <= _MOST_LEAKS, roofed=~leaks[0, 1, 0]))
        steps = np.where(
            solid, 0.5 - ndimage.distance_transform_edt(solid), ndimage.distance_transform_edt(~solid) - 0.5
        ).astype(np.float32)
        smooth = ndimage.gaussian_filter(steps, 0.8)
        # The wall is thicker than the surface that it was made from, and things must touch where they are seen to.
        at_gaussians = grid.read(smooth, gaussians.centres)
        skin = np.abs(at_gaussians) < _DEEPEST_SKIN
        if skin.any():
            smooth -= np.quantile(at_gaussians[skin], 0.75, weights=gaussians.opacities[skin], method="inverted_cdf")
        spine = solid & (steps <= ndimage.minimum_filter(steps, 3))
        smooth[spine] = np.minimum(smooth[spine], -_THINNEST)
        return cls(grid, smooth * np.float32(grid.voxel), (count == 0) & ~wall)

    def distance_at(self, points: Floats) -> Floats:
        """At (..., 3) points; rough beyond the grid."""
        last = self.grid.origin + np.subtract(self.grid.shape, 1) * self.grid.voxel
        beyond = np.linalg.norm(points - np.clip(points, self.grid.origin, last), axis=-1)
        return np.asarray(self.grid.read(self.distance, points) + beyond)

    def normals_at(self, points: Floats) -> Floats:
        """Smooth outward unit normals at (n, 3) points."""
        slopes = np.stack([self.grid.read(slope, points) for slope in self._slopes], 1)
        return np.asarray(slopes / np.maximum(np.linalg.norm(slopes, axis=1, keepdims=True), 1e-12))

    @cached_property
    def surface(self) -> tuple[Floats, Floats]:
        """(n, 3) points on it, less than a voxel apart, and normals as long as the area that each stands for."""
        points, normals = [], []
        for axis, step in enumerate(np.eye(3, dtype=int)):
            voxels = np.argwhere(np.diff(self.distance < 0, axis=axis))
            here, there = self.distance[tuple(voxels.T)], self.distance[tuple((voxels + step).T)]
            points.append(self.grid.centres(voxels + np.outer(here / (here - there), step)))
            normals.append(np.outer(np.sign(there - here), step) * self.grid.voxel**2)
        return np.concatenate(points), np.concatenate(normals, dtype=np.float32)

    @cached_property
    def centre(self) -> Floats:
        return self.grid.centres(np.argwhere(self.distance < 0)).mean(0, dtype=float)

    @cached_property
    def _slopes(self) -> list[Floats]:
        return list(np.gradient(ndimage.gaussian_filter(self.distance, 1.5)))


def _enclosed(wall: Mask, likely: Mask, *, roofed: Mask) -> Mask:
    """The wall and what is `likely` within it. Beneath an opening in the top, that is only a narrow shaft."""
    solid, reach = wall | (likely & roofed), round(_WIDEST_SHAFT * _ACROSS / 2)
    closed = ndimage.grey_closing(np.pad(solid, ((reach,), (0,), (reach,))), (2 * reach + 1, 1, 2 * reach + 1))
    return np.asarray(ndimage.binary_fill_holes(solid | (likely & closed[reach:-reach, :, reach:-reach])))


def _blocked(wall: Mask, way: tuple[int, ...]) -> Mask:
    """From which voxels the wall lies somewhere in this direction, a step of -1, 0 or 1 along each axis."""
    blocked, stride = wall.copy(), 1
    while stride < max(wall.shape):
        here = tuple({1: slice(-stride), 0: slice(None), -1: slice(stride, None)}[step] for step in way)
        ahead = tuple({-1: slice(-stride), 0: slice(None), 1: slice(stride, None)}[step] for step in way)
        blocked[here] |= blocked[ahead]
        stride *= 2
    return blocked


def _without_crumbs(solid: Mask) -> Mask:
    pieces = ndimage.label(solid, np.ones((3, 3, 3)))[0]
    sizes = np.bincount(pieces[solid])
    return np.asarray((sizes >= _LEAST_PIECE * sizes.max())[pieces])
