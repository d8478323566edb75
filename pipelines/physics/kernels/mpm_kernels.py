"""Total-Lagrangian MLS-MPM: the grid stays in each body's rest shape, and its nodes carry world velocities.

A particle therefore keeps its weights for ever. Flesh cannot tear or drift from its shape, and the eight particles of a
piece share one gather and one scatter, summed axis by axis. Grid-to-particle and particle-to-grid are one pass. Each
piece writes what it gives its nodes to rows of its own, which each node then adds up in a fixed order: nothing is
atomic, on any device, and the result does not depend on the number of threads.

Matrices are transposed here: row i belongs to rest axis i.
"""

from pipelines.physics.kernels.anchor_kernels import as_matrix, cofactor, is_awake, small, smaller, spline
from pipelines.physics.tables import LANES, ROW_BITS, Node, Particle, Piece, Solid
from pipelines.taichi_runtime import ti

vec3, mat3 = ti.math.vec3, ti.math.mat3
_BLOCK, _PLANE, _LINE = (ti.types.vector(n * LANES, ti.f32) for n in (81, 27, 9))


@ti.func
def _branch_stress(particle, deformation, change, dt):
    """The second Piola stress, times volume, of a spring, a dashpot and a slider in parallel with the elastic stress.

    Slow motion meets the dashpot's viscosity and fast motion the spring, so no viscosity outruns the time step.
    Beyond the yield stress the slider gives way, and what it gave stays as a dent. Also returns the first Piola stress.
    """
    spring, viscosity = particle[Particle.spring], particle[Particle.viscosity]
    straining = deformation @ change.transpose()
    loading = spring * 6 / ti.max(6, deformation.norm_sqr()) * (straining + straining.transpose())
    trial = as_matrix(particle[Particle.branch_stress]) + loading
    nominal = trial @ deformation
    held = particle[Particle.yield_stress] * ti.rsqrt(nominal.norm_sqr() + 1e-30)
    kept = ti.min(viscosity / (viscosity + dt * spring + 1e-30), held)
    return kept * trial, kept * nominal


@ti.func
def _stress(particle, deformation, branch):
    """First Piola stress times volume, for stable neo-Hookean flesh (Smith et al. 2018).

    Unlike the logarithmic model it needs no decomposition, and it turns crushed or inverted flesh right again.
    """
    area = cofactor(deformation)
    swelling = deformation[0, :].dot(area[0, :]) - 1
    # Stretched flesh would stiffen without bound and outrun the time step, so all but the linear term is eased.
    pressure = (particle[Particle.lam] + particle[Particle.mu]) * swelling * 6 / ti.max(6, area.norm_sqr())
    easing = 8 / ti.max(8, deformation.norm_sqr())
    return particle[Particle.mu] * deformation + easing * ((pressure - particle[Particle.mu]) * area + branch)


@ti.func
def _axis_weights(side):
    """For the particle on this side of a cell's centre: its three weights, and those of the MLS gradient per cell."""
    offset = 0.5 * side - 0.25
    weights = spline(offset)
    return weights, 4 * weights * (vec3(-1, 0, 1) - offset)


@ti.func
def _gather(weights, values: ti.template(), result: ti.template()):
    """Sum the three equal sections of `values`."""
    n = ti.static(result.n)
    for i in range(n):
        result[i] = weights[0] * values[i] + weights[1] * values[n + i] + weights[2] * values[2 * n + i]


@ti.func
def _scatter(weights, values: ti.template(), result: ti.template(), keep):
    """The transpose of `_gather`, added to `keep` times what `result` held."""
    n = ti.static(values.n)
    for i in range(n):
        for section in ti.static(range(3)):
            result[section * n + i] = keep * result[section * n + i] + weights[section] * values[i]


@ti.func
def _lane(values: ti.template(), lane):
    """One piece's share of a vector that interleaves a batch of them."""
    return ti.Vector([values[i * LANES + lane] for i in ti.static(range(values.n // LANES))])


@ti.func
def _matrix_in(values: ti.template(), lane):
    return as_matrix(_lane(values, lane))


@ti.func
def _put(matrix, result: ti.template(), lane):
    for i in ti.static(range(9)):
        result[i * LANES + lane] = matrix[i // 3, i % 3]


@ti.func
def _add_matrix(matrix, result: ti.template(), lane, keep):
    for i in ti.static(range(9)):
        result[i * LANES + lane] = keep * result[i * LANES + lane] + matrix[i // 3, i % 3]


@ti.func
def _deform(
    particles: ti.template(),
    line: ti.template(),
    line_x: ti.template(),
    line_y: ti.template(),
    affines: ti.template(),
    weights,
    slopes,
    dt,
):
    """From three lines of nodes to the particles' affine velocities and their F.

    The lines are velocities already summed over x and y: plainly, with the gradient's weights for x, and those for y.
    """
    for lane in range(LANES):
        plain, along_x, along_y = _matrix_in(line, lane), _matrix_in(line_x, lane), _matrix_in(line_y, lane)
        particle, affine = _lane(particles, lane), mat3(weights @ along_x, weights @ along_y, slopes @ plain)
        _put(affine, affines, lane)
        _put(as_matrix(particle[Particle.deformation]) + dt * particle[Particle.per_cell] * affine, particles, lane)


@ti.func
def _load_branch(particles: ti.template(), affines: ti.template(), nominals: ti.template(), dt):
    for lane in range(LANES):
        particle = _lane(particles, lane)
        per_size = 1 / particle[Particle.size]
        elastic = per_size * as_matrix(particle[Particle.deformation])
        change = dt * particle[Particle.per_cell] * per_size * _matrix_in(affines, lane)
        branch, nominal = _branch_stress(particle, elastic, change, dt)
        _put(branch, particles, Particle.branch_stress.start * LANES + lane)
        _put(nominal, nominals, lane)


@ti.func
def _momentum_flux(particle, affine, nominal, dt):
    size = particle[Particle.size]
    stress = _stress(particle, (1 / size) * as_matrix(particle[Particle.deformation]), nominal)
    return 0.25 * particle[Particle.mass] * affine - dt * particle[Particle.per_cell] * size * stress


@ti.func
def transfer(state: ti.template(), batch, step):
    """From the grid to the particles of a batch of pieces, and back.

    The working vectors interleave the batch's pieces, so that the compiler turns each short loop into vector code.
    """
    first = batch * LANES
    count, awake = ti.min(LANES, step.pieces - first), False
    for piece in range(first, first + count):
        awake = awake or is_awake(state, int(state.pieces[piece][Piece.solid]))
    if awake:
        block, block_out = _BLOCK(0), _BLOCK(0)
        plane, plane_x, plane_out, plane_x_out = _PLANE(0), _PLANE(0), _PLANE(0), _PLANE(0)
        line, line_x, line_y, affines, nominals = _LINE(0), _LINE(0), _LINE(0), _LINE(0), _LINE(0)
        line_out, line_x_out, line_y_out = _LINE(0), _LINE(0), _LINE(0)
        for lane in range(count):
            for slot in range(27):
                velocity = state.nodes[small(state.stencils[27 * small(first + lane) + slot])][Node.velocity]
                for axis in ti.static(range(3)):
                    block[(3 * slot + axis) * LANES + lane] = velocity[axis]
        for a in range(2):
            wx, gx = _axis_weights(a)
            _gather(wx, block, plane)
            _gather(gx, block, plane_x)
            for b in range(2):
                wy, gy = _axis_weights(b)
                _gather(wy, plane, line)
                _gather(wy, plane_x, line_x)
                _gather(gy, plane, line_y)
                for c in range(2):
                    wz, gz = _axis_weights(c)
                    row = smaller(8 * batch + 4 * a + 2 * b + c)
                    particles = state.particles[row]
                    _deform(particles, line, line_x, line_y, affines, wz, gz, step.dt)
                    if particles[Particle.spring * LANES : (Particle.spring + 1) * LANES].any():
                        _load_branch(particles, affines, nominals, step.dt)
                    else:
                        nominals = _LINE(0)
                    for lane in range(LANES):
                        particle = _lane(particles, lane)
                        flux = _momentum_flux(particle, _matrix_in(affines, lane), _matrix_in(nominals, lane), step.dt)
                        momentum = particle[Particle.mass] * (wz @ _matrix_in(line, lane))
                        _add_matrix(wz.outer_product(momentum) + gz.outer_product(flux[2, :]), line_out, lane, c)
                        _add_matrix(wz.outer_product(flux[0, :]), line_x_out, lane, c)
                        _add_matrix(wz.outer_product(flux[1, :]), line_y_out, lane, c)
                    state.particles[row] = particles
                _scatter(wy, line_out, plane_out, b)
                _scatter(gy, line_y_out, plane_out, 1)
                _scatter(wy, line_x_out, plane_x_out, b)
            _scatter(wx, plane_out, block_out, a)
            _scatter(gx, plane_x_out, block_out, 1)
        for row in range(9):  # in one go, the compiler takes a second to schedule it
            state.outflow[smaller(9 * batch + row)] = _LINE(
                [block_out[9 * LANES * row + i] for i in ti.static(range(9 * LANES))]
            )


@ti.func
def drift_acceleration(row, gravity):
    """What acts evenly on all of a solid: its weight, and the spring that keeps its depth."""
    rate = row[Solid.depth_rate]
    astray = row[Solid.centre].z - row[Solid.rest_centre].z
    return vec3(0, -gravity, -rate * (rate * astray + 2 * row[Solid.velocity].z))


@ti.func
def accelerate_node(state: ti.template(), index, step):
    node = state.nodes[small(index)]
    solid = int(node[Node.solid])
    if is_awake(state, solid):
        momentum = vec3(0)
        first, last = int(node[Node.sources])
        for source in range(first, last):
            source_row, place = (
                smaller(state.sources[source] >> ROW_BITS),
                state.sources[source] & ((1 << ROW_BITS) - 1),
            )
            momentum += ti.Vector([state.outflow[source_row][place + LANES * axis] for axis in ti.static(range(3))])
        velocity = momentum / node[Node.mass] + node[Node.pending]
        state.nodes[index][Node.pending] = vec3(0)
        row = state.solids[solid]
        axis, rate = row[Solid.facing], row[Solid.facing_rate]
        astray = axis.dot(
            node[Node.position] - row[Solid.centre] - row[Solid.size] * (node[Node.rest] - row[Solid.rest_centre])
        )
        steadying = -rate * (rate * astray + axis.dot(velocity - row[Solid.velocity])) * axis
        acceleration = drift_acceleration(row, step.gravity) + node[Node.borne] * row[Solid.relief] + steadying
        state.nodes[index][Node.velocity] = velocity + step.dt * acceleration


@ti.func
def move_node(state: ti.template(), index, dt):
    node = state.nodes[small(index)]
    state.nodes[small(index)][Node.position] = node[Node.position] + dt * node[Node.velocity]


@ti.func
def measure_flesh(state: ti.template(), solid):
    """Bring its centre of mass and that point's velocity up to date."""
    first, last = int(state.solids[solid][Solid.nodes])
    mass, moment, momentum = 0.0, vec3(0), vec3(0)
    centre = state.solids[solid][Solid.centre]
    for index in range(first, last):
        node = state.nodes[index]
        mass += node[Node.mass]
        moment += node[Node.mass] * (node[Node.position] - centre)
        momentum += node[Node.mass] * node[Node.velocity]
    state.solids[solid][Solid.centre] = centre + moment / mass
    state.solids[solid][Solid.velocity] = momentum / mass
