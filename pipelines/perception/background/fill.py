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
from pipelines.perception.region import Region, regions
from pipelines.window import Window

_ROW_COST = 30.0
"""Extra cost of a source a whole picture's height away. Perspective and focus change from row to row."""
_FOCUS_REACH = 40
"""Pixels around a hole in which the focus is judged."""
_BLURS = (1.2, 3.0, 7.0)


def fill(photo: Pixels, hole: Mask, *, avoid: Mask, pitch_degrees: float) -> Pixels:
    """The photo with the hole filled from its surroundings. Pixels under `avoid` are neither read nor copied."""
    filled = photo.copy()
    # A speck between holes and avoided things more often belongs to one of them than to the background.
    known = without_islands(~(hole | avoid), area=0.01 * np.count_nonzero(hole))
    levelness = float(np.cos(np.radians(pitch_degrees)) ** 2)
    for group in regions(pieces(grown(hole, RADIUS))[0] - 1).values():
        piece = Region.of(group.mask & hole[group.window.index], group.window.left, group.window.top)
        reach = 60 + 1.2 * piece.size
        while not known[(window := piece.window.grown(reach, within=photo)).index].any() and reach < max(hole.shape):
            reach *= 2
        wanted = piece.over(window)
        colours = _fill_window(
            photo[window.index].astype(np.float32) / 255,
            known[window.index].copy(),
            wanted,
            levelness,
            _ROW_COST * levelness / len(photo) ** 2,
        )
        filled[window.index][wanted] = np.rint(255 * colours.clip(0, 1))
    return filled


def _fill_window(colour: Floats, known: Mask, hole: Mask, levelness: float, row_cost: float) -> Floats:
    """The colours of the hole's pixels."""
    if not known.any():
        return colour.mean((0, 1))
    edges = hidden_edges(colour, known, hole)
    guess = guide(features(colour, known), known, hole, edges, levelness)
    image = synthesise(Level(guess, known, hole, edges, _landmarks(colour, known)), row_cost=row_cost)
    near = Window.around(hole).grown(_FOCUS_REACH + 4 * max(_BLURS), within=hole).index
    drawn = _defocused(np.ascontiguousarray(image[near][..., :3]), known[near], hole[near])
    return _seamless(colour[near], drawn, known[near], hole[near])[hole[near]]


def _landmarks(colour: Floats, known: Mask) -> Mask:
    """Small things of a rare colour, such as a leaf on a pavement, which give a copy away."""
    red, green, blue = cv2.split((blurred(colour, known, 1.5) * 11.99).astype(np.int16))
    bins = 144 * red + 12 * green + blue
    shares = np.bincount(bins[known], minlength=12**3) / np.count_nonzero(known)
    rare = known & (shares[bins] < 1e-4)
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(rare.view(np.uint8))
    extent = statistics[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(1)
    return rare & ((extent < 60) & (statistics[:, cv2.CC_STAT_AREA] > 12))[labels]


def _defocused(drawn: Floats, known: Mask, hole: Mask) -> Floats:
    """Where the hole's surroundings are out of focus, blur all but the grain, so that no join is sharper than they."""
    around = grown(hole, _FOCUS_REACH) & ~grown(~known, 10)
    if not around.any():
        return drawn
    smooth, soft, softer = (blurred(drawn, known | hole, sigma) for sigma in _BLURS)
    slight, strong = (np.percentile(np.abs(image - smooth)[around], 99.8) for image in (soft, softer))
    # A slight blur changes a sharp edge more than half as much as a strong blur does, a blurred edge far less.
    return drawn + softer - smooth if slight < 0.48 * strong else drawn


def _seamless(colour: Floats, drawn: Floats, known: Mask, hole: Mask) -> Floats:
    """Add the smooth membrane that makes the drawn rim agree in tone with the real one."""
    rim = grown(hole, RIM) & known
    return drawn + spread(blurred(colour - drawn, rim, 2.0), rim)
