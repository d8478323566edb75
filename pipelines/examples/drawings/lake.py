"""A mountain lake, and a toy duck to float on it."""

import cv2
import numpy as np

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.examples.drawings.outdoors import mountains, sky
from pipelines.examples.drawings.paint import blurred, defocused, developed, mix, noise, ramp, rgb
from pipelines.examples.drawings.solids import blend, carve, column, ellipsoid, rod, turned
from pipelines.examples.drawings.tracer import DISTANCE, FOCAL, Daylight, Solid, Still, View

_VIEW = View(horizon=250, ground=590)
_LIGHT = Daylight(
    (-0.6, 0.62, 0.55), sun=(0.85, 0.78, 0.66), sky=(0.4, 0.46, 0.58), bounce=(0.3, 0.33, 0.32), softness=0.25
)


def pictures() -> dict[str, Pixels | Mask]:
    return {"lake.png": developed(_lake()), "duck.png": Still(View(130, 500, (600, 520)), _LIGHT, _duck()).cut_out()}


def _lake() -> Floats:
    # The near water mirrors more sky than the picture shows.
    shore, above = int(_VIEW.horizon), 320
    tall = View(shore + above, _VIEW.ground + above, (_VIEW.size[0], shore + above))
    land = mountains(tall, sky(tall, place=55.2, cover=-0.1, tall=480), place=47.3, altitude=0, nearest=6, rise=0.8)
    land = defocused(land, np.full((1, 1), 0.8))
    columns, rows = pixels = _VIEW.grid[:, shore:]
    x, z = _VIEW.on_ground(pixels)

    def waves(x: Floats, z: Floats) -> Floats:
        return noise(0.5 * x + 0.08 * z, 0.62 * z, 3, fading=0.33)

    # Far ripples are smaller than a pixel, and only smear what they mirror.
    resolved = ramp(DISTANCE - z, 190, 25)
    height, streaks = waves(x, z), noise(columns / 70, rows / 1.3, 2)
    tilt = 0.016 * resolved * (waves(x, z - 0.1) - height) / 0.1 + 0.0016 * (1 - resolved) * streaks
    sideways = 9 * resolved * (waves(x + 0.1, z) - height) / 0.1
    source = np.minimum(above + 2 * shore - rows - 2 * FOCAL * tilt, above + shore - 1).clip(0)
    mirrored = np.array(
        [
            cv2.remap(c, columns + sideways, source, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
            for c in blurred(land, 2)
        ]
    )
    fresnel = 0.03 + 0.85 * (1 - ((rows - shore) / FOCAL + 2.5 * tilt).clip(0, 1)) ** 6
    water = mix(rgb(0.006, 0.1, 0.12, like=x), mirrored * rgb(0.72, 0.88, 0.92, like=x), fresnel)
    water += 0.16 * ramp(rows - shore + 3 * streaks, 9, 0) * rgb(0.7, 0.85, 1, like=x)
    return np.concatenate([land[:, above:], blurred(water, 0.7)], axis=1)


def _duck() -> list[Solid]:
    def local(points: Floats) -> Floats:
        """It looks along x, and its two sides are alike."""
        at = turned(points, y=-24)
        at[2] = np.abs(at[2])
        return at

    def body(points: Floats) -> Floats:
        at = local(points)
        hull = blend(
            ellipsoid(at, (0, 1.1, 0), (2.2, 1.3, 1.65)), rod(at, (-1.2, 1.4, 0), (-2.35, 2.35, 0), 0.8, 0.2), 0.5
        )
        wing = ellipsoid(turned(at - column((-0.3, 1.4, 1.28)), z=-16), (0, 0, 0), (1.2, 0.62, 0.48))
        whole = blend(blend(hull, wing, 0.1), ellipsoid(at, (0.85, 3.05, 0), (1.15, 1.12, 1.08)), 0.35)
        return carve(whole, at[1] - 0.15, 0.25)

    def beak(points: Floats) -> Floats:
        at = local(points)
        at[1] -= 0.22 * (at[0] - 1.9) ** 2 + 0.22 * at[2] ** 2
        return blend(
            ellipsoid(at, (1.95, 2.84, 0), (0.72, 0.2, 0.6)), ellipsoid(at, (1.85, 2.6, 0), (0.6, 0.16, 0.5)), 0.04
        )

    def eyes(points: Floats) -> Floats:
        return ellipsoid(local(points), (1.46, 3.38, 0.72), (0.17, 0.22, 0.17))

    return [
        Solid(
            body,
            (-2.6, 0, -1.9),
            (2.3, 4.3, 1.9),
            lambda _: rgb(0.95, 0.62, 0.015),
            0.7,
            glow=lambda _: rgb(0.12, 0.04, 0),
        ),
        Solid(
            beak, (0.9, 2.3, 0), (2.7, 3.4, 1.6), lambda _: rgb(0.95, 0.17, 0.01), 0.7, glow=lambda _: rgb(0.1, 0.01, 0)
        ),
        Solid(eyes, (0.7, 3.1, -0.4), (2, 3.7, 1.6), lambda _: rgb(0.006, 0.006, 0.01), 1),
    ]
