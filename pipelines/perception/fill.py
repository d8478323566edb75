"""Fills holes with patches of the same picture: coarse-to-fine PatchMatch (Wexler et al. 2007, Barnes et al. 2009)."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.perception import fill_kernels as kernels
from pipelines.perception.fill_guide import features, guide
from pipelines.perception.fill_kernels import RADIUS, STRIDE
from pipelines.perception.masked import blurred, distance_to, doubled, grown, halved, spread, window_around

Shifts = NDArray[np.int32]
"""(rows, columns, 2): for each patch, the (dy, dx) from it to the patch that it copies."""

_PATCH = np.ones((2 * RADIUS + 1, 2 * RADIUS + 1), np.uint8)
_COARSEST_DEPTH = 20
"""Pixels from a hole's middle to its rim at the first scale."""
_FEWEST_SOURCES = 300
_GUESS_TRUST = 0.4
"""The weight of a filled pixel in a match, where a real one has 1."""
_ROW_COST = 30.0
"""Extra cost of a source a whole picture's height away. Perspective and focus change from row to row."""
_REUSE_COST = 0.3
"""Extra cost of a source for each further time that it is copied."""


@dataclass(frozen=True)
class _Level:
    """The picture at one scale. A pixel that is neither known nor in the hole is ignored."""

    image: Floats
    known: Mask
    hole: Mask

    def smaller(self) -> "_Level":
        image, share = halved(self.image, self.known | self.hole)
        hole = halved(self.image[..., :1], self.hole)[1] > 0
        return _Level(image, (share > 0.99) & ~hole, hole)

    def sources(self) -> Mask:
        """Centres of the patches that are wholly known."""
        return cv2.erode(self.known.view(np.uint8), _PATCH, borderValue=0).view(bool)


def fill(photo: Pixels, hole: Mask, *, avoid: Mask, pitch_degrees: float) -> Pixels:
    """The photo with the hole filled from its surroundings. Pixels under `avoid` are neither read nor copied."""
    filled = photo.copy()
    known = ~(hole | avoid)
    levelness = float(np.cos(np.radians(pitch_degrees)) ** 2)
    count, labels = cv2.connectedComponents(grown(hole, RADIUS).view(np.uint8))
    for label in range(1, count):
        piece = hole & (labels == label)
        reach = 60 + 1.2 * np.sqrt(np.count_nonzero(piece))
        while not known[window := window_around(piece, reach)].any() and reach < max(hole.shape):
            reach *= 2
        colour = _fill_window(
            photo[window].astype(np.float32) / 255,
            known[window].copy(),
            piece[window].copy(),
            levelness,
            _ROW_COST * levelness / len(photo) ** 2,
        )
        filled[piece] = np.rint(255 * colour[piece[window]].clip(0, 1))
    return filled


def _fill_window(colour: Floats, known: Mask, hole: Mask, levelness: float, row_cost: float) -> Floats:
    if not known.any():
        return np.broadcast_to(colour.mean((0, 1)), colour.shape)
    levels = [_Level(guide(features(colour, known), known, hole, levelness), known, hole)]
    if not levels[0].sources().any():
        return levels[0].image[..., :3]
    while distance_to(~levels[-1].hole).max() > _COARSEST_DEPTH:
        smaller = levels[-1].smaller()
        if np.count_nonzero(smaller.sources()) < _FEWEST_SOURCES:
            break
        levels.append(smaller)

    coarser = None
    for depth in reversed(range(len(levels))):
        image, _ = coarser = _solve(levels[depth], coarser, row_cost * 4**depth, finest=depth == 0)
    return _seamless(colour, image[..., :3], known, hole)


def _solve(
    level: _Level, coarser: tuple[Floats, Shifts] | None, row_cost: float, *, finest: bool
) -> tuple[Floats, Shifts]:
    """Alternate between matching patches and redrawing the hole from them. The picture is redrawn on the rim too."""
    hole = level.hole.view(np.uint8)
    active = np.ascontiguousarray(cv2.dilate(hole, _PATCH)[::STRIDE, ::STRIDE])
    centres = STRIDE * np.moveaxis(np.indices(active.shape, np.int32), 0, -1)
    usable = level.sources()
    sources = np.ascontiguousarray(np.argwhere(usable), np.int32)
    trust = (level.known + _GUESS_TRUST * level.hole).astype(np.float32)
    image = level.image.copy()
    gaps = np.zeros((*active.shape, kernels.CHANNELS), np.float32)

    def redraw(wanted: Pixels, blend: float) -> None:
        kernels.tone_gaps(image, trust, active, shifts, gaps)
        kernels.vote(level.image, wanted, active, shifts, gaps, blend, image)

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
        surcharge = usable * (1 + _REUSE_COST * _reuse((centres + shifts)[active > 0], hole.shape))
        for sweep in range(turn * sweeps, (turn + 1) * sweeps):
            kernels.search(image, trust, surcharge, sources, active, shifts, row_cost, sweep, tries)
        if finest and turn == rounds - 1:
            redraw(cv2.dilate(hole, np.ones((5, 5), np.uint8)), 0.8)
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


def _seamless(colour: Floats, drawn: Floats, known: Mask, hole: Mask) -> Floats:
    """Add the smooth membrane that makes the drawn rim agree in tone with the real one."""
    rim = grown(hole, 2) & known
    return drawn + spread(blurred(colour - drawn, rim, 2.0), rim)
