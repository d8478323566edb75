"""Gaussians to pixels: project them, list them by tile in order of depth, and blend each tile from front to back.

No two threads write to one place, so any order of threads gives one picture.
"""

from pipelines.render.raster_kernels import dealt
from pipelines.table import Column, Table
from pipelines.taichi_runtime import ti

vec2, vec3, vec4, mat3 = ti.math.vec2, ti.math.vec3, ti.math.vec4, ti.math.mat3
_BLOCK_BITS = 2
_BLOCK, _BLOCKS = 1 << _BLOCK_BITS, 4  # pixels along a block, which is blended at once, and blocks along a tile
_LANES, TILE = _BLOCK * _BLOCK, _BLOCK * _BLOCKS
_PLANE = ti.types.vector(TILE * TILE, ti.f32)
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
        rank, box = UNSEEN, ti.math.ivec4(0)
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
            first, last = (boxes[place].xy - corner) // TILE, (boxes[place].zw - corner - 1) // TILE
            for row in range(first.y, last.y + 1):
                for column in range(first.x, last.x + 1):
                    cursor = cursors[run, row, column]
                    if write:
                        lists[cursor] = order[place]
                    cursors[run, row, column] = cursor + 1


@ti.func
def _decay(exponent):
    """exp(-exponent), within 0.002."""
    step = ti.min(exponent * (1 / 16), 1)
    value = 1 + step * (0.5 * step - 1)
    for _ in ti.static(range(4)):
        value *= value
    return value


@ti.func
def _reached(blot, centre, box, row):
    """The first and the last block of a row that a Gaussian reaches."""
    middle = 0.5 * (_BLOCK - 1)
    dy = row * _BLOCK + middle - centre.y
    nearest = ti.max(ti.abs(dy) - middle, 0)
    half = ti.sqrt(ti.max(blot[Blot.tail] - blot[Blot.down] * nearest * nearest, 0) / blot[Blot.across])
    half, x = half + ti.abs(blot[Blot.lean]) * middle, centre.x + blot[Blot.lean] * dy
    return int(ti.max((x - half + 1) / _BLOCK, box.x)), int(ti.min((x + half) / _BLOCK, box.z) + 1) - 1


@ti.kernel
def blend(
    blots: Blot.array(),
    boxes: _BOXES,
    lists: _INTEGERS,
    starts: _INTEGERS,
    corner: ti.math.ivec2,
    colour: ti.types.ndarray(vec4, 2),
    depth: ti.types.ndarray(ti.f32, 2),
    motion: ti.types.ndarray(vec3, 2),
):
    """Fill in the pixels that a Gaussian covers. `starts` says where each tile's list starts."""
    height, width = depth.shape
    across, tiles = (width + TILE - 1) // TILE, starts.shape[0] - 1
    ti.loop_config(block_dim=16)
    for turn in range(tiles):
        tile = dealt(turn, tiles)
        if starts[tile] == starts[tile + 1]:
            continue
        origin = ti.math.ivec2(tile % across, tile // across) * TILE
        # The sums are local, block after block: only then does the compiler blend a block with vector instructions.
        red, green, blue, far, through, chief = _PLANE(0), _PLANE(0), _PLANE(0), _PLANE(0), _PLANE(1), _PLANE(0)
        unfinished = (1 << _BLOCKS * _BLOCKS) - 1  # a bit for each block
        for entry in range(starts[tile], starts[tile + 1]):
            index = lists[entry]
            box = boxes[index] - (corner + origin).xyxy - ti.math.ivec4(0, 0, 1, 1)
            box = ti.math.clamp(box, 0, TILE - 1) >> _BLOCK_BITS
            for row in range(box.y, box.w + 1):
                if unfinished >> row * _BLOCKS & (2 << box.z) - (1 << box.x):
                    blot = blots[index]
                    centre, paint = blot[Blot.pixel] - corner - origin - 0.5, blot[Blot.paint]
                    first, last = _reached(blot, centre, box, row)
                    for column in range(first, last + 1):
                        block, unfilled = row * _BLOCKS + column, 0
                        if unfinished >> block & 1:
                            for lane in range(_LANES):
                                dy = row * _BLOCK + (lane >> _BLOCK_BITS) - centre.y
                                dx = column * _BLOCK + (lane & _BLOCK - 1) - centre.x - blot[Blot.lean] * dy
                                at, exponent = block * _LANES + lane, blot[Blot.across] * dx * dx
                                left = through[at]
                                share = left * blot[Blot.opacity] * _decay(exponent + blot[Blot.down] * dy * dy)
                                red[at], green[at] = red[at] + share * paint.r, green[at] + share * paint.g
                                blue[at], far[at] = blue[at] + share * paint.b, far[at] + share * paint.w
                                through[at], chief[at] = left - share, ti.select(left > 0.5, index, chief[at])
                                unfilled |= ti.select(left - share > _CLEAR, 1, 0)
                            unfinished ^= 1 - unfilled << block
            if unfinished == 0:
                break
        for y in range(ti.min(TILE, height - origin.y)):
            for x in range(ti.min(TILE, width - origin.x)):
                at = (y // _BLOCK * _BLOCKS + x // _BLOCK) * _LANES + y % _BLOCK * _BLOCK + x % _BLOCK
                cover, pixel = 1 - through[at], origin.yx + ti.math.ivec2(y, x)
                if cover > _CLEAR:
                    alpha = (cover - _CLEAR) / (1 - 2 * _CLEAR)
                    colour[pixel] = ti.min(vec4(vec3(red[at], green[at], blue[at]) / cover, alpha), 1)
                    depth[pixel], motion[pixel] = far[at] / cover, blots[int(chief[at])][Blot.motion]
