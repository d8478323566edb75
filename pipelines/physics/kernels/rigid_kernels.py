"""Rigid solids, and the welds through which they and flesh pull on each other."""

from pipelines.physics.kernels.anchor_kernels import (
    as_matrix,
    flatten,
    is_awake,
    push_rigid,
    rigid_velocity,
    rotate,
    rotation,
)
from pipelines.physics.kernels.mpm_kernels import drift_acceleration
from pipelines.physics.tables import Node, Solid, Weld
from pipelines.taichi_runtime import ti


@ti.func
def accelerate_rigid(state: ti.template(), solid, step):
    row = state.solids[solid]
    if row[Solid.inverse_mass] > 0 and is_awake(state, solid):
        state.solids[solid][Solid.velocity] = row[Solid.velocity] + step.dt * drift_acceleration(row, step.gravity)
        axis, rate, spin = row[Solid.facing], row[Solid.facing_rate], row[Solid.spin]
        steadying = rate * (rate * rotate(row[Solid.turn], axis).cross(axis) - 2 * (spin - axis * axis.dot(spin)))
        state.solids[solid][Solid.spin] = spin + step.dt * steadying


@ti.func
def move_solid(state: ti.template(), solid, dt):
    row = state.solids[solid]
    state.solids[solid][Solid.centre] = row[Solid.centre] + dt * row[Solid.velocity]
    if is_awake(state, solid):
        size = row[Solid.size] * (1 + dt * row[Solid.growth])
        state.solids[solid][Solid.size] = size
        turn, half = row[Solid.turn], 0.5 * dt * row[Solid.spin]
        turn = (turn + ti.math.vec4(turn.w * half + half.cross(turn.xyz), -half.dot(turn.xyz))).normalized()
        matrix = rotation(turn)
        state.solids[solid][Solid.turn] = turn
        inverse_inertia = matrix @ as_matrix(row[Solid.rest_inverse_inertia]) @ matrix.transpose()
        state.solids[solid][Solid.inverse_inertia] = flatten(inverse_inertia) / (size * size)


@ti.func
def _weld(state: ti.template(), index):
    """A weld's node, its solid, and the arm from that solid's centre to where the node belongs."""
    node, solid = int(state.welds[index][Weld.node]), int(state.welds[index][Weld.solid])
    row = state.solids[ti.max(solid, 0)]
    return (
        node,
        solid,
        rotate(row[Solid.turn], row[Solid.size] * (state.nodes[node][Node.rest] - row[Solid.rest_centre])),
    )


@ti.func
def pull_on_welds(state: ti.template(), step):
    """Hand each rigid solid the momentum that its welded nodes gained from the flesh. Its mass includes theirs."""
    for stage in range(3):
        for index in range(step.welds):
            node, solid, arm = _weld(state, index)
            if solid >= 0:
                velocity = state.nodes[node][Node.velocity]
                if stage == 0:
                    state.nodes[node][Node.velocity] = velocity - rigid_velocity(state, solid, arm)
                elif stage == 1:
                    push_rigid(state, solid, arm, state.nodes[node][Node.mass] * velocity)
                else:
                    state.nodes[node][Node.velocity] = rigid_velocity(state, solid, arm)


@ti.func
def follow_welds(state: ti.template(), step):
    """Give each welded node the velocity that takes it to where its solid has just moved."""
    for index in range(step.welds):
        node, solid, arm = _weld(state, index)
        if solid >= 0 and is_awake(state, solid):
            place = state.solids[solid][Solid.centre] + arm
            state.nodes[node][Node.velocity] = (place - state.nodes[node][Node.position]) / step.dt
