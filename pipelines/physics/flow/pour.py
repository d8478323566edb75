"""Parts of a figure that flow: how finely, where their grains start, and how they melt or crumble."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pipelines.arrays import Floats, Mask
from pipelines.perception.lifting.placing import Figure
from pipelines.perception.lifting.relief import Relief
from pipelines.perception.lifting.setting import Setting
from pipelines.physics.bodies import bounds, size_of, volume_of
from pipelines.physics.flow.solver import Flow
from pipelines.physics.flow.stuff import COURANT, slowed, sound_for
from pipelines.physics.flow.tables import Grain
from pipelines.physics.medium import poked
from pipelines.physics.model import FLOWING
from pipelines.physics.solver import Solver
from pipelines.physics.tables import Motion
from pipelines.scene import Material, Scene

_WORK_PER_FRAME = 1e6  # grains times substeps
_MOST_GRAINS = 26_000
_MOST_SUBSTEPS = 300  # in a frame
_LEAST_CELL_PX = 3.0
_LEAST_CELLS_ACROSS = 8
_MOST_NODES = 8e6
_ROOM = 3.0  # in sizes: how far from the figures, in depth, grains are kept
OVERHANG = 0.2
"""Of its size: how high a standing thing is underpinned."""
_JITTER = 0.3  # of the grains' spacing
_FROZEN_STRENGTH = 5.0
_CRUMBLING_SECONDS = 1.4
_SOFTENING_SECONDS = 0.2
_HEATING = 0.3  # of that pace, right at a source of heat
_MELTING_SHARE = 0.8  # of what is left of the clip


@dataclass(frozen=True)
class Fineness:
    """One grid and one speed of sound serve all that flows in a scene."""

    cell: float
    sound: float
    bounds: Floats

    @classmethod
    def of(cls, scene: Scene, setting: Setting, figures: Sequence[Figure], flowing: Sequence[Mask]) -> Self:
        pairs = [(figure, parts) for figure, parts in zip(figures, flowing, strict=True) if parts.any()]
        volume = sum(volume_of(figure.relief, parts) for figure, parts in pairs)
        size, seconds = max(size_of(figure) for figure, _ in pairs), scene.speed / scene.fps
        sound = sound_for(size, scene.gravity)
        affordable = (8 * volume * seconds * sound / COURANT / _WORK_PER_FRAME) ** (1 / 4)
        room = _room(setting, [figure for figure, _ in pairs], size)
        cell = max(
            min(affordable, size / _LEAST_CELLS_ACROSS),
            (8 * volume / _MOST_GRAINS) ** (1 / 3),
            (np.ptp(room, axis=0).prod() / _MOST_NODES) ** (1 / 3),
            _LEAST_CELL_PX * min(figure.relief.metres_per_pixel for figure, _ in pairs),
        )
        return cls(float(cell), min(sound, _MOST_SUBSTEPS * COURANT * float(cell) / seconds), room)

    def flow(self, solver: Solver, setting: Setting) -> Flow:
        return Flow(solver, self.cell, self.bounds, floor=0.0 if setting.pool is None else setting.pool.bed)

    def steppable(self, material: Material) -> Material:
        """What flowed and then became a solid sets in the shape that it has."""
        if material.kind not in FLOWING:
            material = Material.of("wax", density=material.density, strength=_FROZEN_STRENGTH)
        return slowed(material, self.sound)


def _room(setting: Setting, figures: Sequence[Figure], size: float) -> Floats:
    """The corners of a box around what the picture shows at the figures' depths."""
    camera = setting.camera
    places = np.concatenate([[f.relief.centre] if f.route is None else f.route for f in figures])
    depths = np.clip(camera.project(places)[1], 0.1 * camera.distance_m, 3 * camera.distance_m)
    corners = camera.unproject(
        np.array([(-0.2, -0.4), (1.2, 1.2)])[:, None] * camera.size, [depths.min(), depths.max()]
    )
    around = np.concatenate([[figure.relief.centre] + np.outer([-1, 1], [1, 1, _ROOM]) * size for figure in figures])
    points = np.concatenate([corners.reshape(-1, 3), around])
    lower, upper = points.min(0), points.max(0)
    lower[1] = (0.0 if setting.pool is None else setting.pool.bed) - 0.1 * size
    return np.array([lower, np.maximum(upper, lower + size)])


def seed(figure: Figure, parts: Mask, spacing: float, random: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    """Grains that fill these parts at rest: their places, their volumes, and the height of the grains above each."""
    relief = figure.relief
    lower, upper = bounds(relief, np.concatenate([relief.silhouette.pixels, relief.silhouette.outline]))
    first = np.floor(lower / spacing)
    points = (
        np.moveaxis(np.indices((np.ceil(upper / spacing) - first + 1).astype(int)), 0, -1) + first + 0.5
    ) * spacing
    distance, part = relief.sample(points)
    own = parts[part]
    # What is thinner than the spacing still gets grains, light ones.
    full = np.where(
        distance < max(0.35 * spacing, distance[own].min(initial=0) + 1e-9),
        np.clip(0.5 - distance / spacing, 0.3, 1),
        0,
    )
    if relief.shape == "round" and relief.on_floor:
        full = np.maximum(full, _underpinning(relief, points, full > 0.5, OVERHANG * size_of(figure)))
    full = full * own
    above = spacing * (np.cumsum(full[:, ::-1], 1)[:, ::-1] - full / 2)
    places = points[full > 0]
    return (
        places + random.uniform(-_JITTER, _JITTER, places.shape) * spacing,
        full[full > 0] * spacing**3,
        above[full > 0],
    )


def _underpinning(relief: Relief, points: Floats, inside: Mask, reach: float) -> Mask:
    """A lifted shape curves away from the floor where the real thing stands on it, and would topple without this."""
    heights = points[..., 1] - relief.lowest
    low = inside & (heights < reach)
    return np.asarray(np.logical_or.accumulate(low[:, ::-1], 1)[:, ::-1] & (heights > 0))


class Pour:
    """Parts of one figure that began to flow together, and are of one material."""

    def __init__(
        self,
        flow: Flow,
        figure: Figure,
        parts: Mask,
        material: Material,
        *,
        motion_of: Callable[[Floats], Floats],
        scale: float,
        weight: float,
        random: np.random.Generator,
    ) -> None:
        """`motion_of` gives the solid's `Motion` at rest points, and `weight` is the gravity that it was bearing."""
        self.flow, self.figure, self.parts, self.material, self.scale = flow, figure, parts, material, scale
        self.spacing = flow.cell / 2 / scale
        """Of its grains at rest."""
        self.rest, volumes, above = seed(figure, parts, self.spacing, random)
        motions = motion_of(self.rest) if len(volumes) else Motion.rows(0)
        load = weight * material.density * above * scale
        # Loaded as it stood, so that it does not sag and ring. Only what is bonded bears more than pressure.
        pressure = load / 3 if material.strength else load
        self.rows = flow.pour(
            material,
            size_of(figure) * scale,
            motions[:, Motion.position],
            volumes * scale**3,
            velocity=motions[:, Motion.velocity],
            swelling=-pressure / (material.lame_lambda + 2 / 3 * material.lame_mu),
            normal_stress=np.outer(load - pressure, [0.5, -1, 0.5]),
        )
        self.start, self.volumes = motions[:, Motion.position], volumes * scale**3
        self._lumps = random.uniform(0, 2 * np.pi, (4, 1)), random.normal(0, 9 / size_of(figure), (4, 3))
        self._loosening = np.full(len(volumes), np.inf)
        self.softness = np.zeros(len(volumes))

    @property
    def grains(self) -> Floats:
        return self.flow.grains[self.rows]

    @property
    def kept(self) -> Mask:
        return self.flow.kept[self.rows]

    def recast(self, material: Material) -> None:
        self.material = material
        self._loosening[:], self.softness[:] = np.inf, 0
        self.flow.recast(self.rows, material, size_of(self.figure) * self.scale)

    def poke(self, point: Floats, velocity: Floats) -> None:
        self.grains[:, Grain.velocity] += np.outer(poked(self.rest, point, size_of(self.figure)), velocity)
        self.flow.wake()

    def give_way(self, start: float, *, clip_seconds: float) -> None:
        """Loosen from the top down and the outside in, a little unevenly, from this second of video."""
        if not len(self.rest):
            return
        lasting = (
            _CRUMBLING_SECONDS if self.material.kind == "grains" else _MELTING_SHARE * max(clip_seconds - start, 0)
        )
        phases, vectors = self._lumps
        size = size_of(self.figure)
        order = -self.grains[:, Grain.position][:, 1] - self.figure.relief.sample(self.rest)[0]
        order = order + 0.03 * size * np.sin(vectors @ self.rest.T + phases).sum(0)
        self._loosening = start + lasting * (order.argsort().argsort() / len(order)) ** 1.3

    def soften(self, seconds: float, passed: float, warmth: Callable[[Floats], Floats] | None) -> None:
        """Go on to this second of video. `warmth` gives how near to heat (n, 3) points are, from 0 to 1."""
        rates = np.clip((seconds - self._loosening) / passed, 0, 1)
        if warmth is not None:
            rates = np.maximum(rates, _HEATING * warmth(self.grains[:, Grain.position]))
        if (rates[self.softness < 1] > 1e-3).any():
            self.softness = np.minimum(self.softness + rates * passed / _SOFTENING_SECONDS, 1)
            self.grains[:, Grain.bond] = np.minimum(self.grains[:, Grain.bond], (1 - self.softness) ** 2)
            self.flow.wake()
