"""When a body's materials change, a new one takes over its pose and its motion."""

import numpy as np
from scipy.spatial.transform import Rotation

from pipelines.arrays import Floats
from pipelines.physics.lattice import OCTANTS, STENCIL, stencil_weights
from pipelines.physics.solver import Solver
from pipelines.physics.tables import Motion, Node, Particle, Solid


def motion_of(solver: Solver, index: int, points: Floats) -> Floats:
    """Rows of `Motion` for (n, 3) rest points of a body."""
    return solver.probe(solver.anchors(index, points, solver.in_core(index, points)))


def inherit(solver: Solver, old: int, new: int) -> None:
    rows = solver.bodies[new]
    solids, size = solver.solids[rows.solids], solver.solids[solver.bodies[old].solids.stop - 1, Solid.size]
    for number, solid in enumerate(solids):
        points = solid[Solid.rest_centre] + rows.voxel * STENCIL
        if number < len(rows.body.cores):
            core = rows.body.cores[number]
            points = np.concatenate([points, core.centres(np.argwhere(core.distance < 0)[::37])])
        motions, arms = motion_of(solver, old, points), points - solid[Solid.rest_centre]
        positions, velocities = motions[:, Motion.position].astype(float), motions[:, Motion.velocity]
        turn = Rotation.align_vectors(positions - positions.mean(0), arms - arms.mean(0))[0]
        solid[Solid.centre], solid[Solid.size] = positions.mean(0) - size * turn.apply(arms.mean(0)), size
        if not solid[Solid.cell]:
            solid[Solid.turn] = turn.as_quat()
        if solid[Solid.inverse_mass]:
            levers = np.cross(np.eye(3), (positions - positions.mean(0))[:, None]).swapaxes(1, 2).reshape(-1, 3)
            solid[Solid.spin] = np.linalg.lstsq(levers, (velocities - velocities.mean(0)).ravel())[0]
            solid[Solid.velocity] = velocities.mean(0)
    if rows.lattice is not None:
        motions = motion_of(solver, old, rows.lattice.nodes)
        solver.nodes[rows.nodes, Node.position] = motions[:, Motion.position]
        solver.nodes[rows.nodes, Node.velocity] = motions[:, Motion.velocity]
        # F is integrated apart from the nodes' positions, so it has to start as their gradient.
        slopes = 4 / rows.lattice.cell * stencil_weights(OCTANTS)[..., None] * (STENCIL - OCTANTS[:, None])
        positions = motions[:, Motion.position].astype(float)[rows.lattice.stencils]
        particles = solver.read_particles()
        particles[rows.particles, Particle.deformation] = np.einsum("osi,psj->poij", slopes, positions).reshape(-1, 9)
        particles[rows.particles, Particle.size] = size
        solver.write_particles(particles)
    solver.wake(new)
    solver.upload()
