"""Particles into smooth fields, and those read back."""

from pipelines.physics.flow.kernels.transfer_kernels import add, count_of, number_of, stencil
from pipelines.render.flow.tables import Carried, Picture, Speck, View
from pipelines.taichi_runtime import ON_GPU, ti

vec3, mat3 = ti.math.vec3, ti.math.mat3
_SPARSEST = 0.085  # a lone particle's density is a little below this, which makes it a small drop


@ti.func
def _coarse(view, place):
    """The first row of the coarse field in `densities`, its shape, and a place in it."""
    return count_of(view.nodes), view.nodes // 2, place / 2


@ti.func
def _spread(array: ti.template(), first, shape, place, value):
    base, weights, _ = stencil(place)
    for i in range(3):
        for j in range(3):
            at = first + number_of(base + ti.math.ivec3(i, j, 0), shape)
            for k in ti.static(range(3)):
                add(array, at + k, weights[0, i] * weights[1, j] * weights[2, k] * value)


@ti.func
def _read(picture: ti.template(), first, shape, place):
    """A density, smoothly, and its gradient."""
    base, weights, offset = stencil(ti.math.clamp(place, 0.5, shape - 1.501))
    slopes = ti.Matrix.cols([offset - 0.5, -2 * offset, offset + 0.5])
    value, gradient = 0.0, vec3(0)
    for i in ti.static(range(3)):
        at = first + number_of(base + ti.math.ivec3(i, 0, 0), shape)
        plane = mat3(
            [[picture.densities[at + j * shape.z + k] for k in ti.static(range(3))] for j in ti.static(range(3))]
        )
        line = plane @ weights[2, :]
        middle = weights[1, :].dot(line)
        value += weights[0, i] * middle
        gradient += vec3(
            slopes[0, i] * middle,
            weights[0, i] * slopes[1, :].dot(line),
            weights[0, i] * weights[1, :].dot(plane @ slopes[2, :]),
        )
    return value, gradient


@ti.func
def fine_density(picture: ti.template(), view, place):
    return _read(picture, 0, view.nodes, place)


@ti.func
def coarse_density(picture: ti.template(), view, place):
    first, shape, where = _coarse(view, place)
    return _read(picture, first, shape, where)


@ti.func
def carried_at(picture: ti.template(), view, place):
    """The particles' mean about a place."""
    within = ti.math.clamp(place, 0, view.nodes - 1.001)
    corner = int(within)
    t, first, total = within - corner, number_of(corner, view.nodes), ti.Vector.zero(ti.f32, Carried.width)
    for i, j in ti.static(ti.ndrange(2, 2)):
        at = first + (i * view.nodes.y + j) * view.nodes.z
        weight = (t.x if ti.static(i) else 1 - t.x) * (t.y if ti.static(j) else 1 - t.y)
        total += weight * (1 - t.z) * picture.fine[at] + weight * t.z * picture.fine[at + 1]
    return total * (1 / ti.max(total[Carried.density], 1e-9))


@ti.kernel
def fill(picture: Picture, view: View):
    """A fluid's particles count for more where they are few, which evens out their noise and keeps a film whole."""
    ti.loop_config(serialize=not ON_GPU)
    for index in range(ti.select(view.gloss > 0, view.specks, 0)):
        speck = picture.specks[index]
        _spread(picture.densities, 0, view.nodes, speck[Speck.place], speck[Speck.carried][Carried.density])
    for index in range(ti.select(view.gloss > 0, view.specks, 0)):
        speck = picture.specks[index]
        speck[Speck.carried.start] /= ti.max(fine_density(picture, view, speck[Speck.place])[0], _SPARSEST)
        picture.specks[index] = speck
    for at in range(count_of(view.nodes)):
        picture.densities[at] = 0
    ti.loop_config(serialize=not ON_GPU)
    for index in range(view.specks):
        place, carried = picture.specks[index][Speck.place], picture.specks[index][Speck.carried]
        weight = carried[Carried.density]
        carried[Carried.density] = 1
        _spread(picture.fine, 0, view.nodes, place, weight * carried)
        _spread(picture.densities, 0, view.nodes, place, weight)
        first, shape, where = _coarse(view, place)
        _spread(picture.densities, first, shape, where, weight / 8)


@ti.kernel
def empty(picture: Picture, view: View, coarse: ti.types.ndarray(ti.f32, 1)):
    """Hand out the coarse field, and leave zeros behind."""
    for at in coarse:
        coarse[at] = picture.densities[count_of(view.nodes) + at]
    for at in range(count_of(view.nodes) + coarse.shape[0]):
        if picture.densities[at] > 0:
            picture.densities[at] = 0
            if at < count_of(view.nodes):
                picture.fine[at] = ti.Vector.zero(ti.f32, Carried.width)
