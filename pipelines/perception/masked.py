"""Picture operations that see only the pixels under a mask."""

import cv2
import numpy as np

from pipelines.arrays import Floats, Mask

Window = tuple[slice, slice]


def distance_to(mask: Mask) -> Floats:
    """Pixels from each pixel to the nearest one of the mask; a million if it is empty."""
    distance = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    return np.minimum(distance, 1e6, dtype=np.float32)


def grown(mask: Mask, pixels: float) -> Mask:
    """The mask and everything within `pixels` of it."""
    return distance_to(mask) <= pixels


def window_around(mask: Mask, margin: float) -> Window:
    """The mask's bounding box, widened by `margin` pixels as far as the picture goes."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    extra = int(np.ceil(margin))
    return np.s_[max(y - extra, 0) : y + height + extra, max(x - extra, 0) : x + width + extra]


def blurred(image: Floats, mask: Mask, sigma: float) -> Floats:
    """A Gaussian blur of the masked pixels of an (h, w, c) image; 0 where none is near."""
    weight = mask.astype(np.float32)
    total = cv2.GaussianBlur(image * weight[..., None], (0, 0), sigma).reshape(image.shape)
    return np.asarray(total / np.maximum(cv2.GaussianBlur(weight, (0, 0), sigma), 1e-12)[..., None], np.float32)


def halved(image: Floats, mask: Mask) -> tuple[Floats, Floats]:
    """An (h, w, c) image at half the size, from its masked pixels, and their share of each new pixel."""
    weight = mask.astype(np.float32)[..., None]
    share = _half(weight)
    return _half(image * weight) / np.maximum(share, 1e-6), share[..., 0]


def halved_mask(mask: Mask) -> Mask:
    """The pixels at half the size that the mask touches."""
    return _half(mask.astype(np.float32))[..., 0] > 0


def doubled(image: Floats, shape: tuple[int, ...]) -> Floats:
    """An (h, w, c) image at twice the size, cut to the `shape` that it was halved from."""
    large = cv2.resize(image, None, fx=2, fy=2, interpolation=cv2.INTER_LINEAR)
    return np.ascontiguousarray(np.atleast_3d(large)[: shape[0], : shape[1]], np.float32)


def spread(image: Floats, mask: Mask) -> Floats:
    """The masked pixels of an (h, w, c) image, continued smoothly over all the others (pull-push)."""
    if mask.all() or not mask.any():
        return image
    small, share = halved(image, mask)
    smooth = cv2.blur(spread(small, share > 0), (3, 3))
    return np.where(mask[..., None], image, doubled(np.asarray(smooth, np.float32), mask.shape))


def _half(image: Floats) -> Floats:
    height, width = image.shape[:2]
    even = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    return np.atleast_3d(np.asarray(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.float32))
