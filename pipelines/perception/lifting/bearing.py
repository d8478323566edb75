"""What bears an object, where that is not simply the floor."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import numpy as np

from pipelines.perception.lifting.anchoring import BOTTOM, Cut
from pipelines.perception.lifting.silhouette import Silhouette
from pipelines.scene import Framing, Scene, SceneObject

Bearing = Literal["ledge", "hung", "afloat", "immersed"]
"""`afloat` is on water that takes the floor's place; `immersed` is in or over water with a level of its own."""

_OVERHEAD_DEGREES = 60  # from here on, whatever is pinned or cut off lies on the floor
_STEEPEST_LEDGE = 1.7
_HIGHEST_FOOT = 0.55  # of the picture's height; a thing that reaches in above this row does not stand
_CLEARLY_LOWER = 0.1  # of the picture's height


def bearing_of(
    scene: Scene, framing: Framing, item: SceneObject, silhouette: Silhouette, cuts: Sequence[Cut], lowest_row: float
) -> Bearing | None:
    """`lowest_row` is the lowest base of all the objects."""
    if item.on != "floor" and ledge_clearance(scene, framing, silhouette) < 3 + 0.2 * silhouette.widest:
        return "ledge"
    if item.on != "floor" and scene.pitch_degrees < _OVERHEAD_DEGREES:
        height, base = framing.size[1], silhouette.base[1]
        aloft = base < max(_HIGHEST_FOOT * height, lowest_row - _CLEARLY_LOWER * height)
        reaches_in = bool(cuts) and aloft and all(cut.side != BOTTOM for cut in cuts)
        if reaches_in or item.pins or item.hinges or item.strings or scene.shape_of(item) == "sheet":
            return "hung"
    if scene.water is not None and item.inserted and item.on != "air":
        region = scene.water.region
        first, last = (-np.inf, np.inf) if region is None else framing.to_result(np.reshape(region, (2, 2)))
        if np.all((first <= silhouette.base) & (silhouette.base <= last)):
            return "afloat" if scene.water.y is None else "immersed"
    return None


def ledge_clearance(scene: Scene, framing: Framing, silhouette: Silhouette) -> float:
    """Pixels from its underside down to the nearest ledge in the air; infinite if it is over none."""
    x, y = silhouette.outline.T
    least = np.inf
    for ledge in scene.ledges:
        if (ledge.on or scene.usual_support) == "air":
            for ends in pairwise(framing.to_result(ledge.points).tolist()):
                (x0, y0), (x1, y1) = sorted(ends)
                over = (x >= x0) & (x <= x1)
                if over.any() and abs(y1 - y0) < _STEEPEST_LEDGE * (x1 - x0):
                    gap = float((np.interp(x[over], (x0, x1), (y0, y1)) - y[over]).min())
                    # A line that is drawn a little too high still means a ledge beneath it.
                    least = min(least, gap) if gap > -0.25 * silhouette.extent[1] else least
    return least


def swings(framing: Framing, item: SceneObject, silhouette: Silhouette) -> bool:
    """Whether only strings hold it, and not from straight above."""
    if not item.strings or item.pins or item.hinges:
        return False
    across = framing.to_result([string.to for string in item.strings])[:, 0] - silhouette.centre[0]
    return bool(max(across.min(), -across.max()) > 0.25 * silhouette.widest)
