"""Loose grains. Each particle carries a small cloud of them, placed by a hash, so that none needs storing."""

from pipelines.render.flow.kernels.field_kernels import coarse_density, fine_density
from pipelines.render.flow.kernels.shading_kernels import colour_of, light_on
from pipelines.render.flow.tables import Carried, Picture, Speck, View
from pipelines.render.raster_kernels import dealt, depth_key, nearness_of
from pipelines.taichi_runtime import ti

vec2, vec3, vec4 = ti.math.vec2, ti.math.vec3, ti.math.vec4
MOST_GRAINS = 64
"""For each particle."""
_CLOUDS = (0.9, 1.9)  # nodes from a particle to its farthest grains: in a heap, and alone
_BURIED = 0.85
_SPECKLE = 0.5


@ti.func
def _random(seed):
    """Four numbers from 0 to 1."""
    bits = ti.u32(seed) * ti.u32(0x9E3779B1)
    for _ in ti.static(range(2)):
        bits = (bits ^ (bits >> 15)) * ti.u32(0x2C1B3C6D)
    return (ti.cast((ti.math.uvec4(bits ^ (bits >> 16)) >> ti.math.uvec4(0, 8, 16, 24)) & 255, ti.f32) + 0.5) / 256


@ti.func
def _place(view, speck, random):
    offset = 2 * random.xyz - 1
    place = speck[Speck.place] + speck[Speck.cloud] * offset * ti.abs(offset).max() / offset.norm()
    place.y = view.floor + ti.abs(place.y - view.floor)
    return place


@ti.kernel
def scatter(
    picture: Picture,
    view: View,
    names: ti.types.ndarray(ti.i32, 1),
    keys: ti.types.ndarray(ti.i64, 2),
    colours: ti.types.ndarray(vec4, 2),
    depths: ti.types.ndarray(ti.f32, 2),
    motions: ti.types.ndarray(vec3, 2),
):
    """Over the surface that is there. `names` seeds each particle's grains, and `keys` has 2x2 samples a pixel."""
    for turn in range(view.specks):
        index = dealt(turn, view.specks)
        speck = picture.specks[index]
        place, loose = speck[Speck.place], speck[Speck.carried][Carried.loose]
        if loose < 0.02:
            continue
        density, slope = fine_density(picture, view, place)
        around, outwards = coarse_density(picture, view, place)
        if ti.min(density, around + 0.05) > _BURIED:
            continue
        # A lone grain is lit from all sides.
        normal = (
            vec3(0, 0.02, 0.01) - outwards - 0.35 * slope + vec3(0, 0.3, 0.1) * ti.max(0.3 - around, 0)
        ).normalized(1e-9)
        picture.specks[index][Speck.light] = light_on(picture, view, place + density * normal, normal)
        speck[Speck.cloud] = ti.math.mix(_CLOUDS[0], _CLOUDS[1], ti.math.smoothstep(0.2, 0.01, around))
        picture.specks[index][Speck.cloud] = speck[Speck.cloud]
        for grain in range(int(view.grains * loose)):
            random = _random(MOST_GRAINS * names[index] + grain)
            seen = view.to_window @ (_place(view, speck, random) - view.eye)
            middle = 2 * seen.xy / seen.z
            radius = 2 * view.grain_radius * (0.7 + 0.6 * random.w * random.w) * view.focal / seen.z
            first = ti.max(int(middle - radius + 0.5), 0)
            last = ti.min(int(middle + radius + 0.5), ti.math.ivec2(keys.shape[1], keys.shape[0]))
            key = depth_key(1 / seen.z, MOST_GRAINS * index + grain)
            for y in range(first.y, last.y):
                for x in range(first.x, last.x):
                    if key > keys[y, x] and (vec2(x, y) + 0.5 - middle).norm_sqr() < radius * radius + 0.25:
                        ti.atomic_max(keys[y, x], key)
    for turn, x in colours:
        y = dealt(turn, colours.shape[0])
        under, total, shown, colour = colours[y, x], vec4(0), -1, vec3(0)
        surface = ti.select(under.a > 0, depths[y, x], 1e9)
        for sample in range(4):
            key = keys[2 * y + sample // 2, 2 * x + sample % 2]
            if key and view.node / nearness_of(key) < surface:
                number = ti.i32(key & 0x7FFFFFFF)
                if number != shown:
                    shown, speck = number, picture.specks[number // MOST_GRAINS]
                    name = MOST_GRAINS * names[number // MOST_GRAINS] + number % MOST_GRAINS
                    facet = _random(~name)
                    light = speck[Speck.light] * (1 + _SPECKLE * (facet.x + facet.y - 0.9))
                    colour = colour_of(picture, view, _place(view, speck, _random(name)), speck[Speck.carried], light)
                    colour = ti.math.mix(colour, vec3(colour.max()), 0.3 * facet.z**6)
                    depths[y, x], motions[y, x] = view.node / nearness_of(key), speck[Speck.carried][Carried.motion]
                total += vec4(ti.min(colour, 1), 1)
            else:
                total += vec4(under.rgb, 1) * under.a
        if shown >= 0:
            colours[y, x] = vec4(total.rgb / total.a, total.a / 4)
