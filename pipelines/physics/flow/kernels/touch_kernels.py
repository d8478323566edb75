"""Where the flow meets solids. Once a step, nodes are tested against the solids' real surfaces; at its end, the solids
get the impulses that those nodes gave their proxies."""

from pipelines.physics.flow.kernels.transfer_kernels import count_of, number_of, place_of
from pipelines.physics.flow.tables import BLOCK, Grain, Grid, Pace, Proxy, Stuff, Touch
from pipelines.physics.kernels.anchor_kernels import arm_of, is_awake, push, velocity_of
from pipelines.physics.kernels.compiling import long_kernel
from pipelines.physics.kernels.proximity_kernels import bound_solid, place_patch, place_piece, rest_distance, rest_space
from pipelines.physics.tables import Anchor, Node, Solid, State
from pipelines.taichi_runtime import ti

vec3, ivec3 = ti.math.vec3, ti.math.ivec3
_INDICES = ti.types.ndarray(ti.i32, 1)
_ROWS = BLOCK**3
_SUNK = 0.15  # cells; a node feels particles from afar, so one at the very surface would hold them off
_THIN = 0.7  # cells; anything is made this thick on each side of its middle, or the flow would leak through
_EASING = 0.5  # of a particle's depth in a solid, per step


@ti.func
def _near(state: ti.template(), solid, point, reach):
    row = state.solids[solid]
    return solid > 0 and ti.max(row[Solid.lower] - point, point - row[Solid.upper]).max() < reach


@ti.func
def _deepest(state: ti.template(), point, pace):
    """Of the solids about a point, the one that it is deepest in: the gap, the normal and the anchor."""
    gap, normal, found = pace.cell, vec3(0), ti.Vector.zero(ti.f32, Anchor.width)
    for solid in range(state.solids.shape[0]):
        if _near(state, solid, point, pace.cell):
            within_reach, anchor, rest_centre, origin, to_rest = rest_space(state, solid, point, pace.cell)
            if within_reach:
                offset, cell = anchor[Anchor.offset] + to_rest @ (point - origin), state.solids[solid][Solid.cell]
                distance, slope = rest_distance(state, solid, rest_centre + offset)
                slope = to_rest.transpose() @ slope.normalized(1e-12)
                distance /= ti.max(slope.norm(), 0.1)
                if distance < gap:
                    anchor[Anchor.offset] = ti.select(cell > 0, ti.math.clamp(offset, -0.5 * cell, 0.5 * cell), offset)
                    gap, normal, found = distance, slope.normalized(1e-12), anchor
    return gap, normal, found


@ti.func
def _find(state: ti.template(), grid: ti.template(), row, block, pace, seconds):
    place = BLOCK * place_of(block, pace.blocks) + place_of(row % _ROWS, ivec3(BLOCK))
    node, touch = number_of(place, BLOCK * pace.blocks), ti.Vector.zero(ti.f32, Touch.width)
    touch[Touch.node], touch[Touch.gap] = -1, 1
    if grid.field[node].w > 0:
        gap, normal, anchor = _deepest(state, pace.corner + pace.cell * place, pace)
        solid = int(anchor[Anchor.solid])
        own = state.solids[solid]
        padding = _THIN * pace.cell - own[Solid.size] * own[Solid.inmost]
        if padding <= 0:  # out of something thin, grains would be eased to its far side
            touch[Touch.gap] = gap / pace.cell
        touch[Touch.normal] = normal
        if solid > 0 and gap < ti.max(padding, -_SUNK * pace.cell):
            friction = grid.stuffs[grid.marks[block] - 1][Stuff.friction]
            # Within something thin, or deep in anything, the nearest way out may be the far side.
            holds = friction < 0 or padding > 0 or gap < -1.5 * pace.cell
            touch[Touch.node], touch[Touch.anchor] = node, anchor
            touch[Touch.friction] = ti.select(holds, -1, ti.sqrt(ti.max(friction, 0) * own[Solid.friction]))
            velocity = velocity_of(state, anchor)
            if anchor[Anchor.piece] < 0:
                touch[Touch.proxy], touch[Touch.arm] = solid, arm_of(state, anchor)
                velocity.y -= 0.5 * seconds * pace.gravity * (own[Solid.inverse_mass] > 0)  # it falls after the flow
            else:
                touch[Touch.proxy] = state.solids.shape[0] + anchor[Anchor.piece]
            touch[Touch.velocity] = velocity * is_awake(state, solid)
    grid.touches[row] = touch


@long_kernel
def find(state: State, grid: Grid, slots: _INDICES, pace: Pace, piece_count: ti.i32, seconds: ti.f32):
    """`slots` gives each block's place in `touches` or -1, and then the block in each of those places."""
    blocks, solid_count = count_of(pace.blocks), state.solids.shape[0]
    for _ in range(1):
        for piece in range(piece_count):
            place_piece(state, piece)
            grid.proxies[solid_count + piece] = ti.Vector.zero(ti.f32, Proxy.width)
            middle = state.nodes[state.stencils[27 * piece + 13]]
            grid.proxies[solid_count + piece][Proxy.inverse_mass] = middle[Node.inverse_mass]
        for patch in range(state.patches.shape[0]):
            place_patch(state, patch)
        for solid in range(solid_count):
            bound_solid(state, solid)
            grid.proxies[solid] = ti.Vector.zero(ti.f32, Proxy.width)
            grid.proxies[solid][Proxy.inverse_mass] = state.solids[solid][Solid.inverse_mass]
            grid.proxies[solid][Proxy.inverse_inertia] = state.solids[solid][Solid.inverse_inertia]
        count = 0
        for block in range(blocks):
            slots[block] = -1
            if grid.marks[block] and (count + 1) * _ROWS <= grid.touches.shape[0]:
                middle = pace.corner + pace.cell * (BLOCK * place_of(block, pace.blocks) + 0.5 * (BLOCK - 1))
                for solid in range(solid_count):
                    if _near(state, solid, middle, 0.7 * BLOCK * pace.cell):
                        slots[block], slots[blocks + count] = count, block
                        count += 1
                        break
        grid.listed[0] = count * _ROWS
    for row in range(grid.listed[0]):
        _find(state, grid, row, slots[blocks + row // _ROWS], pace, seconds)
    for _ in range(1):
        count = 0
        for row in range(grid.listed[0]):
            if grid.touches[row][Touch.node] >= 0:
                count += 1
                grid.listed[count] = row
        grid.listed[0] = count
    for index in range(ti.select(grid.listed[0] > 0, pace.grains, 0)):
        position = grid.grains[index][Grain.position]
        nearest = int(position + 0.5)
        slot = slots[number_of(nearest >> 2, pace.blocks)]
        if slot >= 0:
            row = slot * _ROWS + number_of(nearest & (BLOCK - 1), ivec3(BLOCK))
            normal = grid.touches[row][Touch.normal]
            depth = ti.math.clamp(-grid.touches[row][Touch.gap] - normal.dot(position - nearest), 0, 1)
            eased = position + _EASING * depth * normal
            grid.grains[index][Grain.position] = ti.math.clamp(eased, 0.6, BLOCK * pace.blocks - 1.6)


@ti.kernel
def hand_back(state: State, grid: Grid):
    for _ in range(1):
        for entry in range(grid.listed[0]):
            touch = grid.touches[grid.listed[entry + 1]]
            solid, strength = int(touch[Touch.anchor][Anchor.solid]), touch[Touch.impulse].norm()
            if strength > 0:
                state.solids[int(state.solids[solid][Solid.lead])][Solid.awake] = 1
                state.solids[solid][Solid.touch] = state.solids[solid][Solid.touch] + strength
                push(state, touch[Touch.anchor], touch[Touch.impulse], Node.pending)
