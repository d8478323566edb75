"""Drives the kernels: chooses the time step, moves the grips, and lets what has come to rest sleep."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from pipelines.arrays import Floats, Mask
from pipelines.physics import anchor_kernels, step_kernels
from pipelines.physics.assembly import Assembly, Rows
from pipelines.physics.model import Body
from pipelines.physics.stability import stable_substep
from pipelines.physics.tables import Node, Solid, State, Step, Weld
from pipelines.taichi_runtime import start, to_device

GRAVITY = 9.81

_RIGID_SUBSTEP = 0.06  # in √(voxel / g), about the time to fall through one
_SUBSTEP_TRAVEL_VOXELS = 1.0
_STEP_TRAVEL_VOXELS = 3.0  # between two looks for contacts
_SUBSTEPS_PER_STEP = (3, 12)
_MOST_SUBSTEPS_FOR_ACCURACY = 600  # in one `advance`
_CALM_VOXELS_PER_SECOND = 1.0
_CALM_SECONDS = 0.2
_TIPPING_DEGREES = (20, 60)
_PARALLEL_PIECES = 2000  # fewer than this are not worth a launch for each substep on a CPU


class Solver:
    """The bodies in motion."""

    def __init__(self, bodies: Sequence[Body], *, gravity: float = GRAVITY, longest_substep: float = math.inf) -> None:
        self.device = start()
        self.substeps = 0
        """Taken so far."""
        self._gravity = gravity
        self._assembly = Assembly(bodies, gravity)
        self._bodies = self._assembly.bodies
        tables = self._assembly.tables
        self.particles = 8 * len(tables["pieces"])
        self._arrays = {name: to_device(table) for name, table in tables.items()}
        self._state = State(**self._arrays)
        self._solids, self._nodes = tables["solids"].copy(), self._arrays["nodes"].to_numpy()
        self._parallel = self.device != "cpu" or len(tables["pieces"]) >= _PARALLEL_PIECES
        self._held = {index for index, rows in enumerate(self._bodies) if rows.held is not None}
        self._calm_seconds = np.zeros(len(bodies))
        self._voxels = [min(volume.voxel for volume in rows.body.volumes) for rows in self._bodies]
        self._longest_substep = longest_substep
        self._flesh_substeps = [_flesh_substep(rows) for rows in self._bodies]
        for index in self._held:
            self._solids[self._bodies[index].held, Solid.inverse_mass] = 0
            self._solids[self._bodies[index].held, Solid.inverse_inertia] = 0

    def advance(self, seconds: float, grips: Mapping[int, Floats] | None = None) -> list[int]:
        """Simulate, taking each held body's grip to its place in `grips`. One that is left out is let go for good.

        Returns the bodies that may have moved.
        """
        grips = grips or {}
        for index in sorted(self._held - grips.keys()):
            self._let_go(index)
        for index, place in grips.items():
            self._steer(index, place, seconds)
        self._solids[:, Solid.touch] = 0
        if not self._awake():
            return []
        for rows in self._bodies:
            self._orient(rows)
        self._arrays["solids"].from_numpy(self._solids)
        self._run(seconds)
        self._solids, self._nodes = self._arrays["solids"].to_numpy(), self._arrays["nodes"].to_numpy()
        moved = self._awake()
        self._settle(seconds)
        return moved

    def follow(self, index: int, points: Floats, normals: Floats, *, in_core: Mask) -> "Followers":
        """Tie (n, 3) rest points to a body. Those not `in_core` follow its flesh, if it has any."""
        return Followers(self._state, self._assembly.anchors(index, points, in_core), normals)

    def touch(self) -> float:
        """The impulse between bodies during the last `advance`, in N·s."""
        return float(self._solids[:, Solid.touch].sum())

    def strain(self, index: int) -> float:
        """How far a body's flesh is from its rest shape: the RMS distance, as a share of its RMS radius."""
        rows = self._bodies[index]
        return 0.0 if rows.lattice is None else self._fit(rows)[1]

    def _orient(self, rows: Rows) -> None:
        """Turn its photographed stress with it, and shorten its stilts as it tips over."""
        solids = self._solids[rows.solids]
        up = Rotation.from_quat(solids[:, Solid.turn]).apply([0, 1, 0])
        if rows.lattice is not None and not rows.body.rooted:  # what is rooted to the spot only bends
            up[-1] = self._fit(rows)[0].apply([0, 1, 0])
        upright = np.interp(np.arccos(up[:, 1].clip(-1, 1)), np.radians(_TIPPING_DEGREES), (1, 0))
        # While it stands, a lean is mostly bending; turning the stress with that would make tall soft things buckle.
        standing = (upright * (solids[:, Solid.pressed] > 0))[:, None]
        solids[:, Solid.upright] = upright
        solids[:, Solid.relief] = self._gravity * (up + standing * ((0, 1, 0) - up))

    def _awake(self) -> list[int]:
        return [index for index, rows in enumerate(self._bodies) if self._solids[rows.solids.start, Solid.awake]]

    def _fit(self, rows: Rows) -> tuple[Rotation, float]:
        nodes = self._nodes[rows.nodes].astype(float)
        weights = nodes[:, Node.mass] / nodes[:, Node.mass].sum()
        now, rest = (nodes[:, column] - weights @ nodes[:, column] for column in (Node.position, Node.rest))
        turn, misfit = Rotation.align_vectors(now, rest, weights)[:2]
        return turn, float(misfit / np.sqrt(weights @ (rest**2).sum(1)))

    def _speed(self, rows: Rows) -> float:
        """Of the body's fastest point."""
        solids = self._solids[rows.solids]
        radii = np.linalg.norm(solids[:, Solid.field_shape], axis=1) * solids[:, Solid.voxel] / 2
        rigid = np.linalg.norm(solids[:, Solid.velocity], axis=1) + radii * np.linalg.norm(
            solids[:, Solid.spin], axis=1
        )
        return float(np.linalg.norm(self._nodes[rows.nodes, Node.velocity], axis=1).max(initial=rigid.max()))

    def _run(self, seconds: float) -> None:
        # A blow can double a speed, and a fall adds to it.
        speeds = 2 * np.array([self._speed(rows) for rows in self._bodies]) + self._gravity * seconds + 1e-9
        speed, crossing = float(speeds.max()), float((self._voxels / speeds).min())  # seconds to cross a voxel
        accurate = min(_SUBSTEP_TRAVEL_VOXELS * crossing, _RIGID_SUBSTEP * math.sqrt(min(self._voxels) / GRAVITY))
        longest = min(
            max(accurate, seconds / _MOST_SUBSTEPS_FOR_ACCURACY), self._longest_substep, *self._flesh_substeps
        )
        substeps = int(np.clip(_STEP_TRAVEL_VOXELS * crossing / longest, *_SUBSTEPS_PER_STEP))
        steps = math.ceil(seconds / (longest * substeps) - 1e-6)
        substeps = math.ceil(seconds / (longest * steps) - 1e-6)
        counts = {name: len(self._assembly.tables[name]) for name in ("pieces", "nodes", "welds")}
        step = Step(**counts, dt=seconds / (steps * substeps), gravity=self._gravity, reach=speed * seconds / steps)
        if self._parallel:
            for _ in range(steps):
                step_kernels.look(self._state, step)
                for _ in range(substeps):
                    step_kernels.substep(self._state, step)
        else:
            step_kernels.run_in_order(self._state, step, steps, substeps)
        self.substeps += steps * substeps

    def _steer(self, index: int, place: Floats, seconds: float) -> None:
        rows = self._bodies[index]
        held = self._solids[rows.held]
        way = place - np.asarray(rows.body.grip) - (held[Solid.centre] - held[Solid.rest_centre])
        moves = np.linalg.norm(way) > 1e-2 * self._voxels[index]
        held[Solid.velocity] = way / seconds if moves else 0
        if moves:
            self._wake(index)

    def _let_go(self, index: int) -> None:
        rows, at_rest = self._bodies[index], self._assembly.tables["solids"]
        self._held.remove(index)
        self._wake(index)
        if rows.held == rows.solids.start + len(rows.body.cores):
            welds = self._arrays["welds"].to_numpy()
            in_hand = welds[:, Weld.solid] == rows.held
            nodes = welds[in_hand, Weld.node].astype(int)
            welds[in_hand, Weld.solid] = -1
            self._nodes[nodes, Node.inverse_mass] = 1 / self._nodes[nodes, Node.mass]
            self._arrays["welds"].from_numpy(welds)
            self._arrays["nodes"].from_numpy(self._nodes)
        for column in (Solid.inverse_mass, Solid.inverse_inertia):
            self._solids[rows.held, column] = at_rest[rows.held, column]
        if not at_rest[rows.held, Solid.inverse_mass]:
            self._solids[rows.held, Solid.velocity] = 0

    def _wake(self, index: int) -> None:
        self._solids[self._bodies[index].solids.start, Solid.awake] = 1
        self._calm_seconds[index] = 0

    def _settle(self, seconds: float) -> None:
        for index, rows in enumerate(self._bodies):
            calm = self._speed(rows) < _CALM_VOXELS_PER_SECOND * self._voxels[index]
            awake = self._solids[rows.solids.start, Solid.awake]
            self._calm_seconds[index] = calm * (self._calm_seconds[index] + seconds * awake)
            if awake and self._calm_seconds[index] > _CALM_SECONDS:
                for column in (Solid.awake, Solid.velocity, Solid.spin):
                    self._solids[rows.solids, column] = 0
                self._nodes[rows.nodes, Node.velocity] = 0
                self._arrays["nodes"].from_numpy(self._nodes)


class Followers:
    """Points that go wherever a body takes them."""

    def __init__(self, state: Any, anchors: Floats, normals: Floats) -> None:
        self._state = state
        self._anchors, self._normals = to_device(anchors), to_device(normals.astype(np.float32))
        self._shape = normals.shape

    def now(self) -> tuple[Floats, Floats]:
        """Their (n, 3) positions and unit normals."""
        positions, normals = np.empty(self._shape, np.float32), np.empty(self._shape, np.float32)
        anchor_kernels.carry(self._state, self._anchors, self._normals, positions, normals)
        return positions, normals


def _flesh_substep(rows: Rows) -> float:
    if rows.lattice is None:
        return math.inf
    return min(stable_substep(rows.body.materials[part], rows.lattice.cell) for part in np.unique(rows.lattice.parts))
