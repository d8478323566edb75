"""Strings and pins, written as contacts with the floor so that one loop resolves them all."""

from pipelines.physics.kernels.anchor_kernels import anchor_at, bearer_of, mobility_of, position_of
from pipelines.physics.tables import CONTACTS_PER_PATCH, FLOOR, PIN, STRING, Anchor, Contact, Solid, State, Tie
from pipelines.taichi_runtime import ti


@ti.kernel
def tie(state: State, ties: Tie.array()):
    """A string takes one contact, along itself. A pin takes three, one along each axis."""
    for index in ties:
        anchor, length = bearer_of(state, ties[index][Tie.anchor]), ties[index][Tie.length]
        astray = position_of(state, anchor) - ties[index][Tie.hook]
        mobility = mobility_of(state, anchor)
        for axis in range(ti.select(length > 0, 1, 3)):
            row = state.contacts.shape[0] - CONTACTS_PER_PATCH * (ties.shape[0] - index) + axis
            contact = state.contacts[row]
            normal = ti.select(length > 0, -astray.normalized(1e-12), ti.math.vec3(axis == 0, axis == 1, axis == 2))
            yielding = normal.dot(mobility @ normal)
            contact[Contact.near], contact[Contact.far] = anchor, anchor_at(FLOOR, -1, ties[index][Tie.hook])
            contact[Contact.found], contact[Contact.kind] = yielding > 0, ti.select(length > 0, STRING, PIN)
            contact[Contact.normal], contact[Contact.gap] = normal, length + astray.dot(normal)
            contact[Contact.voxel] = state.solids[int(anchor[Anchor.solid])][Solid.voxel]
            contact[Contact.normal_mass] = 1 / ti.max(yielding, 1e-12)
            state.contacts[row] = contact
