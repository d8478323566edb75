"""A flagpole above a mountain valley, and its flag."""

import numpy as np

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.examples.drawings.outdoors import mountains, sky
from pipelines.examples.drawings.paint import defocused, developed, mix, noise, ramp, rgb
from pipelines.examples.drawings.solids import blend, ellipsoid, length, rod
from pipelines.examples.drawings.tracer import Daylight, Solid, Still, View

_VIEW = View(horizon=560, ground=760)
_LIGHT = Daylight((-0.7, 0.52, 0.5), sun=(1.15, 1.02, 0.84), sky=(0.28, 0.38, 0.58), bounce=(0.14, 0.18, 0.16))
_POLE = -2.6


def pictures() -> dict[str, Pixels | Mask]:
    valley = mountains(_VIEW, sky(_VIEW, place=12.3, cover=-0.08), place=20.5, altitude=0.42, nearest=3.2, rise=1.1)
    light, alpha, _ = Still(_VIEW, _LIGHT, _pole()).layer
    return {"valley.png": developed(defocused(valley, np.full((1, 1), 0.6)) * (1 - alpha) + light), "flag.png": _flag()}


def _pole() -> list[Solid]:
    def finial(points: Floats) -> Floats:
        collar = ellipsoid(points, (_POLE, 6.72, 0), (0.13, 0.05, 0.13))
        return blend(collar, ellipsoid(points, (_POLE, 6.93, 0), (0.17, 0.17, 0.17)), 0.06)

    def shaft(points: Floats) -> Floats:
        return rod(points, (_POLE, 0, 0), (_POLE, 6.7, 0), 0.1, 0.075)

    def halyard(points: Floats) -> Floats:
        return rod(points, (_POLE + 0.17, 0, 0), (_POLE + 0.085, 4.1, 0), 0.014)

    lower, upper = (_POLE - 0.25, 0, -0.25), (_POLE + 0.25, 7.2, 0.25)
    return [
        Solid(shaft, lower, upper, lambda _: rgb(0.72, 0.72, 0.72), gloss=0.8),
        Solid(finial, (_POLE - 0.25, 6.6, -0.25), upper, lambda _: rgb(0.85, 0.5, 0.08), gloss=1),
        Solid(halyard, lower, upper, lambda at: rgb(0.7, 0.62, 0.48) * (0.85 + 0.15 * np.sin(90 * at[1]))),
    ]


def _flag() -> Pixels:
    """A sun that sets over waves, in panels sewn together."""
    y, x = np.indices((520, 840), np.float32) + 0.5 - 10
    cream, radius = rgb(0.9, 0.85, 0.72, like=x), length(x - 420, y - 325)
    colour = rgb(0.55, 0.025, 0.04, like=x)
    for row, band in ((85, (0.78, 0.06, 0.03)), (170, (0.9, 0.16, 0.025)), (255, (0.93, 0.29, 0.03))):
        colour = mix(colour, rgb(*band, like=x), ramp(y, row - 1, row + 1))
    colour = mix(mix(colour, cream, ramp(radius, 153, 151)), rgb(0.95, 0.56, 0.03, like=x), ramp(radius, 137, 135))
    swell = y - 13 * np.sin(x / 26)
    for row, dye in (
        (330, cream),
        (348, rgb(0.015, 0.2, 0.42, like=x)),
        (408, cream),
        (422, rgb(0.008, 0.045, 0.2, like=x)),
    ):
        colour = mix(colour, dye, ramp(swell, row - 1, row + 1))
    colour = mix(colour, cream, ramp(x, 27, 25))
    inside = np.minimum(np.minimum(x, 820 - x), np.minimum(y, 500 - y))
    hem = 1 - 0.1 * ramp(inside, 13, 11) - 0.22 * ramp(np.abs(inside - 11), 1.6, 0.4) * (np.sin(0.7 * (x + y)) > -0.4)
    weave = 0.035 * (noise(x / 1.6, y / 9) + noise(x / 9, y / 1.6))
    creases = 0.06 * noise((x + 0.5 * y) / 55, y / 260, 3)
    return developed(colour * hem * (1 + weave + creases), (inside + 0.5).clip(0, 1))
