"""What a cut-out leaves behind of its object: the glow along its edge and thin tips that the mask missed."""

import cv2
import numpy as np
from scipy import ndimage

from pipelines.arrays import Mask, Pixels
from pipelines.perception.masked import blurred, spread
from pipelines.perception.masks import closed, distance_to, grown
from pipelines.window import Window

_TIP_REACH = 6
"""In margins."""
_LEAST_CONTRAST = 14
"""In 8-bit levels."""


def with_fringe(photo: Pixels, mask: Mask, visible: Mask) -> Mask:
    """The mask, a margin, and attached specks that stand out from the `visible` background around them."""
    margin = 1.5 + 0.012 * np.sqrt(np.count_nonzero(mask))
    reach = _TIP_REACH * margin
    window = Window.around(mask).grown(2 * reach, within=mask).index
    distance = distance_to(mask[window])
    outside = visible[window] & (distance > margin)

    background = spread(photo[window].astype(np.float32), outside).astype(np.uint8)
    plain = cv2.medianBlur(background, min(2 * int(2 * margin) + 1, 99))
    contrast = np.asarray(cv2.absdiff(photo[window], plain)).max(2, keepdims=True).astype(np.float32)
    grain = blurred(contrast, outside, reach / 2)
    odd = (contrast > _LEAST_CONTRAST + 4 * grain)[..., 0] & visible[window] & (distance < reach)
    tips = odd & ndimage.binary_propagation(distance <= margin, mask=grown(odd, margin / 2))

    whole = np.zeros_like(mask)
    widened = (distance <= margin) | grown(tips & outside, margin)
    # Slivers of background between parts of the object are mostly its glow, and would mislead the fill.
    whole[window] = widened | closed(widened, 2 * margin)
    return whole
