"""Fills holes with patches of the same picture."""

import cv2
import numpy as np

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.perception.background.fill_guide import features, guide
from pipelines.perception.background.fill_kernels import RADIUS
from pipelines.perception.background.patch_match import RIM, Level, synthesise
from pipelines.perception.background.straight_edges import hidden_edges
from pipelines.perception.masked import blurred, spread
from pipelines.perception.masks import grown, pieces, without_islands
from pipelines.window import Window

_ROW_COST = 30.0
"""Extra cost of a source a whole picture's height away. Perspective and focus change from row to row."""


def fill(photo: Pixels, hole: Mask, *, avoid: Mask, pitch_degrees: float) -> Pixels:
    """The photo with the hole filled from its surroundings. Pixels under `avoid` are neither read nor copied."""
    filled = photo.copy()
    # A speck between holes and avoided things more often belongs to one of them than to the background.
    known = without_islands(~(hole | avoid), area=0.01 * np.count_nonzero(hole))
    levelness = float(np.cos(np.radians(pitch_degrees)) ** 2)
    labels, areas = pieces(grown(hole, RADIUS))
    for label in range(1, len(areas)):
        piece = hole & (labels == label)
        bounds, reach = Window.around(piece), 60 + 1.2 * np.sqrt(np.count_nonzero(piece))
        while not known[window := bounds.grown(reach, within=photo).index].any() and reach < max(hole.shape):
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
    edges = hidden_edges(colour, known, hole)
    guess = guide(features(colour, known), known, hole, edges, levelness)
    image = synthesise(Level(guess, known, hole, edges, _landmarks(colour, known)), row_cost=row_cost)
    return _seamless(colour, _defocused(np.ascontiguousarray(image[..., :3]), known, hole), known, hole)


def _landmarks(colour: Floats, known: Mask) -> Mask:
    """Small things of a rare colour, such as a leaf on a pavement, which give a copy away."""
    bins = (blurred(colour, known, 1.5) * 11.99).astype(np.int16) @ np.array([144, 12, 1], np.int16)
    shares = np.bincount(bins[known], minlength=12**3) / np.count_nonzero(known)
    rare = known & (shares[bins] < 1e-4)
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(rare.view(np.uint8))
    extent = statistics[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(1)
    return rare & ((extent < 60) & (statistics[:, cv2.CC_STAT_AREA] > 12))[labels]


def _defocused(drawn: Floats, known: Mask, hole: Mask) -> Floats:
    """Where the hole's surroundings are out of focus, blur all but the grain, so that no join is sharper than they."""
    around = grown(hole, 40) & ~grown(~known, 10)
    if not around.any():
        return drawn
    smooth, soft, softer = (blurred(drawn, known | hole, sigma) for sigma in (1.2, 3.0, 7.0))
    slight, strong = (np.percentile(np.abs(image - smooth)[around], 99.8) for image in (soft, softer))
    # A slight blur changes a sharp edge more than half as much as a strong blur does, a blurred edge far less.
    return drawn + softer - smooth if slight < 0.48 * strong else drawn


def _seamless(colour: Floats, drawn: Floats, known: Mask, hole: Mask) -> Floats:
    """Add the smooth membrane that makes the drawn rim agree in tone with the real one."""
    rim = grown(hole, RIM) & known
    return drawn + spread(blurred(colour - drawn, rim, 2.0), rim)
