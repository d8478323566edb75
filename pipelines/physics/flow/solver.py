"""Drives the flow's kernels, as a coupling of the solver of solids."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from pipelines.arrays import Floats, Mask
from pipelines.physics.flow.kernels import touch_kernels, transfer_kernels
from pipelines.physics.flow.stuff import COURANT, stuff_row, wave_speed
from pipelines.physics.flow.tables import BLOCK, COPIES, Grain, Grid, Pace, Proxy, Stuff, Touch
from pipelines.physics.medium import Surround
from pipelines.physics.solver import Solver
from pipelines.scene import Material
from pipelines.taichi_runtime import read, ti, to_device

_STEP_TRAVEL = 0.8  # cells, between two looks for solids
_MOST_SUBSTEPS_PER_STEP = 8
_MOST_HURRY = 2.5  # times as many substeps as sound needs, for fast grains
_MARGINS = (3, 48)  # cells of grid around the grains
_CALM_CELLS_PER_SECOND = 0.5
_CALM_SECONDS = 0.2


class Flow:
    """All that flows shares one velocity field. Grains that leave `bounds`, a lower and an upper corner, are lost."""

    def __init__(
        self, solver: Solver, cell: float, bounds: Floats, *, floor: float = 0.0, longest_substep: float = math.inf
    ) -> None:
        self._longest_substep = longest_substep
        self.cell, self.surround = cell, Surround()
        self.grains = Grain.rows(0)
        """As of the last advance, in metres and in the order of pouring. Changes take effect in the next."""
        self.kept: Mask = np.zeros(0, bool)
        self.frozen_substep: float | None = None
        """Seconds to use as `substep`, whatever the speeds."""
        self.substeps = 0
        self._solver, self._bounds, self.floor = solver, bounds, floor
        self._stuffs, self._sound = Stuff.rows(0), 0.0
        self._calm_seconds = math.inf
        self._arrays: dict[str, Any] = {}
        self._pace: Any = None
        solver.couplings.append(self)

    @property
    def awake(self) -> bool:
        return self._calm_seconds < _CALM_SECONDS and bool(self.kept.any())

    @property
    def stepped(self) -> bool:
        """In the last advance."""
        return self._pace is not None

    def wake(self) -> None:
        self._calm_seconds = 0.0

    def pour(
        self, material: Material, size: float, positions: Floats, volumes: Floats | float, **columns: Any
    ) -> slice:
        """Add grains of a thing of this size, with any other `columns` of `Grain`. Returns their rows."""
        mass = np.multiply(volumes, material.density)
        rows = Grain.rows(len(positions), position=positions, mass=mass, **columns)
        self.grains = np.concatenate([self.grains, rows])
        self.kept = np.concatenate([self.kept, np.ones(len(rows), bool)])
        poured = slice(len(self.grains) - len(rows), len(self.grains))
        self.recast(poured, material, size)
        return poured

    def recast(self, rows: slice, material: Material, size: float) -> None:
        """Make these grains of a material, fully bonded."""
        self.grains[rows, Grain.stuff], self.grains[rows, Grain.bond] = len(self._stuffs), 1
        self._stuffs = np.concatenate([self._stuffs, stuff_row(material, size)])
        self._sound = max(self._sound, wave_speed(material))
        self.wake()

    def begin(self, seconds: float) -> float:
        self._seconds, self._pace = seconds, None
        solver = self._solver
        solid_speed = max(map(solver.speed, solver.present), default=0.0)
        if solid_speed > 0:
            self.wake()
        if not self.awake:
            return math.inf
        own = math.sqrt((self.grains[self.kept, Grain.velocity] ** 2).sum(1).max())
        self._speed = max(own, 2 * solid_speed) + solver.gravity * seconds + 1e-9
        signal = min(max(self._sound + 0.3 * self._speed, self._speed), _MOST_HURRY * self._sound)
        self.substep = self.frozen_substep or min(COURANT * self.cell / signal, self._longest_substep)
        if not solver.present:
            return math.inf
        return self.substep * int(
            np.clip(_STEP_TRAVEL * self.cell / self._speed / self.substep, 1, _MOST_SUBSTEPS_PER_STEP)
        )

    def step(self, seconds: float) -> None:
        if not self.awake:
            return
        solver, substeps = self._solver, math.ceil(seconds / self.substep - 1e-6)
        first = self._pace is None
        if first:
            self._lay_out(seconds / substeps)
        for number in range(substeps):
            # Solids are looked for from the nodes that grains reach, which the first substep of all has yet to find.
            if solver.present and number == first:
                touch_kernels.find(
                    solver.state, self._grid, self._arrays["slots"], self._pace, solver.particles // 8, seconds
                )
            transfer_kernels.substep(self._grid, self._pace, first and not number, False)
        if solver.present:
            touch_kernels.hand_back(solver.state, self._grid)
        self.substeps += substeps

    def end(self, seconds: float) -> None:
        if self._pace is None:
            return
        transfer_kernels.substep(self._grid, self._pace, False, True)
        grains = read(self._arrays["grains"])
        grains[:, Grain.position] = self._corner + self.cell * grains[:, Grain.position]
        self.grains[self._order] = grains
        positions = grains[:, Grain.position]
        self.kept[self._order] = ((positions > self._bounds[0]) & (positions < self._bounds[1])).all(1)
        stirring = (grains[:, Grain.velocity] ** 2).sum(1) > (_CALM_CELLS_PER_SECOND * self.cell) ** 2
        self._calm_seconds = (stirring.mean() < 0.002) * (self._calm_seconds + seconds)

    def checkpoint(self) -> Callable[[], None]:
        saved = self.grains.copy(), self.kept.copy()

        def undo() -> None:
            self.grains, self.kept = saved

        return undo

    def _lay_out(self, dt: float) -> None:
        """Fit the grid to where the grains can get in this advance, and sort them along it for the cache's sake."""
        solver, kept = self._solver, np.flatnonzero(self.kept)
        origin = np.array([0, self.floor, 0])
        places = (self.grains[kept, Grain.position].clip(*self._bounds) - origin) / self.cell
        margin = np.clip(1.5 * self._speed * self._seconds / self.cell + 2, *_MARGINS)
        lower = np.maximum(places.min(0) - margin, (self._bounds[0] - origin) / self.cell - 3)
        upper = np.minimum(places.max(0) + margin, (self._bounds[1] - origin) / self.cell + 3)
        places[:, 1], lower[1], upper[1] = places[:, 1].clip(0), max(lower[1], -2), max(upper[1], 3)
        lower = np.floor(lower / BLOCK).astype(int) * BLOCK
        blocks = np.ceil((upper - lower) / BLOCK).astype(int)
        places -= lower
        order = np.argsort(np.ravel_multi_index(tuple(places.astype(int).T), BLOCK * blocks), kind="stable")
        self._order, self._corner = kept[order], origin + self.cell * lower
        grains = self.grains[self._order]
        grains[:, Grain.position] = places[order]

        count, near = int(blocks.prod()), min(int(blocks.prod()), 256 + len(kept) // 16)
        self._arrays |= {"grains": to_device(grains), "stuffs": to_device(self._stuffs)}
        self._reserve("field", ti.math.vec4, (1 + COPIES) * count * BLOCK**3)
        self._reserve("marks", ti.i32, (1 + COPIES) * count)
        self._reserve("touches", ti.types.vector(Touch.width, ti.f32), near * BLOCK**3 if solver.present else 1)
        self._reserve("slots", ti.i32, count + self._arrays["touches"].shape[0] // BLOCK**3)
        self._reserve("listed", ti.i32, self._arrays["touches"].shape[0] + 1)
        self._reserve("proxies", ti.types.vector(Proxy.width, ti.f32), len(solver.solids) + solver.particles // 8)
        self._grid = Grid(**{name: array for name, array in self._arrays.items() if name != "slots"})
        middle = np.median(self.grains[kept[:: 1 + len(kept) // 500], Grain.position], 0)[None]
        level = float(self.surround.water_level(middle)[0])
        self._pace = Pace(
            grains=len(kept),
            blocks=ti.math.ivec3(*blocks.tolist()),
            corner=ti.math.vec3(*self._corner),
            cell=self.cell,
            floor=int(-lower[1]),
            full=self.cell**3 / float(self._stuffs[:, Stuff.volume].min()),
            dt=dt,
            gravity=solver.gravity,
            wind=ti.math.vec3(*self.surround.wind(middle)[0]),
            water_level=(level - self._corner[1]) / self.cell,
            water_density=self.surround.water_density,
        )

    def _reserve(self, name: str, element: Any, length: int) -> None:
        """An array of zeros that is at least this long."""
        if name in self._arrays and self._arrays[name].shape[0] >= length:
            transfer_kernels.clear(self._arrays[name], length)
        else:
            self._arrays.pop(name, None)
            self._arrays[name] = ti.ndarray(element, length + length // 4)
