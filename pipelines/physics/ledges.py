"""Ledges and walls as fixed bodies."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from pipelines.arrays import Floats, Ints
from pipelines.perception.lifting.placing import Figure
from pipelines.perception.lifting.setting import Shelf
from pipelines.physics.bodies import size_of
from pipelines.physics.model import Body, Volume
from pipelines.scene import Material

_VOXELS = 96  # along its longest side
_THICKNESS_VOXELS = 3
_BREADTH = 2.5  # in sizes of the largest figure, beyond the figures themselves


def ledge_body(shelf: Shelf, figures: Sequence[Figure]) -> Body:
    """A slab whose face is the drawn line. Its thickness lies on the side away from the nearest figure."""
    along = int(np.abs(shelf.along).argmax())
    plane = [axis for axis in range(3) if axis != along]
    centres = np.array([figure.relief.centre for figure in figures])
    lower, upper = shelf.line.min(0), shelf.line.max(0)
    breadth = _BREADTH * max(map(size_of, figures))
    lower[along], upper[along] = centres[:, along].min() - breadth, centres[:, along].max() + breadth
    voxel = float((upper - lower).max()) / _VOXELS
    half = _THICKNESS_VOXELS * voxel / 2
    segments = [(a, b) for a, b in pairwise(shelf.line[:, plane]) if np.linalg.norm(b - a) > 1e-9]

    def local(points: Floats, a: Floats, b: Floats) -> tuple[Floats, Floats]:
        """How far points are beyond a segment's ends, and how far to its left."""
        length = np.linalg.norm(b - a)
        (x, y), offsets = (b - a) / length, points - (a + b) / 2
        return np.abs(offsets @ (x, y)) - length / 2, offsets @ (-y, x)

    beyond, left = (np.ravel(values) for values in zip(*(local(centres[:, plane], *s) for s in segments), strict=True))
    side = 1 if left[np.hypot(np.maximum(beyond, 0), left).argmin()] >= 0 else -1

    def shape(points: Floats) -> tuple[Floats, Ints]:
        section = np.take(points, [0], along)[..., plane]
        distance = np.full(section.shape[:-1], np.inf)
        for segment in segments:
            outside, across = local(section, *segment)
            across = np.abs(across + side * half) - half
            box = np.hypot(np.maximum(outside, 0), np.maximum(across, 0)) + np.minimum(np.maximum(outside, across), 0)
            # Segments overlap a little, or the distance would be 0 across each joint.
            distance = np.minimum(distance, np.where(outside < half, np.maximum(across, outside - half / 2), box))
        distance = np.maximum(
            distance, np.maximum(lower[along] - points[..., along], points[..., along] - upper[along])
        )
        return distance, np.zeros(distance.shape, int)

    slab = Volume.sample(shape, lower - 2 * half, upper + 2 * half, voxel)
    return Body((Material.of("fixed"),), cores=(slab,), standing=True)
