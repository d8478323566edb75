"""Colour, noise and focus. Light is linear, with its channel first: (3, ...)."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

from pipelines.arrays import Floats, Pixels
from pipelines.colour import GAMMA

_TILE, _FINENESS = 128, 8  # cells of the noise before it repeats, and samples in a cell
_ROW = 4096  # OpenCV remaps no longer rows than 32767
_SHOULDER = 0.75


def rgb(red: float, green: float, blue: float, *, like: Floats | None = None) -> Floats:
    """A colour that broadcasts against a list of values, or against values `like` these."""
    return np.array([red, green, blue], np.float32).reshape(3, *[1] * (1 if like is None else like.ndim))


def mix(first: Floats | float, second: Floats | float, share: Floats | float) -> Floats:
    return np.asarray(first + (second - first) * share, np.float32)


def ramp(values: Floats, start: Floats | float, end: Floats | float) -> Floats:
    """Smoothly from 0 at `start` to 1 at `end`, which may be the smaller."""
    share = np.clip((values - start) / (end - start), 0, 1)
    return np.asarray(share * share * (3 - 2 * share), np.float32)


def gradient(values: Floats, stops: dict[float, tuple[float, float, float]]) -> Floats:
    return np.array(
        [np.interp(values, list(stops), column) for column in zip(*stops.values(), strict=True)], np.float32
    )


def unit(vectors: ArrayLike) -> Floats:
    values = np.asarray(vectors, np.float32)
    return np.asarray(values / (np.sqrt((values * values).sum(0)) + 1e-12))


@cache
def _lattice() -> Floats:
    cells = np.pad(np.random.default_rng(7).uniform(-1, 1, (_TILE, _TILE)).astype(np.float32), 2, "wrap")
    smooth = cv2.resize(cells, None, fx=_FINENESS, fy=_FINENESS, interpolation=cv2.INTER_CUBIC)
    return np.ascontiguousarray(smooth[2 * _FINENESS : -2 * _FINENESS, 2 * _FINENESS : -2 * _FINENESS], np.float32)


def noise(x: Floats, y: Floats, octaves: int = 1, *, fading: float = 0.5, ridged: bool = False) -> Floats:
    """About -1 to 1, with features one unit wide. Each further octave is twice as fine and `fading` times as strong."""
    shape = np.broadcast_shapes(x.shape, y.shape)
    size = int(np.prod(shape))
    u, v = (
        np.resize(np.broadcast_to(a, shape), (size // _ROW + 1, _ROW)).astype(np.float32) * _FINENESS for a in (x, y)
    )
    total, strength = np.zeros_like(u), np.ones_like(u)
    for _ in range(octaves):
        period = _TILE * _FINENESS
        at = [a - period * np.floor(a / period) for a in (u, v)]
        layer = np.asarray(cv2.remap(_lattice(), at[0], at[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP))
        if ridged:  # Crests are rough and valleys smooth.
            layer = (1 - np.abs(layer)) ** 2
        total += strength * layer
        strength *= fading * (0.65 + 0.6 * layer) if ridged else fading
        u, v = 1.62 * u - 1.21 * v + 171, 1.21 * u + 1.62 * v + 59
    return total.ravel()[:size].reshape(shape)


def blurred(light: Floats, sigma: float) -> Floats:
    return np.array([cv2.GaussianBlur(channel, (0, 0), sigma) for channel in light], np.float32)


def defocused(light: Floats, sigmas: Floats) -> Floats:
    """A (3, h, w) picture, blurred by (h, 1) or (h, w) pixels."""
    most = float(sigmas.max())
    half = mix(light, blurred(light, most / 2), np.clip(2 * sigmas / most, 0, 1))
    return mix(half, blurred(light, most), np.clip(2 * sigmas / most - 1, 0, 1))


def developed(light: Floats, alpha: Floats | None = None) -> Pixels:
    """(3, h, w) light as a picture, with highlights rolled off and a little grain that keeps gradients from banding."""
    over = np.maximum(light - _SHOULDER, 0) / (1 - _SHOULDER)
    toned = (np.clip(light, 0, _SHOULDER) + (1 - _SHOULDER) * np.tanh(over)) ** np.float32(1 / GAMMA)
    toned += 0.003 * np.random.default_rng(0).standard_normal(light.shape[1:], np.float32)
    channels = toned if alpha is None else np.concatenate([toned * (alpha > 0), alpha[None]])
    return np.ascontiguousarray(np.rint(channels.clip(0, 1) * 255).astype(np.uint8).transpose(1, 2, 0))
