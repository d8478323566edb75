"""Which spot of colour each seed names. A seed may lie on a highlight, a marking, or a neighbour that is in front."""

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from pipelines.arrays import Floats, Ints, Mask
from pipelines.metrics.tracking.blobs import Raster
from pipelines.metrics.tracking.pieces import find_pieces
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
_EXPLAINED = 0.4
"""The share of what moves that must be solid spots of colour."""
_MOST_TINTS = 64
_UNCLAIMED = 1.2
"""A claim that costs more than this is not made. Lying as far from the spot as a seed may costs 1."""


def claim(
    frame: Raster, bare: Raster, starts: Floats, palette: Floats, changing: Mask, *, ragged: bool
) -> tuple[dict[int, Spot], Floats]:
    """By seed, the small thing of one colour that it lies on, if any; and the palette with those colours added.

    `bare` is the frame without anything small, and `changing` the pixels that change at some time. A `ragged`
    spot may be a jointed thing, or one patch of a many-coloured thing.
    """
    near = max(5, 0.015 * float(np.hypot(*changing.shape)))
    places, tints = _not_ground(frame, bare)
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
    # One thing is easily misjudged, as when it lies against a wall, so the seeds are judged together.
    if 2 * sum(_is_whole(spot, clutter, ragged=ragged) for spot in claimed.values()) < len(claimed):
        return {}, palette
    return {n: spot for n, spot in claimed.items() if spot.area <= _LARGEST_AREA}, palette


def likely_starts(frame: Raster, bare: Raster, changing: Mask) -> list[Floats]:
    """The centres of the solid spots of colour that will change, unless much else will, as on textured things."""
    places, tints = _not_ground(frame, bare)
    tints = tints[changing[places[:, 1], places[:, 0]]]
    palette = _widened(np.zeros((0, 3)), tints, np.zeros(len(tints)))
    solid = [spot for spot in find_spots(frame, bare, palette) if _is_solid(spot, changing)]
    palette = retinted(palette, frame, solid)[sorted({spot.tint for spot in solid})]
    solid = [spot for spot in find_spots(frame, bare, palette) if _is_solid(spot, changing)]
    if sum(changing[spot.index].sum() for spot in solid) < _EXPLAINED * len(tints):
        return []
    return [piece.mean[:2] for spot in solid for piece in find_pieces(frame, spot.marks(changing.shape))]


def _is_solid(spot: Spot, changing: Mask) -> bool:
    core = cv2.erode(spot.marks(changing.shape), np.ones((3, 3), np.uint8))
    return bool(core.sum() >= max(2, 0.15 * spot.area) and changing[spot.index].mean() > 0.4)


def _not_ground(frame: Raster, bare: Raster) -> tuple[Ints, Floats]:
    """The (n, 2) places and the tints of what is neither ground nor shadow."""
    y, x, tints, odd = standing_out(frame, bare)
    return np.column_stack([x, y])[odd > _ODD], tints[odd > _ODD]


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
    filled = cv2.morphologyEx(spot.marks(changing.shape), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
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


def _is_whole(spot: Spot, clutter: Raster, *, ragged: bool) -> bool:
    """A patch of a many-coloured thing is ragged, and has the rest of the thing around it."""
    marks = spot.marks(clutter.shape)
    side = 2 * round(2 + 0.4 * spot.area**0.5) + 1
    cluttered = cv2.mean(clutter, cv2.dilate(marks, np.ones((side, side), np.uint8)) - marks)[0]
    hollow = 1 - spot.area / cv2.fillConvexPoly(marks, cv2.convexHull(spot.pixels.astype(np.int32)), (1,)).sum()
    neat = cluttered * hollow * spot.area**0.5 < 0.35
    return bool(spot.area <= _LARGEST_AREA and cluttered < 0.6 and (neat or ragged))
