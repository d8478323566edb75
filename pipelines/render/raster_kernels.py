"""Drawing triangles: first which one each sample sees, then each pixel's colour.

A pixel has four opaque samples, for smooth outlines, and one more for the nearest half-transparent fringe. Each holds
nearness above the triangle's number, so an atomic maximum is the depth test and any order of threads gives one picture.
Layers come as ready pictures with depth, and are sorted in at each sample.
"""

from pipelines.table import Column, Table
from pipelines.taichi_runtime import ti

vec2, vec3, vec4 = ti.math.vec2, ti.math.vec3, ti.math.vec4
SAMPLES = 4
_VEILS = 4  # what a sample sees through: the fringe, and the nearest layers
_RUN = 64  # neighbours that stay together, for the cache's sake
_TORN = 3.0  # a fringe stretched this much spans two things that have parted
_SAME_SURFACE = 0.004  # relative difference in depth


class Vertex(Table):
    pixel = Column(2)
    nearness = Column()  # 1 / depth; 0 behind the camera
    gain = Column()  # on its sRGB colour
    unmoved = Column()  # how much of its colour is still the photo's own pixel
    position = Column(3)
    rest = Column(3)
    texel = Column(2)


class Fragment(Table):
    """A pixel of a layer."""

    colour = Column(4)  # sRGB out of 255, and straight alpha
    nearness = Column()
    figure = Column()


class Sight(Table):
    """What a pixel shows of the bodies. All 0 where there is none."""

    colour = Column(4)  # sRGB out of 255 times alpha, and alpha
    nearness = Column()
    figure = Column()  # from 1
    source = Column()  # a triangle's number from 1, or a fragment's from -1 downwards


SIGHTS = ti.types.ndarray(ti.types.vector(Sight.width, ti.f32), 2)
Canvas = ti.types.argpack(
    vertices=Vertex.array(),
    triangles=ti.types.ndarray(ti.types.vector(5, ti.i32), 1),  # three vertices, the figure, and whether it is opaque
    sheets=ti.types.ndarray(ti.math.ivec3, 1),  # each figure's first row in `texture`, its width and its height
    texture=ti.types.ndarray(vec4, 1),
    samples=ti.types.ndarray(ti.types.vector(SAMPLES + 1, ti.i64), 2),
    touched=ti.types.ndarray(ti.u8, 2),
    photo=ti.types.ndarray(ti.types.vector(4, ti.u8), 2),  # with the alpha of what stays in front
)
_PICTURE = ti.types.ndarray(ti.types.vector(3, ti.u8), 2)


@ti.func
def dealt(turn, count):
    """A shuffled order. Each CPU thread gets one unbroken share of a loop, and the work is bunched."""
    return int(ti.i64(turn) * 1_000_003 % count)


@ti.func
def _sample_places():
    """The rotated grid, from the pixel's centre: x, then y."""
    return vec4(-0.125, 0.375, 0.125, -0.375), vec4(-0.375, -0.125, 0.375, 0.125)


@ti.func
def _corners(canvas: ti.template(), triangle, column: ti.template()):
    return ti.Matrix.rows([canvas.vertices[triangle[i]][column] for i in ti.static(range(3))])


@ti.func
def _values(canvas: ti.template(), triangle, column: ti.template()):
    return vec3([canvas.vertices[triangle[i]][column] for i in ti.static(range(3))])


@ti.func
def _slopes(corners):
    """Twice the signed area, and how the three barycentric weights change with x and with y."""
    x, y = corners[:, 0], corners[:, 1]
    area = (x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0])
    scale = 1 / ti.max(area, 1e-9)
    return area, (y.yzx - y.zxy) * scale, (x.zxy - x.yzx) * scale


@ti.func
def _weights(corners, by_x, by_y, place):
    return vec3(1, 0, 0) + by_x * (place.x - corners[0, 0]) + by_y * (place.y - corners[0, 1])


@ti.func
def _texel(texels, weights):
    """A pixel's centre may lie outside a triangle that covers one of its samples, but not far in the texture."""
    lowest, highest = ti.min(texels[0, :], texels[1, :], texels[2, :]), ti.max(texels[0, :], texels[1, :], texels[2, :])
    return ti.math.clamp(weights @ texels, lowest - 0.5, highest + 0.5)


@ti.func
def _catmull_rom(t):
    return 0.5 * vec4(t * (t * (2 - t) - 1), t * t * (3 * t - 5) + 2, t * (t * (4 - 3 * t) + 1), t * t * (t - 1))


@ti.func
def _look_up(canvas: ti.template(), figure, texel):
    """Bicubic, since bilinear would blur and unblur the picture as it moves between pixels."""
    first, width, height = canvas.sheets[figure]
    corner = ti.floor(texel - 0.5, int)
    across, down = _catmull_rom(texel.x - 0.5 - corner.x), _catmull_rom(texel.y - 0.5 - corner.y)
    columns = ti.math.clamp(corner.x + ti.math.ivec4(-1, 0, 1, 2), 0, width - 1)
    total = vec4(0)
    for j in range(4):
        row = first + width * ti.math.clamp(corner.y + j - 1, 0, height - 1)
        for i in range(4):
            total += across[i] * down[j] * canvas.texture[row + columns[i]]
    return ti.math.clamp(total, 0, 1)


@ti.func
def depth_key(nearness, triangle):
    return ti.i64(ti.bit_cast(nearness, ti.i32)) << 32 | ti.i64(triangle)


@ti.func
def nearness_of(key):
    return ti.bit_cast(ti.i32(key >> 32), ti.f32)


@ti.func
def _triangle(key):
    return ti.i32(key & 0x7FFFFFFF)


@ti.func
def _is_torn(canvas: ti.template(), triangle):
    now, rest = _corners(canvas, triangle, Vertex.position), _corners(canvas, triangle, Vertex.rest)
    edges = ti.math.mat3(1, -1, 0, 0, 1, -1, -1, 0, 1)
    return (edges @ now).norm_sqr() > _TORN**2 * (edges @ rest).norm_sqr()


@ti.kernel
def rasterise(canvas: Canvas, window: vec4):
    runs = (canvas.triangles.shape[0] + _RUN - 1) // _RUN
    for turn, place in ti.ndrange(runs, _RUN):
        index = dealt(turn, runs) * _RUN + place
        if index >= canvas.triangles.shape[0]:
            continue
        triangle = canvas.triangles[index]
        corners, nearness = _corners(canvas, triangle, Vertex.pixel), _values(canvas, triangle, Vertex.nearness)
        area, by_x, by_y = _slopes(corners)
        if area < 1e-4 or nearness.min() <= 0:
            continue
        if not triangle[4]:
            if _is_torn(canvas, triangle):
                continue
        first = ti.floor(
            ti.math.clamp(vec2(corners[:, 0].min(), corners[:, 1].min()) + 0.125, window.xy, window.zw), int
        )
        last = ti.ceil(ti.math.clamp(vec2(corners[:, 0].max(), corners[:, 1].max()) - 0.125, window.xy, window.zw), int)
        xs, ys = _sample_places()
        for y in range(first.y, last.y):
            for x in range(first.x, last.x):
                middle = _weights(corners, by_x, by_y, vec2(x, y) + 0.5)
                a, b, c = [middle[i] + by_x[i] * xs + by_y[i] * ys for i in ti.static(range(3))]
                covered = ti.min(a, b, c) > -1e-4
                if covered.any():
                    near = a * nearness[0] + b * nearness[1] + c * nearness[2]
                    alpha = 1.0
                    if not triangle[4]:
                        alpha = _look_up(
                            canvas, triangle[3], _texel(_corners(canvas, triangle, Vertex.texel), middle)
                        ).w
                    if alpha > 0.99:
                        canvas.touched[y, x] = ti.u8(1)
                        for i in ti.static(range(SAMPLES)):
                            if covered[i]:
                                ti.atomic_max(canvas.samples[y, x][i], depth_key(near[i], index))
                    elif alpha > 0.004:
                        canvas.touched[y, x] = ti.u8(1)
                        ti.atomic_max(
                            canvas.samples[y, x][SAMPLES], depth_key(ti.select(covered, near, 0).max(), index)
                        )


@ti.func
def _shade(canvas: ti.template(), triangle, centre, offset, own):
    """A triangle's colour (0 to 255) and alpha at a pixel, and whether its texture is too fine to read only once."""
    corners, texels = _corners(canvas, triangle, Vertex.pixel), _corners(canvas, triangle, Vertex.texel)
    _, by_x, by_y = _slopes(corners)
    shrunk = ti.max((by_x @ texels).norm_sqr(), (by_y @ texels).norm_sqr()) > 2.5
    weights = _weights(corners, by_x, by_y, centre + shrunk * offset)
    within = ti.max(weights, 0) / ti.max(weights, 0).sum()
    unmoved, colour = within.dot(_values(canvas, triangle, Vertex.unmoved)), vec4(0)
    if unmoved < 0.999 or not triangle[4]:
        colour = _look_up(canvas, triangle[3], _texel(texels, weights))
    gain = within.dot(_values(canvas, triangle, Vertex.gain))
    return vec4(ti.math.mix(255 * colour.rgb, own, unmoved) * gain, colour.a), shrunk


@ti.func
def _gentler(fragments: ti.template(), index, stride, has_before, has_after):
    """The slope of a layer's nearness, taken from the side on which it does not jump."""
    here = fragments[index][Fragment.nearness]
    before = here - fragments[index - stride * has_before][Fragment.nearness]
    after = fragments[index + stride * has_after][Fragment.nearness] - here
    return ti.select(before * after > 0, ti.select(ti.abs(before) < ti.abs(after), before, after), 0.0)


@ti.func
def _layers_at(fragments: ti.template(), panes: ti.template(), x, y):
    """The nearest fragments' numbers, -1 for none, and rows of their nearness at each sample. Row 0 is left free."""
    found, nearness = ti.Vector([-1] * _VEILS), ti.Matrix.zero(ti.f32, _VEILS, SAMPLES)
    xs, ys = _sample_places()
    for pane in range(panes.shape[0]):
        left, top, right, bottom, first = panes[pane]
        if left <= x < right and top <= y < bottom:
            index = first + (y - top) * (right - left) + x - left
            near, slot = fragments[index][Fragment.nearness], 1
            for other in range(2, _VEILS):
                if nearness[other, 0] < nearness[slot, 0]:
                    slot = other
            if near > nearness[slot, 0]:
                by_x = _gentler(fragments, index, 1, int(x > left), int(x + 1 < right))
                by_y = _gentler(fragments, index, right - left, int(y > top), int(y + 1 < bottom))
                found[slot] = index
                for i in ti.static(range(SAMPLES)):
                    nearness[slot, i] = near + by_x * xs[i] + by_y * ys[i]
    return found, nearness


@ti.func
def _shares(alphas, nearness):
    """How much each veil adds to a sample, through those in front of it."""
    shares = alphas
    for i, j in ti.static(ti.ndrange(_VEILS, _VEILS)):
        if ti.static(i < j):
            ahead = nearness[i] > nearness[j]
            shares[j] *= 1 - alphas[i] * ahead
            shares[i] *= 1 - alphas[j] * (1 - ahead)
    return shares


@ti.kernel
def paint(
    canvas: Canvas,
    window: _PICTURE,
    corner: ti.math.ivec2,
    seen: ti.types.ndarray(ti.i32, 1),
    fragments: Fragment.array(),
    panes: ti.types.ndarray(ti.types.vector(5, ti.i32), 1),
    sights: SIGHTS,
    layered: ti.template(),
    sighted: ti.template(),
):
    """Draw what `rasterise` found over `window`, mark the figures that show, and leave the canvas clean.

    If `layered`, `panes` holds each layer's window and its first row in `fragments`. If `sighted`, `sights` is filled.
    """
    for turn, run in ti.ndrange(window.shape[0], (window.shape[1] + _RUN - 1) // _RUN):
        row = dealt(turn, window.shape[0])
        for column in range(run * _RUN, ti.min((run + 1) * _RUN, window.shape[1])):
            x, y = corner.x + column, corner.y + row
            covered = canvas.touched[y, x] > 0
            found, depths = ti.Vector([-1] * _VEILS), ti.Matrix.zero(ti.f32, _VEILS, SAMPLES)
            if ti.static(layered):
                found, depths = _layers_at(fragments, panes, x, y)
                covered |= found.max() >= 0
            if not covered:
                continue
            keys = canvas.samples[y, x]
            canvas.touched[y, x] = ti.u8(0)
            canvas.samples[y, x] = ti.Vector.zero(ti.i64, SAMPLES + 1)
            own = ti.cast(canvas.photo[y, x], ti.f32)
            xs, ys = _sample_places()
            total, fringe, fringe_figure = vec4(0), vec4(0), -1
            colour, figure, nearness, shrunk = vec4(0), -1, 0.0, False
            chief = vec4(0)  # of what shows most: its share, nearness, figure and source
            # The fringe is shaded first, as sample -1. A sample on the same surface as the last one reuses its colour.
            for i in range(-1, SAMPLES):
                key = keys[ti.select(i < 0, SAMPLES, i)]
                near = nearness_of(key)
                if key:
                    triangle = canvas.triangles[_triangle(key)]
                    if shrunk or triangle[3] != figure or ti.abs(near - nearness) > _SAME_SURFACE * near:
                        offset = (i >= 0) * vec2(xs[ti.max(i, 0)], ys[ti.max(i, 0)])
                        colour, shrunk = _shade(canvas, triangle, vec2(x, y) + 0.5, offset, own.rgb)
                        figure, nearness = triangle[3], near
                if i < 0:
                    fringe, fringe_figure, figure = colour, figure, -1
                    continue
                ahead = nearness_of(keys[SAMPLES])
                share = fringe.a * (ahead > near * (1 + _SAME_SURFACE * (figure == fringe_figure)))
                left = 1 - share
                if ti.static(layered):
                    alphas, order = vec4(share, 0, 0, 0), vec4(ahead, depths[1, i], depths[2, i], depths[3, i])
                    for j in ti.static(range(1, _VEILS)):
                        alphas[j] = fragments[ti.max(found[j], 0)][Fragment.colour].a * (order[j] > near)
                    shares = _shares(alphas, order)
                    share, left = shares[0], 1 - shares.sum()
                    for j in range(1, _VEILS):
                        if shares[j] > 0:
                            fragment = fragments[found[j]]
                            total += shares[j] * vec4(fragment[Fragment.colour].rgb, 1)
                            if fragment[Fragment.figure] >= 0 and own.a < 128:
                                seen[int(fragment[Fragment.figure])] = 1
                            if shares[j] > chief[0]:
                                chief = vec4(shares[j], order[j], fragment[Fragment.figure] + 1, -1 - found[j])
                if share > 0:
                    total += share * vec4(fringe.rgb, 1)
                    if own.a < 128:
                        seen[fringe_figure] = 1
                    if ti.static(sighted):
                        if share > chief[0]:
                            chief = vec4(share, ahead, fringe_figure + 1, _triangle(keys[SAMPLES]) + 1)
                if key and left > 1e-3:
                    total += left * vec4(colour.rgb, 1)
                    if own.a < 128:
                        seen[figure] = 1
                    if ti.static(sighted):
                        if left > chief[0]:
                            chief = vec4(left, near, figure + 1, _triangle(key) + 1)
            total /= SAMPLES
            behind = ti.cast(window[row, column], ti.f32)
            window[row, column] = ti.cast(ti.min(total.rgb + (1 - total.a) * behind + 0.5, 255), ti.u8)
            if ti.static(sighted):
                sights[row, column] = ti.Vector([total.r, total.g, total.b, total.a, chief[1], chief[2], chief[3]])


@ti.kernel
def trace(
    canvas: Canvas,
    corner: ti.math.ivec2,
    sights: SIGHTS,
    moves: ti.types.ndarray(vec2, 1),
    flow: ti.types.ndarray(vec2, 2),
):
    """Spread the vertices' `moves` over the pixels that show a triangle."""
    for row, column in sights:
        source = int(sights[row, column][Sight.source])
        if source > 0:
            triangle = canvas.triangles[source - 1]
            corners = _corners(canvas, triangle, Vertex.pixel)
            _, by_x, by_y = _slopes(corners)
            weights = ti.max(_weights(corners, by_x, by_y, corner + vec2(column, row) + 0.5), 0)
            flow[row, column] = (weights / weights.sum()) @ ti.Matrix.rows(
                [moves[triangle[i]] for i in ti.static(range(3))]
            )
