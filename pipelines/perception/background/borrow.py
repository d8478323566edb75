"""A clean plate from the user's own picture of the empty scene, which is trusted only where the objects were."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy import ndimage

from pipelines.arrays import Floats, Ints, Mask, Pixels
from pipelines.perception.background.fringe import bodies_of
from pipelines.perception.background.plate import Hole
from pipelines.perception.background.shade import measure, shade_of
from pipelines.perception.masked import blurred, spread
from pipelines.perception.masks import distance_to, grown, resized, scaled, size_of
from pipelines.perception.region import regions
from pipelines.window import Window

_COMPARED_SIDE = 320
"""Pixels. At this size the two pictures' noise, and a slight shift between them, average out."""
_FAINTEST = 0.025
"""The least loss of sRGB, as a share, that counts as shadow."""
_REACH = 4
"""Of a shadow, in sizes of its object."""
_SLACK = 8
"""Compared pixels by which a shadow's patch can pass its reach."""
_FEATHER = 0.008
"""Of the picture's long side."""
_BLACK = 8
"""Levels added before dividing, so that noise in the dark is no change."""


def borrow(photo: Pixels, clean: Pixels, holes: Sequence[Hole], avoid: Mask) -> tuple[Pixels, Ints, Pixels, Floats]:
    """As `erase`."""
    bodies, covered, visible = bodies_of(photo, holes, avoid)
    whole = Window(0, 0, *size_of(photo))

    size = scaled(size_of(photo), min(1, _COMPARED_SIDE / max(size_of(photo))))
    seen = resized((covered | avoid).astype(np.float32), size) == 0
    after, before = (resized(picture.astype(np.float32), size) + _BLACK for picture in (photo, clean))
    ratio = np.log((blurred(after, seen, 1.5) + 1e-3) / (blurred(before, seen, 1.5) + 1e-3))
    exposure = _exposure(ratio, seen)
    darkening = (exposure - ratio).mean(2)
    noise = float(np.median(np.abs(darkening[seen]))) if seen.any() else 0
    dark = seen & (darkening > max(_FAINTEST, 4 * noise))
    shadow, reaches, coarseness = np.zeros_like(seen), {}, photo.shape[1] / size[0]
    for index, body in bodies.items():
        if holes[index].shadow:
            away = distance_to(resized(body.over(whole).astype(np.float32), size) > 0)
            reach = _REACH * np.sqrt(np.count_nonzero(away == 0))
            within, reaches[index] = dark & (away < reach), reach * coarseness
            shadow |= ndimage.binary_propagation(within & (away < 3), mask=within)
    shadow = grown(shadow, 4) if shadow.any() else shadow

    # What the two pictures still differ by around a patch is continued over it, which hides its seam.
    agreed = seen & ~shadow & (np.abs(darkening) < max(4 * _FAINTEST, 4 * noise))
    gain = np.exp(exposure + spread((ratio - exposure) * agreed[..., None], agreed))
    matched = (clean + np.float32(_BLACK)) * resized(gain.astype(np.float32), size_of(photo)) - _BLACK
    shaded = resized(shadow.astype(np.float32), size_of(photo)) > 0.5
    feather = 1 + _FEATHER * max(size_of(photo))
    share = np.clip(1 - distance_to(covered | shaded) / feather, 0, 1) * ~avoid
    pixels = np.rint(photo + share[..., None] * (matched - photo)).clip(0, 255).astype(np.uint8)

    owner, nearest = np.full(avoid.shape, -1, np.int16), np.full(avoid.shape, np.inf, np.float32)
    for index, body in bodies.items():
        around = body.window.grown(reaches.get(index, 0) + feather + _SLACK * coarseness, within=photo)
        near, distance = around.index, distance_to(holes[index].region.over(around))
        claimable = (share[near] > 0) & (holes[index].shadow | body.over(around) | ~shaded[near])
        claim = claimable & (distance < nearest[near])
        owner[near][claim], nearest[near][claim] = index, distance[claim]
    lit = cv2.blur(pixels.mean(2) + _BLACK, (3, 3)) / cv2.blur(photo.mean(2) + _BLACK, (3, 3))
    shadows = np.zeros((len(holes), 3))
    for index, own in regions(np.where(shaded & ~covered, owner, -1)).items():
        shadows[index] = measure(np.where(own.mask, lit[own.window.index], 1), own.window)
    return pixels, owner, shade_of(photo, pixels, shaded, visible), shadows


def _exposure(ratio: Floats, seen: Mask) -> Floats:
    """The smooth trend of an (h, w, 3) log ratio, which shadows and other local changes do not sway."""
    if np.count_nonzero(seen) < 100:
        return np.zeros_like(ratio)
    y, x = np.indices(seen.shape) / max(seen.shape) - 0.4
    terms = np.dstack([np.ones_like(x), x, y, x * x, x * y, y * y])
    known, values = terms[seen][::5], ratio[seen][::5]
    # The level is left free and the slopes are held back, so that a few known pixels cannot bend the whole picture.
    stiffness = np.diag([0, 1, 1, 1, 1, 1]) * 1e-4 * seen.size / 5
    error = values - np.median(values, axis=0)
    for _ in range(5):
        miss = np.abs(error).mean(1)
        weighted = known.T * (miss <= 2 * np.median(miss))
        fit = np.linalg.solve(weighted @ known + stiffness, weighted @ values)
        error = values - known @ fit
    return np.asarray(terms @ fit, np.float32)
