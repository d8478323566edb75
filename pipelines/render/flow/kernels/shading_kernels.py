"""The colour of what flows. It starts as the photo's own, and takes the scene's light as it comes loose."""

from pipelines.render.flow.kernels.field_kernels import coarse_density
from pipelines.render.flow.tables import Carried
from pipelines.taichi_runtime import ti

vec2, vec3, vec4 = ti.math.vec2, ti.math.vec3, ti.math.vec4
_GLINT = 3.0  # the key's brightness in a reflection, in whites


@ti.func
def _bilinear(image: ti.template(), place):
    within = ti.math.clamp(place - 0.5, 0, vec2(image.shape[1], image.shape[0]) - 1.001)
    x, y = int(within)
    t = within - int(within)
    return ti.math.mix(
        ti.math.mix(image[y, x], image[y, x + 1], t.x), ti.math.mix(image[y + 1, x], image[y + 1, x + 1], t.x), t.y
    )


@ti.func
def light_on(picture: ti.template(), view, place, normal):
    """Linear light from the sky and the key, less what the stuff itself hides; about 1 on top."""
    hidden = vec2(0)
    for probe in range(2):
        way = ti.select(probe == 0, 2.5 * normal + vec3(0, 1, 0), 1.5 * normal + 5 * view.towards_light)
        hidden[probe] = ti.min(coarse_density(picture, view, place + way)[0], 1)
    low = ti.math.clamp(1 - (place.y - view.floor) / 3, 0, 1) * (1 - ti.max(normal.y, 0))
    sky = (0.68 + 0.32 * normal.y) * (1 - 0.8 * hidden[0]) * (1 - 0.2 * low)
    facing = ti.max(normal.dot(view.towards_light) + 0.25, 0) / (view.towards_light.y * 0.5 + 0.65)
    light = (1 - view.key) * sky + view.key * facing * (1 - 0.9 * hidden[1])
    return light * ti.sqrt(light)  # cameras' tone curves deepen shade


@ti.func
def colour_of(picture: ti.template(), view, place, carried, light):
    """sRGB, whose curve is taken to be the square here."""
    seen = view.to_texture @ vec4(place + carried[Carried.shift], 1)
    own, lit = _bilinear(picture.texture, seen.xy / ti.max(seen.z, 1e-6)), ti.sqrt(light)
    marked = own.rgb * ti.math.mix(1, own.a * lit, carried[Carried.loose])
    return ti.math.mix(marked, carried[Carried.colour] * lit, carried[Carried.mixed])


@ti.func
def glazed(picture: ti.template(), view, colour, normal, ray, wet):
    """With the photo, the sky and the key mirrored in it, more strongly the flatter it is seen."""
    cosine = ti.max(-ray.dot(normal), 0)
    mirrored = ray + 2 * cosine * normal
    seen = view.to_surroundings @ mirrored
    around = _bilinear(picture.surroundings, seen.xy / ti.max(seen.z, 0.3))
    around = ti.math.mix(around, vec3(0.9, 0.95, 1.0), 0.7 * ti.math.smoothstep(0.25, 0.8, mirrored.y))
    fresnel = wet * (0.04 + 0.55 * (1 - cosine) ** 4)
    # The key, and a fainter window beside the camera: with the key behind it, nothing would glint.
    width = 0.5 * (0.12 + 0.4 * view.spread) ** 2
    window = (view.towards_light * vec3(1, 0, 0) + vec3(-0.25, 0.75, 0.55)).normalized()
    glint = ti.math.smoothstep(2.2 * width, 0.5 * width, 1 - mirrored.dot(view.towards_light))
    glint += 0.6 * ti.math.smoothstep(0.03, 0.012, 1 - mirrored.dot(window))
    # A level puddle mirrors only what is low and far, so a band of bright sky lies there.
    glint += (
        0.3
        * ti.math.smoothstep(0.4, 0.55, mirrored.y - 0.25 * mirrored.x)
        * ti.math.smoothstep(-0.3, -0.85, mirrored.z)
        * ti.math.smoothstep(0.25, -0.15, mirrored.x)
    )
    return ti.sqrt(colour * colour * (1 - fresnel) + fresnel * around + 0.2 * _GLINT * wet * glint)
