"""Signed distances to simple shapes, at (3, n) points."""

import numpy as np

from pipelines.arrays import Floats

Triple = tuple[float, float, float]


def column(triple: Triple) -> Floats:
    return np.array(triple, np.float32)[:, None]


def length(*sides: Floats) -> Floats:
    """Several times as quick as `np.hypot`."""
    return np.asarray(np.sqrt(sum(side * side for side in sides)))


def corner(*beyond: Floats, rounding: float = 0) -> Floats:
    """Where all of several perpendicular distances are negative, with its edges rounded."""
    outside = length(*(np.maximum(side + rounding, 0) for side in beyond))
    return np.asarray(outside + np.minimum(np.maximum.reduce(beyond) + rounding, 0) - rounding)


def block(points: Floats, centre: Triple, half: Triple, rounding: float) -> Floats:
    return corner(*(np.abs(points - column(centre)) - column(half)), rounding=rounding)


def ellipsoid(points: Floats, centre: Triple, radii: Triple) -> Floats:
    scaled = (points - column(centre)) / column(radii)
    size = length(*scaled)
    return np.asarray(size * (size - 1) / (length(*(scaled / column(radii))) + 1e-9))


def rod(points: Floats, start: Triple, end: Triple, radius: float, end_radius: float | None = None) -> Floats:
    offsets, axis = points - column(start), column(end) - column(start)
    along = np.clip((offsets * axis).sum(0) / (axis * axis).sum(), 0, 1)
    return np.asarray(length(*(offsets - axis * along)) - radius - along * ((end_radius or radius) - radius))


def blend(first: Floats, second: Floats, width: float) -> Floats:
    """Their union, with a fillet."""
    return np.asarray(np.minimum(first, second) - np.maximum(width - np.abs(first - second), 0) ** 2 / (4 * width))


def carve(solid: Floats, hollow: Floats, width: float) -> Floats:
    return -blend(-solid, hollow, width)


def turned(points: Floats, **degrees: float) -> Floats:
    """Points as seen by a shape that is turned anticlockwise about the axes `x`, `y` or `z`, the last one first."""
    points = points.copy()
    for axis, angle in degrees.items():
        first, second = {"x": (1, 2), "y": (2, 0), "z": (0, 1)}[axis]
        cosine, sine = float(np.cos(np.radians(angle))), float(np.sin(np.radians(angle)))
        points[first], points[second] = (
            cosine * points[first] + sine * points[second],
            cosine * points[second] - sine * points[first],
        )
    return points
