"""Material points: where they are, how they move, and how they take an impulse. Rigid and soft answer alike."""

from pipelines.physics.tables import Anchor, Motion, Node, Piece, Solid, State
from pipelines.taichi_runtime import ti

vec3, mat3 = ti.math.vec3, ti.math.mat3
_MOSTLY = 0.5


@ti.func
def small(index):
    """The index itself, below 2²⁶. Told so, the compiler reads its neighbours as one vector instead of one by one."""
    return index & 0x3FFFFFF


@ti.func
def smaller(index):
    """As `small`, below 2²¹, for rows of up to a thousand values."""
    return index & 0x1FFFFF


@ti.func
def as_matrix(rows):
    return mat3(rows[0:3], rows[3:6], rows[6:9])


@ti.func
def flatten(matrix):
    return ti.Vector([matrix[i // 3, i % 3] for i in ti.static(range(9))])


@ti.func
def rotate(turn, vector):
    half = turn.xyz.cross(vector) * 2
    return vector + turn.w * half + turn.xyz.cross(half)


@ti.func
def cross_matrix(vector):
    return mat3(0, -vector.z, vector.y, vector.z, 0, -vector.x, -vector.y, vector.x, 0)


@ti.func
def rotation(turn):
    half = cross_matrix(turn.xyz)
    return ti.Matrix.identity(ti.f32, 3) + 2 * (turn.w * half + half @ half)


@ti.func
def anchor_at(solid, piece, offset):
    return ti.Vector([solid, piece, offset.x, offset.y, offset.z], ti.f32)


@ti.func
def is_awake(state: ti.template(), solid):
    return state.solids[int(state.solids[solid][Solid.lead])][Solid.awake] > 0


@ti.func
def spline(offset):
    """Quadratic B-spline weights of the three nodes around an offset in cells."""
    return vec3(0.5 * (0.5 - offset) * (0.5 - offset), 0.75 - offset * offset, 0.5 * (0.5 + offset) * (0.5 + offset))


@ti.func
def _weights(state: ti.template(), anchor):
    """The 27 weights of an anchor in flesh, as a row for each axis."""
    offset = anchor[Anchor.offset] / state.solids[int(anchor[Anchor.solid])][Solid.cell]
    return mat3(spline(offset.x), spline(offset.y), spline(offset.z))


@ti.func
def _blend_nodes(state: ti.template(), anchor, column: ti.template()):
    weights, row, total = _weights(state, anchor), 27 * small(int(anchor[Anchor.piece])), vec3(0)
    for i in range(3):
        for j in range(3):
            for k in range(3):
                node = small(state.stencils[row + 9 * i + 3 * j + k])
                total += weights[0, i] * weights[1, j] * weights[2, k] * state.nodes[node][column]
    return total


@ti.func
def arm_of(state: ti.template(), anchor):
    """From a rigid solid's centre to the anchor."""
    solid = int(anchor[Anchor.solid])
    return rotate(state.solids[solid][Solid.turn], state.solids[solid][Solid.size] * anchor[Anchor.offset])


@ti.func
def position_of(state: ti.template(), anchor):
    position = vec3(0)
    if anchor[Anchor.piece] < 0:
        position = state.solids[int(anchor[Anchor.solid])][Solid.centre] + arm_of(state, anchor)
    else:
        position = _blend_nodes(state, anchor, Node.position)
    return position


@ti.func
def rigid_velocity(state: ti.template(), solid, arm):
    swelling = state.solids[solid][Solid.growth] * arm
    return state.solids[solid][Solid.velocity] + state.solids[solid][Solid.spin].cross(arm) + swelling


@ti.func
def velocity_of(state: ti.template(), anchor):
    velocity = vec3(0)
    if anchor[Anchor.piece] < 0:
        velocity = rigid_velocity(state, int(anchor[Anchor.solid]), arm_of(state, anchor))
    else:
        velocity = _blend_nodes(state, anchor, Node.velocity)
    return velocity


@ti.func
def frame_of(state: ti.template(), anchor):
    """The anchor's position and deformation gradient. Beyond its piece, the piece's edge is continued straight."""
    solid = int(anchor[Anchor.solid])
    position, gradient = vec3(0), mat3(0)
    if anchor[Anchor.piece] < 0:
        gradient = state.solids[solid][Solid.size] * rotation(state.solids[solid][Solid.turn])
        position = state.solids[solid][Solid.centre] + gradient @ anchor[Anchor.offset]
    else:
        cell, row = state.solids[solid][Solid.cell], 27 * small(int(anchor[Anchor.piece]))
        inside = ti.math.clamp(anchor[Anchor.offset] / cell, -0.5, 0.5)
        weights = mat3(spline(inside.x), spline(inside.y), spline(inside.z))
        slopes = ti.Matrix.cols([inside - 0.5, -2 * inside, inside + 0.5]) / cell
        middle = state.nodes[state.stencils[row + 13]][Node.position]
        for i in range(3):
            for j in range(3):
                for k in range(3):
                    node = state.nodes[state.stencils[row + 9 * i + 3 * j + k]][Node.position] - middle
                    x, y, z = weights[0, i], weights[1, j], weights[2, k]
                    position += x * y * z * node
                    gradient += node.outer_product(
                        vec3(slopes[0, i] * y * z, x * slopes[1, j] * z, x * y * slopes[2, k])
                    )
        position += middle + gradient @ (anchor[Anchor.offset] - inside * cell)
    return position, gradient


@ti.func
def cofactor(matrix):
    """Carries a surface's normal times its area, and equals the inverse's transpose times the determinant."""
    a, b, c = matrix[0, :], matrix[1, :], matrix[2, :]
    return mat3(b.cross(c), c.cross(a), a.cross(b))


@ti.func
def mobility_of(state: ti.template(), anchor):
    """The anchor's change of velocity for a unit impulse on it, as a matrix in 1/kg."""
    mobility, even = mat3(0), 0.0
    if anchor[Anchor.piece] < 0:
        solid, lever = int(anchor[Anchor.solid]), cross_matrix(arm_of(state, anchor))
        mobility = -lever @ as_matrix(state.solids[solid][Solid.inverse_inertia]) @ lever
        even = state.solids[solid][Solid.inverse_mass]
    else:
        weights, row = _weights(state, anchor), 27 * small(int(anchor[Anchor.piece]))
        for slot in range(27):
            weight = weights[0, slot // 9] * weights[1, slot // 3 % 3] * weights[2, slot % 3]
            even += weight * weight * state.nodes[state.stencils[row + slot]][Node.inverse_mass]
    return mobility + even * ti.Matrix.identity(ti.f32, 3)


@ti.func
def bearer_of(state: ti.template(), anchor):
    """The anchor itself or, where its flesh is mostly welded, the same point of the rigid solid.

    The few free nodes there could only meet a contact by being flung away.
    """
    bearer = anchor
    if anchor[Anchor.piece] >= 0:
        weights, piece, welded, host = _weights(state, anchor), int(anchor[Anchor.piece]), 0.0, 0.0
        for slot in range(27):
            node = state.stencils[27 * piece + slot]
            if state.nodes[node][Node.inverse_mass] == 0:
                welded += weights[0, slot // 9] * weights[1, slot // 3 % 3] * weights[2, slot % 3]
                host = state.nodes[node][Node.host]
        if welded > _MOSTLY:
            solid = int(state.solids[int(anchor[Anchor.solid])][Solid.lead] + host)
            rest = state.pieces[piece][Piece.rest_centre] + anchor[Anchor.offset]
            bearer = anchor_at(solid, -1, rest - state.solids[solid][Solid.rest_centre])
    return bearer


@ti.func
def push_rigid(state: ti.template(), solid, arm, impulse):
    """Only one thread may push at a time. Written out, because Taichi makes `+=` on an array atomic."""
    row = state.solids[solid]
    state.solids[solid][Solid.velocity] = row[Solid.velocity] + impulse * row[Solid.inverse_mass]
    state.solids[solid][Solid.spin] = row[Solid.spin] + as_matrix(row[Solid.inverse_inertia]) @ arm.cross(impulse)


@ti.func
def push(state: ti.template(), anchor, impulse, column: ti.template()):
    """Flesh takes it in `Node.velocity` within a substep, and in `Node.pending` between two.

    There, a change of velocity would deform the particles without having moved the nodes, and the two would part.
    """
    if anchor[Anchor.piece] < 0:
        push_rigid(state, int(anchor[Anchor.solid]), arm_of(state, anchor), impulse)
    else:
        weights, row = _weights(state, anchor), 27 * small(int(anchor[Anchor.piece]))
        for i in range(3):
            for j in range(3):
                for k in range(3):
                    node = small(state.stencils[row + 9 * i + 3 * j + k])
                    share = weights[0, i] * weights[1, j] * weights[2, k] * state.nodes[node][Node.inverse_mass]
                    state.nodes[node][column] = state.nodes[node][column] + share * impulse


_VECTORS = ti.types.ndarray(vec3, 1)


@ti.kernel
def carry(state: State, anchors: Anchor.array(), rest_normals: _VECTORS, positions: _VECTORS, normals: _VECTORS):
    """Where these anchors are now, and where their unit normals point."""
    for i in anchors:
        position, gradient = frame_of(state, anchors[i])
        positions[i] = position
        normals[i] = (cofactor(gradient) @ rest_normals[i]).normalized(1e-9)


@ti.kernel
def probe(state: State, anchors: Anchor.array(), motions: Motion.array()):
    for i in anchors:
        position, gradient = frame_of(state, anchors[i])
        inside = anchors[i]
        if inside[Anchor.piece] >= 0:
            half = 0.5 * state.solids[int(inside[Anchor.solid])][Solid.cell]
            inside[Anchor.offset] = ti.math.clamp(inside[Anchor.offset], -half, half)
        motions[i][Motion.position] = position
        motions[i][Motion.velocity] = velocity_of(state, inside)
        motions[i][Motion.gradient] = flatten(gradient)
