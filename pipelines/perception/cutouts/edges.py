"""From a mask to coverage: a smooth outline, as sharp or as blurry as the photo is at each point of it."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, map_coordinates
from scipy.spatial import KDTree
from scipy.special import ndtr
from skimage.measure import find_contours

from pipelines.arrays import Floats, Mask
from pipelines.perception.masks import from_outline

# Lengths are in grains: the pixels of the original photo, or of the given one if that is smaller.
STEP = 0.5
"""Between samples, along the outline and across it."""
REACH = 10
"""How far to each side the photo is read. No edge is softer than this."""
SMOOTHING = 2.0
"""Along the outline, to remove the mask's staircase."""
POOLING = 6.0
"""Along the outline. Over this length a texture averages out and an edge does not."""
SHARPEST = 0.45
"""The blur of a crisp, anti-aliased edge, as a Gaussian's deviation."""
TAIL = 2.4
"""Deviations from the outline at which coverage becomes exactly 0 or 1."""
FAINT = 0.02
"""The change of sRGB per grain below which the photo shows no edge worth measuring."""


def soften(colour: Floats, mask: Mask, *, grain: float = 1) -> Floats:
    """(h, w) coverage of a mask that is not empty. `grain` is how much the picture was enlarged, at least 1."""
    # An object that the picture's border cuts off has no edge there.
    margin = int(np.ceil(REACH * grain))
    padded = np.pad(np.pad(mask, margin, mode="edge"), 1)
    outlines = [_measure(colour, line - margin - 1, grain) for line in find_contours(padded, 0.5, "high")]
    points, normals, blurs = (np.concatenate(column) for column in zip(*outlines, strict=True))

    offset = from_outline(mask)
    band = offset < TAIL * blurs.max() + 2 * grain
    pixels = np.argwhere(band)
    distance, nearest = KDTree(points).query(pixels)
    ahead = np.sum((pixels - points[nearest]) * normals[nearest], axis=1)
    # Smoothing has moved the outline off the mask's, so close to it the side is read from its normal.
    inside = mask[band] & ((ahead < 0) | (offset[band] >= 2 * grain))
    depth = np.where(distance < 0.8 * grain, -ahead, np.where(inside, distance, -distance))
    alpha = mask.astype(np.float32)
    alpha[band] = np.clip((ndtr(depth / blurs[nearest]) - ndtr(-TAIL)) / (1 - 2 * ndtr(-TAIL)), 0, 1)
    return alpha


def _measure(colour: Floats, line: Floats, grain: float) -> tuple[Floats, Floats, Floats]:
    """Points (n, 2) on a closed line of (row, column), their outward normals, and the edge's blur in pixels."""
    points = _smoothed(line, grain)
    tangents = np.roll(points, -1, axis=0) - np.roll(points, 1, axis=0)
    normals = tangents[:, ::-1] * [-1, 1] / np.maximum(np.linalg.norm(tangents, axis=1, keepdims=True), 1e-9)

    across = np.arange(-REACH, REACH + STEP, STEP)
    places = points.T[..., None] + normals.T[..., None] * across * grain  # (2, n, across)
    profiles = np.stack(
        [map_coordinates(colour[..., channel], places, order=1, mode="nearest") for channel in range(3)]
    )
    slopes = _along(np.linalg.norm(np.gradient(profiles, STEP, axis=2), axis=0), POOLING)

    # The edge is the hump of slope at the outline: its centre places it, and its width at half height is its blur.
    near = np.abs(across) <= 1
    height = slopes[:, near].max(axis=1, keepdims=True)
    crest = np.argmax(slopes * near, axis=1)[:, None]
    floor = np.quantile(slopes, 0.25, axis=1, keepdims=True)
    high = slopes >= (height + floor) / 2
    runs = np.cumsum(~high, axis=1)
    hump = high & (runs == np.take_along_axis(runs, crest, axis=1))
    centre = np.sum(hump * slopes * across, axis=1) / np.maximum(np.sum(hump * slopes, axis=1), 1e-9)
    # Reading between pixels widens the hump by a little over one.
    blur = np.sqrt(np.maximum((hump.sum(axis=1) * STEP) ** 2 - 1.25**2, 0)) / 2.355

    # Where the photo shows no edge, or one that is off the outline, the mask's word stands.
    clear = np.clip((height - 2 * floor)[:, 0] / FAINT - 0.5, 0, 1) * (np.abs(centre) < 0.5 + blur / 2)
    blur = _along(clear * blur, 2 * POOLING) / (_along(clear, 2 * POOLING) + 0.05)
    shift = _along(clear * np.clip(centre, -0.5, 0.5), POOLING)
    return points + normals * shift[:, None] * grain, normals, np.clip(blur, SHARPEST, REACH / TAIL) * grain


def _smoothed(line: Floats, grain: float) -> Floats:
    travelled = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(line, axis=0), axis=1))])
    stops = np.linspace(0, travelled[-1], max(round(travelled[-1] / (STEP * grain)), 8), endpoint=False)
    points = np.stack([np.interp(stops, travelled, axis) for axis in line.T], axis=1)
    length = min(SMOOTHING, len(points) * STEP / 10)
    # Adding back what the first pass took keeps tips long and discs large.
    once = _along(points, length)
    return once + _along(points - once, length)


def _along(values: Floats, length: float) -> Floats:
    return np.asarray(gaussian_filter1d(values, length / STEP, axis=0, mode="wrap"))
