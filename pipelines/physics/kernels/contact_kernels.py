"""Resolving contacts by sequential impulses, with Coulomb friction and bounce.

An impulse acts on a rigid solid's momentum or on the 27 grid nodes under a point of flesh, so one loop couples rigid
and soft both ways. A contact never pulls, and it does nothing until its gap would close within the substep.
"""

from pipelines.physics.kernels.anchor_kernels import as_matrix, is_awake, push, smaller, velocity_of
from pipelines.physics.tables import FLOOR, PIN, TOUCH, Anchor, Contact, Node, Solid
from pipelines.taichi_runtime import ti

vec3 = ti.math.vec3
_SWEEPS = 3
_BOUNCING_SWEEPS = 24  # a bounce has no earlier impulse to start from, and a lopsided answer would set it spinning
# Lengths are in the contact's voxels and speeds in voxels a second, so that a scene behaves alike at any scale.
_TOUCHING = 0.3
_ALLOWED_OVERLAP = 0.05
_EASING_SPEED = 25.0  # overlaps open no faster than this, so nothing flies apart
_WAKING_SPEED = 2.0
_BOUNCING_SPEED = 40.0


@ti.func
def _anchor(state: ti.template(), row, side):
    return ti.select(side == 0, state.contacts[row][Contact.near], state.contacts[row][Contact.far])


@ti.func
def _sides(state: ti.template(), row):
    """How many of its two sides can move. The floor does not."""
    return ti.select(state.contacts[row][Contact.far][Anchor.solid] == FLOOR, 1, 2)


@ti.func
def _relative_velocity(state: ti.template(), row):
    relative = vec3(0)
    for side in range(_sides(state, row)):
        relative += (1 - 2 * side) * velocity_of(state, _anchor(state, row, side))
    return relative


@ti.func
def _solids(state: ti.template(), row):
    return int(state.contacts[row][Contact.near][Anchor.solid]), int(state.contacts[row][Contact.far][Anchor.solid])


@ti.func
def _bounces(contact):
    return contact[Contact.target] > 1.01 * _EASING_SPEED * contact[Contact.voxel]


@ti.func
def _prepare(state: ti.template(), row, dt):
    """Wake what is being touched, set the contact's target, and say whether it may push in this substep."""
    contact, live = state.contacts[row], False
    near, far = _solids(state, row)
    near_awake, far_awake = is_awake(state, near), is_awake(state, far)
    if near_awake or far_awake:
        relative = _relative_velocity(state, row)
        gap, voxel, parting = contact[Contact.gap], contact[Contact.voxel], relative.dot(contact[Contact.normal])
        closes = gap + parting * dt < 0
        pinned = contact[Contact.kind] == PIN
        live = pinned or gap + 2 * ti.min(parting, 0) * dt < _TOUCHING * voxel
        if live and far != FLOOR and near_awake != far_awake:
            live = closes or relative.norm() > _WAKING_SPEED * voxel
            if live:
                state.solids[int(state.solids[near][Solid.lead])][Solid.awake] = 1
                state.solids[int(state.solids[far][Solid.lead])][Solid.awake] = 1
        # The impulse of a bounce is no guess for the substep after it.
        if not live or _bounces(contact):
            state.contacts[row][Contact.impulse] = vec3(0)
        target = -gap / dt
        if gap < 0:
            target = ti.math.clamp(-0.2 * (gap + _ALLOWED_OVERLAP * voxel) / dt, 0, _EASING_SPEED * voxel)
        if pinned:
            target = ti.math.clamp(-0.2 * gap / dt, -_EASING_SPEED * voxel, _EASING_SPEED * voxel)
        elif closes and parting < -_BOUNCING_SPEED * voxel:
            bounce = state.solids[near][Solid.bounce]
            if far != FLOOR:
                bounce = ti.sqrt(bounce * state.solids[far][Solid.bounce])
            if bounce > 0:
                target = ti.max(target, -bounce * parting)
        state.contacts[row][Contact.target] = target
        if not live:
            state.contacts[row][Contact.gap] = gap + parting * dt
    return live


@ti.func
def _better_impulse(contact, relative):
    normal, impulse = contact[Contact.normal], contact[Contact.impulse]
    parting = relative.dot(normal)
    pressing = impulse.dot(normal) + (contact[Contact.target] - parting) * contact[Contact.normal_mass]
    if contact[Contact.kind] != PIN:
        pressing = ti.max(0, pressing)
    rubbing = impulse - relative * contact[Contact.sliding_mass]
    rubbing -= normal * rubbing.dot(normal)
    limit = contact[Contact.friction] * pressing
    if rubbing.norm_sqr() > limit * limit:
        rubbing *= limit / rubbing.norm()
    return pressing * normal + rubbing


@ti.func
def _brake(state: ti.template(), solid, sweep):
    """Rolling resistance, improved in the same sweeps as the contacts' impulses."""
    row = state.solids[solid]
    inverse_inertia = as_matrix(row[Solid.inverse_inertia])
    if inverse_inertia.trace() > 0:
        applied = (sweep > 0) * row[Solid.braking]
        braking = row[Solid.braking] - (sweep > 0) * row[Solid.spin] / inverse_inertia.norm()
        braking *= ti.min(1, row[Solid.rolling_arm] * row[Solid.pressed] / (braking.norm() + 1e-30))
        state.solids[solid][Solid.braking] = braking
        state.solids[solid][Solid.spin] = row[Solid.spin] + inverse_inertia @ (braking - applied)


@ti.func
def _record(state: ti.template(), row, relative, dt):
    contact = state.contacts[row]
    state.contacts[row][Contact.gap] = contact[Contact.gap] + dt * relative.dot(contact[Contact.normal])
    pressing = contact[Contact.impulse].dot(contact[Contact.normal]) * (contact[Contact.kind] == TOUCH)
    near, far = _solids(state, row)
    for side in range(2):
        solid = ti.select(side == 0, near, far)
        state.solids[solid][Solid.pressed] = state.solids[solid][Solid.pressed] + pressing
        state.solids[solid][Solid.touch] = state.solids[solid][Solid.touch] + pressing * (far != FLOOR)
    state.solids[near][Solid.landing] = state.solids[near][Solid.landing] + pressing * (far == FLOOR)


@ti.func
def resolve_contacts(state: ti.template(), dt):
    count, sweeps = 0, _SWEEPS
    for entry in range(state.close[0]):
        row = state.close[entry + 1]
        if _prepare(state, row, dt):
            state.live[count] = row
            count += 1
            if _bounces(state.contacts[row]):
                sweeps = _BOUNCING_SWEEPS
    # Sweep 0 repeats the last substep's impulses, the middle sweeps improve them, and the last moves the gaps on.
    for sweep in range(sweeps + 2):
        for solid in range(state.solids.shape[0]):
            if sweep <= sweeps:
                _brake(state, solid, sweep)
            else:
                state.solids[solid][Solid.pressed] = 0
        for entry in range(count):
            row = smaller(state.live[entry])
            contact = state.contacts[row]
            change = contact[Contact.impulse]
            if sweep > 0:
                relative = _relative_velocity(state, row)
                if sweep <= sweeps:
                    impulse = _better_impulse(contact, relative)
                    state.contacts[row][Contact.impulse] = impulse
                    change = impulse - change
                else:
                    _record(state, row, relative, dt)
                    change = vec3(0)
            if change.any():
                for side in range(_sides(state, row)):
                    push(state, _anchor(state, row, side), (1 - 2 * side) * change, Node.velocity)
