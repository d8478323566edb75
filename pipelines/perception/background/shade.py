"""The shadows that a clean plate has lost, kept so that they can be put back."""

import cv2
import numpy as np
from scipy import ndimage

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.colour import GAMMA
from pipelines.perception.masked import blurred
from pipelines.perception.masks import distance_to
from pipelines.window import Window


def shade_of(photo: Pixels, plate: Pixels, shaded: Mask, visible: Mask) -> Pixels:
    """What the plate must be multiplied by, out of 255, to have the shadows again. It goes on under the objects."""
    shade = np.full_like(photo, 255)
    if (seen := shaded & visible).any():
        window = Window.around(shaded | ~visible).grown(8, within=photo).index
        before, after = (picture[window].astype(np.float32) + 2 for picture in (photo, plate))
        # Filled ground has other grain than the photo, and that grain must not travel with the shadow.
        grain = 1.5 + 0.015 * np.sqrt(np.count_nonzero(~visible))
        fine, broad = (
            blurred(before, visible[window], s) / blurred(after, visible[window], s).clip(1) for s in (0.7, grain)
        )
        fine = broad * fine.mean(2, keepdims=True) / broad.mean(2, keepdims=True).clip(0.01)
        away = (distance_to(~visible[window]) / 8).clip(0, 1)[..., None]
        ratio = np.where(seen[window][..., None], fine + away * (broad - fine), 1).clip(0, 1).astype(np.float32)
        # Under an object it is at least as dark as in the crevice at its foot.
        hidden = ~visible[window][..., None]
        darkest = ndimage.grey_erosion(np.where(hidden, 1, ratio), (2 * round(grain) + 1,) * 2 + (1,))
        nearest = ndimage.distance_transform_edt(~visible[window], return_distances=False, return_indices=True)
        beneath = blurred(darkest[tuple(nearest)], ~visible[window], grain)
        shade[window] = np.rint(255 * np.where(hidden, beneath, ratio))
    return shade


def measure(gain: Floats, window: Window) -> tuple[float, float, float]:
    """The x, y and darkness of the shadow that `gain` undoes in a window; all 0 for none."""
    lost = 1 - gain**-GAMMA
    if lost.max() < 0.1:
        return 0, 0, 0
    core = (lost - lost.max() / 2).clip(0)
    moments = cv2.moments(core)
    x, y = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
    return window.left + x, window.top + y, float(np.average(lost, weights=core))
