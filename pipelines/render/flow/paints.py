"""A cut-out's colours without the light that it was photographed in, for stuff that will lie in another."""

import cv2
import numpy as np
from scipy import ndimage

from pipelines.arrays import Floats
from pipelines.perception.lifting.placing import Figure

_UNSHADING = 0.85
_SKIN_DEPTH = 0.06  # of its width: markings go this deep, and below that it has its neighbourhood's colour


def texture_of(figure: Figure) -> Floats:
    """(h, w, 4): its colour, and the gain that evens out its shading."""
    cutout = figure.cutout
    brightness = cutout.colour.max(2)
    lit = np.percentile(brightness[cutout.alpha > 0.5 * cutout.alpha.max()], 75)
    broad = _blurred(brightness[..., None], cutout.alpha, 0.25 * figure.relief.silhouette.widest)
    gain = np.clip(((lit + 0.05) / (broad + 0.05)) ** _UNSHADING, 0.85, 1.6)
    return np.dstack([cutout.colour, gain]).astype(np.float32)


def colours_at(figure: Figure, texture: Floats, points: Floats) -> Floats:
    """(n, 3) unshaded sRGB at rest points within it."""
    relief, cutout = figure.relief, figure.cutout
    paint = np.minimum(texture[..., :3] * texture[..., 3:], 1)
    layers = np.dstack([paint, _blurred(paint, cutout.alpha, 0.2 * relief.silhouette.widest)])
    where = (relief.camera.project(points)[0] - (cutout.left + 0.5, cutout.top + 0.5)).T[::-1]
    found = np.stack(
        [ndimage.map_coordinates(layer, where, order=1, mode="nearest") for layer in layers.transpose(2, 0, 1)], 1
    )
    depth = -relief.sample(points)[0] / (2 * _SKIN_DEPTH * relief.silhouette.widest * relief.metres_per_pixel)
    return np.asarray(found[:, :3] + depth.clip(0, 1)[:, None] * (found[:, 3:] - found[:, :3]))


def _blurred(values: Floats, alpha: Floats, sigma: float) -> Floats:
    side = (2 * round(sigma) + 1,) * 2
    weighted = (np.dstack([values, np.ones_like(alpha)]) * (alpha[..., None] + 1e-3)).astype(np.float32)
    for _ in range(3):
        weighted = cv2.blur(weighted, side)
    return np.asarray(weighted[..., :-1] / weighted[..., -1:])
