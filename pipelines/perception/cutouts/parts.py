"""Who owns which pixel: the parts of one object join, and separate objects give way to later ones."""

from collections.abc import Sequence

import numpy as np

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.perception.masked import spread
from pipelines.perception.masks import closed, distance_to, grown, joined, pieces, without_islands
from pipelines.window import Window

SEAM = 0.015
"""The widest gap between two parts that is a seam and not a gap, as a share of the root of the object's area."""
RECESS = 0.08
"""A wider gap, up to this share, is filled where it has the object's colours: the soil between a plant and its pot."""
SLIVER = 2.0
"""Pixels. Two tracings of one outline differ by pieces no deeper than this."""


def unite(parts: Sequence[Mask], picture: Pixels | Floats, erased: Mask) -> Mask:
    """One mask in which the parts are connected, with no seam between them but where the user has `erased` it."""
    union = np.logical_or.reduce(parts)
    if len(parts) == 1:
        return np.asarray(union)
    extent = np.sqrt(np.count_nonzero(union))
    seam, recess = max(SEAM * extent, 3), max(RECESS * extent, 3)
    index = Window.around(union).grown(2 * recess, within=union).index
    local, parts = union[index], [part[index] for part in parts]
    allowed = local | ~erased[index]

    unclaimed = between(parts, recess) & ~local
    colour = picture[index][..., :3].astype(np.float32)
    from_object, from_background = (
        np.linalg.norm(colour - spread(colour, known), axis=2) for known in (local, distance_to(local | unclaimed) > 2)
    )
    alike = unclaimed & (2 * from_object < from_background)
    cracks = unclaimed & closed(local | alike, seam) & (from_object < 2 * from_background)
    whole = local | alike | cracks | between(parts, seam)
    # Of the gaps that remain in a recess, those that are cut off and small are glints on the object.
    gaps, areas = pieces(~whole)
    local |= whole | (unclaimed & (areas < seam**2)[gaps])

    # Specks in a user's mask stay where they are; only the bulk of each part needs a bridge.
    labels, _ = pieces(local)
    bulk = np.isin(labels, [labels[without_islands(part, area=np.inf)].max() for part in parts])
    local |= joined(bulk, reach=np.inf, width=seam)
    local &= allowed
    return np.asarray(union)


def between(parts: Sequence[Mask], width: float) -> Mask:
    """The gaps narrower than `width` that lie near two of the parts."""
    nearest = second = np.full(parts[0].shape, np.inf, np.float32)
    for distance in map(distance_to, parts):
        nearest, second = np.minimum(nearest, distance), np.minimum(second, np.maximum(nearest, distance))
    return closed(nearest == 0, width) & (second <= width)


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
    near_body = grown(~grown(~rest, depth), depth + 1.5)
    rest &= near_body | (distance_to(taken) > 2 * depth)
    return rest
