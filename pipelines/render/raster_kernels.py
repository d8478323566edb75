"""Drawing triangles: first which one each sample sees, then each pixel's colour.

A pixel has four opaque samples, for smooth outlines, and one more for the nearest half-transparent fringe. Each holds
nearness above the triangle's number, so an atomic maximum is the depth test and any order of threads gives one picture.
"""

from pipelines.table import Column, Table
from pipelines.taichi_runtime import ti

vec2, vec3, vec4 = ti.math.vec2, ti.math.vec3, ti.math.vec4
SAMPLES = 4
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


Canvas = ti.types.argpack(
    vertices=Vertex.array(),
    triangles=ti.types.ndarray(ti.types.vector(5, ti.i32), 1),  # three vertices, the figure, and whether it is opaque
    sheets=ti.types.ndarray(ti.math.ivec3, 1),  # each figure's first row in `texture`, its width and its height
    texture=ti.types.ndarray(vec4, 1),
    samples=ti.types.ndarray(ti.types.vector(SAMPLES + 1, ti.i64), 2),
    touched=ti.types.ndarray(ti.u8, 2),
)
_PICTURE = ti.types.ndarray(ti.types.vector(3, ti.u8), 2)


@ti.func
def _dealt(turn, count):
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
def _key(nearness, triangle):
    return ti.i64(ti.bit_cast(nearness, ti.i32)) << 32 | ti.i64(triangle)


@ti.func
def _nearness(key):
    return ti.bit_cast(ti.i32(key >> 32), ti.f32)


@ti.func
def _is_torn(canvas: ti.template(), triangle):
    now, rest = _corners(canvas, triangle, Vertex.position), _corners(canvas, triangle, Vertex.rest)
    edges = ti.math.mat3(1, -1, 0, 0, 1, -1, -1, 0, 1)
    return (edges @ now).norm_sqr() > _TORN**2 * (edges @ rest).norm_sqr()


@ti.kernel
def rasterise(canvas: Canvas, window: vec4):
    runs = (canvas.triangles.shape[0] + _RUN - 1) // _RUN
    for turn, place in ti.ndrange(runs, _RUN):
        index = _dealt(turn, runs) * _RUN + place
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
                                ti.atomic_max(canvas.samples[y, x][i], _key(near[i], index))
                    elif alpha > 0.004:
                        canvas.touched[y, x] = ti.u8(1)
                        ti.atomic_max(canvas.samples[y, x][SAMPLES], _key(ti.select(covered, near, 0).max(), index))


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


@ti.kernel
def paint(
    canvas: Canvas, photo: _PICTURE, window: _PICTURE, left: ti.i32, top: ti.i32, seen: ti.types.ndarray(ti.i32, 1)
):
    """Draw what `rasterise` found over `window`, mark the figures that show, and leave the canvas clean."""
    for turn, run in ti.ndrange(window.shape[0], (window.shape[1] + _RUN - 1) // _RUN):
        row = _dealt(turn, window.shape[0])
        for column in range(run * _RUN, ti.min((run + 1) * _RUN, window.shape[1])):
            x, y = left + column, top + row
            if not canvas.touched[y, x]:
                continue
            keys = canvas.samples[y, x]
            canvas.touched[y, x] = ti.u8(0)
            canvas.samples[y, x] = ti.Vector.zero(ti.i64, SAMPLES + 1)
            own, behind = ti.cast(photo[y, x], ti.f32), ti.cast(window[row, column], ti.f32)
            xs, ys = _sample_places()
            total, fringe, fringe_figure = vec3(0), vec4(0), -1
            colour, figure, nearness, shrunk = vec4(0), -1, 0.0, False
            # The fringe is shaded first, as sample -1. A sample on the same surface as the last one reuses its colour.
            for i in range(-1, SAMPLES):
                key, sample = keys[ti.select(i < 0, SAMPLES, i)], behind
                if key:
                    triangle, near = canvas.triangles[ti.i32(key & 0x7FFFFFFF)], _nearness(key)
                    if shrunk or triangle[3] != figure or ti.abs(near - nearness) > _SAME_SURFACE * near:
                        offset = (i >= 0) * vec2(xs[ti.max(i, 0)], ys[ti.max(i, 0)])
                        colour, shrunk = _shade(canvas, triangle, vec2(x, y) + 0.5, offset, own)
                        figure, nearness = triangle[3], near
                    if i >= 0:
                        seen[figure] = 1
                    sample = colour.rgb
                if i < 0:
                    fringe, fringe_figure, figure = colour, figure, -1
                else:
                    lead = _nearness(keys[SAMPLES]) - _nearness(key) * (1 + _SAME_SURFACE * (figure == fringe_figure))
                    total += ti.math.mix(sample, fringe.rgb, fringe.a * (lead > 0))
                    if lead > 0:
                        seen[fringe_figure] = 1
            window[row, column] = ti.cast(ti.min(total / SAMPLES + 0.5, 255), ti.u8)
