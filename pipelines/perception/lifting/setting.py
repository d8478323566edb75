"""The scene's ledges and water in metres, for the solver and the renderer alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pipelines.arrays import Floats, Mask
from pipelines.perception.lifting.camera import UP, Camera
from pipelines.perception.lifting.placing import Figure
from pipelines.scene import Framing, Scene
from pipelines.scene.rigging import String
from pipelines.scene.surroundings import Ledge, Water

TOWARDS_VIEWER = np.array([0.0, 0.0, 1.0])

_FARTHEST = 20  # in the objects' distances: where a line that is drawn above the horizon ends up
_WAVELENGTHS = np.array([5.0, 3.1, 1.9])  # in sizes of the largest object
_WAVE_HEADINGS = np.array([0.3, 2.5, -0.9])
_STEEPEST_WAVE = 0.22
_WAVE_PACE = 0.45  # of a free wave's frequency; a river's standing swell is slower than that


@dataclass(frozen=True)
class Shelf:
    """A ledge or a wall: a line that is swept along an axis."""

    line: Floats
    """(n, 3), all in one plane across `along`."""
    along: Floats
    """(3,) towards the viewer, or up for a wall that stands on the floor."""


@dataclass(frozen=True)
class Pool:
    water: Water
    box: Floats
    """[x0, y0, x1, y1] in the result's pixels: where the picture shows it."""
    level: float
    """The height of its calm surface."""
    bed: float
    """The height of the floor beneath it: 0, or less where the water takes the floor's place."""
    lower: Floats
    upper: Floats
    """(2,) its reach in x and z."""
    waves: Floats
    """Rows of height, wave vector in x and z, rad/s and phase."""

    def covers(self, points: Floats) -> Mask:
        """Which of (..., 3) points are over or in it."""
        return np.asarray(((self.lower < points[..., ::2]) & (points[..., ::2] < self.upper)).all(-1))

    def surface(self, points: Floats, seconds: float) -> Floats:
        """The water's height over (..., 3) points at a simulated time."""
        heights, vectors, rates, phases = self.waves[:, 0], self.waves[:, 1:3], self.waves[:, 3], self.waves[:, 4]
        return np.asarray(self.level + np.sin(points[..., ::2] @ vectors.T - rates * seconds + phases) @ heights)


@dataclass(frozen=True)
class Setting:
    framing: Framing
    camera: Camera
    shelves: tuple[Shelf, ...]
    pool: Pool | None

    @classmethod
    def of(cls, scene: Scene, framing: Framing, camera: Camera, figures: Sequence[Figure]) -> Self:
        shelves = tuple(_shelf(scene, framing, camera, figures, ledge) for ledge in scene.ledges)
        pool = None if scene.water is None else _pool(scene, framing, camera, figures, scene.water)
        return cls(framing, camera, shelves, pool)


def beside(figure: Figure, pixels: Floats) -> Floats:
    """(n, 3) points at these pixels of the result, in the plane in which the figure moves through the air."""
    camera = figure.relief.camera
    return _in_plane(camera, pixels, figure.relief.centre, camera.facing)


def point_on(figure: Figure, pixel: Floats) -> Floats:
    """The point midway through the figure at a pixel of the result, or at its nearest one."""
    silhouette = figure.relief.silhouette
    if silhouette.inside_at(pixel[None])[0] < 0:
        pixel = silhouette.outline[np.linalg.norm(silhouette.outline - pixel, axis=1).argmin()]
    return figure.relief.camera.unproject(pixel, np.mean(figure.relief.surfaces(pixel[None])))


def slung(figure: Figure, framing: Framing, string: String) -> tuple[Floats, Floats, float]:
    """A string's point on the figure at rest, the place that it hangs from, and its length."""
    point, hook = point_on(figure, framing.to_result(string.at)), beside(figure, framing.to_result([string.to]))[0]
    if string.length is None:
        return point, hook, float(np.linalg.norm(hook - point))
    return point, hook, string.length * framing.scale * figure.relief.metres_per_pixel


def nearest(figures: Sequence[Figure], pixels: Floats) -> Figure:
    """The figure whose centre is nearest to the middle of these pixels."""
    return min(figures, key=lambda figure: float(np.linalg.norm(figure.relief.silhouette.centre - pixels.mean(0))))


def _in_plane(camera: Camera, pixels: Floats, point: Floats, normal: Floats) -> Floats:
    return camera.unproject(
        pixels, np.minimum(camera.plane_depth(pixels, point, normal), _FARTHEST * camera.distance_m)
    )


def _shelf(scene: Scene, framing: Framing, camera: Camera, figures: Sequence[Figure], ledge: Ledge) -> Shelf:
    pixels = framing.to_result(ledge.points)
    if (ledge.on or scene.usual_support) == "floor":
        return Shelf(_in_plane(camera, pixels, np.zeros(3), UP) * (1, 0, 1), UP)
    centre = nearest(figures, pixels).relief.centre
    line = _in_plane(camera, pixels, centre, TOWARDS_VIEWER)
    line[:, 2] = centre[2]
    return Shelf(line, TOWARDS_VIEWER)


def _pool(scene: Scene, framing: Framing, camera: Camera, figures: Sequence[Figure], water: Water) -> Pool:
    box = np.array([0.0, 0.0, *camera.size])
    if water.region is not None:
        box = framing.to_result(np.reshape(water.region, (2, 2))).ravel()
    figure = nearest(figures, box.reshape(2, 2))
    size = max(float(f.relief.silhouette.extent.max()) * f.relief.metres_per_pixel for f in figures)
    lower, upper = beside(figure, box.reshape(2, 2))[:, ::2]
    lower[1], upper[1], level = -np.inf, np.inf, 0.0
    if water.y is None:
        lower[1], upper[1] = _in_plane(camera, box.reshape(2, 2), np.zeros(3), UP)[:, 2]
    else:
        level = float(beside(figure, framing.to_result([(0, water.y)]))[0, 1])
    # Water that reaches the picture's edge goes on beyond it.
    lower[box[:2] <= 0], upper[box[2:] >= camera.size] = -np.inf, np.inf

    numbers = 2 * np.pi / (_WAVELENGTHS * size)
    waves = np.column_stack(
        [
            water.waves * _STEEPEST_WAVE / numbers,
            numbers * np.cos(_WAVE_HEADINGS),
            numbers * np.sin(_WAVE_HEADINGS),
            _WAVE_PACE * np.sqrt(scene.gravity * numbers),
            np.random.default_rng(scene.seed).uniform(0, 2 * np.pi, len(numbers)),
        ]
    )
    return Pool(water, box, level, 0.0 if level > 0.5 * size else level - 2 * size, lower, upper, waves)
