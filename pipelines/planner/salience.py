"""What stands out in a picture, judged from colours and outlines alone."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.perception.masks import resized, size_of
from pipelines.window import Window

_CELLS = 64
_CLEARLY_OTHER = 18  # in OpenCV's 8-bit Lab, with lightness at a third
_SURFACE_BORDER = 0.14  # of the picture's border
_SURFACE_WIDTH = 0.3  # of the picture's, for what runs off its side


def oddness(picture: Pixels, size: tuple[int, int]) -> Floats:
    """From 0 to 1 at this size: how far each place's colour is from any that is common near the picture's border."""
    colours = cv2.cvtColor(resized(picture, (_CELLS, _CELLS)), cv2.COLOR_RGB2LAB) * np.array([1 / 3, 1, 1])
    rim = np.ones((_CELLS, _CELLS), np.bool_)
    rim[4:-4, 4:-4] = False
    apart = KDTree(colours[rim]).query(colours, k=[10])[0][..., 0]
    return np.tanh(resized(apart.astype(np.float32), size).clip(0) / _CLEARLY_OTHER)


def salience(mask: Mask, odd: Floats) -> float:
    """From 0 to 1: more for what is large, central, wholly in the picture and odd."""
    bounds = Window.around(mask)
    off_centre = np.linalg.norm((bounds.box[:2] + bounds.box[2:]) / 2 / size_of(mask) - (0.5, 0.55))
    share = (mask.mean() * np.prod(bounds.size) / mask.size) ** 0.5
    return float(
        (1 - _border(mask)) ** 12
        * min(share / 0.25, 1) ** 0.35
        * np.exp(-((off_centre / 0.5) ** 2))
        * (0.35 + 0.65 * odd[mask].mean() ** 0.7)
    )


def is_surface(mask: Mask) -> bool:
    """Whether it runs off the picture as a floor does, or as a band of sea or hills."""
    bounds, width = Window.around(mask), mask.shape[1]
    at_side = min(bounds.left, width - bounds.right) < 0.015 * width
    band = at_side and bounds.size[0] > _SURFACE_WIDTH * width and _border(mask) > 0.025
    return band or _border(mask) > _SURFACE_BORDER


def _border(mask: Mask) -> float:
    """The share of the picture's border that it covers."""
    inset = min(mask.shape) // 60
    return float(np.concatenate([mask[inset], mask[-1 - inset], mask[:, inset], mask[:, -1 - inset]]).mean())
