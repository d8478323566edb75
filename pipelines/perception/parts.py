"""Who owns which pixel: the parts of one object join, and separate objects give way to later ones."""

from collections.abc import Sequence

import numpy as np

from pipelines.arrays import Mask, Pixels
from pipelines.perception.masks import distance_to, joined

SEAM = 0.02
"""The widest gap between two parts that is a seam and not a gap, as a share of the root of the object's area."""
SLIVER = 2.0
"""Pixels. Two tracings of one outline differ by pieces no deeper than this."""


def unite(parts: Sequence[Mask]) -> Mask:
    """One connected mask with no seam between the parts."""
    if len(parts) == 1:
        return parts[0]
    union = np.logical_or.reduce(parts)
    seam = max(SEAM * np.sqrt(np.count_nonzero(union)), 3)
    nearest = second = np.full(union.shape, np.inf, np.float32)
    for distance in map(distance_to, parts):
        nearest, second = np.minimum(nearest, distance), np.minimum(second, np.maximum(nearest, distance))
    closed = distance_to(distance_to(union) > seam / 2) > seam / 2
    return joined(union | (closed & (second <= seam)), reach=np.inf, width=seam)


def label(parts: Sequence[Mask]) -> Pixels:
    """Each pixel's nearest part. Where parts overlap, the later one wins."""
    labels = np.zeros(parts[0].shape, np.uint8)
    least = np.full(labels.shape, np.inf, np.float32)
    owned = np.full(labels.shape, -1)
    for index, part in enumerate(parts):
        owned[part] = index
    for index in np.unique(owned[owned >= 0]):
        distance = distance_to(owned == index)
        labels[distance < least] = index
        least = np.minimum(least, distance)
    return labels


def give_way(mask: Mask, taken: Mask, *, grain: float) -> Mask:
    """What is left of a mask without the `taken` pixels, and without slivers around them."""
    if not (mask & taken).any():
        return mask
    rest = mask & ~taken
    depth = SLIVER * grain
    near_body = distance_to(distance_to(~rest) > depth) <= depth + 1.5
    rest &= near_body | (distance_to(taken) > 2 * depth)
    return rest
