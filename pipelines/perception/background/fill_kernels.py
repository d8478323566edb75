"""Kernels of the hole fill. Each thread writes only its own cells, so the results do not depend on scheduling."""

from pipelines.taichi_runtime import ti

CHANNELS = 5
"""Red, green, blue, and the strength of fine and of coarse texture."""
RADIUS = 4
"""A patch is 2 RADIUS + 1 pixels wide."""
STRIDE = 3
"""Pixels between the centres of the patches that cover a hole. Patch (i, j) is centred on pixel STRIDE (i, j)."""
FAINTEST = 0.008
"""Change of colour per pixel across an edge, less its scatter along the edge."""

_DIRECTIONS = 60
_SAMPLES = 6
_HEADINGS = 720
_EDGE_SAMPLES = 24
_SCATTER_COST = 1.5
_MOST_DISSENT = _EDGE_SAMPLES / (1 + _SCATTER_COST**2)
"""With more samples' worth of scatter than this, no further ones can give an edge any strength (Cauchy-Schwarz)."""
_TRIAL_SAMPLES, _TRIAL_SHARE = 3, 0.4
"""An edge that reaches the hole shows this share of its strength in its first samples."""
_TONE_FORGIVEN = 0.75
"""The share of a difference in mean brightness that a match is not charged for, since `vote` corrects it."""
_TONE_CORRECTED = 0.96
"""Below 1, so that chance tints die out over the rounds."""
_FLARE = 0.2
"""Added to colours before they are scaled, so that black can be lifted and its noise is not multiplied."""
_UNUSABLE = 1e9

Feature = ti.types.vector(CHANNELS, ti.f32)
Features = ti.types.ndarray(Feature, ndim=2)
Edge = ti.types.vector(6, ti.f32)
Edges = ti.types.ndarray(Edge, ndim=1)
Colours = ti.types.ndarray(ti.math.vec3, ndim=2)
Plane = ti.types.ndarray(ti.f32, ndim=2)
Flags = ti.types.ndarray(ti.u8, ndim=2)
Shifts = ti.types.ndarray(ti.math.ivec2, ndim=2)
Segments = ti.types.ndarray(ti.math.vec2, ndim=2)
Points = ti.types.ndarray(ti.math.ivec2, ndim=1)


@ti.func
def _inside(plane: ti.template(), at):
    return 0 <= at[0] < plane.shape[0] and 0 <= at[1] < plane.shape[1]


@ti.func
def _far_side(image: ti.template(), clearance: ti.template(), origin, direction):
    """Walk to the first known pixels: their distance, count, mean and variance."""
    distance = 0.0
    at = origin
    while _inside(clearance, at) and clearance[at] > 0:
        distance += ti.max(clearance[at] - 1, 1.0)
        at = ti.round(origin + distance * direction, ti.i32)
    count, total, squares = 0, Feature(0), 0.0
    for sample in range(_SAMPLES):
        at = ti.round(origin + (distance + 1.5 * sample) * direction, ti.i32)
        if _inside(clearance, at) and clearance[at] == 0:
            count += 1
            total += image[at]
            squares += image[at].norm_sqr()
    mean = total / ti.max(count, 1)
    return distance, count, mean, ti.max(squares / ti.max(count, 1) - mean.norm_sqr(), 0.0)


@ti.func
def _crosses(segments: ti.template(), a, b):
    crosses = False
    for index in range(segments.shape[0]):
        c, d = segments[index, 0], segments[index, 1]
        if (b - a).cross(c - a) * (b - a).cross(d - a) < 0 and (d - c).cross(a - c) * (d - c).cross(b - c) < 0:
            crosses = True
    return crosses


@ti.kernel
def bridge(image: Features, clearance: Plane, wanted: Flags, fences: Segments, level_bias: ti.f32, out: Features):
    """Blend the lines through each wanted pixel, trusting short ones that meet the same thing at both ends.

    `clearance` is the distance to the nearest known pixel; `level_bias` is the extra trust in level lines.
    """
    for y, x in wanted:
        if wanted[y, x]:
            origin = ti.math.ivec2(y, x)
            total, weights = Feature(0), 0.0
            for turn in range(_DIRECTIONS):
                angle = turn * ti.math.pi / _DIRECTIONS
                direction = ti.math.vec2(ti.sin(angle), ti.cos(angle))
                ahead, count_a, a, spread_a = _far_side(image, clearance, origin, direction)
                behind, count_b, b, spread_b = _far_side(image, clearance, origin, -direction)
                if count_a + count_b > 0:
                    value = (a * behind + b * ahead) / (ahead + behind)
                    doubt = (a - b).norm_sqr() + 0.4 * (spread_a + spread_b)
                    reach = ahead * behind * (ahead + behind)
                    if count_a == 0 or count_b == 0:
                        value = a + b
                        doubt = 0.03 + 4 * (spread_a + spread_b)
                        reach = 2 * ti.select(count_a > 0, ahead, behind) ** 3
                    doubt += 0.004 + 0.0005 * (_SAMPLES - ti.min(count_a, count_b)) ** 2
                    weight = (1 + level_bias * direction[1] ** 32) / (doubt * doubt * reach)
                    if _crosses(fences, origin - behind * direction, origin + ahead * direction):
                        weight *= 1e-3
                    total += weight * value
                    weights += weight
            if weights > 0:
                out[y, x] = total / weights


@ti.func
def _interpolate(colour: ti.template(), at):
    corner = ti.math.clamp(ti.floor(at, ti.i32), 0, ti.math.ivec2(colour.shape[0], colour.shape[1]) - 2)
    y, x = corner
    down, right = at - corner
    upper = ti.math.mix(colour[y, x], colour[y, x + 1], right)
    return ti.math.mix(upper, ti.math.mix(colour[y + 1, x], colour[y + 1, x + 1], right), down)


@ti.kernel
def trace_edges(colour: Colours, known: Flags, points: Points, length: ti.f32, found: Edges):
    """For each point, the steadiest straight edge that leaves it: strength, heading (y, x) and step in colour."""
    for index in points:
        for turn in range(_HEADINGS):
            angle = turn * 2 * ti.math.pi / _HEADINGS
            heading = ti.math.vec2(ti.sin(angle), ti.cos(angle))
            across = ti.math.vec2(heading[1], -heading[0])
            count, total, squares = 0, ti.math.vec3(0), 0.0
            while count < _EDGE_SAMPLES:
                at = points[index] + heading * length * count / _EDGE_SAMPLES
                if not _inside(known, ti.round(at, ti.i32)) or not known[ti.round(at, ti.i32)]:
                    break
                step = (_interpolate(colour, at + across) - _interpolate(colour, at - across)) / 2
                count += 1
                total += step
                squares += step.norm_sqr()
                least = _TRIAL_SHARE * count * ti.max(found[index][0], FAINTEST)
                faint = count == _TRIAL_SAMPLES and total.norm() < least
                if faint or total.norm_sqr() < (count - _MOST_DISSENT) * squares:
                    count = 0
                    break
            if count > 0.5 * _EDGE_SAMPLES:
                mean = total / count
                strength = mean.norm() - _SCATTER_COST * ti.sqrt(ti.max(squares / count - mean.norm_sqr(), 0.0))
                if strength > found[index][0]:
                    found[index] = Edge(strength, heading, mean)


@ti.func
def _random(state):
    """The next state of a PCG hash; `ti.random` would depend on which thread runs."""
    state = state * ti.u32(747796405) + ti.u32(2891336453)
    word = ((state >> ((state >> 28) + 4)) ^ state) * ti.u32(277803737)
    return (word >> 22) ^ word


@ti.func
def _compare(image: ti.template(), trust: ti.template(), centre, shift):
    """Mean difference and mean squared difference between the patch at `centre` and the one `shift` away."""
    total, squares, weights = Feature(0), Feature(0), 1e-6
    for y in range(ti.max(centre[0] - RADIUS, 0), ti.min(centre[0] + RADIUS + 1, trust.shape[0])):
        for x in range(ti.max(centre[1] - RADIUS, 0), ti.min(centre[1] + RADIUS + 1, trust.shape[1])):
            difference = image[y, x] - image[y + shift[0], x + shift[1]]
            weighted = trust[y, x] * difference
            total += weighted
            squares += weighted * difference
            weights += trust[y, x]
    return total / weights, squares.sum() / weights


@ti.kernel
def search(
    image: Features,
    trust: Plane,
    surcharge: Plane,
    edge_distance: Plane,
    sources: Points,
    active: Flags,
    shifts: Shifts,
    row_cost: ti.f32,
    sweep: ti.i32,
    tries: ti.i32,
):
    """One PatchMatch sweep that improves `shifts`; successive sweeps run right, down, left and up.

    `surcharge` multiplies the cost of each source patch and is 0 where there is none; `sources` lists the others.
    A patch on a straight edge pays for a source at another `edge_distance`.
    `row_cost` is the further factor per squared row of shift. Each patch makes `tries` random guesses.
    """
    along = 1 - sweep % 2
    lines = ti.select(along == 1, active.shape[0], active.shape[1])
    steps = ti.select(along == 1, active.shape[1], active.shape[0])
    ti.loop_config(block_dim=4)
    for line in range(lines):
        previous = ti.math.ivec2(0)
        for count in range(steps):
            step = ti.select(sweep % 4 < 2, count, steps - 1 - count)
            node = ti.math.ivec2(ti.select(along == 1, line, step), ti.select(along == 1, step, line))
            if active[node]:
                centre = node * STRIDE
                state = _random(_random(ti.u32(sweep * 65537 + line)) + ti.u32(step))
                best, lowest = shifts[node], _UNUSABLE
                for attempt in range(3 + tries):
                    state = _random(state)
                    shift = best
                    if attempt == 1:
                        shift = previous
                    elif attempt == 2:
                        shift = sources[ti.i32(state % ti.u32(sources.shape[0]))] - centre
                    elif attempt > 2:
                        reach = 1 << (tries + 2 - attempt)
                        shift += ti.math.ivec2(ti.i32(state & 0xFFFF), ti.i32(state >> 16)) % (2 * reach + 1) - reach
                    source = centre + shift
                    fresh = attempt == 0 or (shift != best).any()
                    if fresh and _inside(surcharge, source) and surcharge[source] > 0:
                        mean, cost = _compare(image, trust, centre, shift)
                        cost += 1e-5 - _TONE_FORGIVEN * mean[:3].sum() ** 2 / 3
                        if ti.abs(edge_distance[centre]) <= RADIUS:
                            cost *= 1 + 4 * ti.min((edge_distance[centre] - edge_distance[source]) ** 2, 25)
                        cost *= surcharge[source] * (1 + row_cost * shift[0] ** 2)
                        if cost < lowest:
                            best, lowest = shift, cost
                shifts[node] = best
                previous = best


@ti.kernel
def tone_gains(image: Features, trust: Plane, active: Flags, shifts: Shifts, gains: Features):
    """The factors that give each source patch the mean colour of the patch that it stands in for."""
    for node in ti.grouped(active):
        if active[node]:
            source = node * STRIDE + shifts[node]
            total = Feature(0)
            for dy, dx in ti.ndrange((-RADIUS, RADIUS + 1), (-RADIUS, RADIUS + 1)):
                total += image[source[0] + dy, source[1] + dx]
            gap, _ = _compare(image, trust, node * STRIDE, shifts[node])
            gains[node] = 1 + _TONE_CORRECTED * gap / (total / (2 * RADIUS + 1) ** 2 + _FLARE)


@ti.kernel
def vote(image: Features, wanted: Flags, active: Flags, shifts: Shifts, gains: Features, blend: ti.f32, out: Features):
    """Draw the wanted pixels from the patches over them, each weighted by a Gaussian of `blend` pixels."""
    for y, x in wanted:
        if wanted[y, x]:
            total, weights = Feature(0), 0.0
            top, left = ti.max(y - RADIUS + STRIDE - 1, 0) // STRIDE, ti.max(x - RADIUS + STRIDE - 1, 0) // STRIDE
            for i in range(top, ti.min((y + RADIUS) // STRIDE + 1, active.shape[0])):
                for j in range(left, ti.min((x + RADIUS) // STRIDE + 1, active.shape[1])):
                    if active[i, j]:
                        dy, dx = y - i * STRIDE, x - j * STRIDE
                        weight = ti.exp(-0.5 * (dy * dy + dx * dx) / (blend * blend))
                        total += weight * gains[i, j] * (image[y + shifts[i, j][0], x + shifts[i, j][1]] + _FLARE)
                        weights += weight
            out[y, x] = total / weights - _FLARE
