"""A table, a jelly and a ball, shaded from simple shapes under one light from the upper left."""

import numpy as np

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.colour import GAMMA

_LIGHT = np.array([-0.45, -0.65, 0.61])  # x right, y down, z towards the viewer
_HALFWAY = (_LIGHT + np.array([0, 0, 1])) / np.linalg.norm(_LIGHT + np.array([0, 0, 1]))


def pictures() -> dict[str, Pixels | Mask]:
    return {"table.png": _table(), "ball.png": _beach_ball(), "jelly.png": _jelly()}


def _table() -> Pixels:
    """1280x720: a checked tablecloth in front of a plain wall, with the horizon at row 250."""
    y, x = np.mgrid[0:720, 0:1280] + 0.5
    edge, horizon = 470, 250
    glow = np.exp(-(((x - 430) / 800) ** 2) - ((y - 170) / 520) ** 2)
    wall = _tint(0.55 + 0.5 * glow - 0.18 * np.exp(-np.abs(y - edge) / 40), (0.42, 0.62, 0.66))

    distance = 1 / np.maximum(y - horizon, 1)
    across = _stripes((x - 640) * distance * 3.6 + 0.25, blur=distance * 3.6 * (1 + np.abs(x - 640) * distance))
    along = _stripes(distance * 4200, blur=distance**2 * 4200)
    dye = ((across + along) / 2)[..., None]
    cloth = (1 - dye) * np.array([0.86, 0.83, 0.76]) + dye * np.array([0.78, 0.56, 0.25])
    cloth *= (0.72 + 0.3 * np.exp(-(((x - 560) / 700) ** 2) - ((y - 640) / 260) ** 2))[..., None]

    grain = np.random.default_rng(0).normal(1, 0.008, (720, 1280, 1))  # It keeps the gradients from banding.
    return _to_pixels(np.where((y > edge)[..., None], cloth, wall) * grain)


def _beach_ball() -> Pixels:
    """400x400, with alpha."""
    y, x = (np.mgrid[0:400, 0:400] + 0.5 - 200) / 192
    radius = np.hypot(x, y)
    normal = np.dstack([x, y, np.sqrt(np.clip(1 - radius**2, 0, 1))])
    pole, east = np.array([0.36, -0.48, 0.8]), np.array([0.8, 0.6, 0])
    longitude = np.arctan2(normal @ np.cross(pole, east), normal @ east) / (2 * np.pi) % 1 * 6
    white = np.array([0.88, 0.88, 0.85])
    panels = np.array([(0.03, 0.2, 0.75), (0.95, 0.6, 0.02), (0.02, 0.45, 0.25)])[(longitude // 2).astype(int) % 3]
    painted = _stripes(longitude / 2 - 0.25, blur=0.004) * np.clip((0.975 - normal @ pole) * 600, 0, 1)
    colour = white + painted[..., None] * (panels - white)
    return _to_pixels(_shade(colour, normal, gloss=60), alpha=(1 - radius) * 192 + 0.5)


def _jelly() -> Pixels:
    """640x480, with alpha: a fluted pudding in two tiers."""
    y, x = np.mgrid[0:480, 0:640] + 0.5
    x -= 320

    def tier(*, top: float, bottom: float, top_radius: float, bottom_radius: float) -> Floats:
        """Pixels by which the tier's surface stands out towards the viewer; negative outside it."""
        shoulder = 1 - np.sqrt(1 - np.clip(1 - (y - top) / 70, 0, 1) ** 2)
        heel = 1 - np.sqrt(1 - np.clip(1 - (bottom - y) / 22, 0, 1) ** 2)
        radius = np.interp(y, [top, bottom], [top_radius, bottom_radius]) - 70 * shoulder - 22 * heel
        flutes = np.sqrt(0.02 + np.cos(4.5 * np.arcsin(np.clip(x / radius, -1, 1))) ** 2)
        room = np.where((y > top) & (y < bottom), radius**2 - x**2, -1e4)
        return np.asarray(np.sign(room) * np.sqrt(np.abs(room)) * (0.88 + 0.12 * flutes))

    depth = np.maximum(
        tier(top=10, bottom=260, top_radius=175, bottom_radius=215),
        tier(top=200, bottom=470, top_radius=265, bottom_radius=305),
    )
    slope_y, slope_x = np.gradient(np.maximum(depth, 0))
    normal = np.dstack([-slope_x, -slope_y, np.ones_like(depth)])
    normal /= np.linalg.norm(normal, axis=2, keepdims=True)
    # Light that passes through the jelly comes out on the side away from the lamp.
    through = _tint(np.clip(0.55 - normal @ (_LIGHT * [1, 1, 0]), 0, 1.2) ** 2, (0.42, 0.035, 0.012))
    colour = _shade(np.array([0.5, 0.008, 0.025]), normal, gloss=70) + through
    return _to_pixels(colour, alpha=depth * np.abs(depth) / 500 + 0.5)


def _stripes(phase: Floats, *, blur: Floats | float) -> Floats:
    """A square wave from 0 to 1 with period 1. `blur` is one pixel's share of the period."""
    return np.clip((np.abs(phase % 1 - 0.5) - 0.25) / blur + 0.5, 0, 1)


def _tint(brightness: Floats, colour: tuple[float, float, float]) -> Floats:
    return brightness[..., None] * np.array(colour)


def _shade(colour: Floats, normal: Floats, *, gloss: float) -> Floats:
    diffuse = 0.3 + 0.8 * np.clip(normal @ _LIGHT, 0, 1) + 0.12 * np.clip(normal[..., 1], 0, 1)
    highlight = 0.7 * np.clip(normal @ _HALFWAY, 0, 1) ** gloss
    return np.asarray(colour * diffuse[..., None] + highlight[..., None])


def _to_pixels(light: Floats, *, alpha: Floats | None = None) -> Pixels:
    channels = np.clip(light, 0, 1) ** (1 / GAMMA)
    if alpha is not None:
        channels = np.dstack([channels, np.clip(alpha, 0, 1)])
    return np.rint(channels * 255).astype(np.uint8)
