"""An object's own colour: unmixed from the background at its edge, and continued outwards."""

import cv2
import numpy as np

from pipelines.arrays import Floats
from pipelines.perception.masks import size_of

PURITY = 12
"""Coverage to this power is how far an edge pixel's colour is believed. Unmixing magnifies every error of coverage."""


def own_colour(colour: Floats, alpha: Floats) -> Floats:
    """(h, w, 3) with none of the background in it, and unchanged where coverage is 1."""
    behind = spread(colour, (alpha == 0).astype(np.float32))
    unmixed = colour + (colour - behind) * ((1 - alpha) / np.maximum(alpha, 0.25))[..., None]
    return spread(np.clip(unmixed, 0, 1), alpha**PURITY)


def spread(colour: Floats, belief: Floats) -> Floats:
    """Keeps the colour where `belief` is 1, and takes it smoothly from the nearest believed pixels where it is 0."""
    weight = belief.astype(np.float32)[..., None]
    weighted = colour.astype(np.float32) * weight
    if max(belief.shape) <= 2:
        return np.broadcast_to(weighted.sum(axis=(0, 1)) / max(float(weight.sum()), 1e-30), colour.shape).copy()
    coarse_belief = cv2.pyrDown(weight)
    coarse = cv2.pyrDown(weighted) / np.maximum(coarse_belief, 1e-30)[..., None]
    around = cv2.pyrUp(spread(coarse, np.minimum(8 * coarse_belief, 1)), dstsize=size_of(belief))
    return np.asarray(weighted + (1 - weight) * around)
