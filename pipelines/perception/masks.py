"""Sizes of pictures, and measures and repairs of masks."""

from typing import Any, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from pipelines.arrays import Floats, Ints, Mask, Pixels
from pipelines.window import Window

OVERVIEW_SIDE = 1024
_FARTHEST = 1e6
_LARGEST_DISC = 16  # pixels of radius; beyond it, dilating takes longer than measuring distances

_Picture = TypeVar("_Picture", bound=NDArray[Any])


def resized(picture: _Picture, size: tuple[int, int]) -> _Picture:
    """Averaged along an axis that shrinks, and cubic along one that grows."""
    for step in ((size[0], picture.shape[0]), size):
        if step == size_of(picture):
            continue
        shrinks = step[0] * step[1] < picture.shape[0] * picture.shape[1]
        method = cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC
        picture = cv2.resize(picture, step, interpolation=method)  # type: ignore[assignment]
    return picture


def resized_mask(mask: Mask, size: tuple[int, int]) -> Mask:
    """With a smooth outline where it is enlarged."""
    if size == size_of(mask):
        return mask
    shares = mask * np.uint8(255)
    if size[0] * size[1] < mask.size:
        return resized(shares, size) > 127
    smooth = cv2.addWeighted(shares, 0.25, cv2.GaussianBlur(shares, (3, 3), 0), 0.75, 0)
    return np.asarray(cv2.resize(smooth, size, interpolation=cv2.INTER_LINEAR) > 127)


def overview(picture: Pixels) -> Pixels:
    """Squeezed to at most `OVERVIEW_SIDE` along each axis. Of a huge picture only a sample of the pixels is read."""
    width, height = size_of(picture)
    if max(width, height) > 2 * OVERVIEW_SIDE:
        sample = min(width, 2 * OVERVIEW_SIDE), min(height, 2 * OVERVIEW_SIDE)
        picture = np.asarray(cv2.resize(picture, sample, interpolation=cv2.INTER_LINEAR), np.uint8)
    size = min(width, OVERVIEW_SIDE), min(height, OVERVIEW_SIDE)
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)


def size_of(picture: NDArray[Any]) -> tuple[int, int]:
    return picture.shape[1], picture.shape[0]


def scaled(size: tuple[int, int], factor: float) -> tuple[int, int]:
    return max(round(size[0] * factor), 1), max(round(size[1] * factor), 1)


def overlap(first: Mask, second: Mask) -> float:
    """Intersection over union."""
    return int(np.count_nonzero(first & second)) / max(int(np.count_nonzero(first | second)), 1)


def distance_to(mask: Mask) -> Floats:
    """Pixels from each pixel's centre to the nearest one in the mask; a million if it is empty."""
    distance = cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    # OpenCV's last bits vary from call to call. The square is a whole number, which makes them exact.
    return np.sqrt(np.rint(np.minimum(distance, _FARTHEST, dtype=np.float32) ** 2))


def from_outline(mask: Mask) -> Floats:
    """Pixels from each pixel to the nearest one on the other side of the mask's outline."""
    return np.where(mask, distance_to(~mask), distance_to(mask))


def grown(mask: Mask, pixels: float) -> Mask:
    """The mask and everything within `pixels` of it."""
    if pixels >= _FARTHEST:
        return np.ones_like(mask)
    result = np.zeros(mask.shape, np.bool_)
    if pixels >= 0 and (bounds := Window.around(mask)):
        near, reach = bounds.grown(pixels, within=mask).index, int(pixels)
        if reach <= _LARGEST_DISC:
            disc = np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]) <= pixels
            result[near] = cv2.dilate(mask[near].astype(np.uint8), disc.view(np.uint8))
        else:
            result[near] = distance_to(mask[near]) <= pixels
    return result


def closed(mask: Mask, width: float) -> Mask:
    """The mask with its gaps narrower than `width` filled."""
    return ~grown(~grown(mask, width / 2), width / 2)


def pieces(mask: Mask) -> tuple[Ints, Ints]:
    """Each pixel's connected piece, numbered from 1, and each number's area. Number 0 is outside, with no area."""
    _, labels, measures, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    areas = np.array(measures[:, cv2.CC_STAT_AREA], np.int64)
    areas[0] = 0
    return np.asarray(labels, np.int32), areas


def without_islands(mask: Mask, *, area: float | None = None) -> Mask:
    """The largest piece and those of at least `area` pixels, which by default is a tenth of the largest one's."""
    labels, areas = pieces(mask)
    least = areas.max() / 10 if area is None else min(area, areas.max())
    return np.asarray((areas >= max(least, 1))[labels])


def joined(mask: Mask, *, reach: float, width: float) -> Mask:
    """With a bridge, by the shortest way, to each piece that is within `reach` pixels of the growing largest one."""
    canvas = mask.astype(np.uint8)
    while True:
        main = without_islands(canvas > 0, area=np.inf)
        gaps = np.where((canvas > 0) & ~main, distance_to(main), np.inf)
        start = np.unravel_index(np.argmin(gaps), gaps.shape)
        if gaps[start] == np.inf or gaps[start] > reach:
            return canvas > 0
        shore = np.argwhere(main)
        end = shore[np.argmin(np.sum((shore - start) ** 2, axis=1))]
        cv2.line(canvas, (int(start[1]), int(start[0])), (int(end[1]), int(end[0])), 1, max(round(width), 2))
