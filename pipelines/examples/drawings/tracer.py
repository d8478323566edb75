"""A small ray marcher, with soft shadows and ambient occlusion.

The camera is level and has the engine's default lens. x is to the right, y up and z towards the viewer, and the ground
is y = 0. A unit is 100 pixels wide at z = 0. Points are (3, n).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy import ndimage

from pipelines.arrays import Floats, Ints, Mask, Pixels
from pipelines.examples.drawings.paint import developed, mix, ramp, unit
from pipelines.examples.drawings.solids import Triple, column

DISTANCE = 20.3
FOCAL = 100 * DISTANCE

_HIT = 0.003
_VOXEL, _NEARBY = 0.05, 0.7  # of the grid in which shadows are traced, and the largest distance that it holds
_SUBPIXELS = np.array([(1, 3), (3, -1), (-1, -3), (-3, 1)], np.float32) / 8
_TETRAHEDRON = np.array([(1, -1, -1), (-1, -1, 1), (-1, 1, -1), (1, 1, 1)], np.float32)


@dataclass(frozen=True)
class View:
    horizon: float
    ground: float
    """The rows of the horizon, and of the ground at z = 0."""
    size: tuple[int, int] = (1280, 720)

    @cached_property
    def eye(self) -> Floats:
        return column((0, (self.ground - self.horizon) / 100, DISTANCE))

    @cached_property
    def grid(self) -> Floats:
        """(2, h, w) the x and y of each pixel's centre."""
        return np.indices(self.size[::-1], np.float32)[::-1] + np.float32(0.5)

    def rays(self, pixels: Floats) -> Floats:
        """Through (2, ...) pixels, each one unit of depth long."""
        x, y = pixels
        return np.array([(x - self.size[0] / 2) / FOCAL, (self.horizon - y) / FOCAL, -np.ones_like(x)], np.float32)

    def on_ground(self, pixels: Floats) -> tuple[Floats, Floats]:
        """The x and z that (2, ...) pixels show of the ground, or of somewhere very far."""
        across, up, _ = self.rays(pixels)
        depth = self.eye[1, 0] / np.maximum(-up, 1e-4)
        return across * depth, DISTANCE - depth


@dataclass(frozen=True)
class Daylight:
    towards: Triple
    sun: Triple
    sky: Triple
    bounce: Triple
    """What comes up from the ground."""
    softness: float = 0.07

    @cached_property
    def direction(self) -> Floats:
        return unit(column(self.towards))


@dataclass(frozen=True)
class Solid:
    distance: Callable[[Floats], Floats]
    lower: Triple
    upper: Triple
    """The corners of a box round it."""
    colour: Callable[[Floats], Floats]
    gloss: float = 0
    """From matt at 0 to lacquered at 1."""
    relief: Callable[[Floats], Floats] | None = None
    """Bumps that are too fine to show in its outline."""
    glow: Callable[[Floats], Floats] | None = None


class Still:
    """Solids under a light."""

    def __init__(self, view: View, light: Daylight, solids: Sequence[Solid]) -> None:
        self._view, self._light, self._solids = view, light, solids
        self._lower = np.min([column(solid.lower) for solid in solids], 0) - _NEARBY
        self._upper = np.max([column(solid.upper) for solid in solids], 0) + _NEARBY
        self._field = np.full(((self._upper - self._lower)[:, 0] / _VOXEL).astype(int) + 2, _NEARBY, np.float32)
        for solid in solids:
            first = np.maximum((column(solid.lower) - _NEARBY - self._lower) / _VOXEL, 0).astype(int)
            last = ((column(solid.upper) + _NEARBY - self._lower) / _VOXEL).astype(int)
            cells = self._field[tuple(map(slice, first[:, 0], last[:, 0]))]
            points = self._lower + (np.indices(cells.shape).reshape(3, -1) + first).astype(np.float32) * _VOXEL
            np.minimum(cells, _in_batches(solid.distance, points).reshape(cells.shape), out=cells)

    def cut_out(self) -> Pixels:
        light, alpha, _ = self.layer
        return developed(light / np.maximum(alpha, 1e-6), alpha)

    def over(self, backdrop: Floats) -> Floats:
        """Standing on the ground that a (3, h, w) backdrop shows, and shading it."""
        light, alpha, _ = self.layer
        pixels = self._view.grid[:, ::2, ::2] + 0.5
        x, z = self._view.on_ground(pixels.reshape(2, -1))
        points, sun = np.array([x, 0 * x, z]), column(self._light.sun) * self._light.direction[1]
        ambient = self._openness(points, np.broadcast_to(column((0, 1, 0)), points.shape))
        lit = (sun * self._sunlit(points) * ambient**0.5 + column(self._light.sky) * ambient) / (
            sun + column(self._light.sky)
        )
        shade = np.array([cv2.resize(channel.reshape(pixels.shape[1:]), self._view.size) for channel in lit])
        return np.asarray(backdrop * shade * (1 - alpha) + light, np.float32)

    def mask(self, solids: Sequence[Solid]) -> Mask:
        return np.isin(self.layer[2], [self._solids.index(solid) for solid in solids])

    @cached_property
    def layer(self) -> tuple[Floats, Floats, Ints]:
        """(3, h, w) premultiplied light, its coverage, and the number of each pixel's solid or -1."""
        shape, pixels = self._view.size[::-1], self._view.grid.reshape(2, -1)
        light, numbers = self._shoot(pixels)
        alpha = (numbers >= 0).astype(np.float32)
        tone = (np.sqrt(light.mean(0)) + numbers.astype(np.float32)).reshape(shape)
        (edges,) = np.nonzero(cv2.morphologyEx(tone, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).ravel() > 0.2)
        finer, found = self._shoot((pixels[:, None, edges] + _SUBPIXELS.T[..., None]).reshape(2, -1))
        light[:, edges] = (light[:, edges] + np.minimum(finer, 2).reshape(3, 4, -1).sum(1)) / 5
        alpha[edges] = (alpha[edges] + (found >= 0).reshape(4, -1).sum(0)) / 5
        return light.reshape(3, *shape), alpha.reshape(shape), numbers.reshape(shape)

    def _shoot(self, pixels: Floats) -> tuple[Floats, Ints]:
        eye, slopes = self._view.eye, self._view.rays(pixels)
        rays = unit(slopes)
        nearest = (eye[1] / np.maximum(-rays[1], 1e-6)).astype(np.float32)
        numbers = np.full(len(nearest), -1)
        for number, solid in enumerate(self._solids):
            box = np.array(np.meshgrid(*zip(solid.lower, solid.upper, strict=True))).reshape(3, -1) - eye
            seen = box[:2] / -box[2]
            (live,) = np.nonzero(((slopes[:2] > seen.min(1)[:, None]) & (slopes[:2] < seen.max(1)[:, None])).all(0))
            way, end = _through(eye, rays[:, live], column(solid.lower), column(solid.upper))
            end, gap = np.minimum(end, nearest[live]), np.ones_like(way)
            for step in range(70):
                going = (way < end) & (gap >= _HIT)
                live, way, end = live[going], way[going], end[going]
                if not len(live):
                    break
                gap = _in_batches(solid.distance, eye + rays[:, live] * way)
                way, gap = way + gap, gap - 2e-4 * step
                nearest[live[gap < _HIT]], numbers[live[gap < _HIT]] = way[gap < _HIT], number
        light = np.zeros_like(rays)
        for number, solid in enumerate(self._solids):
            if (own := numbers == number).any():
                light[:, own] = self._shade(solid, eye + rays[:, own] * nearest[own], rays[:, own])
        return light, numbers

    def _shade(self, solid: Solid, points: Floats, rays: Floats) -> Floats:
        def normals_of(surface: Callable[[Floats], Floats]) -> Floats:
            return np.asarray(
                _TETRAHEDRON.T @ [_in_batches(surface, points + 0.004 * way[:, None]) for way in _TETRAHEDRON]
            )

        slope = normals_of(solid.distance)
        plain, light = unit(slope), self._light
        normals = unit(slope - normals_of(solid.relief)) if solid.relief else plain
        sunlit, openness = self._sunlit(points + 1.2 * _VOXEL * plain), self._openness(points, plain)
        facing = (normals * light.direction).sum(0)
        ambient = mix(column(light.bounce), column(light.sky), 0.5 + 0.5 * normals[1])
        colour = solid.colour(points)
        # What a crevice hides of the sky, it gives back in part in its own colour.
        shaded = colour * (column(light.sun) * facing.clip(0) * sunlit + ambient * mix(0.6 * colour, 1.0, openness))
        if solid.gloss:
            head_on = -(normals * rays).sum(0)
            mirrored = rays + 2 * head_on * normals
            surroundings = mix(column(light.bounce), 1.8 * column(light.sky), ramp(mirrored[1], -0.1, 0.15))
            shaded += solid.gloss * (0.03 + 0.6 * (1 - head_on.clip(0, 1)) ** 4) * surroundings * openness
            glint = (mirrored * light.direction).sum(0).clip(0.5, 1)
            shaded += (
                solid.gloss * (0.7 * glint ** (20 + 90 * solid.gloss) + 0.05 * glint**10) * sunlit * column(light.sun)
            )
        return np.asarray(shaded + (solid.glow(points) if solid.glow else 0), np.float32)

    def _clearance(self, points: Floats) -> Floats:
        return np.asarray(ndimage.map_coordinates(self._field, (points - self._lower) / _VOXEL, order=1, cval=_NEARBY))

    def _sunlit(self, points: Floats) -> Floats:
        direction = self._light.direction
        way, end = _through(points, direction, self._lower, self._upper)
        share, live, way = np.ones(points.shape[1], np.float32), np.arange(points.shape[1]), np.maximum(way, 0.03)
        for _ in range(40):
            going = (way < end) & (share[live] > -1)
            live, way, end = live[going], way[going], end[going]
            gap = self._clearance(points[:, live] + direction * way)
            share[live] = np.minimum(share[live], gap / np.minimum(self._light.softness * way + 0.01, 0.9 * _NEARBY))
            way = way + np.clip(gap, 0.04 + 0.02 * way, 0.6)
        return ramp(share, -1, 1)

    def _openness(self, points: Floats, normals: Floats) -> Floats:
        hidden = np.zeros(points.shape[1], np.float32)
        for reach in (0.07, 0.16, 0.34, 0.68):
            probes = points + reach * normals
            room = np.minimum(self._clearance(probes), reach + (probes[1] - reach).clip(None, 0) / 2)
            hidden += 0.24 * (1 - room / reach).clip(0, 1.3)
        return np.asarray((1 - hidden).clip(0.05, 1))


def _through(starts: Floats, rays: Floats, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """How far along rays a box begins and ends."""
    first, second = (lower - starts) / (rays + 1e-9), (upper - starts) / (rays + 1e-9)
    return np.minimum(first, second).max(0), np.maximum(first, second).min(0)


def _in_batches(function: Callable[[Floats], Floats], points: Floats) -> Floats:
    """Batches that fit the processor's cache are twice as quick."""
    return np.concatenate([function(batch) for batch in np.array_split(points, points.shape[1] // 16384 + 1, axis=1)])
