"""The order of one step: look for contacts, then take some substeps.

Taichi spreads a kernel's outermost loops over threads and runs inner ones in order. So the same two functions make
both the parallel kernels and `run_in_order`, which saves a small scene thousands of launches.

`step` is passed as a template: a copy would live in memory that the loops share, and they would not vectorise.
"""

from pipelines.physics.kernels.contact_kernels import resolve_contacts
from pipelines.physics.kernels.mpm_kernels import accelerate_node, measure_flesh, move_node, transfer
from pipelines.physics.kernels.proximity_kernels import (
    alert_solid,
    bound_solid,
    find_contacts,
    list_contacts,
    place_patch,
    place_piece,
)
from pipelines.physics.kernels.rigid_kernels import accelerate_rigid, follow_welds, move_solid, pull_on_welds
from pipelines.physics.tables import LANES, Solid, State, Step
from pipelines.taichi_runtime import ti


@ti.func
def _look(state: ti.template(), step: ti.template()):
    for piece in range(step.pieces):
        place_piece(state, piece)
    for patch in range(state.patches.shape[0]):
        place_patch(state, patch)
    for solid in range(state.solids.shape[0]):
        bound_solid(state, solid)
        if state.solids[solid][Solid.cell] > 0:
            measure_flesh(state, solid)
    for solid in range(state.solids.shape[0]):
        alert_solid(state, solid, step)
    for patch in range(state.patches.shape[0]):
        find_contacts(state, patch, step)
    for _ in range(1):
        list_contacts(state)


@ti.func
def _substep(state: ti.template(), step: ti.template()):
    for batch in range((step.pieces + LANES - 1) // LANES):
        transfer(state, batch, step)
    for node in range(step.nodes):
        accelerate_node(state, node, step)
    for _ in range(1):
        for solid in range(state.solids.shape[0]):
            accelerate_rigid(state, solid, step)
        pull_on_welds(state, step)
        resolve_contacts(state, step.dt)
        for solid in range(state.solids.shape[0]):
            move_solid(state, solid, step.dt)
        follow_welds(state, step)
    for node in range(step.nodes):
        move_node(state, node, step.dt)


@ti.kernel
def look(state: State, step: Step):
    _look(state, step)


@ti.kernel
def substep(state: State, step: Step):
    _substep(state, step)


@ti.kernel
def run_in_order(state: State, step: Step, steps: ti.i32, substeps: ti.i32):
    for _ in range(1):
        for _step in range(steps):
            _look(state, step)
            for _count in range(substeps):
                _substep(state, step)
