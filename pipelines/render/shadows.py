"""Soft cast and contact shadows, on the floor and from one body on another.

A body casts as a few hundred discs. Each disc's share of the sky and of the key light is a smooth function of where it
is, so shadows neither flicker nor show steps.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.colour import GAMMA
from pipelines.perception.lifting.camera import UP, Camera
from pipelines.render import shadow_kernels
from pipelines.render.light import Light
from pipelines.render.mesh import Mesh, triangle_areas
from pipelines.taichi_runtime import ti
from pipelines.window import Window

DISCS = 300
_FLOOR_COLUMNS = 160  # samples across the picture's long side
_BOUNCE = 0.35
_LONGEST_RADII = 7  # farther from its caster, a shadow would be a faint stain on who knows what
_SUBCELLS = 3
_GAP_CELLS = 7
_CONTACT_DARKNESS = 0.85
_FAINTEST = 0.025  # fainter shade is dropped, so that a shadow ends and the photo beyond it is untouched


@dataclass(frozen=True, eq=False)
class Discs:
    centres: Floats
    normals: Floats
    """Each as long as its disc's area."""

    @cached_property
    def bounds(self) -> tuple[Floats, float]:
        """A sphere around them."""
        middle = self.centres.mean(0)
        return middle, float(np.linalg.norm(self.centres - middle, axis=1).max()) + self.spacing

    @cached_property
    def spacing(self) -> float:
        return float(np.sqrt(np.linalg.norm(self.normals, axis=1).mean()))

    def hide(self, points: Floats, normals: Floats, light: Light) -> Floats:
        """(n, 2) the shares of sky and key that they hide from these points."""
        hidden = np.zeros((len(points), 2), np.float32)
        if len(points):
            discs = np.vstack([self.centres.T, self.normals.T, np.linalg.norm(self.normals, axis=1)])
            points, normals, discs = (np.ascontiguousarray(a, np.float32) for a in (points, normals, discs))
            shadow_kernels.hide(points, normals, discs, ti.math.vec3(*light.direction), light.spread, hidden)
        return hidden

    def fade(self, points: Floats, light: Light, slack: Floats | float = 0.0) -> Floats:
        """1 where their shadow can fall, or within `slack` of there, easing to 0 beyond."""
        middle, radius = self.bounds
        drop = max(float(middle[1]), 0) / light.direction[1]
        offsets = (middle - points).astype(np.float32, copy=False)
        towards = offsets @ light.direction.astype(np.float32)
        along = np.clip(towards, 0, float(drop))
        apart = np.sqrt(np.maximum(np.einsum("ij,ij->i", offsets, offsets) - along * (2 * towards - along), 0)) - slack
        ease = np.clip(2 - apart / (radius + 0.5 * float(light.spread) * along + 1e-9), 0, 1)
        ease *= np.clip(2 - (along - slack) / (0.5 * _LONGEST_RADII * radius), 0, 1)
        return np.asarray(ease * ease * (3 - 2 * ease))

    def reach(self, light: Light) -> tuple[Floats, Floats]:
        """The corners of a box beyond which `fade` is 0."""
        middle, radius = self.bounds
        along = min(max(float(middle[1]), 0) / light.direction[1], _LONGEST_RADII * radius)
        end, margin = middle - along * light.direction, 2 * radius + light.spread * along
        return np.minimum(middle, end) - margin, np.maximum(middle, end) + margin


def spreading(centres: Floats, points: Floats) -> sparse.csr_array:
    """The matrix that takes values at discs' centres smoothly to these points."""
    count = min(8, len(centres))
    apart, nearest = KDTree(centres).query(points, list(range(1, count + 1)))
    weights = np.maximum(1 - apart / (1.001 * apart[:, -1:] + 1e-12), 1e-6) ** 2
    weights = (weights / weights.sum(1, keepdims=True)).astype(np.float32)
    rows = np.arange(len(points) + 1) * count
    return sparse.csr_array((weights.ravel(), nearest.ravel(), rows), (len(points), len(centres)))


class Clusters:
    """Gathers a mesh's vertices into discs, and spreads values on the discs back over the vertices."""

    def __init__(self, mesh: Mesh) -> None:
        areas = mesh.areas() + 1e-6 * np.ptp(mesh.points) ** 2 / len(mesh.points)
        size = np.sqrt(1.5 * areas.sum() / DISCS)
        # Front and back stay apart, or a thin body's normals would cancel.
        cells = np.column_stack([(mesh.points - mesh.points.min(0)) // size, np.arange(len(areas)) >= len(areas) // 2])
        cells = cells.astype(int)
        groups = np.unique(np.ravel_multi_index(tuple(cells.T), cells.max(0) + 1), return_inverse=True)[1]
        self._sum = sparse.csr_array((areas.astype(np.float32), (groups, np.arange(len(areas)))))
        self._areas = self._sum.sum(1)[:, None]
        self.vertex_areas = areas.astype(np.float32)[:, None]
        self._spread = spreading(self._sum @ mesh.points / self._areas, mesh.points)
        # Each disc's largest triangle tells how much it has grown or shrunk.
        sizes = triangle_areas(mesh.points, mesh.triangles)
        order = np.argsort(sizes)
        gauges = np.full(len(self._areas), order[-1])
        gauges[groups[mesh.triangles[order]]] = order[:, None]
        self._gauges, self._gauge_sizes = mesh.triangles[gauges], sizes[gauges] + 1e-30

    def discs(self, points: Floats, normals: Floats) -> tuple[Discs, float]:
        """With them, the factor by which the surface's area has typically grown."""
        growths = triangle_areas(points, self._gauges) / self._gauge_sizes
        typical = float(np.sort(growths)[len(growths) // 2])
        # Where parts tear away from each other, triangles stretch without end.
        normals = (self._sum @ normals) * np.minimum(growths, 2 * typical)[:, None]
        return Discs(self._sum @ points / self._areas, normals), typical

    def mostly(self, vertices: Mask) -> Mask:
        """The discs that are mostly made of these vertices."""
        return np.asarray(self._sum @ vertices.astype(np.float32) > 0.5 * self._areas[:, 0])

    def to_vertices(self, values: Floats) -> Floats:
        return np.asarray(self._spread @ values.astype(np.float32))


class Floor:
    """The floor as a coarse grid over the picture."""

    def __init__(self, camera: Camera, photo: Pixels) -> None:
        width, height = camera.size
        across = max(2, round(max(width, height) / _FLOOR_COLUMNS))
        # Seen at a low angle, a shadow is much shorter in the picture than it is wide.
        self.step = np.array([across, max(1, round(across * max(0.5, np.sin(camera.pitch))))])
        self._camera, self._photo = camera, photo
        self.shape = (-(-height // self.step[1]), -(-width // self.step[0]))
        pixels = (np.argwhere(np.ones(self.shape))[:, ::-1] + 0.5) * self.step
        depths = camera.level_depth(pixels)
        self._seen = np.flatnonzero(depths < 20 * camera.distance_m)
        self._points = camera.unproject(pixels[self._seen], depths[self._seen]).astype(np.float32)
        self._x, _, self._z = self._points.T.copy()

    def shadow(self, discs: Discs, surface: Discs, light: Light) -> Floats:
        """The share of light that a body takes from each grid point, given as coarse discs and as its fine surface."""
        lower, upper = np.asarray(discs.reach(light), np.float32)
        near = np.flatnonzero((self._x > lower[0]) & (self._x < upper[0]) & (self._z > lower[2]) & (self._z < upper[2]))
        fade = discs.fade(self._points[near], light)
        near, fade = near[fade > 0], fade[fade > 0]
        # Closer to the floor than they are to each other, the discs would show one by one.
        heights = discs.centres[:, 1:2]
        raised = Discs(discs.centres + (np.hypot(heights, 1.2 * discs.spacing) - heights) * UP, discs.normals)
        points = self._points[near]
        taken = 1 - light.left_by(raised.hide(points, np.broadcast_to(UP, points.shape), light))
        soft = np.zeros(self.shape, np.float32)
        soft.flat[self._seen[near]] = taken * fade
        shadow = 1 - (1 - soft) * (1 - _CONTACT_DARKNESS * self._contact(surface, 1.3 * discs.spacing))
        return np.asarray(np.maximum(shadow - _FAINTEST, 0) / (1 - _FAINTEST), np.float32)

    def _contact(self, surface: Discs, reach: float) -> Floats:
        """From 0 to 1, how closely the underside covers each grid point: a crevice too fine for the discs."""
        low = np.flatnonzero((surface.centres[:, 1] < 2 * reach) & (surface.normals[:, 1] < 0))
        contact = np.zeros(self.shape, np.float32)
        if not len(low):
            return contact
        pixels, depths = self._camera.project(surface.centres[low] * (1, 0, 1))
        cell_area = self.step.prod() * self._camera.metres_per_pixel(1) ** 2 * depths**3 / self._camera.height_m
        closeness = (1 - np.maximum(surface.centres[low, 1], 0) / (2 * reach)) ** 3
        weights = (depths > 0) * -surface.normals[low, 1] * closeness / np.maximum(cell_area, 1e-20)
        # Counted on a finer grid and averaged down, so that the shadow glides instead of hopping between cells.
        fine = np.floor(pixels / self.step * _SUBCELLS).astype(int)
        within = ((fine >= 0) & (fine < np.array(self.shape[::-1]) * _SUBCELLS)).all(1)
        if not within.any():
            return contact
        fine, weights = fine[within], weights[within].astype(np.float32)
        cells = Window.spanning((fine + 0.5) / _SUBCELLS, self.shape[::-1]).grown(_GAP_CELLS + 2, within=contact)
        cover = np.zeros(np.multiply(cells.size[::-1], _SUBCELLS), np.float32)
        np.add.at(
            cover, tuple((fine - np.multiply((cells.left, cells.top), _SUBCELLS)).T[::-1]), weights * _SUBCELLS**2
        )
        mean = cv2.resize(cv2.blur(cover, (2 * _SUBCELLS + 1,) * 2), cells.size, interpolation=cv2.INTER_AREA)
        # The underside's vertices lie far apart in depth, where it is steepest.
        contact[cells.index] = np.tanh(2 * cv2.morphologyEx(mean, cv2.MORPH_CLOSE, np.ones((_GAP_CELLS, 1))))
        return contact

    def enlarge(self, shadow: Floats) -> tuple[Window, Pixels]:
        """The pixels that a shadow on the grid reaches, and what it takes of their sRGB values, out of 255."""
        cells = Window.around(shadow > 0)
        if not cells:
            return cells, np.zeros((0, 0, 3), np.uint8)
        cells = cells.grown(1, within=shadow)
        window = Window.spanning(cells.box.reshape(2, 2) * self.step, self._camera.size)
        # What light remains has bounced off the floor, so shade is a little richer in the floor's own colour.
        floor = np.array(cv2.mean(self._photo[window.index])[:3]) + 10
        power = ((floor.mean() / floor) ** _BOUNCE / GAMMA).astype(np.float32)
        taken = np.rint(255 * (1 - (1 - shadow[cells.index][..., None]) ** power)).astype(np.uint8)
        large = cv2.resize(taken, (self.step * cells.size).tolist(), interpolation=cv2.INTER_LINEAR)
        return window, np.asarray(large[: window.size[1], : window.size[0]], np.uint8)


class MutualShade:
    """The shade that bodies throw on each other. A pair is worked out again only when one of them has moved."""

    def __init__(self, light: Light) -> None:
        self._light = light
        self._pairs: dict[tuple[Discs, Discs], Floats] = {}

    def light_on(self, bodies: Sequence[Discs]) -> list[Floats]:
        """For each body, the share of light that the others leave on each of its discs."""
        present = np.flatnonzero([len(body.centres) for body in bodies])
        middles, radii = (np.array([bodies[index].bounds[part] for index in present.tolist()]) for part in (0, 1))
        hidden = [np.zeros((len(body.centres), 2)) for body in bodies]
        known, self._pairs = self._pairs, {}
        for caster in (bodies[index] for index in present.tolist()):
            for index in present[caster.fade(middles, self._light, 1.5 * radii) > 0].tolist():
                pair = caster, bodies[index]
                if caster is not bodies[index]:
                    self._pairs[pair] = known[pair] if pair in known else self._hidden(*pair)
                    hidden[index] += self._pairs[pair]
        return [1 - np.maximum(1 - self._light.left_by(shares) - _FAINTEST, 0) for shares in hidden]

    def _hidden(self, caster: Discs, receiver: Discs) -> Floats:
        normals = receiver.normals / np.maximum(np.linalg.norm(receiver.normals, axis=1, keepdims=True), 1e-20)
        fade = caster.fade(receiver.centres, self._light)
        near, hidden = fade > 0, np.zeros((len(normals), 2))
        hidden[near] = caster.hide(receiver.centres[near], normals[near], self._light) * fade[near, None]
        hidden[:, 1] *= np.clip(0.5 + normals @ self._light.direction, 0, 1)  # a side turned away has no key to lose
        return hidden
