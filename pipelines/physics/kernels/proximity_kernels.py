"""Finding contacts by the real surfaces: points of one solid's skin against another's signed distances.

Distances are stored at rest. A point is carried back there through the other solid's rotation or, for flesh, through
the deformation of its nearest piece.
"""

from pipelines.physics.kernels.anchor_kernels import (
    anchor_at,
    bearer_of,
    cofactor,
    frame_of,
    is_awake,
    mobility_of,
    position_of,
    rotate,
)
from pipelines.physics.tables import CONTACTS_PER_PATCH, FIELD_BLOCK, FLOOR, Anchor, Contact, Patch, Piece, Solid
from pipelines.taichi_runtime import ti

vec3 = ti.math.vec3
_FAR = 1e9
_FLAT = 0.99  # cosine between a surface's normals two voxels apart
_PATCH_STRETCH = 1.5  # allowance for a patch that has grown, and for distances that are only estimates far out


@ti.func
def rest_distance(state: ti.template(), solid, point):
    """Signed distance and its gradient at a point of the solid's rest space."""
    distance, gradient = point.y, vec3(0, 1, 0)
    if solid != FLOOR:
        row = state.solids[solid]
        shape, voxel = int(row[Solid.field_shape]), row[Solid.voxel]
        wanted = (point - row[Solid.field_origin]) / voxel
        within = ti.math.clamp(wanted, 0, shape - 1.001)
        corner = int(within)
        t = within - corner
        x_step, y_step = shape.y * shape.z, shape.z
        at = FIELD_BLOCK * int(row[Solid.field_start]) + corner.x * x_step + corner.y * y_step + corner.z
        rows = at + ti.math.ivec4(0, y_step, x_step, x_step + y_step)
        low = ti.Vector([state.distances[rows[i]] for i in ti.static(range(4))])
        rise = ti.Vector([state.distances[rows[i] + 1] for i in ti.static(range(4))]) - low
        along_z = low + t.z * rise
        along_y = ti.math.mix(along_z.xz, along_z.yw, t.y)
        rise_y, rise_z = along_z.yw - along_z.xz, ti.math.mix(rise.xz, rise.yw, t.y)
        distance = ti.math.mix(along_y.x, along_y.y, t.x) + (wanted - within).norm() * voxel
        gradient = vec3(
            along_y.y - along_y.x, ti.math.mix(rise_y.x, rise_y.y, t.x), ti.math.mix(rise_z.x, rise_z.y, t.x)
        )
    return distance, gradient


@ti.func
def place_piece(state: ti.template(), piece):
    solid = state.pieces[piece][Piece.solid]
    state.pieces[piece][Piece.centre] = position_of(state, anchor_at(solid, piece, vec3(0)))


@ti.func
def place_patch(state: ti.template(), index):
    patch = state.patches[index]
    middle = anchor_at(patch[Patch.solid], patch[Patch.piece], patch[Patch.middle])
    state.patches[index][Patch.centre] = position_of(state, middle)


@ti.func
def bound_solid(state: ti.template(), solid):
    lower, upper, size = vec3(_FAR), vec3(-_FAR), state.solids[solid][Solid.size]
    first, last = int(state.solids[solid][Solid.patches])
    for index in range(first, last):
        centre, radius = state.patches[index][Patch.centre], size * state.patches[index][Patch.radius]
        lower, upper = ti.min(lower, centre - radius), ti.max(upper, centre + radius)
    state.solids[solid][Solid.lower] = lower
    state.solids[solid][Solid.upper] = upper


@ti.func
def alert_solid(state: ti.template(), solid, step):
    own, alert = state.solids[solid], is_awake(state, solid)
    margin = step.reach + own[Solid.voxel]
    for other in range(state.solids.shape[0]):
        row = state.solids[other]
        apart = ti.max(row[Solid.lower] - own[Solid.upper], own[Solid.lower] - row[Solid.upper]).max()
        alert = alert or (apart < margin and is_awake(state, other))
    state.solids[solid][Solid.alert] = alert


@ti.func
def _nearest_piece(state: ti.template(), solid, point):
    nearest, least = -1, _FAR
    first, last = int(state.solids[solid][Solid.pieces])
    for piece in range(first, last):
        apart = (state.pieces[piece][Piece.centre] - point).norm_sqr()
        if apart < least:
            nearest, least = piece, apart
    return nearest, ti.sqrt(least)


@ti.func
def _may_touch(state: ti.template(), patch, other, reach):
    own, row = state.solids[int(patch[Patch.solid])], state.solids[other]
    centre = patch[Patch.centre]
    near = centre.y - own[Solid.ground] < reach + own[Solid.size] * patch[Patch.stilt]
    if other != FLOOR:
        # Flesh is tested against rigid solids and not the reverse: their distances are exact.
        near = (
            own[Solid.lead] != row[Solid.lead]
            and (patch[Patch.piece] >= 0 or row[Solid.cell] == 0)
            and (centre > row[Solid.lower] - reach).all()
            and (centre < row[Solid.upper] + reach).all()
        )
    return near


@ti.func
def rest_space(state: ti.template(), solid, point, reach):
    """How to carry places near a point to a solid's rest space, if the solid may be within reach at all.

    Returns that, a nearby anchor, the rest place that its offset counts from, its position, and the matrix that takes
    a step from that position to one from its offset.
    """
    anchor, cell = anchor_at(solid, -1, vec3(0)), state.solids[solid][Solid.cell]
    rest_centre, within_reach = state.solids[solid][Solid.rest_centre], True
    if cell > 0:
        piece, apart = _nearest_piece(state, solid, point)
        anchor[Anchor.piece], rest_centre = piece, state.pieces[piece][Piece.rest_centre]
        within_reach = apart < reach + cell * state.solids[solid][Solid.size]
    origin, to_rest, offset = vec3(0), ti.math.mat3(0), vec3(0)
    # A second round fits it to flesh where the point is.
    for _ in range(ti.select(within_reach, 1 + (cell > 0), 0)):
        anchor[Anchor.offset] = ti.math.clamp(offset, -0.5 * cell, 0.5 * cell)
        origin, gradient = frame_of(state, anchor)
        to_rest = cofactor(gradient).transpose() / ti.max(
            gradient.determinant(), 0.05 * state.solids[solid][Solid.size] ** 3
        )
        offset = anchor[Anchor.offset] + to_rest @ (point - origin)
    return within_reach, anchor, rest_centre, origin, to_rest


@ti.func
def _closest(state: ti.template(), patch, other, reach):
    """The patch's closest approach to another solid: the gap, the normal, and the anchors on both."""
    gap, normal = _FAR, vec3(0)
    near = anchor_at(patch[Patch.solid], patch[Patch.piece], vec3(0))
    centre, cell = patch[Patch.centre], state.solids[other][Solid.cell]
    within_reach, far, rest_centre, origin, to_rest = rest_space(state, other, centre, reach)
    if other == FLOOR:
        own = state.solids[int(patch[Patch.solid])]
        rest_centre.y = -own[Solid.ground] - patch[Patch.stilt] * own[Solid.upright] * own[Solid.size]
    if within_reach:
        pivot = far[Anchor.offset]
        offset = pivot + to_rest @ (centre - origin)
        first, last = int(patch[Patch.points])
        if rest_distance(state, other, rest_centre + offset)[0] < reach / state.solids[other][Solid.size] + cell:
            for index in range(first, last):
                point = anchor_at(patch[Patch.solid], patch[Patch.piece], state.points[index])
                offset = pivot + to_rest @ (position_of(state, point) - origin)
                distance, slope = rest_distance(state, other, rest_centre + offset)
                if distance < gap and (cell == 0 or ti.abs(offset).max() < 1.5 * cell):
                    gap, normal, near = distance, slope, point
                    far[Anchor.offset] = offset
            normal = to_rest.transpose() @ normal.normalized(1e-12)
            stretch = normal.norm()
            gap = ti.select(stretch > 1e-3, gap / stretch, _FAR)
            normal /= ti.max(stretch, 1e-3)
            if cell > 0:
                far[Anchor.offset] = ti.math.clamp(far[Anchor.offset], -0.5 * cell, 0.5 * cell)
    return gap, normal, near, far


@ti.func
def _flatter_normal(state: ti.template(), near, normal):
    """Where a flat face slides past another solid's edge, the face's normal holds. The edge's would trip it."""
    solid = int(near[Anchor.solid])
    row = state.solids[solid]
    outwards = rotate(row[Solid.turn] * ti.math.vec4(-1, -1, -1, 1), -normal)
    slopes = ti.Matrix.zero(ti.f32, 2, 3)
    for probe in range(2):
        point = row[Solid.rest_centre] + near[Anchor.offset] + 2 * probe * row[Solid.voxel] * outwards
        slope = rest_distance(state, solid, point)[1].normalized(1e-12)
        for axis in ti.static(range(3)):
            slopes[probe, axis] = slope[axis]
    return ti.select(slopes[0, :].dot(slopes[1, :]) > _FLAT, -rotate(row[Solid.turn], slopes[0, :]), normal)


@ti.func
def _free_row(state: ti.template(), first_row, other, gap):
    """The floor has a patch's first contact row. Other solids take a free one, or displace a wider gap; else -1."""
    chosen = first_row
    if other != FLOOR:
        chosen, widest = -1, gap
        for row in range(first_row + 1, first_row + CONTACTS_PER_PATCH):
            taken = ti.select(state.contacts[row][Contact.found] > 0, state.contacts[row][Contact.gap], _FAR)
            if taken > widest:
                chosen, widest = row, taken
    return chosen


@ti.func
def find_contacts(state: ti.template(), index, step):
    patch, first_row = state.patches[index], CONTACTS_PER_PATCH * index
    own = state.solids[int(patch[Patch.solid])]
    for row in range(first_row, first_row + CONTACTS_PER_PATCH):
        if state.contacts[row][Contact.found] == 0:
            state.contacts[row][Contact.impulse] = vec3(0)
        state.contacts[row][Contact.found] = 0
    margin = step.reach + own[Solid.voxel]
    reach = margin + _PATCH_STRETCH * own[Solid.size] * patch[Patch.radius]
    for other in range(ti.select(own[Solid.alert] > 0, state.solids.shape[0], 0)):
        if _may_touch(state, patch, other, reach):
            gap, normal, near, far = _closest(state, patch, other, reach)
            row = _free_row(state, first_row, other, gap)
            if gap < margin and row >= 0:
                if other != FLOOR and patch[Patch.piece] < 0:
                    normal = _flatter_normal(state, near, normal)
                mobility = ti.math.mat3(0)
                for side in range(2):
                    bearer = bearer_of(state, ti.select(side == 0, near, far))
                    near, far = ti.select(side == 0, bearer, near), ti.select(side == 0, far, bearer)
                    mobility += mobility_of(state, bearer)
                yielding = normal.dot(mobility @ normal)
                if yielding > 0:
                    contact = state.contacts[row]
                    if contact[Contact.far][Anchor.solid] != far[Anchor.solid]:
                        contact[Contact.impulse] = vec3(0)
                    contact[Contact.near], contact[Contact.far] = near, far
                    contact[Contact.found], contact[Contact.normal], contact[Contact.gap] = 1, normal, gap
                    contact[Contact.voxel], contact[Contact.friction] = own[Solid.voxel], patch[Patch.friction]
                    if other != FLOOR:
                        contact[Contact.voxel] = ti.min(own[Solid.voxel], state.solids[other][Solid.voxel])
                        contact[Contact.friction] = ti.sqrt(patch[Patch.friction] * state.solids[other][Solid.friction])
                    contact[Contact.normal_mass] = 1 / yielding
                    # One mass for both sliding directions, small enough that neither overshoots.
                    contact[Contact.sliding_mass] = 1 / ti.max(0.75 * (mobility.trace() - yielding), 0.5 * yielding)
                    state.contacts[row] = contact


@ti.func
def list_contacts(state: ti.template()):
    count = 0
    for row in range(state.contacts.shape[0]):
        if state.contacts[row][Contact.found] > 0:
            count += 1
            state.close[count] = row
    state.close[0] = count
