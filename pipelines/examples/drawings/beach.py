"""A sandcastle on a beach, and a book to drop on it."""

from functools import partial

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.examples.drawings.outdoors import sky
from pipelines.examples.drawings.paint import defocused, developed, gradient, mix, noise, ramp, rgb
from pipelines.examples.drawings.solids import blend, block, carve, column, corner, ellipsoid, length, rod, turned
from pipelines.examples.drawings.tracer import DISTANCE, Daylight, Solid, Still, View

_VIEW = View(horizon=215, ground=615)
_LIGHT = Daylight(
    (-0.66, 0.62, 0.43), sun=(1.3, 1.15, 0.92), sky=(0.3, 0.38, 0.54), bounce=(0.4, 0.3, 0.19), softness=0.045
)
_BOOK = (2.5, 0.36, 1.75)  # half its length, thickness and width


def pictures() -> dict[str, Pixels | Mask]:
    shore, castle, toys = _shore(), _castle(), _toys()
    empty = Still(_VIEW, _LIGHT, toys).over(shore)
    built = Still(_VIEW, _LIGHT, castle)
    return {
        "beach.png": developed(built.over(empty)),
        "empty_beach.png": developed(empty),
        "castle_mask.png": built.layer[1] > 0.5,
        "book.png": Still(View(-300, 560, (760, 520)), _LIGHT, [_book()]).cut_out(),
    }


def _shore() -> Floats:
    light = sky(_VIEW, place=31.4, cover=0.02, tall=330)
    pixels = _VIEW.grid[:, int(_VIEW.horizon) :]
    x, z = _VIEW.on_ground(pixels)

    def dunes(x: Floats, z: Floats) -> Floats:
        ripples = np.sin(5.5 * z + 3.1 * x + 3.5 * noise(0.7 * x, 0.5 * z, 2)) * ramp(
            noise(0.25 * x + 9, 0.2 * z), -0.5, 0.7
        )
        return np.asarray(0.06 * noise(0.8 * x, 0.7 * z, 5, fading=0.47) + 0.011 * ripples)

    out = -z - 15 - 0.3 * x + 1.5 * noise(0.2 * x + 3, 0.1 * z, 3)  # from the water's edge to sea
    dry = ramp(out + 0.6 * noise(0.6 * x, 0.3 * z, 2), -2.5, -6.5)
    slope = (dunes(x, z) - dunes(x - 0.03, z + 0.02)) / 0.03
    grain = np.random.default_rng(1).standard_normal(x.shape, np.float32)
    speckle = 0.05 * grain + 0.035 * noise(pixels[0] / 2.5, pixels[1] / 1.6) - 0.35 * (grain < -3.1)
    sand = mix(rgb(0.43, 0.33, 0.22, like=x), rgb(0.78, 0.61, 0.39, like=x), dry)
    sand *= (1 + rgb(1.2, 1.08, 0.85, like=x) * slope * (0.1 + 0.9 * dry)) * (1 + speckle * dry)
    sand = mix(sand, rgb(0.5, 0.6, 0.7, like=x), 0.4 * ramp(out, -3, 0))

    stops = {
        0.0: (0.42, 0.46, 0.36),
        4: (0.2, 0.56, 0.48),
        18: (0.035, 0.44, 0.48),
        70: (0.012, 0.22, 0.42),
        500: (0.02, 0.13, 0.33),
    }
    far = np.log(DISTANCE - z)
    chop = noise(x * 12 / (DISTANCE - z) ** 0.65, 42 * far**0.9, 3, fading=0.7)
    sea = gradient(out, stops) * (1 + 0.13 * chop) + 0.07 * ramp(chop, 0.4, 1.2)
    lace = noise(1.5 * x, 1.1 * z, 4, fading=0.7)
    for crest, trail in ((0, 2.6), (7, 4), (21, 5)):
        past = out - crest + 0.16 * crest * noise(0.16 * x + crest, 0.05 * z, 3) + 0.25 * lace
        strength = ramp(noise(0.13 * x + 2 * crest, 0 * z + crest), -0.9 + 0.03 * crest, 0.1) if crest else 1
        sea *= 1 - 0.25 * strength * ramp(past, -0.2 * crest - 0.1, 0) * (past < 0)
        foam = ramp(past, -0.1, 0.15) * ramp(strength * np.exp(-past.clip(0) / trail) - 0.75 * np.abs(lace), 0.05, 0.65)
        sea = mix(sea, rgb(0.95, 0.97, 0.98, like=x), foam)
    light[:, int(_VIEW.horizon) :] = mix(sand, sea, ramp(out, -0.25, 0.1))
    return defocused(light, 1.5 * ramp(_VIEW.grid[1, :, :1], 540, 220))


def _tower(points: Floats, *, x: float, z: float, radius: float, height: float, roof: bool) -> Floats:
    across, up, deep = points - column((x, 0, z))
    out, angle = length(across, deep), np.arctan2(across, deep)
    shaft = corner(out - radius - 0.075 * (height - up), up - height, rounding=0.03)
    crown = corner(out - radius - 0.09, np.abs(up - height) - (0.05 if roof else 0.19), rounding=0.04)
    if roof:
        shape = blend(crown, np.maximum(0.86 * (out - radius - 0.03) + 0.5 * (up - height), height - up), 0.04)
    else:
        gaps = np.maximum(np.abs((angle * 7 / np.pi + 0.4) % 2 - 1) * out * np.pi / 7 - 0.075, height + 0.03 - up)
        shape = carve(crown, np.minimum(gaps, np.maximum(out - radius + 0.07, height - up)), 0.04)
    window = np.maximum(
        length(across + 0.2 * x * radius, (np.abs(up - height + 0.55) - 0.09).clip(0)) - 0.075, radius - 0.16 - deep
    )
    return blend(carve(shaft, window, 0.03), shape, 0.07)


def _walls(points: Floats) -> Floats:
    x, y, z = points
    ring = np.abs(corner(np.abs(x) - 1.45, np.abs(z) - 0.85)) - 0.16 - 0.05 * (1.2 - y)
    walls = carve(corner(ring, y - 1.25, rounding=0.03), np.maximum(np.abs(x % 0.36 - 0.18) - 0.07, 1.08 - y), 0.04)
    arch = length(x, (y - 0.55).clip(0))
    walls = blend(walls, corner(arch - 0.42, np.abs(z - 1) - 0.17, rounding=0.04), 0.03)
    walls = carve(walls, np.maximum(arch - 0.28, 0.5 - z), 0.03)
    keep = corner(np.abs(x) - 0.85, y - 1.7, np.abs(z + 0.1) - 0.55, rounding=0.05)
    keep = carve(keep, np.maximum(np.abs((x + 0.17) % 0.34 - 0.17) - 0.06, 1.55 - y), 0.04)
    mound = 0.6 * (y - 0.22 + 0.6 * corner(np.abs(x) - 1.85, np.abs(z) - 1.2, rounding=0.6).clip(0))
    return blend(np.minimum(walls, keep), mound, 0.08)


def _castle() -> list[Solid]:
    def grains(points: Floats, fineness: float, octaves: int) -> Floats:
        x, y, z = points * fineness
        return noise(x + 0.2 * z, y - 0.7 * z, octaves, fading=0.6)

    def relief(points: Floats) -> Floats:
        x, y, _ = points
        course = y / 0.19 + 0.12 * grains(points, 3, 1)
        joints = np.minimum(
            np.abs(course % 1 - 0.5) * 0.19, np.abs((x / 0.33 + 0.5 * np.round(course)) % 1 - 0.5) * 0.33
        )
        scored = ramp(joints, 0.022, 0) * ramp(grains(points, 1.7, 1), -0.4, 0.5) * ramp(y, 0.25, 0.4)
        return np.asarray((0.004 + 0.006 * ramp(y, 0.15, 0.4)) * grains(points, 7, 4) - 0.008 * scored)

    def colour(points: Floats) -> Floats:
        damp = ramp(grains(points, 1.3, 3), -0.8, 1) * ramp(points[1], 0, 0.3)
        return mix(rgb(0.7, 0.53, 0.33), rgb(0.57, 0.4, 0.22), damp) * (1 + 0.12 * grains(points, 70, 1))

    def crumbly(points: Floats, shape: partial[Floats]) -> Floats:
        distance = shape(points)
        if (near := distance < 0.06).any():
            distance[near] -= 0.013 * grains(points[:, near], 5, 3)
        return distance

    towers = [(x, 0.85, 0.38, 1.55, False) for x in (-1.45, 1.45)] + [(x, -0.8, 0.3, 1.85, True) for x in (-1.3, 1.3)]
    shapes = [(partial(_walls), (-2.35, 0, -1.7), (2.35, 1.75, 1.7))]
    for x, z, radius, height, roof in (*towers, (0, -0.1, 0.46, 2.6, False)):
        shape, reach = partial(_tower, x=x, z=z, radius=radius, height=height, roof=roof), radius + 0.25
        shapes.append((shape, (x - reach, 0, z - reach), (x + reach, height + (0.7 if roof else 0.25), z + reach)))
    return [Solid(partial(crumbly, shape=shape), lower, upper, colour, relief=relief) for shape, lower, upper in shapes]


def _toys() -> list[Solid]:
    def bucket(points: Floats) -> Floats:
        x, y, z = turned(points - column((-4.9, -0.08, -2.6)), z=5)
        out = length(x, z)
        wall = corner(np.abs(out - 0.48 - 0.14 * y) - 0.02, y - 1.3)
        ribs = length(out - 0.49 - 0.14 * y, np.abs(y - 1.17) - 0.13) - 0.04
        _, drop, forward = turned(np.array([x, y - 1.15, z]), x=38)
        return np.minimum(
            blend(wall, ribs, 0.03), length(length(x, forward) - 0.74, drop, forward.clip(None, 0)) - 0.025
        )

    def spade(points: Floats) -> Floats:
        local = turned(points - column((-3.85, 0, -2.2)), z=-13, y=-20)
        blade = block(local - column((0, 0, 1)) * 0.8 * local[0] ** 2, (0, 0.15, 0), (0.27, 0.4, 0.03), 0.03)
        grip = length(length(local[0], local[1] - 1.55) - 0.15, local[2]) - 0.045
        return blend(blend(blade, rod(local, (0, 0.3, 0.02), (0, 1.38, 0), 0.055), 0.08), grip, 0.05)

    def heap(points: Floats) -> Floats:
        return ellipsoid(points, (-3.85, -0.12, -2.15), (0.75, 0.27, 0.7)) - 0.025 * noise(
            6 * points[0], 4 * points[2], 3
        )

    def starfish(points: Floats) -> Floats:
        x, y, z = points - column((4.1, 0.03, 2.1))
        out = length(x, z)
        angle = (np.arctan2(z, x) + 0.4 * out) % (0.4 * np.pi) - 0.2 * np.pi
        return rod(np.array([out * np.cos(angle), y, out * np.sin(angle)]), (0, 0.02, 0), (0.62, 0.02, 0), 0.17, 0.04)

    def warts(points: Floats) -> Floats:
        return ramp(noise(45 * points[0], 18 * points[2] - 40 * points[1]), 0.3, 0.9)

    return [
        Solid(bucket, (-5.85, 0, -3.45), (-4.1, 1.4, -1.8), lambda _: rgb(0.8, 0.045, 0.035), gloss=0.8),
        Solid(spade, (-4.25, 0, -2.5), (-3.2, 1.8, -1.9), lambda _: rgb(0.95, 0.6, 0.02), gloss=0.7),
        Solid(heap, (-4.6, 0, -2.9), (-3.1, 0.25, -1.4), lambda _: rgb(0.68, 0.52, 0.33)),
        Solid(
            starfish,
            (3.35, 0, 1.35),
            (4.85, 0.25, 2.85),
            lambda at: mix(rgb(0.75, 0.15, 0.04), rgb(0.9, 0.55, 0.3), warts(at)),
        ),
    ]


def _book() -> Solid:
    long, thick, wide = _BOOK
    tooling = Image.new("L", (1000, 700))
    pen = ImageDraw.Draw(tooling)
    pen.rectangle((45, 45, 955, 655), outline=255, width=9)
    pen.rectangle((72, 72, 928, 628), outline=255, width=4)
    pen.text((500, 270), "TIDES", 255, ImageFont.load_default(210), "mm", stroke_width=3)
    for row in (440, 490, 540):
        pen.line([(x, row + 16 * np.sin(x / 19)) for x in range(260, 741, 4)], 255, 10, "curve")
    gilt = ndimage.gaussian_filter(np.asarray(tooling, np.float32) / 255, 1)

    def local(points: Floats) -> Floats:
        return turned(points - column((0, 3, 0)), z=4, x=14, y=-14)

    def pages(at: Floats) -> Floats:
        return block(
            at + column((0, 0, 0.5)) * (thick**2 - at[1] ** 2), (0, 0, 0), (long - 0.1, thick - 0.05, wide - 0.08), 0.01
        )

    def cover(at: Floats) -> Floats:
        x, y, z = at
        outline = length(y, 1.8 * (z + wide - 0.15).clip(None, 0)) - thick + 0.04
        return corner(0.55 * (np.abs(outline) - 0.045), np.abs(x) - long, z - wide, rounding=0.02)

    def distance(points: Floats) -> Floats:
        at = local(points)
        return np.minimum(pages(at), cover(at))

    def colour(points: Floats) -> Floats:
        x, y, z = at = local(points)
        stamped = ndimage.map_coordinates(gilt, [(z / wide + 1) * 350, (x / long + 1) * 500], order=1) * (
            y > thick - 0.03
        )
        cloth = rgb(0.26, 0.018, 0.03) * (1 + 0.14 * noise(45 * x, 45 * z) + 0.1 * noise(1.5 * x, 1.5 * z, 3))
        paper = rgb(0.88, 0.8, 0.62) * (0.9 + 0.13 * noise(55 * y, 0.4 * (x + z)))
        return np.where(pages(at) < cover(at), paper, mix(cloth, rgb(0.85, 0.56, 0.15), stamped))

    return Solid(distance, (-3.1, 1.8, -2.5), (3.1, 4.2, 2.5), colour, gloss=0.3)
