"""What reaches bodies from outside without touching them: air, water, and pokes."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pipelines.arrays import Floats
from pipelines.physics.kernels import medium_kernels
from pipelines.physics.model import Body, Volume
from pipelines.physics.skin import skin_normals, skin_points
from pipelines.physics.solver import Solver
from pipelines.physics.tables import Motion, Parcel
from pipelines.scene import PRESETS
from pipelines.taichi_runtime import to_device

DRY = -1e9
"""The water's level where there is none."""

_CORE_PARCELS_ACROSS = 9
_SKIN_PER_POINT = 0.85  # square voxels
_FELT_WIND = 0.02  # of its weight; a weaker wind lets a body sleep
_POKE_RADIUS = 0.2  # of the body's size
_STEADYING = 1.0  # in √(g / size)
_KEEL = 0.8  # the righting torque of a floating thing with a flat base that lies on its side, in weights times sizes
_LONGEST_STEP = 0.004  # seconds
_WATER_STEP = 0.2  # in √(height / g) of a parcel, and less for one that is lighter than water


@dataclass(frozen=True)
class Surround:
    """The air and water at one moment. Each function takes (n, 3) points."""

    wind: Callable[[Floats], Floats] = np.zeros_like
    water_level: Callable[[Floats], Floats] = lambda points: np.full(len(points), DRY)
    current: tuple[float, float, float] = (0.0, 0.0, 0.0)
    water_density: float = 1000.0


class Medium:
    """A coupling for the solver."""

    awake = False

    def __init__(self, solver: Solver) -> None:
        self.surround = Surround()
        self._solver = solver
        self._parcels: dict[int, tuple[Floats, Floats]] = {}

    def poke(self, index: int, point: Floats, velocity: Floats) -> None:
        """Give a body's rest point about this change of velocity at the next step."""
        rows, rest = self._of(index)
        body, masses = self._solver.bodies[index].body, rows[:, Parcel.mass]
        weights = masses * poked(rest, point, body.size)
        if self._solver.in_core(index, point[None])[0]:
            # All of a rigid thing resists, but less so where the poke can turn it.
            arms = rest - np.average(rest, 0, masses)
            lever = np.cross(np.average(arms, 0, weights), velocity / (np.linalg.norm(velocity) + 1e-12))
            gyration = 2 / 3 * np.average((arms**2).sum(1), weights=masses) + 1e-12
            weights *= masses.sum() / (1 + lever @ lever / gyration) / weights.sum()
        rows[:, Parcel.kick] += weights[:, None] * velocity
        self._solver.wake(index)

    def begin(self, seconds: float) -> float:  # noqa: ARG002
        solver, longest = self._solver, math.inf
        tables = [Parcel.rows(0)]
        for index in solver.present:
            rows, rest = self._of(index)
            points = solver.probe(rows[:, Parcel.anchor])[:, Motion.position]
            rows[:, Parcel.wind], rows[:, Parcel.current] = self.surround.wind(points), self.surround.current
            rows[:, Parcel.water_level] = self.surround.water_level(points)
            body, masses = solver.bodies[index].body, rows[:, Parcel.mass]
            wet = bool((rows[:, Parcel.water_level] > points[:, 1] - rows[:, Parcel.height]).any())
            if body.flat_base:
                heights = rest[:, 1] - np.average(rest[:, 1], weights=masses)
                righting = wet * _KEEL * solver.gravity * body.size * masses.sum() / (masses @ heights**2 + 1e-30)
                rows[:, Parcel.keel] = righting * masses * heights
                rows[:, Parcel.steadying] = wet * _STEADYING * math.sqrt(solver.gravity / body.size) * masses
            drag = 0.25 * medium_kernels.AIR_DENSITY * (rows[:, Parcel.wind] ** 2).sum(1) @ rows[:, Parcel.area][:, 0]
            if solver.can_move(index) and (wet or drag > _FELT_WIND * solver.gravity * masses.sum()):
                solver.wake(index)
            if wet:
                lightness = min(1, masses.sum() / rows[:, Parcel.volume].sum() / self.surround.water_density)
                falling = rows[:, Parcel.height].mean() / (solver.gravity + 1e-9)
                longest = min(longest, _WATER_STEP * math.sqrt(lightness * falling))
            tables.append(rows.copy())
            rows[:, Parcel.kick] = 0
        self._table = to_device(np.concatenate(tables))
        return min(longest, _LONGEST_STEP)

    def step(self, seconds: float) -> None:
        solver = self._solver
        medium_kernels.immerse(solver.state, self._table, seconds, solver.gravity, self.surround.water_density)

    def end(self, seconds: float) -> None:
        pass

    def checkpoint(self) -> Callable[[], None]:
        return lambda: None

    def _of(self, index: int) -> tuple[Floats, Floats]:
        """A body's rows of `Parcel`, and their places at rest."""
        if index not in self._parcels:
            body = self._solver.bodies[index].body
            parts = [_parcels(body, core, max(core.distance.shape) // _CORE_PARCELS_ACROSS + 1) for core in body.cores]
            in_cores = sum(len(places) for _, places in parts)
            if body.flesh is not None:
                parts.append(_parcels(body, body.flesh, 4))
            rows, rest = (np.concatenate(column) for column in zip(*parts, strict=True))
            rows[:, Parcel.anchor] = self._solver.anchors(index, rest, np.arange(len(rest)) < in_cores)
            self._parcels[index] = rows, rest
        return self._parcels[index]


def poked(points: Floats, at: Floats, size: float) -> Floats:
    """How much each of (n, 3) points of a thing of this size feels a poke, up to 1 for the nearest."""
    apart = np.linalg.norm(points - at, axis=1)
    return np.asarray(np.exp(-(((apart - apart.min(initial=np.inf)) / (_POKE_RADIUS * size)) ** 2)))


def _parcels(body: Body, volume: Volume, side: int) -> tuple[Floats, Floats]:
    """One for each cube of voxels with this side."""
    voxels = np.argwhere(volume.distance <= volume.voxel)
    cubes, group = np.unique(np.ravel_multi_index((voxels // side).T, volume.distance.shape), return_inverse=True)
    parts = volume.part[tuple(voxels.T)]
    volumes = volume.fullness()[tuple(voxels.T)] * volume.voxel**3
    masses = (volumes + 1e-4 * volume.voxel**3) * body.property_of("density", parts)
    rows = Parcel.rows(len(cubes), mass=np.bincount(group, masses), volume=np.bincount(group, volumes))
    places = np.stack([np.bincount(group, masses * axis) for axis in volume.centres(voxels).T], 1)
    places = places / np.bincount(group, masses)[:, None].astype(float)
    spread = np.bincount(group, masses * (volume.centres(voxels)[:, 1] - places[group, 1]) ** 2) / rows[:, Parcel.mass]
    rows[:, Parcel.height] = np.sqrt(12 * spread + volume.voxel**2)

    points, skin = skin_points(volume)
    normals = skin_normals(volume, points)
    sails = np.array([PRESETS[material.preset].get("sail", 1) for material in body.materials])
    areas = _SKIN_PER_POINT * volume.voxel**2 * sails[volume.part[tuple(skin.T)]]
    owners = np.searchsorted(cubes, np.ravel_multi_index((skin // side).T, volume.distance.shape))
    np.add.at(rows[:, Parcel.area], owners, np.einsum("n,ni,nj->nij", areas, normals, normals).reshape(-1, 9))
    full = rows[:, Parcel.volume] > 0
    return rows[full], places[full].astype(float)
