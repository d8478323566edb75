"""Updated-Lagrangian MLS-MPM. Grid-to-particle and particle-to-grid are one pass, summed axis by axis."""

from pipelines.physics.flow.kernels.law_kernels import respond, surface_stress
from pipelines.physics.flow.tables import BLOCK, COPIES, Grain, Grid, Pace, Proxy, Stuff, Touch
from pipelines.physics.kernels.anchor_kernels import as_matrix, flatten, small, spline
from pipelines.physics.kernels.medium_kernels import AIR_DENSITY
from pipelines.taichi_runtime import ON_GPU, ti

vec3, vec4, mat3, ivec3 = ti.math.vec3, ti.math.vec4, ti.math.mat3, ti.math.ivec3
_FASTEST = 0.7  # cells in a substep
_THREAD = 1 if ON_GPU else 512  # Taichi gives a CPU thread no fewer of a loop's turns than this
_WETTED = 0.1  # the share of a surface node's cell that the wind or the water drags on


@ti.func
def count_of(shape):
    return shape.x * shape.y * shape.z


@ti.func
def number_of(place, shape):
    return (place.x * shape.y + place.y) * shape.z + place.z


@ti.func
def place_of(number, shape):
    rest, y, z = ti.u32(number), ti.u32(shape.y), ti.u32(shape.z)
    return ivec3(int(rest // z // y), int(rest // z % y), int(rest % z))


@ti.func
def add(array: ti.template(), at, value):
    """Atomically on a GPU. On a CPU that is slow, and only one thread may add to a place."""
    if ti.static(ON_GPU):
        array[at] += value
    else:
        array[at] = array[at] + value


@ti.func
def stencil(position):
    """The first of the 27 nodes, their weights as a row for each axis, and the position from the middle one."""
    base = int(position - 0.5)
    offset = position - base - 1
    return base, mat3(spline(offset.x), spline(offset.y), spline(offset.z)), offset


@ti.func
def _gather(grid: ti.template(), position, shape):
    """Velocity and mass, and their gradients per cell."""
    base, weights, offset = stencil(position)
    first = number_of(base, shape)
    total, along_x, along_y, along_z = vec4(0), vec4(0), vec4(0), vec4(0)
    for i in ti.static(range(3)):
        plane, plane_y, plane_z = vec4(0), vec4(0), vec4(0)
        for j in ti.static(range(3)):
            at = small(first + (i * shape.y + j) * shape.z)
            low, high = weights[2, 0] * grid.field[at], weights[2, 2] * grid.field[at + 2]
            line = weights[1, j] * (low + weights[2, 1] * grid.field[at + 1] + high)
            plane += line
            plane_z += weights[1, j] * (high - low)
            if ti.static(j != 1):
                plane_y += (j - 1) * line
        total += weights[0, i] * plane
        along_y += weights[0, i] * plane_y
        along_z += weights[0, i] * plane_z
        if ti.static(i != 1):
            along_x += (i - 1) * weights[0, i] * plane
    gradients = 4 * (ti.Matrix.rows([along_x, along_y, along_z]) - offset.outer_product(total))
    return total, gradients[:, :3], gradients[:, 3]


@ti.func
def _scatter(grid: ti.template(), copy, position, mass, momentum, flux, stuff, pace):
    shape = BLOCK * pace.blocks
    base, weights, offset = stencil(position)
    first = (1 + copy) * count_of(shape) + number_of(base, shape)
    middle = vec4(momentum - offset @ flux, mass)
    along_x, along_y, along_z = vec4(flux[0, :], 0), vec4(flux[1, :], 0), vec4(flux[2, :], 0)
    for i, j in ti.static(ti.ndrange(3, 3)):
        weight, line = weights[0, i] * weights[1, j], middle + (i - 1) * along_x + (j - 1) * along_y
        for k in ti.static(range(3)):
            at, share = (
                small(first + (i * shape.y + j) * shape.z) + k,
                weight * weights[2, k] * (line + (k - 1) * along_z),
            )
            add(grid.field, at, share)
    low, high = base >> 2, (base + 2) >> 2
    marks = (1 + copy) * count_of(pace.blocks) + number_of(low, pace.blocks)
    beyond = (high - low) * ivec3(pace.blocks.y * pace.blocks.z, pace.blocks.z, 1)
    for i, j, k in ti.static(ti.ndrange(2, 2, 2)):
        grid.marks[marks + i * beyond.x + j * beyond.y + k * beyond.z] = 1 + stuff


@ti.func
def _transfer(grid: ti.template(), index, copy, pace, first, last):
    """The first of an advance starts from the grain's own velocity, and the last only leaves it there."""
    grain, shape = grid.grains[small(index)], BLOCK * pace.blocks
    number = int(grain[Grain.stuff])
    stuff, position = grid.stuffs[number], grain[Grain.position]
    velocity, affine, crowding, dt = grain[Grain.velocity], as_matrix(grain[Grain.affine]), 0.0, 0.0
    thickening = vec3(0)
    if not first:
        found, affine, thickening = _gather(grid, position, shape)
        velocity, crowding, dt = found.xyz, found.w / pace.full, pace.dt
        position += dt / pace.cell * velocity
        position = ti.math.clamp(position, vec3(0.6, ti.max(0.6, pace.floor + 0.02), 0.6), shape - 1.6)
    stress = respond(grain, stuff, dt / pace.cell * affine, crowding, dt)
    stress += surface_stress(stuff, thickening / (pace.full * pace.cell))
    grain[Grain.position], grain[Grain.velocity], grain[Grain.affine] = position, velocity, flatten(affine)
    grid.grains[small(index)] = grain
    if not last:
        mass = grain[Grain.mass]
        flux = mass * (affine - 4 * pace.dt / pace.cell * stuff[Stuff.volume] * stress)
        _scatter(grid, copy, position, mass, mass * velocity, flux, number, pace)


@ti.func
def _rub(relative, normal, friction):
    """The change that stops a velocity from entering a surface."""
    change = -relative
    if friction >= 0:
        pressing = ti.max(-relative.dot(normal), 0)
        sliding = relative - normal * relative.dot(normal)
        change = pressing * normal - sliding * ti.min(1, friction * pressing / (sliding.norm() + 1e-20))
    return change


@ti.func
def _settle(velocity, height, friction, pace):
    """What the floor and the limit of speed leave of a node's velocity."""
    left = velocity
    if height <= pace.floor:
        left += _rub(velocity, vec3(0, 1, 0), friction)
    limit = _FASTEST * pace.cell / pace.dt
    return ti.math.clamp(left, -limit, limit)


@ti.func
def _update_block(grid: ti.template(), block, pace):
    blocks, shape, mark = count_of(pace.blocks), BLOCK * pace.blocks, 0
    for copy in ti.static(range(COPIES)):
        mark = ti.max(mark, grid.marks[(1 + copy) * blocks + block])
    grid.marks[block] = mark
    if mark:
        stuff, corner = grid.stuffs[mark - 1], BLOCK * place_of(block, pace.blocks)
        reached = [grid.marks[(1 + copy) * blocks + block] for copy in ti.static(range(COPIES))]
        for copy in ti.static(range(COPIES)):
            grid.marks[(1 + copy) * blocks + block] = 0
        for i in range(BLOCK):
            for j in range(BLOCK):
                wet = corner.y + j < pace.water_level
                density = ti.select(wet, pace.water_density, AIR_DENSITY) * stuff[Stuff.volume]
                stream = ti.select(wet, vec3(0), pace.wind)
                for k in range(BLOCK):
                    at, total = number_of(corner + ivec3(i, j, k), shape), vec4(0)
                    for copy in ti.static(range(COPIES)):
                        if reached[copy]:
                            total += grid.field[(1 + copy) * count_of(shape) + at]
                            grid.field[(1 + copy) * count_of(shape) + at] = vec4(0)
                    if total.w > 1e-9 * pace.full:
                        velocity = total.xyz / total.w
                        velocity.y -= pace.dt * pace.gravity * (1 - density)
                        if total.w < 0.3 * pace.full or wet:
                            drag = _WETTED * density * (stream - velocity).norm() * pace.dt / pace.cell
                            velocity += ti.min(drag * pace.full / (total.w + 0.05 * pace.full), 1) * (stream - velocity)
                        velocity = _settle(velocity, corner.y + j, stuff[Stuff.friction], pace)
                        grid.field[at] = vec4(velocity, total.w)
                    else:
                        grid.field[at] = vec4(0)


@ti.func
def _meet_solid(grid: ti.template(), row, pace):
    touch = grid.touches[row]
    at, number = int(touch[Touch.node]), int(touch[Touch.proxy])
    place = place_of(at, BLOCK * pace.blocks)
    node, proxy, arm = grid.field[at], grid.proxies[number], touch[Touch.arm]
    if node.w > 0 and grid.marks[number_of(place >> 2, pace.blocks)]:
        inverse_inertia = as_matrix(proxy[Proxy.inverse_inertia])
        relative = node.xyz - touch[Touch.velocity] - proxy[Proxy.velocity] - proxy[Proxy.spin].cross(arm)
        mobility = 1 / node.w + proxy[Proxy.inverse_mass] + inverse_inertia.trace() * arm.norm_sqr()
        impulse = _rub(relative, touch[Touch.normal], touch[Touch.friction]) / mobility
        grid.field[at] = vec4(_settle(node.xyz + impulse / node.w, place.y, 0.0, pace), node.w)
        grid.touches[row][Touch.impulse] = touch[Touch.impulse] - impulse
        grid.proxies[number][Proxy.velocity] = proxy[Proxy.velocity] - proxy[Proxy.inverse_mass] * impulse
        grid.proxies[number][Proxy.spin] = proxy[Proxy.spin] - inverse_inertia @ arm.cross(impulse)


@ti.kernel
def substep(grid: Grid, pace: Pace, first: ti.i32, last: ti.i32):
    shares = ti.select(ON_GPU, pace.grains, COPIES)
    for turn in range(shares * _THREAD):
        if turn % _THREAD == 0:
            share, each = turn // _THREAD, (pace.grains + shares - 1) // shares
            for index in range(share * each, ti.min((share + 1) * each, pace.grains)):
                _transfer(grid, index, share % COPIES, pace, first, last)
    blocks = ti.select(last, 0, count_of(pace.blocks))
    # Blocks are dealt round, since those in use are bunched.
    dealt = ti.select(ON_GPU, blocks, COPIES)
    for turn in range(dealt * _THREAD):
        if turn % _THREAD == 0:
            for count in range((blocks - turn // _THREAD + dealt - 1) // dealt):
                _update_block(grid, turn // _THREAD + count * dealt, pace)
    for _ in range(1):
        for entry in range(ti.select(last, 0, grid.listed[0])):
            _meet_solid(grid, grid.listed[entry + 1], pace)


@ti.kernel
def clear(array: ti.types.ndarray(ndim=1), length: ti.i32):
    for index in range(length):
        array[index] = 0
