"""The pixels of a frame that belong to moving things, without their shadows."""

import cv2
import numpy as np

from pipelines.metrics.tracking.blobs import Raster, blobs

_FAINTEST = 12
"""Levels of 255. Video coding alone changes pixels by nearly this much."""
_BUSY = 54
_SQUARE = np.ones((3, 3), np.uint8)
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_DARKEST_SHADOW = 0.35
"""Of the backdrop's sRGB value."""
_SHARP = 0.42
"""The share of its contrast that a thing's edge gains within three pixels, and a soft shadow's does not."""


def strongest_channel(picture: Raster) -> Raster:
    red, green, blue = cv2.split(picture)
    return cv2.max(cv2.max(red, green), blue)


def contrast(first: Raster, second: Raster) -> Raster:
    """(h, w) levels."""
    return strongest_channel(cv2.absdiff(first, second))


def exposed_like(picture: Raster, model: Raster) -> Raster:
    """The picture, brightened or darkened as a whole to match the model."""
    gain = float(np.median((model[4::12, 4::12, 1] + np.float32(4)) / (picture[4::12, 4::12, 1] + np.float32(4))))
    return picture if abs(gain - 1) < 0.015 else cv2.convertScaleAbs(picture, alpha=gain)


def foreground(frame: Raster, backdrop: Raster) -> Raster | None:
    """(h, w), 1 on moving things. None if most of the frame differs, for then the backdrop is wrong."""
    backdrop = exposed_like(backdrop, frame)
    difference = contrast(frame, backdrop)
    floor = max(_FAINTEST, 3 * float(np.median(difference[::8, ::8])))
    if floor > _BUSY:
        return None
    # The backdrop's own edges shimmer, and a thing's edge lies where its contrast has fallen by about half.
    shimmer = cv2.morphologyEx(cv2.cvtColor(backdrop, cv2.COLOR_RGB2GRAY), cv2.MORPH_GRADIENT, _SQUARE)
    peak = cv2.dilate(difference, _SQUARE, iterations=2)
    threshold = cv2.max(cv2.convertScaleAbs(shimmer, alpha=0.25, beta=floor), cv2.convertScaleAbs(peak, alpha=0.35))
    changed = cv2.morphologyEx((difference > threshold).view(np.uint8), cv2.MORPH_OPEN, _CROSS)

    things = np.zeros(changed.shape, np.uint8)
    for window, area in blobs(changed, margin=2):
        if cv2.minMaxLoc(difference[window], area)[1] > 2 * floor:
            things[window] |= _without_shadow(area, frame[window], backdrop[window], difference[window])
    return things


def _without_shadow(area: Raster, frame: Raster, backdrop: Raster, difference: Raster) -> Raster:
    """A shadow is the backdrop, darker. So is a grey thing on a white table, but that has a sharp, full outline."""
    shown, bare = (cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) + np.float32(1) for picture in (frame, backdrop))
    light = shown / bare
    tint = contrast(frame, cv2.multiply(backdrop, cv2.merge([light] * 3), dtype=cv2.CV_8U))
    darkened = area & ((light < 1) & (tint < 8 + difference // 8))
    dim = darkened & (light > _DARKEST_SHADOW)
    if cv2.countNonZero(darkened - dim) > max(0.15 * cv2.countNonZero(area), 2 * cv2.countNonZero(area - darkened)):
        dim &= light > (1 + _DARKEST_SHADOW) / 2  # The thing itself is black, so its greys are its own.
    if cv2.countNonZero(dim) < 0.1 * cv2.countNonZero(area):
        return area
    # Video stores colour coarsely, which tints a thin line along a shadow's edge.
    thickest = cv2.distanceTransform(area - dim, cv2.DIST_C, 3).max()
    things: Raster = cv2.morphologyEx(area - dim, cv2.MORPH_OPEN, _SQUARE, iterations=1 if thickest < 6 else 2)
    things = (area - dim) & cv2.dilate(things, _CROSS)
    steepness = cv2.morphologyEx(difference, cv2.MORPH_GRADIENT, _SQUARE)
    outside = cv2.dilate(1 - area, _SQUARE, iterations=2)
    outlines, _ = cv2.findContours(
        cv2.morphologyEx(dim, cv2.MORPH_OPEN, _CROSS), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
    )
    for outline in outlines:
        if len(outline) < 8:
            continue
        inside = area & cv2.drawContours(np.zeros_like(area), [outline], 0, (1,), cv2.FILLED)
        x, y = outline[:, 0].T
        enclosed = outside[y, x].mean() < 0.4
        sharp = (steepness[y, x] > _SHARP * cv2.mean(difference, inside)[0]).mean() > 0.6
        full = cv2.contourArea(outline) > 0.8 * cv2.contourArea(cv2.convexHull(outline))
        if enclosed or (sharp and (full or cv2.countNonZero(things) < 0.2 * cv2.countNonZero(inside))):
            things |= inside
    return area & cv2.morphologyEx(things, cv2.MORPH_CLOSE, _CROSS)
