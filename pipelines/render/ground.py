"""Where a body's shadow falls: on the ledges beneath it, and what passes those on the floor or the water."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np

from pipelines.arrays import Floats, Pixels
from pipelines.perception.lifting.camera import UP, Camera
from pipelines.perception.lifting.setting import Shelf
from pipelines.render.light import Light
from pipelines.render.shadows import Discs, Floor
from pipelines.window import Window

_STEEPEST = 1.5  # rise over run; what is steeper is a wall
_LEAST_GRAZING = 0.2  # radians; a ledge that holds something in a picture shows some of its top
_BEHIND, _BEFORE = 1.6, 0.9  # how far a ledge is taken to reach, in radii of the body on it
_ON_WATER = 0.3


class Ground:
    def __init__(self, camera: Camera, photo: Pixels, shelves: Sequence[Shelf], water: Floats | None) -> None:
        """`water` is (H, W) from 0 to 1, where the picture shows it."""
        self._floor = Floor(camera, photo)
        runs = [run for shelf in shelves if not shelf.along[1] for run in _gentle_runs(shelf.line)]
        runs.sort(key=lambda run: -run[:, 1].mean())
        self._ledges = [_Ledge(run, camera, photo, self._floor) for run in runs]
        self._water = None if water is None else cv2.resize(water, self._floor.shape[::-1])

    def shadow(self, discs: Discs, surface: Discs, light: Light, strength: float) -> tuple[Window, Pixels]:
        """The pixels that it reaches, and what it takes of their sRGB values, out of 255."""
        left, passing = np.ones(self._floor.shape, np.float32), np.ones(len(discs.centres))
        for ledge in self._ledges:
            above, caught = ledge.catch(discs, light)
            if (passing * caught).max() > 0:
                left *= 1 - ledge.shadow(discs, passing * above, surface, light)
                passing = passing * (1 - caught)
        if passing.max() > 0.01:
            shadow = self._floor.shadow(Discs(discs.centres, discs.normals * passing[:, None]), surface, light)
            if self._water is not None:
                blurred = cv2.GaussianBlur(shadow, (0, 0), 2.5)
                shadow = shadow + self._water * (_ON_WATER * blurred - shadow)
            left *= 1 - shadow
        return self._floor.enlarge(strength * (1 - left))


class _Ledge:
    """A stretch that runs from left to right. Sheared flat, it is the floor of a camera of its own."""

    def __init__(self, line: Floats, camera: Camera, photo: Pixels, floor: Floor) -> None:
        self._xs, self._heights, self._z = line[:, 0], line[:, 1], float(line[0, 2])
        height = max(camera.height_m - float(self._heights.mean()), _LEAST_GRAZING * abs(self._z))
        own = replace(camera, height_m=height)
        row = float(own.project(np.array([0, 0, self._z]))[0][1])
        own = replace(own, principal=(own.principal[0], own.principal[1] + camera.size[1] / 2 - row))
        self._floor = Floor(own, photo)
        cells = (np.dstack(np.meshgrid(*map(np.arange, floor.shape[::-1]))) + 0.5) * floor.step
        (columns, rows), flat = camera.project(line)[0].T, own.project(line * (1, 0, 1))[0]
        across = np.interp(cells[..., 0], columns, flat[:, 0])
        down = camera.size[1] / 2 + cells[..., 1] - np.interp(cells[..., 0], columns, rows)
        sources = np.dstack([across, down])
        self._sources = (sources / floor.step - 0.5).astype(np.float32)
        self._z_at = own.unproject(sources, np.minimum(own.level_depth(sources), 20 * camera.distance_m))[..., 2]
        self._within = np.clip(
            np.minimum(cells[..., 0] - columns[0], columns[-1] - cells[..., 0]) / floor.step[0], 0, 1
        )

    def catch(self, discs: Discs, light: Light) -> tuple[Floats, Floats]:
        """From 0 to 1 for each disc: whether it is above the ledge, and whether its shadow ends there."""
        heights, soft = self._flattened(discs.centres)[:, 1], 2 * discs.spacing + 1e-9
        hits = discs.centres[:, 0] - np.maximum(heights, 0) * light.direction[0] / light.direction[1]
        above = np.clip(1.5 + heights / soft, 0, 1)
        return above, above * np.clip(0.5 + np.minimum(hits - self._xs[0], self._xs[-1] - hits) / soft, 0, 1)

    def shadow(self, discs: Discs, shares: Floats, surface: Discs, light: Light) -> Floats:
        """On the true floor's grid, from these shares of the discs."""
        fine = self._flattened(surface.centres)
        above = fine[:, 1] > -discs.spacing
        flat = self._floor.shadow(
            Discs(self._flattened(discs.centres), discs.normals * shares[:, None]),
            Discs(fine[above], surface.normals[above]),
            light,
        )
        middle, radius = discs.bounds
        ahead = (self._z_at - middle[2]) / radius
        ease = np.clip(2 - 2 * np.maximum(ahead / _BEFORE, -ahead / _BEHIND), 0, 1)
        shadow = cv2.remap(flat, self._sources[..., 0], self._sources[..., 1], cv2.INTER_LINEAR)
        return np.asarray(shadow * self._within * ease * ease * (3 - 2 * ease))

    def _flattened(self, points: Floats) -> Floats:
        return np.asarray(points - np.interp(points[:, 0], self._xs, self._heights)[:, None] * UP)


def _gentle_runs(line: Floats) -> Iterator[Floats]:
    """The stretches of a line that something could rest on, each from left to right."""
    run, rise = np.diff(line[:, :2], axis=0).T
    ways = np.sign(run) * (np.abs(rise) <= _STEEPEST * np.abs(run))
    ends = [0, *(np.flatnonzero(np.diff(ways)) + 1), len(ways)]
    for first, last in pairwise(ends):
        if ways[first]:
            yield line[first : last + 1][:: int(ways[first])]
