"""Coarse-to-fine synthesis from patches (Wexler et al. 2007), matched by PatchMatch (Barnes et al. 2009)."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.perception.background import fill_kernels as kernels
from pipelines.perception.background.fill_kernels import RADIUS, STRIDE
from pipelines.perception.background.straight_edges import edge_distance
from pipelines.perception.masked import blurred, doubled, halved, halved_mask
from pipelines.perception.masks import distance_to, grown

Shifts = NDArray[np.int32]
"""(rows, columns, 2): for each patch, the (dy, dx) from it to the patch that it copies."""

_PATCH = np.ones((2 * RADIUS + 1, 2 * RADIUS + 1), np.uint8)
_COARSEST_DEPTH = 20
"""Pixels from a hole's middle to its rim at the first scale."""
_FEWEST_SOURCES = 300
RIM = 2
"""Pixels around the hole that are drawn too, to be compared with the real ones."""
_GUESS_TRUST = 0.4
"""The weight of a filled pixel in a match, where a real one has 1."""
_REUSE_COST = 0.3
"""Extra cost of a source for each further time that it is copied."""
_LANDMARK_COST = 5.0


@dataclass(frozen=True)
class Level:
    """The picture at one scale. A pixel that is neither known nor in the hole is ignored."""

    image: Floats
    """Features, with a first guess in the hole."""
    known: Mask
    hole: Mask
    edges: Floats
    """Straight edges to follow, as (n, 2, 2) segments."""
    landmarks: Mask
    """What had better not be copied."""

    def smaller(self) -> "Level":
        image, share = halved(self.image, self.known | self.hole)
        image[..., 3:] = blurred(image[..., 3:], share > 0, 2.0)
        hole = halved_mask(self.hole)
        return Level(image, (share > 0.99) & ~hole, hole, (self.edges - 0.5) / 2, halved_mask(self.landmarks))

    def sources(self) -> Mask:
        """Centres of the patches that are wholly known."""
        return cv2.erode(self.known.view(np.uint8), _PATCH, borderValue=0).view(bool)


def synthesise(finest: Level, *, row_cost: float) -> Floats:
    """The features with the hole and its rim drawn from patches. `row_cost` is per squared row between them."""
    if not finest.sources().any():
        return finest.image
    levels = [finest]
    # Even a modest hole starts at a quarter of the size: a patch must span a few pebbles to keep their contrast.
    while distance_to(~levels[-1].hole).max() > (_COARSEST_DEPTH if len(levels) > 2 else 2 * RADIUS):
        smaller = levels[-1].smaller()
        if np.count_nonzero(smaller.sources()) < _FEWEST_SOURCES:
            break
        levels.append(smaller)

    coarser = None
    for depth in reversed(range(len(levels))):
        image, _ = coarser = _solve(levels[depth], coarser, row_cost * 4**depth, finest=depth == 0)
    return image


def _solve(
    level: Level, coarser: tuple[Floats, Shifts] | None, row_cost: float, *, finest: bool
) -> tuple[Floats, Shifts]:
    """Alternate between matching patches and redrawing the hole from them."""
    hole = level.hole.view(np.uint8)
    active = np.ascontiguousarray(cv2.dilate(hole, _PATCH)[::STRIDE, ::STRIDE])
    centres = STRIDE * np.moveaxis(np.indices(active.shape, np.int32), 0, -1)
    usable = level.sources()
    price = usable * np.where(cv2.dilate(level.landmarks.view(np.uint8), _PATCH), _LANDMARK_COST, 1).astype(np.float32)
    sources = np.ascontiguousarray(np.argwhere(usable), np.int32)
    trust = (level.known + _GUESS_TRUST * level.hole).astype(np.float32)
    edges = edge_distance(level.edges, hole.shape)
    image = level.image.copy()
    gains = np.zeros((*active.shape, kernels.CHANNELS), np.float32)

    def redraw(wanted: Pixels, blend: float) -> None:
        kernels.tone_gains(image, trust, active, shifts, gains)
        kernels.vote(level.image, wanted, active, shifts, gains, blend, image)
        if coarser is None:
            # Left to itself, the layout drifts towards the smoothest texture, which is the easiest to match,
            # and its tone wanders.
            image[level.hole] += 0.7 * blurred(level.image - image, level.hole, 3.0)[level.hole]
            image[..., 3:] = level.image[..., 3:]

    if coarser is None:
        shifts = _nearest_usable(centres, usable) - centres
        rounds, sweeps, tries = 6, 4, 7
    else:
        rough, rough_shifts = coarser
        inherited = 2 * rough_shifts.repeat(2, 0).repeat(2, 1)[: active.shape[0], : active.shape[1]]
        shifts = _nearest_usable(centres + inherited, usable) - centres
        image[level.hole] = doubled(rough, hole.shape)[level.hole]
        redraw(hole, 2.0)
        rounds, sweeps, tries = (2, 2, 2) if finest else (4, 2, 5)

    for turn in range(rounds):
        surcharge = price * (1 + _REUSE_COST * _reuse((centres + shifts)[active > 0], hole.shape))
        for sweep in range(turn * sweeps, (turn + 1) * sweeps):
            kernels.search(image, trust, surcharge, edges, sources, active, shifts, row_cost, sweep, tries)
        if finest and turn == rounds - 1:
            redraw(grown(level.hole, RIM).view(np.uint8), 0.8)
        else:
            redraw(hole, 1.5)
    return image, shifts


def _nearest_usable(points: Shifts, usable: Mask) -> Shifts:
    nearest = ndimage.distance_transform_edt(~usable, return_distances=False, return_indices=True)
    y, x = np.moveaxis(points.clip(0, np.subtract(usable.shape, 1)), -1, 0)
    return np.ascontiguousarray(np.moveaxis(nearest[:, y, x], 0, -1), np.int32)


def _reuse(copied: Shifts, shape: tuple[int, ...]) -> Floats:
    """How many times more than once the surroundings of each pixel are copied."""
    uses = np.zeros(shape, np.float32)
    np.add.at(uses, tuple(copied.T), STRIDE**2)
    return np.maximum(cv2.blur(uses, _PATCH.shape) - 1, 0)
