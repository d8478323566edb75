"""Drives the kernels: chooses the time step, moves the grips, and lets what has come to rest sleep."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from scipy.spatial.transform import Rotation

from pipelines.arrays import Floats, Mask
from pipelines.errors import DivergedError
from pipelines.physics.assembly import Assembly, Rows, batched, unbatched
from pipelines.physics.kernels import anchor_kernels, step_kernels, tie_kernels
from pipelines.physics.model import GRAVITY, Body
from pipelines.physics.stability import stable_substep
from pipelines.physics.steering import Grip, keep_facing, steer
from pipelines.physics.tables import Motion, Node, Particle, Solid, State, Step, Weld
from pipelines.taichi_runtime import read, start, to_device, write

_RIGID_SUBSTEP = 0.06  # in √(voxel / g), about the time to fall through one
_SUBSTEP_TRAVEL_VOXELS = 1.0
_STEP_TRAVEL_VOXELS = 3.0  # between two looks for contacts
_SUBSTEPS_PER_STEP = (3, 12)
_MOST_SUBSTEPS_FOR_ACCURACY = 600  # in one `advance`
_STABLE_MARGIN = 1.1  # times the stable substep, which errs on the safe side
_CALM_VOXELS_PER_SECOND = 1.0
_CALM_SECONDS = 0.2
_TIPPING_DEGREES = (20, 60)
_FITTED_NODES = 4000
_PARALLEL_PIECES = 2000  # fewer than this are not worth a launch for each substep on a CPU


class Coupling(Protocol):
    """Something that acts on the bodies between the solver's steps."""

    @property
    def awake(self) -> bool:
        """It has to be stepped even while every body sleeps."""

    def begin(self, seconds: float) -> float:
        """Before each `advance`. Returns the longest step that it can take."""

    def step(self, seconds: float) -> None: ...

    def end(self, seconds: float) -> None:
        """After an `advance` that took any steps."""

    def checkpoint(self) -> Callable[[], None]: ...


class Solver:
    """The bodies in motion. They are known by their numbers, in the order in which they were added."""

    def __init__(self, bodies: Sequence[Body], *, gravity: float = GRAVITY, longest_substep: float = math.inf) -> None:
        self.device = start()
        self.gravity, self._longest_substep = gravity, longest_substep
        self.substeps = 0
        """Taken so far."""
        self.split: tuple[int, int] | None = None
        """How the last `advance` was divided: into steps, and each of those into substeps. None if all slept."""
        self.frozen_split: tuple[int, int] | None = None
        """How to divide the next, if that is stable."""
        self.couplings: list[Coupling] = []
        self.present: list[int] = []
        self.solids, self.nodes = Solid.rows(0), Node.rows(0)
        """The tables as of the last `advance`. Changes to them take effect in the next."""
        self._assembly = Assembly()
        self.bodies = self._assembly.bodies
        self.anchors, self.in_core = self._assembly.anchors, self._assembly.in_core
        self._arrays: dict[str, Any] = {}
        self._held: set[int] = set()
        self._calm_seconds: dict[int, float] = {}
        self._fits: dict[int, tuple[Rotation, float]] = {}
        self.add(bodies)

    @property
    def particles(self) -> int:
        return 8 * len(self._assembly.tables["pieces"])

    def add(self, bodies: Sequence[Body]) -> range:
        """Put in more bodies, in their rest poses. Returns their numbers."""
        added = range(len(self.bodies), len(self.bodies) + len(bodies))
        kept = {"solids": self.solids, "nodes": self.nodes}
        if self._arrays:
            kept["welds"] = read(self._arrays["welds"])[: len(self._assembly.tables["welds"])]
        particles = self.read_particles() if self._arrays else Particle.rows(0)
        self._assembly.add(bodies)
        tables = self._assembly.tables
        now = {name: np.concatenate([rows, tables[name][len(rows) :]]) for name, rows in kept.items()}
        now["particles"] = batched(np.concatenate([particles, unbatched(tables["particles"])[len(particles) :]]))
        self.solids, self.nodes = now["solids"], now["nodes"]
        self._arrays = {name: to_device(table) for name, table in (tables | now).items()}
        self.state, self._ties = State(**self._arrays), to_device(self._assembly.ties)
        for index in added:
            self.present.append(index)
            self._calm_seconds[index] = 0
            if self.bodies[index].held is not None:
                self._held.add(index)
                for column in (Solid.inverse_mass, Solid.inverse_inertia, Solid.rest_inverse_inertia):
                    self.solids[self.bodies[index].held, column] = 0
        return added

    def remove(self, index: int) -> None:
        """Without a skin and asleep, it is never met again. What it may have carried wakes."""
        self.present.remove(index)
        self._held.discard(index)
        self._put_to_sleep(self.bodies[index])
        self.solids[self.bodies[index].solids, Solid.patches] = 0
        own = self.solids[self.bodies[index].solids]
        for other in self.present:
            theirs = self.solids[self.bodies[other].solids]
            apart = np.maximum(
                theirs[:, None, Solid.lower] - own[:, Solid.upper], own[:, Solid.lower] - theirs[:, None, Solid.upper]
            )
            if (apart.max(-1) <= 0).any():
                self.wake(other)

    def advance(self, seconds: float, grips: Mapping[int, Grip] | None = None) -> list[int]:
        """Simulate, taking each held body to its place in `grips`. One that is left out is let go for good.

        Returns the bodies that may have moved.
        """
        grips, self.split = grips or {}, None
        for index in sorted(self._held - grips.keys()):
            self._let_go(index)
        for index, grip in grips.items():
            rows = self.bodies[index]
            if steer(self.solids[rows.held], rows.body, grip, rows.voxel, seconds):
                self.wake(index)
        self.solids[:, Solid.touch] = self.solids[:, Solid.landing] = 0
        longest_step = min((coupling.begin(seconds) for coupling in self.couplings), default=math.inf)
        if not (self._awake() or any(coupling.awake for coupling in self.couplings)):
            return []
        for index in self.present:
            self._orient(index, seconds)
        self.upload()
        self._run(seconds, longest_step)
        self.solids = read(self._arrays["solids"])
        self.nodes = read(self._arrays["nodes"])[: len(self.nodes)]
        self.solids[:, Solid.growth] = 0
        self._fits.clear()
        for coupling in self.couplings:
            coupling.end(seconds)
        moved = self._awake()
        self._settle(seconds)
        return moved

    def upload(self) -> None:
        """Make changes to `solids` and `nodes` show in `probe` and in followers."""
        write(self._arrays["solids"], self.solids)
        if len(self.nodes):
            write(self._arrays["nodes"], self.nodes)

    def read_particles(self) -> Floats:
        return unbatched(read(self._arrays["particles"]))[: self.particles] if self.particles else Particle.rows(0)

    def write_particles(self, particles: Floats) -> None:
        spare = unbatched(self._assembly.tables["particles"])[len(particles) :]
        write(self._arrays["particles"], batched(np.concatenate([particles, spare])))

    def checkpoint(self) -> Callable[[], None]:
        """Returns what undoes the advances that follow."""
        arrays = {name: read(self._arrays[name]) for name in ("particles", "welds", "contacts")}
        own = self.solids.copy(), self.nodes.copy(), self._held.copy(), self._calm_seconds.copy()
        couplings = [coupling.checkpoint() for coupling in self.couplings]

        def undo() -> None:
            for name, array in arrays.items():
                write(self._arrays[name], array)
            self.solids, self.nodes, self._held, self._calm_seconds = own
            self._fits.clear()
            self.upload()
            for undo_coupling in couplings:
                undo_coupling()

        return undo

    def resize(self, index: int, sizes: Floats, seconds: float) -> None:
        """Over the next `advance`, take each of a body's parts to this multiple of its size at rest."""
        rows = self.bodies[index]
        solids = self.solids[rows.solids]
        wanted = np.full(len(solids), sizes.max())
        for number, core in enumerate(rows.body.cores):
            wanted[number] = sizes[core.part.flat[core.distance.argmin()]]
        solids[:, Solid.growth] = np.log(wanted / solids[:, Solid.size]) / seconds
        if rows.lattice is not None:
            particles = self.read_particles()
            particles[rows.particles, Particle.size] = sizes[rows.lattice.parts.ravel()]
            self.write_particles(particles)
        self.wake(index)

    def follow(self, index: int, points: Floats, normals: Floats, *, in_core: Mask) -> "Followers":
        """Tie (n, 3) rest points to a body. Those not `in_core` follow its flesh, if it has any."""
        return Followers(self, self.anchors(index, points, in_core), normals)

    def probe(self, anchors: Floats) -> Floats:
        """Rows of `Motion` for rows of `Anchor`."""
        motions = Motion.rows(len(anchors))
        anchor_kernels.probe(self.state, np.ascontiguousarray(anchors), motions)
        return motions

    def strain(self, index: int) -> float:
        """How far a body's flesh is from its rest shape: the RMS distance, as a share of its RMS radius."""
        return 0.0 if self.bodies[index].lattice is None else self._fit(index)[1]

    def can_move(self, index: int) -> bool:
        """Whether forces move any of it."""
        solids = self.solids[self.bodies[index].solids]
        return bool(solids[:, Solid.inverse_mass].any() or solids[:, Solid.cell].any())

    def speed(self, index: int) -> float:
        """Of the body's fastest point."""
        rows = self.bodies[index]
        solids = self.solids[rows.solids]
        radii = (
            np.linalg.norm(solids[:, Solid.field_shape], axis=1) * solids[:, Solid.voxel] * solids[:, Solid.size] / 2
        )
        turning = np.linalg.norm(solids[:, Solid.spin], axis=1) + np.abs(solids[:, Solid.growth])
        rigid = np.linalg.norm(solids[:, Solid.velocity], axis=1) + radii * turning
        return float(np.linalg.norm(self.nodes[rows.nodes, Node.velocity], axis=1).max(initial=rigid.max()))

    def wake(self, index: int) -> None:
        self.solids[self.bodies[index].solids.start, Solid.awake] = 1
        self._calm_seconds[index] = 0

    def _orient(self, index: int, seconds: float) -> None:
        """Turn its photographed stress with it, and shorten its stilts as it tips over."""
        rows = self.bodies[index]
        solids = self.solids[rows.solids]
        up = Rotation.from_quat(solids[:, Solid.turn]).apply([0, 1, 0])
        if rows.lattice is not None and not rows.body.rooted:  # what is rooted to the spot only bends
            up[-1] = self._fit(index)[0].apply([0, 1, 0])
        upright = np.interp(np.arccos(up[:, 1].clip(-1, 1)), np.radians(_TIPPING_DEGREES), (1, 0))
        # While it stands, a lean is mostly bending; turning the stress with that would make tall soft things buckle.
        standing = (upright * (solids[:, Solid.pressed] > 0))[:, None]
        solids[:, Solid.upright] = upright
        solids[:, Solid.relief] = self.gravity * (up + standing * ((0, 1, 0) - up))
        if rows.body.faces is not None and solids[0, Solid.awake]:
            for core in solids:
                if core[Solid.inverse_mass]:
                    keep_facing(core, rows.body.faces, seconds)

    def _awake(self) -> list[int]:
        return [index for index in self.present if self.solids[self.bodies[index].solids.start, Solid.awake]]

    def _fit(self, index: int) -> tuple[Rotation, float]:
        if index not in self._fits:
            nodes = self.nodes[self.bodies[index].nodes]
            nodes = nodes[:: 1 + len(nodes) // _FITTED_NODES].astype(float)
            if not np.isfinite(nodes[:, Node.position]).all():
                raise DivergedError("a soft object tore apart in the simulation; use less wind or a stiffer material")
            weights = nodes[:, Node.mass] / nodes[:, Node.mass].sum()
            now, rest = (nodes[:, column] - weights @ nodes[:, column] for column in (Node.position, Node.rest))
            turn, misfit = Rotation.align_vectors(now, rest, weights)[:2]
            self._fits[index] = turn, float(misfit / np.sqrt(weights @ (rest**2).sum(1)))
        return self._fits[index]

    def _run(self, seconds: float, longest_step: float) -> None:
        step, steps, substeps = self._plan(seconds, longest_step)
        tied, parallel = len(self._assembly.ties) > 0, self.device != "cpu" or step.pieces >= _PARALLEL_PIECES
        self.substeps += steps * substeps
        self.split = steps, substeps
        if not (tied or parallel or self.couplings):
            step_kernels.run_in_order(self.state, step, steps, substeps)
            return
        for _ in range(steps):
            for coupling in self.couplings:
                coupling.step(seconds / steps)
            if tied:
                tie_kernels.tie(self.state, self._ties)
            if self.present and parallel:
                step_kernels.look(self.state, step)
                for _ in range(substeps):
                    step_kernels.substep(self.state, step)
            elif self.present:
                step_kernels.run_in_order(self.state, step, 1, substeps)

    def _plan(self, seconds: float, longest_step: float) -> tuple[Any, int, int]:
        """The `Step`, how many of them there are, and the substeps in each."""
        bodies = [self.bodies[index] for index in self.present]
        voxels = np.array([rows.voxel for rows in bodies])
        # A blow can double a speed, and a fall adds to it.
        speeds = 2 * np.array([self.speed(index) for index in self.present]) + self.gravity * seconds + 1e-9
        crossing = float((voxels / speeds).min(initial=seconds))  # seconds to cross a voxel
        falling = math.sqrt(voxels.min(initial=1e9) / max(self.gravity, GRAVITY))
        accurate = min(_SUBSTEP_TRAVEL_VOXELS * crossing, _RIGID_SUBSTEP * falling)
        shortest = seconds / _MOST_SUBSTEPS_FOR_ACCURACY
        stable = min(map(_flesh_substep, bodies), default=math.inf)
        longest = min(max(accurate, shortest), self._longest_substep, stable)
        substeps = int(np.clip(_STEP_TRAVEL_VOXELS * crossing / longest, *_SUBSTEPS_PER_STEP))
        steps = math.ceil(seconds / min(longest * substeps, max(longest_step, shortest)) - 1e-6)
        substeps = math.ceil(seconds / (longest * steps) - 1e-6)
        if self.frozen_split and seconds / math.prod(self.frozen_split) < _STABLE_MARGIN * stable:
            steps, substeps = self.frozen_split
        counts = {name: len(self._assembly.tables[name]) for name in ("pieces", "nodes", "welds")}
        reach = float(speeds.max(initial=0)) * seconds / steps
        return Step(**counts, dt=seconds / (steps * substeps), gravity=self.gravity, reach=reach), steps, substeps

    def _let_go(self, index: int) -> None:
        rows, at_rest = self.bodies[index], self._assembly.tables["solids"]
        self._held.remove(index)
        self.wake(index)
        if rows.held == rows.solids.start + len(rows.body.cores):
            welds = read(self._arrays["welds"])
            in_hand = welds[:, Weld.solid] == rows.held
            nodes = welds[in_hand, Weld.node].astype(int)
            welds[in_hand, Weld.solid] = -1
            self.nodes[nodes, Node.inverse_mass] = 1 / self.nodes[nodes, Node.mass]
            write(self._arrays["welds"], welds)
        for column in (Solid.inverse_mass, Solid.inverse_inertia, Solid.rest_inverse_inertia):
            self.solids[rows.held, column] = at_rest[rows.held, column]
        if not at_rest[rows.held, Solid.inverse_mass]:
            self.solids[rows.held, Solid.velocity] = self.solids[rows.held, Solid.spin] = 0

    def _settle(self, seconds: float) -> None:
        for index in self.present:
            rows = self.bodies[index]
            calm = self.speed(index) < _CALM_VOXELS_PER_SECOND * rows.voxel
            awake = self.solids[rows.solids.start, Solid.awake]
            self._calm_seconds[index] = calm * (self._calm_seconds[index] + seconds * awake)
            if awake and self._calm_seconds[index] > _CALM_SECONDS:
                self._put_to_sleep(rows)

    def _put_to_sleep(self, rows: Rows) -> None:
        for column in (Solid.awake, Solid.velocity, Solid.spin):
            self.solids[rows.solids, column] = 0
        self.nodes[rows.nodes, Node.velocity] = 0


class Followers:
    """Points that go wherever a body takes them."""

    def __init__(self, solver: Solver, anchors: Floats, normals: Floats) -> None:
        self._solver, self.anchors = solver, anchors
        self._anchors, self._normals = to_device(anchors), to_device(normals.astype(np.float32))
        self._shape = normals.shape

    def now(self) -> tuple[Floats, Floats]:
        """Their (n, 3) positions and unit normals."""
        positions, normals = np.empty(self._shape, np.float32), np.empty(self._shape, np.float32)
        anchor_kernels.carry(self._solver.state, self._anchors, self._normals, positions, normals)
        return positions, normals


def _flesh_substep(rows: Rows) -> float:
    if rows.lattice is None:
        return math.inf
    return min(stable_substep(rows.body.materials[part], rows.lattice.cell) for part in np.unique(rows.lattice.parts))
