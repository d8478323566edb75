"""Gaussians to pixels: project them, list them by tile in order of depth, and blend each tile from front to back.

No two threads write to one place, so any order of threads gives one picture.
"""

from pipelines.render.raster_kernels import dealt
from pipelines.table import Column, Table
from pipelines.taichi_runtime import ti

vec2, vec3, vec4, mat3 = ti.math.vec2, ti.math.vec3, ti.math.vec4, ti.math.mat3
TILE = 30  # pixels; a row of them fits in the bits of one integer
UNSEEN = 0x7F800000
"""The upper half of the key of a Gaussian that is not drawn. It sorts last."""
_FILTER = 0.2  # px², the variance of Mip-Splatting's 2D filter
_FAINTEST = 1 / 255
_SHORTEST_TAIL = 3.0  # e-folds; far away an object is all faint Gaussians, which must still add up
_CLEAR = 0.004  # a pixel that lets less through is finished


class Splat(Table):
    offset = Column(3)  # from its carrier, at rest
    axes = Column(9)  # by rows
    colour = Column(3)
    opacity = Column()


class Carrier(Table):
    """A point of the body, for the Gaussians around it. A place is (x * depth, y * depth, depth) in the picture."""

    place = Column(3)
    slope = Column(9)  # of the place, by a Gaussian's offset
    moved = Column(3)  # metres since the frame before
    moved_slope = Column(9)
    gain = Column()  # on its colour; below 0 it is hidden


class Blot(Table):
    """A Gaussian in the picture. Its exponent is across * (dx - lean * dy)² + down * dy²."""

    pixel = Column(2)
    across = Column()
    lean = Column()
    down = Column()
    tail = Column()  # the greatest exponent that is drawn
    opacity = Column()
    paint = Column(4)  # sRGB and depth
    motion = Column(3)


_INTEGERS = ti.types.ndarray(ti.i32, 1)
_BOXES = ti.types.ndarray(ti.math.ivec4, 1)
_KEYS = ti.types.ndarray(ti.i64, 1)


@ti.func
def _matrix(rows):
    return mat3(rows[0:3], rows[3:6], rows[6:9])


@ti.kernel
def project(
    splats: Splat.array(),
    owners: _INTEGERS,
    harmonics: ti.types.ndarray(vec3, 2),
    carriers: Carrier.array(),
    basis: ti.types.ndarray(ti.f32, 2),
    terms: ti.i32,
    clip: vec4,
    nearest: ti.f32,
    blots: Blot.array(),
    boxes: _BOXES,
    keys: _KEYS,
):
    """Fill in each Gaussian's blot, its box of pixels within `clip`, and a key of its depth above its number."""
    for i in splats:
        splat, owner = splats[i], owners[i]
        carrier = carriers[owner]
        slope = _matrix(carrier[Carrier.slope])
        place = carrier[Carrier.place] + slope @ splat[Splat.offset]
        rank, box = UNSEEN, ti.cast(clip.zwxy, ti.i32)
        if place.z > nearest and carrier[Carrier.gain] >= 0:
            pixel, axes = place.xy / place.z, slope @ _matrix(splat[Splat.axes])
            by_x, by_y = (axes[0, :] - pixel.x * axes[2, :]) / place.z, (axes[1, :] - pixel.y * axes[2, :]) / place.z
            # A cross product gives the determinant of a needle too, which a difference would round away.
            sharp, variances = by_x.cross(by_y).norm_sqr(), vec2(by_x.norm_sqr(), by_y.norm_sqr())
            filtered = sharp + _FILTER * (variances.sum() + _FILTER)
            variances += _FILTER
            opacity = splat[Splat.opacity] * ti.sqrt(sharp / filtered)
            tail = ti.max(ti.log(opacity / _FAINTEST + 1e-9), _SHORTEST_TAIL)
            reach = ti.sqrt(2 * tail * variances)
            first = ti.ceil(ti.math.clamp(pixel - reach - 0.5, clip.xy, clip.zw), ti.i32)
            last = ti.ceil(ti.math.clamp(pixel + reach - 0.5, clip.xy, clip.zw), ti.i32)
            if (last > first).all() and opacity > 1e-7:
                colour = splat[Splat.colour]
                for term in range(terms):
                    colour += basis[owner, term] * harmonics[i, term]
                blot = ti.Vector.zero(ti.f32, Blot.width)
                blot[Blot.pixel], blot[Blot.tail], blot[Blot.opacity] = pixel, tail, ti.min(opacity, 0.99)
                blot[Blot.across], blot[Blot.down] = 0.5 * variances.y / filtered, 0.5 / variances.y
                blot[Blot.lean] = by_x.dot(by_y) / variances.y
                blot[Blot.paint] = vec4(ti.max(colour, 0) * carrier[Carrier.gain], place.z)
                blot[Blot.motion] = carrier[Carrier.moved] + _matrix(carrier[Carrier.moved_slope]) @ splat[Splat.offset]
                blots[i] = blot
                rank, box = ti.bit_cast(place.z, ti.i32), ti.math.ivec4(first, last)
        boxes[i], keys[i] = box, ti.i64(rank) << 32 | ti.i64(i)


@ti.kernel
def enlist(
    order: _INTEGERS,
    boxes: _BOXES,
    corner: ti.math.ivec2,
    cursors: ti.types.ndarray(ti.i32, 3),
    lists: _INTEGERS,
    write: ti.i32,
):
    """Move on a cursor for each run of `order` and each tile: first to count, and then to `write` the tiles' lists."""
    length = (order.shape[0] + cursors.shape[0] - 1) // cursors.shape[0]
    ti.loop_config(block_dim=1)
    for run in range(cursors.shape[0]):
        for place in range(run * length, ti.min((run + 1) * length, order.shape[0])):
            index = order[place]
            first, last = (boxes[index].xy - corner) // TILE, (boxes[index].zw - corner - 1) // TILE
            for row in range(first.y, last.y + 1):
                for column in range(first.x, last.x + 1):
                    cursor = cursors[run, row, column]
                    if write:
                        lists[cursor] = index
                    cursors[run, row, column] = cursor + 1


@ti.func
def _decay(exponent):
    """exp(-exponent), within 0.001 up to 6."""
    step = exponent / 16
    value = 1 - step + 0.5 * step * step
    for _ in ti.static(range(4)):
        value *= value
    return value


@ti.kernel
def blend(
    blots: Blot.array(),
    boxes: _BOXES,
    lists: _INTEGERS,
    starts: _INTEGERS,
    corner: ti.math.ivec2,
    open_rows: ti.types.ndarray(ti.i32, 2),
    chiefs: ti.types.ndarray(ti.i32, 2),
    colour: ti.types.ndarray(vec4, 2),
    depth: ti.types.ndarray(ti.f32, 2),
    motion: ti.types.ndarray(vec3, 2),
):
    """Until a tile is finished, `colour` holds its sums of paint, and `depth` what each pixel still lets through."""
    height, width = depth.shape
    across, tiles = (width + TILE - 1) // TILE, starts.shape[0] - 1
    ti.loop_config(block_dim=1)
    for turn in range(tiles):
        tile = dealt(turn, tiles)
        if starts[tile] == starts[tile + 1]:
            continue
        left, top = tile % across * TILE, tile // across * TILE
        right, bottom = ti.min(left + TILE, width), ti.min(top + TILE, height)
        unfinished = (right - left) * (bottom - top)
        for y in range(top, bottom):
            open_rows[tile, y - top] = (1 << right - left) - 1
            for x in range(left, right):
                depth[y, x] = 1
        for entry in range(starts[tile], starts[tile + 1]):
            index = lists[entry]
            box = boxes[index] - corner.xyxy
            first, last = ti.max(box.x, left), ti.min(box.z, right)
            columns = (1 << last - left) - (1 << first - left)
            blot = blots[index]
            centre, breadth = blot[Blot.pixel] - corner - 0.5, 1 / blot[Blot.across]
            for y in range(ti.max(box.y, top), ti.min(box.w, bottom)):
                if open_rows[tile, y - top] & columns:
                    dy = y - centre.y
                    base, middle = blot[Blot.down] * dy * dy, centre.x + blot[Blot.lean] * dy
                    half = ti.sqrt(ti.max(blot[Blot.tail] - base, 0) * breadth)
                    begin, end = ti.max(middle - half + 1, first), ti.min(middle + half + 1, last)
                    for x in range(int(begin), int(end)):
                        through = depth[y, x]
                        if through > _CLEAR:
                            dx = x - middle
                            share = through * blot[Blot.opacity] * _decay(base + blot[Blot.across] * dx * dx)
                            colour[y, x] = colour[y, x] + share * blot[Blot.paint]
                            depth[y, x] = through - share
                            if through > 0.5:
                                chiefs[y, x] = index
                            if through - share <= _CLEAR:
                                open_rows[tile, y - top] = open_rows[tile, y - top] & ~(1 << x - left)
                                unfinished -= 1
            if unfinished == 0:
                break
        for y in range(top, bottom):
            for x in range(left, right):
                cover, paint = 1 - depth[y, x], vec4(0)
                alpha = ti.min((cover - _CLEAR / 2) / (1 - 1.5 * _CLEAR), 1)
                if alpha > 0:
                    paint = colour[y, x] / cover
                    motion[y, x] = blots[chiefs[y, x]][Blot.motion]
                colour[y, x], depth[y, x] = vec4(ti.min(paint.rgb, 1), ti.max(alpha, 0)), paint.w
