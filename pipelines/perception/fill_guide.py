"""A smooth first guess at what lies in a hole, with the edges that reach it drawn straight across."""

import cv2
import numpy as np

from pipelines.arrays import Floats, Mask
from pipelines.perception import fill_kernels as kernels
from pipelines.perception.masked import blurred, distance_to, doubled, halved, spread
from pipelines.taichi_runtime import start

_TEXTURE_WEIGHT = 1.5
_MOST_PIXELS = 12_000
"""A larger hole is bridged at a smaller scale, where grain no longer hides the edges."""
_LEVEL_BIAS = 8.0


def features(colour: Floats, known: Mask) -> Floats:
    """(h, w, 5): colour, and the local mean of |∂x| and |∂y|, which tells grain from smoothness at every scale.

    These are the texture features of Newson et al. 2017, compressed so that faint grain counts too.
    """
    grey = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)
    slopes = np.abs(np.dstack([cv2.Sobel(grey, cv2.CV_32F, dx, 1 - dx, ksize=1) for dx in (1, 0)]))
    clean = cv2.erode(known.view(np.uint8), None).view(bool)
    return np.dstack([colour, _TEXTURE_WEIGHT * np.sqrt(blurred(slopes, clean, 3.0))]).astype(np.float32)


def guide(image: Floats, known: Mask, hole: Mask, levelness: float) -> Floats:
    """The features `image` with the hole bridged from the known pixels.

    `levelness` is 1 for a level camera, in whose pictures things tend to run along rows, and 0 overhead.
    """
    if np.count_nonzero(hole) > _MOST_PIXELS:
        small, share = halved(image, known)
        bridged = doubled(guide(small, share > 0.5, halved(image[..., :1], hole)[1] > 0, levelness), hole.shape)
    else:
        start()
        bridged = spread(image, known).copy()
        wanted = cv2.dilate(hole.view(np.uint8), None) & ~known
        kernels.bridge(image, distance_to(known), wanted, _LEVEL_BIAS * levelness, bridged)
    return np.where(known[..., None], image, bridged)
