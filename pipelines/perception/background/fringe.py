"""What a cut-out leaves behind of its object: the glow along its edge and thin tips that the mask missed."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy import ndimage

from pipelines.arrays import Mask, Pixels
from pipelines.perception.background.plate import Hole
from pipelines.perception.masked import blurred, spread
from pipelines.perception.masks import closed, distance_to, grown
from pipelines.perception.region import Region

_TIP_REACH = 6
"""In margins."""
_LEAST_CONTRAST = 14
"""In 8-bit levels."""


def _with_fringe(photo: Pixels, region: Region, visible: Mask) -> Region:
    """The region, a margin, and attached specks that stand out from the `visible` background around them."""
    margin = 1.5 + 0.012 * region.size
    reach = _TIP_REACH * margin
    around = region.window.grown(2 * reach, within=photo)
    window, distance = around.index, distance_to(region.over(around))
    outside = visible[window] & (distance > margin)

    background = spread(photo[window].astype(np.float32), outside).astype(np.uint8)
    plain = cv2.medianBlur(background, min(2 * int(2 * margin) + 1, 99))
    contrast = np.maximum.reduce(cv2.split(cv2.absdiff(photo[window], plain)), dtype=np.float32)[..., None]
    grain = blurred(contrast, outside, reach / 2)
    odd = (contrast > _LEAST_CONTRAST + 4 * grain)[..., 0] & visible[window] & (distance < reach)
    tips = odd & ndimage.binary_propagation(distance <= margin, mask=grown(odd, margin / 2))

    widened = (distance <= margin) | grown(tips & outside, margin)
    # Slivers of background between parts of the object are mostly its glow, and would mislead the fill.
    return Region.of(widened | closed(widened, 2 * margin), around.left, around.top)


def bodies_of(photo: Pixels, holes: Sequence[Hole], avoid: Mask) -> tuple[dict[int, Region], Mask, Mask]:
    """By its number, each hole with its fringe. Then all that these cover, and what is neither a hole nor avoided."""
    visible, covered = ~avoid, np.zeros_like(avoid)
    for hole in holes:
        hole.region.mark(visible, False)
    bodies = {index: _with_fringe(photo, hole.region, visible) for index, hole in enumerate(holes) if hole.region}
    for body in bodies.values():
        body.mark(covered)
    return bodies, covered, visible
