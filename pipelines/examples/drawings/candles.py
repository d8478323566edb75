"""Candles on a wooden table at night. The large one is unlit, and too near the flame of its neighbour."""

import cv2
import numpy as np

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.examples.drawings.paint import blurred, defocused, developed, mix, noise, ramp, rgb
from pipelines.examples.drawings.solids import Triple, blend, carve, column, corner, ellipsoid, length, rod
from pipelines.examples.drawings.tracer import DISTANCE, FOCAL, Daylight, Solid, Still, View

_VIEW = View(horizon=90, ground=585)
_LIGHT = Daylight(
    (0.72, 0.6, 0.42), sun=(1.15, 0.8, 0.48), sky=(0.17, 0.15, 0.18), bounce=(0.2, 0.1, 0.05), softness=0.2
)
_BURNING = ((1.75, -1.3, 0.55, 2.5), (3.35, -2.6, 0.66, 1.45), (-4.1, -4.2, 0.6, 1.2))  # x, z, radius and height
_TABLE_ENDS = 400  # row


def pictures() -> dict[str, Pixels | Mask]:
    lit = [solid for place in _BURNING for solid in _candle(*place, wax=(0.8, 0.68, 0.48), burning=True)]
    empty = Still(_VIEW, _LIGHT, lit).over(_room()) + _flames()
    pillar = Still(_VIEW, _LIGHT, _candle(-0.45, 0, 1.05, 3.5, wax=(0.52, 0.022, 0.025), burning=False))
    return {
        "candles.png": developed(pillar.over(empty)),
        "empty_table.png": developed(empty),
        "candle_mask.png": pillar.layer[1] > 0.5,
    }


def _room() -> Floats:
    columns, rows = _VIEW.grid
    warmth = np.exp(-(((columns - 800) / 520) ** 2) - ((rows - 300) / 300) ** 2)
    wall = rgb(0.006, 0.011, 0.018, like=rows) + rgb(0.05, 0.024, 0.01, like=rows) * warmth
    chance = np.random.default_rng(5)
    for sag, top in ((130, 40), (90, 215)):
        for x in np.arange(-20, 1320, 78) + chance.uniform(-24, 24, 18):
            y, size = top + sag * np.sin(np.pi * (x + top) / 1500) + chance.uniform(-30, 30), chance.uniform(20, 36)
            near = np.s_[max(int(y) - 40, 0) : int(y) + 40, max(int(x) - 40, 0) : max(int(x) + 40, 0)]
            radius = length(columns[near] - x, rows[near] - y) / size
            tint = (
                rgb(1, *np.array([0.45, 0.11]) * chance.uniform(0.8, 1.25), like=rows)
                * chance.uniform(40, 330)
                / size**2
            )
            wall[:, *near] += tint * ramp(radius, 1.04, 0.92) * (0.85 + 0.2 * radius**3)

    x, z = _VIEW.on_ground(np.array([columns, rows.clip(_TABLE_ENDS - 20)]))
    across, along = (z + 0.12 * x) / 2.3 + 0.18, x - 0.12 * z
    plank = np.floor(across)
    rings = 7 * across + 2.2 * noise(0.16 * along + 7 * plank, 1.5 * across, 2)
    fibres = noise(0.5 * along + 3 * plank, 9 * rings, 3, fading=0.7) + 0.5 * noise(9 * along, 90 * across)
    shade = ramp(0.5 * np.sin(6.3 * rings) + 0.7 * fibres + 0.5 * np.sin(5 * plank), -1.6, 1.4)
    wood = mix(rgb(0.11, 0.045, 0.018, like=x), rgb(0.34, 0.17, 0.07, like=x), shade)
    wood *= 1 - 0.85 * ramp(np.abs(across - plank - 0.5), 0.478, 0.495)
    wood *= rgb(0.12, 0.12, 0.15, like=x) + rgb(1.25, 0.98, 0.68, like=x) * np.exp(
        -(((x - 1) / 5.2) ** 2) - (z / 7) ** 2
    )
    for at, deep, _, _ in _BURNING:  # The varnish draws each flame out towards the viewer.
        column_of, row_of = _pixel((at, 0, deep))
        sheen = np.exp(-(((columns - column_of) / 60) ** 2) - ((rows - row_of - 110) / 90) ** 2)
        wood += rgb(0.12, 0.06, 0.018, like=x) * sheen * (1 + 0.4 * fibres)
    return defocused(mix(wall, wood, ramp(rows, _TABLE_ENDS - 6, _TABLE_ENDS + 6)), 3.5 * ramp(rows[:, :1], 560, 370))


def _pixel(point: Triple) -> tuple[float, float]:
    scale = FOCAL / (DISTANCE - point[2])
    return _VIEW.size[0] / 2 + point[0] * scale, _VIEW.horizon + (float(_VIEW.eye[1, 0]) - point[1]) * scale


def _flames() -> Floats:
    light = np.zeros((3, *_VIEW.size[::-1]), np.float32)
    for x, z, _, height in _BURNING:
        foot, row = _pixel((x, height + 0.04, z))
        near = np.s_[int(row) - 90 : int(row) + 5, int(foot) - 40 : int(foot) + 40]
        up = ((row - _VIEW.grid[1][near]) / 82).clip(0, 1)
        width = 26 * np.sqrt(up) * (1 - up) ** 0.85 * 1.3
        inside = width - np.abs(_VIEW.grid[0][near] - foot + 7 * up**2)
        body = ramp(inside, 0, 3.5) * mix(
            rgb(0.1, 0.13, 0.45, like=up), rgb(2.4, 0.85, 0.12, like=up), ramp(up, 0.03, 0.26)
        )
        light[:, *near] += body + rgb(2, 1.9, 1.1, like=up) * ramp(inside, 1.5, 9) * ramp(up, 0.14, 0.36)
    small = blurred(np.array([cv2.resize(channel, (160, 90), interpolation=cv2.INTER_AREA) for channel in light]), 6)
    halo = np.array([cv2.resize(channel, _VIEW.size) for channel in small])
    return np.asarray(light + rgb(1, 0.6, 0.3, like=light[0]) * (0.14 * blurred(light, 7) + 0.7 * halo), np.float32)


def _candle(x: float, z: float, radius: float, height: float, *, wax: Triple, burning: bool) -> list[Solid]:
    foot = column((x, 0, z))

    def body(points: Floats) -> Floats:
        across, up, deep = local = points - foot
        out, angle = length(across, deep), np.arctan2(across, deep)
        rim = height + 0.04 * radius * (np.sin(3 * angle + x) + 0.6 * np.sin(5 * angle + 1))
        shape = corner(out - radius, up - rim, -up, rounding=0.07)
        shape = carve(
            shape, ellipsoid(local, (0, height + 0.1, 0), (0.9 * radius, 0.1 + 0.17 * radius, 0.9 * radius)), 0.08
        )
        for turn, run in ((-0.75, 0.2), (0.2, 0.42), (0.48, 0.17), (1.05, 0.3)):
            east, south = (radius - 0.02) * np.sin(turn + 0.1 * x), (radius - 0.02) * np.cos(turn + 0.1 * x)
            drip = rod(
                local, (east, height - 0.15, south), (east, height * (1 - run), south), 0.04, 0.04 + 0.05 * radius
            )
            shape = blend(shape, drip, 0.07)
        return shape

    def glow(points: Floats) -> Floats:
        """Light that the wax lets through: its own flame's, or its neighbour's."""
        across, up, _ = points - foot
        if burning:
            return np.asarray(rgb(0.95, 0.4, 0.07) * np.exp((up - height) / 0.55) + rgb(0.07, 0.03, 0.008))
        return np.asarray(
            rgb(0.4, 0.035, 0.006) * np.exp((across - radius) / 0.8 + (up - height) / 1.8) + rgb(0.025, 0, 0)
        )

    def mottle(points: Floats) -> Floats:
        return noise(5 * points[0], 3.5 * points[1], 4, fading=0.65)

    def wick(points: Floats) -> Floats:
        return rod(points - foot, (0, height - 0.25, 0), (0.03, height + 0.2, 0), 0.025)

    reach = radius + 0.15
    lower, upper = (x - reach, 0, z - reach), (x + reach, height + 0.12, z + reach)
    return [
        Solid(
            body,
            lower,
            upper,
            lambda at: column(wax) * (1 + 0.05 * mottle(at)),
            0.4,
            lambda at: 0.0015 * mottle(at),
            glow,
        ),
        Solid(
            wick, (x - 0.1, height - 0.3, z - 0.1), (x + 0.1, height + 0.3, z + 0.1), lambda _: rgb(0.03, 0.02, 0.015)
        ),
    ]
