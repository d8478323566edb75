"""Which spot of colour each seed names. A seed may lie on a highlight, a marking, or a neighbour that is in front."""

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from pipelines.arrays import Floats, Mask
from pipelines.metrics.tracking.blobs import Raster
from pipelines.metrics.tracking.tints import (
    FEWEST_PIXELS,
    Spot,
    find_spots,
    retinted,
    spot_of,
    standing_out,
    unlikeness,
)

_SAME = 5.0
"""The unlikeness up to which two tints are one."""
_ODD = 9.0
"""The unlikeness to the ground from which a pixel is no shadow."""
_LARGEST_AREA = 800
"""Pixels. A larger thing has an outline and a texture that tell more than its colour."""
_CLEAR = 0.5
"""The share of a thing's surroundings that must be ground or other seeded things."""
_MOST_TINTS = 64
_UNCLAIMED = 1.2
"""A claim that costs more than this is not made. Lying as far from the spot as a seed may costs 1."""


def claim(
    frame: Raster, bare: Raster, starts: Floats, palette: Floats, changing: Mask
) -> tuple[dict[int, Spot], Floats]:
    """By seed, the small thing of one colour that it lies on, if any; and the palette with those colours added.

    `bare` is the frame without anything small, and `changing` the pixels that change at some time.
    """
    near = max(5, 0.015 * float(np.hypot(*changing.shape)))
    y, x, tints, odd = standing_out(frame, bare)
    places, tints = np.column_stack([x, y])[odd > _ODD], tints[odd > _ODD]
    wider = _widened(palette, tints, cdist(places, starts).min(axis=1) / near)
    claimed = _assign(find_spots(frame, bare, wider), starts, changing, near)
    # A tint that gives no seed more than a scrap nearby is a fringe, or the shaded side of a thing.
    sound = [spot for n, spot in claimed.items() if spot.area > 0.8 * near**2 or spot.gaps_to(starts[[n]])[0] < 1]
    added = sorted({spot.tint for spot in sound if spot.tint >= len(palette)})
    palette = np.vstack([palette, retinted(wider, frame, sound)[added]])
    claimed = _assign(find_spots(frame, bare, palette), starts, changing, near)

    clutter = np.zeros(changing.shape, np.uint8)
    clutter[places[:, 1], places[:, 0]] = 1
    for spot in claimed.values():
        clutter[spot.index] = 0
    small = {n: spot for n, spot in claimed.items() if spot.area <= _LARGEST_AREA}
    clear = {n: spot for n, spot in small.items() if _stands_clear(spot, clutter)}
    # Among small things, one that lies against a wall or in a heap is no patch of something larger either.
    return small if len(clear) > len(starts) / 2 else clear, palette


def _widened(palette: Floats, tints: Floats, gaps: Floats) -> Floats:
    """With the tints that prevail where the gap to a seed is under 1."""
    tints, weights = tints[gaps < 1], np.exp(-(gaps[gaps < 1] ** 2))
    weights *= unlikeness(tints, palette).min(axis=1, initial=np.inf) > _SAME
    alike = np.exp(-unlikeness(tints, tints[:: 1 + len(tints) // 300]))
    while (support := weights @ alike).max(initial=0) > 2.5 and len(palette) < _MOST_TINTS:
        likest = alike[:, support.argmax()]
        tint = np.average(tints, axis=0, weights=weights * likest**0.3)[None]
        palette = np.vstack([palette, tint])
        weights *= (unlikeness(tints, tint)[:, 0] > _SAME) & (likest < 0.1)
    return palette


def _assign(spots: list[Spot], starts: Floats, changing: Mask, near: float) -> dict[int, Spot]:
    """No two seeds get the same pixels."""
    spots = [part for spot in spots if spot.gaps_to(starts).min() < near for part in _parts(spot, starts, changing)]
    cost = np.full((len(starts), len(spots) + len(starts)), _UNCLAIMED)
    for n, spot in enumerate(spots):
        off_centre = ((starts - spot.centre) ** 2).sum(axis=1) / near**2
        scrappy = max(0, np.log(1.6 * near**2 / spot.area))
        cost[:, n] = (spot.gaps_to(starts) / near) ** 2 + 0.1 * np.minimum(off_centre, 4) + 0.12 * scrappy
    return {int(n): spots[m] for n, m in zip(*linear_sum_assignment(cost), strict=True) if m < len(spots)}


def _parts(spot: Spot, starts: Floats, changing: Mask) -> list[Spot]:
    """Parted between the seeds that lie deep in it and well apart, without lines or scenery of its colour."""
    marks = np.zeros(changing.shape, np.uint8)
    marks[spot.index] = 1
    filled = cv2.morphologyEx(marks, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    depth = cv2.distanceTransform(filled, cv2.DIST_L2, cv2.DIST_MASK_5)
    thickness = min(float(depth.max()), spot.area**0.5)
    x, y = np.clip(np.rint(starts), 0, np.subtract(changing.shape[::-1], 1)).astype(int).T
    gaps = cdist(spot.pixels, starts)
    owners: list[int] = []
    for n in np.argsort(-depth[y, x]):
        if depth[y[n], x[n]] > 0.5 * thickness and (cdist(starts[[n]], starts[owners]) > 1.3 * thickness).all():
            owners.append(n)
    to_body = cv2.distanceTransform((depth < 0.5 * thickness).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_3)
    kept = changing[spot.index] | (gaps.min(axis=1) < 1.3 * thickness + 1)
    kept &= to_body[spot.index] < thickness + 1
    nearest = gaps[:, owners].argmin(axis=1) if owners else np.zeros(spot.area)
    parts = (spot.pixels[kept & (nearest == n)] for n in range(max(1, len(owners))))
    return [spot_of(spot.tint, part) for part in parts if len(part) >= FEWEST_PIXELS]


def _stands_clear(spot: Spot, clutter: Raster) -> bool:
    """As one patch of a large or many-coloured thing does not."""
    marks = np.zeros_like(clutter)
    marks[spot.index] = 1
    side = 2 * round(2 + 0.4 * spot.area**0.5) + 1
    around = cv2.dilate(marks, np.ones((side, side), np.uint8)) - marks
    return cv2.mean(clutter, around)[0] < 1 - _CLEAR
