"""Picture operations that see only the pixels under a mask."""

import cv2
import numpy as np

from pipelines.arrays import Floats, Mask
from pipelines.window import Window


def blurred(image: Floats, mask: Mask, sigma: float) -> Floats:
    """A Gaussian blur of the masked pixels of an (h, w, c) image; 0 where none is near."""
    result = np.zeros(image.shape, np.float32)
    if bounds := Window.around(mask):
        near = bounds.grown(4 * sigma + 2, within=mask).index  # as far as OpenCV's kernel reaches
        weight = mask[near].astype(np.float32)
        total = np.atleast_3d(cv2.GaussianBlur(image[near] * _as_deep(weight, image), (0, 0), sigma))
        np.divide(total, _as_deep(np.maximum(cv2.GaussianBlur(weight, (0, 0), sigma), 1e-12), image), out=result[near])
    return result


def halved(image: Floats, mask: Mask | Floats) -> tuple[Floats, Floats]:
    """An (h, w, c) image at half the size, from its masked pixels, and their share of each new pixel."""
    weight = mask.astype(np.float32)
    share = _half(weight)[..., 0]
    return _half(image * _as_deep(weight, image)) / _as_deep(np.maximum(share, 1e-30), image), share


def halved_mask(mask: Mask) -> Mask:
    """The pixels at half the size that the mask touches."""
    return _half(mask.astype(np.float32))[..., 0] > 0


def doubled(image: Floats, shape: tuple[int, ...]) -> Floats:
    """An (h, w, c) image at twice the size, cut to the `shape` that it was halved from."""
    large = cv2.resize(image, None, fx=2, fy=2, interpolation=cv2.INTER_LINEAR)
    return np.ascontiguousarray(np.atleast_3d(large)[: shape[0], : shape[1]], np.float32)


def spread(image: Floats, mask: Mask | Floats) -> Floats:
    """The masked pixels of an (h, w, c) image, continued smoothly over all the others (pull-push).

    A soft mask, from 0 to 1, says how much of its own value each pixel keeps.
    """
    if mask.min() == 1 or not mask.any():
        return image
    small, share = halved(image, mask)
    smooth = cv2.blur(spread(small, np.minimum(4 * share, 1)), (3, 3))
    beyond = doubled(np.asarray(smooth, np.float32), mask.shape)
    if mask.dtype == np.bool_ and image.dtype == np.float32:
        return np.atleast_3d(cv2.copyTo(image, mask.view(np.uint8), beyond))
    kept = _as_deep(mask.astype(np.float32), image)
    return kept * image + (1 - kept) * beyond


def grey_of(image: Floats) -> Floats:
    """The mean of an (h, w, 3) image's channels."""
    return (image[..., 0] + image[..., 1] + image[..., 2]) / 3


def _as_deep(plane: Floats, image: Floats) -> Floats:
    """An (h, w) plane in each of the image's channels. NumPy is slow to broadcast or reduce over a short last axis."""
    return np.atleast_3d(cv2.merge([plane] * image.shape[2]))


def _half(image: Floats) -> Floats:
    height, width = image.shape[:2]
    even = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    return np.atleast_3d(np.asarray(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.float32))
