"""Where rays enter each shape, and which way it faces there. Everything is in the shape's own axes.

Vectors have x, y and z on their first axis. Sizes are MuJoCo's: half extents, or a radius and a half length along z.
A ray that misses gives NaN.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pipelines.arrays import Floats


@dataclass(frozen=True)
class Shape:
    entry: Callable[[Floats, Floats, Floats], Floats]
    """(origin, direction, size) to how many directions along the line it enters, which may be negative."""
    normal: Callable[[Floats, Floats], Floats]
    """(point, size) to a unit vector."""
    hull: Callable[[Floats], tuple[float, float, float, float]]
    """Size to the half extents of a box, and a radius round that box, that hold the shape."""


def dot(a: Floats, b: Floats) -> Floats:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def _enter_sphere(origin: Floats, direction: Floats, size: Floats) -> Floats:
    square, along = dot(direction, direction), dot(origin, direction)
    return (-along - np.sqrt(along * along - square * (dot(origin, origin) - size[0] ** 2))) / square


def _cross_tube(origin: Floats, direction: Floats, radius: Floats) -> tuple[Floats, Floats]:
    square = direction[0] ** 2 + direction[1] ** 2 + 1e-12
    middle = -(origin[0] * direction[0] + origin[1] * direction[1]) / square
    # The cross product keeps its digits where the usual discriminant would cancel.
    half = np.sqrt(square * radius**2 - (origin[0] * direction[1] - origin[1] * direction[0]) ** 2) / square
    return middle - half, middle + half


def _cross_slab(origin: Floats, direction: Floats, half_width: Floats) -> tuple[Floats, Floats]:
    inverse = 1 / (direction + 1e-12)
    middle, half = -origin * inverse, half_width * np.abs(inverse)
    return middle - half, middle + half


def _enter_capsule(origin: Floats, direction: Floats, size: Floats) -> Floats:
    """A capsule is a row of spheres, and the one that is met first is level with where the ray enters their tube."""
    near, _ = _cross_tube(origin, direction, size[0])
    level = np.minimum(np.maximum(origin[2] + near * direction[2], -size[1]), size[1])
    return _enter_sphere(np.stack(np.broadcast_arrays(origin[0], origin[1], origin[2] - level)), direction, size)


def _enter_cylinder(origin: Floats, direction: Floats, size: Floats) -> Floats:
    tube, slab = _cross_tube(origin, direction, size[0]), _cross_slab(origin[2], direction[2], size[1])
    near = np.maximum(tube[0], slab[0])
    return np.where(near < np.minimum(tube[1], slab[1]), near, np.nan)


def _enter_box(origin: Floats, direction: Floats, size: Floats) -> Floats:
    nears, fars = _cross_slab(origin, direction, size)
    near = nears.max(0)
    return np.where(near < fars.min(0), near, np.nan)


def _enter_plane(origin: Floats, direction: Floats, _size: Floats) -> Floats:
    return -origin[2] / direction[2]


def _unit(vectors: Floats) -> Floats:
    return vectors / np.sqrt(dot(vectors, vectors) + 1e-20)


def _capsule_normal(point: Floats, size: Floats) -> Floats:
    return _unit(np.stack([point[0], point[1], point[2] - np.clip(point[2], -size[1], size[1])]))


def _bevel(distance: Floats, half_width: Floats, bevel: Floats) -> Floats:
    """How far a point lies in the rim of a face. Shading that rim as if it were round makes edges catch the light."""
    return np.copysign(np.maximum(np.abs(distance) - half_width + bevel, 0), distance)


def _cylinder_normal(point: Floats, size: Floats) -> Floats:
    bevel, out = 0.2 * size[:2].min(0), np.sqrt(point[0] ** 2 + point[1] ** 2) + 1e-9
    side = _bevel(out, size[0], bevel) / out
    return _unit(np.stack([point[0] * side, point[1] * side, _bevel(point[2], size[1], bevel)]))


def _box_normal(point: Floats, size: Floats) -> Floats:
    return _unit(_bevel(point, size, 0.2 * size.min(0)))


def _plane_normal(point: Floats, _size: Floats) -> Floats:
    return np.broadcast_to(np.array([[0], [0], [1]], np.float32), point.shape)


SHAPES = {
    0: Shape(_enter_plane, _plane_normal, lambda _: (100, 100, 0, 0)),
    2: Shape(_enter_sphere, lambda point, size: point / size[0], lambda size: (0, 0, 0, size[0])),
    3: Shape(_enter_capsule, _capsule_normal, lambda size: (0, 0, size[1], size[0])),
    5: Shape(_enter_cylinder, _cylinder_normal, lambda size: (size[0], size[0], size[1], 0)),
    6: Shape(_enter_box, _box_normal, lambda size: (size[0], size[1], size[2], 0)),
}
"""By MuJoCo's `mjtGeom`."""
