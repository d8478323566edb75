"""A smooth first guess at what lies in a hole, with the edges that reach it drawn straight across."""

import cv2
import numpy as np

from pipelines.arrays import Floats, Mask
from pipelines.perception.background import fill_kernels as kernels
from pipelines.perception.masked import blurred, doubled, grey_of, halved, halved_mask, spread
from pipelines.perception.masks import distance_to, grown
from pipelines.taichi_runtime import start

_TEXTURE_WEIGHT = 2.0
_MOST_PIXELS = 12_000
"""A larger hole is bridged at a smaller scale, where grain no longer hides the edges."""
_LEVEL_BIAS = 8.0
_NEIGHBOURS = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], np.float32) / 4


def features(colour: Floats, known: Mask) -> Floats:
    """(h, w, 5): colour, and the strength of fine and coarse detail, which tells grain from smoothness at any scale.

    Such texture features follow Newson et al. 2017. The square root lets faint grain count too.
    """
    grey = np.rint(255 * spread(grey_of(colour)[..., None], known)).astype(np.uint8)
    # Medians keep edges and ramps, so these do not count as detail.
    soft, softer = cv2.medianBlur(grey, 5), cv2.medianBlur(grey, 17)
    detail = np.dstack([cv2.absdiff(grey, soft), cv2.absdiff(soft, softer)]).astype(np.float32) / 255
    inland = ~grown(~known, 6)
    strength = spread(blurred(detail, inland, 4.0), inland)
    return np.dstack([colour, _TEXTURE_WEIGHT * np.sqrt(strength)])


def guide(image: Floats, known: Mask, hole: Mask, edges: Floats, levelness: float) -> Floats:
    """The features `image` with the hole bridged from the known pixels, by lines that do not cross the `edges`.

    `levelness` is 1 for a level camera, in whose pictures things tend to run along rows, and 0 overhead.
    """
    if np.count_nonzero(hole) > _MOST_PIXELS:
        small, share = halved(image, known)
        bridged = doubled(guide(small, share > 0.5, halved_mask(hole), (edges - 0.5) / 2, levelness), hole.shape)
    else:
        start()
        bridged = spread(image, known).copy()
        # Lines fan out from any odd speck that they can end on; opening and the median keep such streaks out.
        solid = cv2.morphologyEx(known.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8), borderValue=0) > 0
        wanted = grown(hole, 3) & ~known
        fences = np.concatenate([np.zeros((1, 2, 2), np.float32), edges])  # Taichi takes no empty array.
        # The median would take out any finer detail, so only the pixels of a chequerboard are traced.
        traced = wanted.copy()
        traced[::2, ::2] = traced[1::2, 1::2] = False
        kernels.bridge(image, distance_to(solid), traced.view(np.uint8), fences, _LEVEL_BIAS * levelness, bridged)
        cv2.copyTo(cv2.filter2D(bridged, -1, _NEIGHBOURS), (wanted & ~traced).view(np.uint8), bridged)
        bridged = np.dstack([cv2.medianBlur(bridged[..., channel], 5) for channel in range(kernels.CHANNELS)])
    return np.asarray(cv2.copyTo(image, known.view(np.uint8), bridged), np.float32)
