"""The points at which a solid touches others, grouped into patches."""

import numpy as np

from pipelines.arrays import Floats, Ints
from pipelines.physics.model import Volume
from pipelines.physics.tables import Patch

_BAND_VOXELS = 0.6


def skin_points(volume: Volume) -> tuple[Floats, Ints]:
    """(n, 3) points on the surface, about a voxel apart, and the (n, 3) voxels that they came from."""
    voxels = np.argwhere(np.abs(volume.distance) <= _BAND_VOXELS * volume.voxel)
    points = volume.centres(voxels)
    for _ in range(2):
        slope = skin_normals(volume, points)
        # Along the middle of something thin the slope vanishes, and the point is as near the surface as it can get.
        points = points - slope * (volume.distance_at(points) / np.maximum((slope**2).sum(1), 0.7))[:, None]
    return points, voxels


def skin_normals(volume: Volume, points: Floats) -> Floats:
    """The slope of the distance at (n, 3) points: of about unit length, except where a thing is thin."""
    steps = 0.5 * volume.voxel * np.eye(3)
    rises = [volume.distance_at(points + step) - volume.distance_at(points - step) for step in steps]
    return np.stack(rises, 1) / volume.voxel


def patch_rows(offsets: Floats, groups: Ints, friction: Floats) -> tuple[Floats, Floats, Ints]:
    """Rows of `Patch`, the offsets in the order that those rows count them, and each patch's group."""
    order = np.argsort(groups, kind="stable")
    names, first, counts = np.unique(groups[order], return_index=True, return_counts=True)
    offsets = offsets[order]
    middles = np.add.reduceat(offsets, first) / counts[:, None]
    rows = Patch.rows(
        len(names),
        points=np.stack([first, first + counts], 1),
        middle=middles,
        radius=np.maximum.reduceat(np.linalg.norm(offsets - np.repeat(middles, counts, 0), axis=1), first),
        friction=np.add.reduceat(friction[order], first) / counts,
    )
    return rows, offsets, names
