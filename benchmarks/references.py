"""Experiments with known answers, run on the product's solver. The tests assert them and `mechanics.py` plots them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from pipelines.arrays import Floats, Ints
from pipelines.physics.flow.solver import Flow
from pipelines.physics.flow.stuff import slowed, sound_for
from pipelines.physics.flow.tables import Grain
from pipelines.physics.medium import Medium, Surround
from pipelines.physics.model import GRAVITY, Body, Volume
from pipelines.physics.solver import Solver
from pipelines.scene import Material

VOXEL = 0.002
FIXED = Material.of("fixed")


@dataclass(frozen=True)
class Comparison:
    title: str
    axes: tuple[str, str]
    x: Floats
    simulated: Floats
    expected: Floats
    tolerance: float
    scale: float | None = None
    """Errors are shares of this, or else of each expected value."""

    @property
    def error(self) -> float:
        return float(np.max(np.abs(self.simulated - self.expected) / (self.scale or np.abs(self.expected))))


def _watch(solver: Solver, index: int, point: tuple[float, ...] | Floats) -> Callable[[], Floats]:
    points = np.array([point], float)
    followers = solver.follow(index, points, points, in_core=np.zeros(1, bool))
    return lambda: followers.now()[0][0].astype(float)


def _film(solver: Solver, watch: Callable[[], Floats], seconds: float, frames: int) -> Floats:
    seen = [watch()]
    for _ in range(frames):
        solver.advance(seconds / frames)
        seen.append(watch())
    return np.array(seen)


def _clamped(length: float, side: float, modulus: float, viscosity: float = 0, speed: float = 0) -> Body:
    """A bar along x, held at x = 0 by a fixed block that its flesh reaches into."""
    material = Material.of("rubber", youngs_modulus=modulus, poisson_ratio=0, density=1000, viscosity=viscosity)
    wall = Volume.box((-0.03, 0.48, -0.02), (0, 0.52 + side, 0.02 + side), VOXEL, part=1)
    flesh = Volume.box((-0.016, 0.5, 0), (length, 0.5 + side, side), VOXEL)
    return Body((material, FIXED), (wall,), flesh, velocity=(speed, 0, 0))


def bar() -> Comparison:
    moduli, length = np.array([1e4, 4e4, 16e4]), 0.16
    expected, simulated = np.pi / (2 * length) * np.sqrt(moduli / 1000), []
    for modulus, rate in zip(moduli, expected, strict=True):
        solver, seconds = Solver([_clamped(length, 0.016, modulus, speed=0.02)], gravity=0), 1.5 * np.pi / rate
        tip = _film(solver, _watch(solver, 0, (length, 0.508, 0.008)), seconds, 60)[:, 0] - length
        after = np.flatnonzero(tip[1:] < 0)[0] + 1
        simulated.append(np.pi / ((after - tip[after] / (tip[after] - tip[after - 1])) * seconds / 60))
    return Comparison("Axial bar", ("E (Pa)", "ω (rad/s)"), moduli, np.array(simulated), expected, 0.05)


def cantilever() -> Comparison:
    moduli, length, side, sags = np.array([1e6, 2e6]), 0.16, 0.032, []
    for modulus in moduli:
        solver = Solver([_clamped(length, side, modulus, viscosity=modulus / 200)])
        tip = _film(solver, _watch(solver, 0, (length, 0.5 + side / 2, side / 2)), 0.5, 15)[:, 1]
        sags.append(1000 * (tip[0] - tip[-1]))
    expected = 1000 * 1.04 * 1.5 * 1000 * GRAVITY * length**4 / (moduli * side**2)
    return Comparison("Cantilever", ("E (Pa)", "tip deflection (mm)"), moduli, np.array(sags), expected, 0.1)


def _tilted_box(lower: Floats, upper: Floats, turn: Rotation, voxel: float) -> Volume:
    """A box that is turned about (0, 1, 0)."""

    def shape(points: Floats) -> tuple[Floats, Ints]:
        upright = (points - (0, 1, 0)) @ turn.as_matrix()
        beyond = np.maximum(lower - upright, upright - upper)
        distance = np.linalg.norm(np.maximum(beyond, 0), axis=-1) + np.minimum(beyond.max(-1), 0)
        return distance, np.zeros(distance.shape, int)

    corners = turn.apply(np.where(np.argwhere(np.ones((2, 2, 2))), upper, lower)) + np.array([0, 1, 0])
    return Volume.sample(shape, corners.min(0), corners.max(0), voxel)


def incline() -> Comparison:
    degrees, friction, found = np.array([15.0, 30, 38, 45]), 0.4, []
    for angle in degrees:
        turn = Rotation.from_euler("z", -angle, degrees=True)
        slope = _tilted_box(np.array([-0.06, -0.02, -0.04]), np.array([0.2, 0, 0.04]), turn, 0.004)
        block = _tilted_box(np.array([-0.03, 0, -0.02]), np.array([0.03, 0.02, 0.02]), turn, VOXEL)
        solver = Solver(
            [
                Body((Material.of("rigid", friction=friction, bounce=0),), (block,)),
                Body((Material.of("fixed", friction=friction),), (slope,), standing=True),
            ]
        )
        path = _film(solver, _watch(solver, 0, (0, 1, 0)), 0.24, 12) @ turn.apply([1, 0, 0])
        found.append(2 * np.polyfit(np.linspace(0, 0.24, 13), path, 2)[0])
    expected = GRAVITY * np.maximum(np.sin(np.radians(degrees)) - friction * np.cos(np.radians(degrees)), 0)
    axes = ("slope (degrees), μ = 0.4", "acceleration (m/s²)")
    return Comparison("Block on an incline", axes, degrees, np.array(found), expected, 0.05, scale=expected[1])


def floating() -> Comparison:
    shares, height, found = np.array([0.25, 0.5, 0.8]), 0.04, []
    for share in shares:
        block = Volume.box((0, 0.49, 0), (0.12, 0.49 + height, 0.12), VOXEL)
        solver = Solver([Body((Material.of("rigid", density=1000 * share),), (block,))])
        medium = Medium(solver)
        medium.surround = Surround(water_level=lambda points: np.full(len(points), 0.5))
        solver.couplings.append(medium)
        found.append((0.5 - _film(solver, _watch(solver, 0, (0.06, 0.49, 0.06)), 3, 45)[-10:, 1].mean()) / height)
    return Comparison(
        "Floating block", ("density / the water's", "submerged share"), shares, np.array(found), shares, 0.05
    )


def discs() -> Comparison:
    bounces, speed, found = np.array([0.0, 0.5, 0.9]), 0.5, []

    def disc(x: float) -> Volume:
        centre = np.array([x, 1, 0])

        def shape(points: Floats) -> tuple[Floats, Ints]:
            offsets = points - centre
            distance = np.maximum(np.hypot(offsets[..., 0], offsets[..., 2]) - 0.02, np.abs(offsets[..., 1]) - 0.005)
            return distance, np.zeros(distance.shape, int)

        return Volume.sample(shape, centre - (0.02, 0.005, 0.02), centre + np.array([0.02, 0.005, 0.02]), 0.001)

    for bounce in bounces:
        material = (Material.of("rigid", bounce=bounce, friction=0),)
        solver = Solver([Body(material, (disc(0),), velocity=(speed, 0, 0)), Body(material, (disc(0.06),))], gravity=0)
        watches = _watch(solver, 0, (0, 1, 0)), _watch(solver, 1, (0.06, 1, 0))
        path = _film(solver, lambda watches=watches: np.array([watch()[0] for watch in watches]), 0.2, 10)
        found.append((path[-1] - path[-2]) / 0.02 / speed)
    expected = np.stack([1 - bounces, 1 + bounces], 1) / 2
    axes = ("restitution", "speeds after / speed before")
    return Comparison("Two discs, head on", axes, bounces, np.array(found), expected, 0.05, scale=0.5)


def _poured(solver: Solver, material: Material, size: Floats, cell: float, keep: Callable[[Floats], Floats]) -> Flow:
    """Grains where `keep` says so, in a box of this size that stands on the origin."""
    flow = Flow(solver, cell, np.array([[-2.0, -1, -2], [2, 2, 2]]))
    points = (np.argwhere(np.ones(np.rint(2 * size / cell).astype(int))) + 0.5) * cell / 2 - size * (0.5, 0, 0.5)
    points += np.random.default_rng(0).uniform(-0.15, 0.15, points.shape) * cell
    flow.pour(slowed(material, sound_for(size.max(), GRAVITY)), size.max(), points[keep(points)], (cell / 2) ** 3)
    return flow


def sand_column() -> Comparison:
    """Lube, Huppert, Sparks and Hallworth (2004)."""
    aspects, radius, found = np.array([1.0, 3.0]), 0.04, []
    for aspect in aspects:
        solver = Solver([])
        size = radius * np.array([2, aspect, 2])
        flow = _poured(
            solver, Material.of("sand", strength=0), size, radius / 8, lambda p: np.hypot(*p.T[::2]) < radius
        )
        _film(solver, lambda: np.zeros(0), 4.5 * np.sqrt(max(aspect, 2) * radius / GRAVITY), 12)
        found.append(np.percentile(np.hypot(*flow.grains[:, Grain.position].T[::2]), 99.9) / radius - 1)
    expected = np.where(aspects < 1.7, 1.24 * aspects, 1.6 * np.sqrt(aspects))
    return Comparison("Sand column", ("H₀ / R₀", "(R − R₀) / R₀"), aspects, np.array(found), expected, 0.15)


def dam_break() -> Comparison:
    """Martin and Moyce (1952), as digitised in PySPH."""
    times = np.array([0.832, 1.219, 1.997, 2.547, 3.345, 4.034])
    expected = np.array([1.217, 1.474, 2.292, 2.995, 4.134, 4.944])
    width, depth, thick = 0.057, 0.0285, 0.016
    cell, slick = width / 16, Material.of("fixed", friction=0)
    corners = [
        ((-width / 2 - thick, -thick, -depth / 2 - thick), (-width / 2, 2.3 * width, depth / 2 + thick)),
        ((-width, -thick, depth / 2), (6 * width, 2.3 * width, depth / 2 + thick)),
        ((-width, -thick, -depth / 2 - thick), (6 * width, 2.3 * width, -depth / 2)),
    ]
    solver = Solver([Body((slick,), (Volume.box(*box, 0.004),), standing=True) for box in corners])
    water = Material.of("liquid", viscosity=0.001, friction=0.05)
    flow = _poured(solver, water, np.array([width, 2 * width, depth]), cell, lambda p: p[:, 1] > 0)
    fronts = []
    for seconds in np.diff(times, prepend=0) / np.sqrt(2 * GRAVITY / width):
        solver.advance(seconds)
        fronts.append(np.percentile(flow.grains[:, Grain.position][:, 0], 99.9) / width + 0.5)
    return Comparison("Dam break", ("t √(2g / a)", "front / a"), times, np.array(fronts), expected, 0.15)


EXPERIMENTS = (bar, cantilever, incline, floating, discs, sand_column, dam_break)
