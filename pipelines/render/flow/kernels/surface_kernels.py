"""The surface, marched along rays. Where the stuff is still whole it is the figure's own shape, carried along by the
particles; where it is loose it is a level of their density."""

from pipelines.physics.kernels.compiling import long_kernel
from pipelines.render.flow.kernels.field_kernels import carried_at, coarse_density, fine_density
from pipelines.render.flow.kernels.shading_kernels import colour_of, glazed, light_on
from pipelines.render.flow.tables import STRIDE, Carried, Guide, Picture, View
from pipelines.render.raster_kernels import dealt
from pipelines.taichi_runtime import ti

vec2, vec3, vec4 = ti.math.vec2, ti.math.vec3, ti.math.vec4
_LEVEL = 0.55
_RISE = 1.9  # nodes over which the density would rise from 0 to 1 at its steepest
_FILM = 2.0  # nodes above the floor within which the coarse field closes the gaps between a fluid's particles
_FAR = 1e9
_GAPS = 0.7  # the light that reaches between grains


@ti.func
def _rest_distance(picture: ti.template(), view, place):
    shape = vec3(picture.figure.shape[0], picture.figure.shape[1], picture.figure.shape[2])
    within = ti.math.clamp(view.to_shape @ vec4(place, 1), 0, shape - 1.001)
    corner, total = int(within), 0.0
    for step in ti.static(ti.grouped(ti.ndrange(2, 2, 2))):
        weights = ti.abs(1 - step - (within - corner))
        total += weights.x * weights.y * weights.z * picture.figure[corner + step]
    return total * view.scale / view.node


@ti.func
def _distance(picture: ti.template(), view, place):
    """Roughly, in nodes."""
    density = fine_density(picture, view, place)[0]
    if view.gloss > 0 and place.y - view.floor < _FILM and density > 0.02:
        film = 0.3 * density + 1.3 * coarse_density(picture, view, place)[0]
        density = ti.math.mix(density, film, ti.math.smoothstep(_FILM, 0.3 * _FILM, place.y - view.floor))
    distance = _RISE * (_LEVEL - density)
    if density > 0.02 and view.whole:
        carried = carried_at(picture, view, place)
        if carried[Carried.loose] < 0.999:
            whole = ti.max(_rest_distance(picture, view, place + carried[Carried.shift]), _RISE * (0.06 - density))
            distance = ti.math.mix(whole, distance, carried[Carried.loose])
    return distance


@ti.func
def _march(picture: ti.template(), view, pixel, spans: ti.template(), tile):
    """The depth at which a ray enters or passes closest, and by how many pixels it misses: -0.5 well within."""
    ray = view.to_ray @ vec3(pixel, 1)
    depth, last = spans[int(pixel.y / tile), int(pixel.x / tile)]
    if ray.y < 0:
        last = ti.min(last, (view.floor - view.eye.y) / ray.y)
    found, least, before, stride = 0.0, _FAR, 1.0, 0.0
    while depth <= last:
        distance = _distance(picture, view, view.eye + depth * ray)
        miss = distance * view.focal / depth
        if distance < 0 <= before:
            found = depth + stride * distance / (before - distance)
        elif 0 <= miss < least:
            found = depth
        least = ti.min(least, miss)
        if least < -0.5 or depth == last:
            break
        before, stride = distance, ti.min(ti.max(distance, 0.2), last - depth)
        depth = ti.min(depth + ti.max(distance, 0.2), last)
    return vec2(found, ti.select(least > 0.9 * _RISE * _LEVEL * view.focal / ti.max(found, 1e-6), _FAR, least))


@ti.func
def _levelled(found, height):
    """A thin puddle has too few particles to look as level as it is. Its rim stays round."""
    normal = found
    normal.y = ti.max(normal.y, 0.3 - 0.3 * height)  # the floor cuts off the underside that the field has
    tilt = ti.max(ti.math.smoothstep(0.2, 0.75, normal.xz.norm()), ti.math.smoothstep(2.0, 6.0, height), 0.2)
    return (normal * vec3(tilt, 1, tilt)).normalized(1e-9)


@ti.func
def _trace(picture: ti.template(), view, pixel, spans: ti.template(), tile):
    guide = ti.Vector.zero(ti.f32, Guide.width)
    guide[Guide.depth], guide[Guide.miss] = _march(picture, view, pixel, spans, tile)
    if guide[Guide.miss] < 0.5:
        place = view.eye + guide[Guide.depth] * (view.to_ray @ vec3(pixel, 1))
        slope = coarse_density(picture, view, place)[1] + 0.25 * fine_density(picture, view, place)[1]
        normal = -slope.normalized(1e-9)
        if view.gloss > 0:
            normal = _levelled(normal, place.y - view.floor)
        guide[Guide.normal], guide[Guide.carried] = normal, carried_at(picture, view, place)
        guide[Guide.light] = light_on(picture, view, place, normal) * ti.select(view.gloss > 0, 1, _GAPS)
    return guide


@long_kernel
def draw(
    picture: Picture,
    view: View,
    spans: ti.types.ndarray(vec2, 2),
    tile: ti.f32,
    guides: ti.types.ndarray(ti.types.vector(Guide.width, ti.f32), 2),
    colours: ti.types.ndarray(vec4, 2),
    depths: ti.types.ndarray(ti.f32, 2),
    motions: ti.types.ndarray(vec3, 2),
):
    """`spans` has the nearest and farthest depth worth trying in each tile.

    Rays a stride apart are traced first. Between four that find one smooth surface, what they found is interpolated.
    """
    for turn, column in guides:
        row = dealt(turn, guides.shape[0])
        guides[row, column] = _trace(picture, view, STRIDE * vec2(column, row), spans, tile)
    for turn, column in ti.ndrange(guides.shape[0] - 1, guides.shape[1] - 1):
        row = dealt(turn, guides.shape[0] - 1)
        known = vec4([guides[row + i // 2, column + i % 2][Guide.depth] for i in ti.static(range(4))])
        misses = vec4([guides[row + i // 2, column + i % 2][Guide.miss] for i in ti.static(range(4))])
        if misses.min() > STRIDE:
            continue
        smooth = misses.max() < -0.5 and known.max() - known.min() < 10 * STRIDE * known.min() / view.focal
        for y in range(STRIDE * row, ti.min(STRIDE * row + STRIDE, colours.shape[0])):
            down = (y + 0.5) / STRIDE - row
            left = ti.math.mix(guides[row, column], guides[row + 1, column], down)
            rise = ti.math.mix(guides[row, column + 1], guides[row + 1, column + 1], down) - left
            for x in range(STRIDE * column, ti.min(STRIDE * column + STRIDE, colours.shape[1])):
                guide = left + ((x + 0.5) / STRIDE - column) * rise
                if not smooth:
                    guide = _trace(picture, view, vec2(x, y) + 0.5, spans, tile)
                if guide[Guide.miss] < 0.5:
                    ray, carried = view.to_ray @ vec3(x + 0.5, y + 0.5, 1), guide[Guide.carried]
                    colour = colour_of(picture, view, view.eye + guide[Guide.depth] * ray, carried, guide[Guide.light])
                    if view.gloss > 0:
                        normal = guide[Guide.normal].normalized(1e-9)
                        colour = glazed(picture, view, colour, normal, ray.normalized(), carried[Carried.loose])
                    colours[y, x] = vec4(ti.min(colour, 1), ti.min(0.5 - guide[Guide.miss], 1))
                    depths[y, x], motions[y, x] = guide[Guide.depth] * view.node, carried[Carried.motion]
