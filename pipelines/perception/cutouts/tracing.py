"""From a click or a box to a mask that is true to the pixel: SAM from afar, SAM close up, then the photo's colours."""

import cv2
import numpy as np

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.perception.cutouts import prompting
from pipelines.perception.cutouts.sam import GRID, SIDE
from pipelines.perception.cutouts.settling import DOUBT, settle
from pipelines.perception.masks import overview, resized, resized_mask, scaled, size_of, without_islands
from pipelines.window import Window

WORKING_SIDE = 2048
"""Pixels. A larger picture or object is traced at this size."""
QUICK_SIDE = 448
"""The same for a preview."""
SMALL = 12
"""Cells of SAM's grid. An object smaller than this is looked for again in its own neighbourhood."""
FINE_ENOUGH = 2.0
"""Pixels a cell. The photo's colours alone can correct a mask this fine."""
TOO_COARSE = 8.0
"""Pixels a cell. Up to here they can also correct a plain outline that SAM is sure of."""
INTRICATE = 0.08
"""Doubtful cells for each cell of the object. Above this, it has fur, leaves or gaps that a close-up shows better."""


def trace(picture: Pixels, prompt: Floats | None, *, avoid: Floats, quick: bool) -> Mask:
    """The mask for a point (x, y), a box, or with neither the main subject.

    What a point gives stays clear of the (k, 2) points to `avoid`. With `quick`, SAM takes no second look.
    """
    view = Window(0, 0, *size_of(picture))
    logits = _ask(picture, view, prompt, avoid, quick=quick)
    if prompt is not None and not quick and (closer := _neighbourhood(picture, prompt, logits)):
        view, logits = closer, _ask(picture, closer, prompt, avoid, quick=quick)
    return outline(picture, view, logits, quick=quick, look_closer=not quick)


def outline(picture: Pixels, view: Window, logits: Floats, *, quick: bool, look_closer: bool) -> Mask:
    """The picture's mask for SAM's logits over a `view` of it."""
    mask = np.zeros(picture.shape[:2], np.bool_)
    if not (logits > 0).any():
        return mask
    found = Window.covering(_box_in(view, logits))
    window = found.grown(round(0.12 * max(found.size)) + 8, within=picture)
    shrink = min(1, (QUICK_SIDE if quick else WORKING_SIDE) / max(window.size))
    crop = resized(picture[window.index], scaled(window.size, shrink))
    intricate = np.count_nonzero(np.abs(logits) < DOUBT) > INTRICATE * np.count_nonzero(logits > 0)
    logits = _resampled(logits, view, window, size_of(crop))
    cell = max(view.size) / GRID * shrink
    close_cell = max(size_of(crop)) / GRID
    enough = FINE_ENOUGH if intricate else TOO_COARSE
    if look_closer and cell > max(enough, 1.2 * close_cell):
        coarser = 2 if 2 * close_cell <= enough else 1  # Half as fine a look takes a quarter of the time.
        logits, cell = prompting.close_up(crop, logits, SIDE // coarser), coarser * close_cell
    mask[window.index] = resized_mask(settle(crop, logits, max(cell, 1), quick=quick), window.size)
    return mask


def _ask(picture: Pixels, view: Window, prompt: Floats | None, avoid: Floats, *, quick: bool) -> Floats:
    seen = overview(picture[view.index])
    shrink = np.divide(size_of(seen), view.size)
    if prompt is None:
        return prompting.main_subject(seen).logits
    corners = (prompt.reshape(-1, 2) - view.box[:2]) * shrink
    if len(corners) == 2:
        return prompting.in_box(seen, corners.ravel()).logits
    others = (avoid - view.box[:2]) * shrink
    in_view = np.all((others >= 0) & (others <= size_of(seen)), axis=1)
    return prompting.at_points(seen, np.vstack([corners, others[in_view]]), quick=quick).logits


def _neighbourhood(picture: Pixels, prompt: Floats, logits: Floats) -> Window | None:
    """A closer view for an object that SAM's grid is too coarse to make out."""
    cell = max(size_of(picture)) / GRID
    box = np.resize(prompt, 4)
    extent = max(box[2:] - box[:2]) if len(prompt) == 4 else max(Window.around(without_islands(logits > 0)).size) * cell
    if extent >= SMALL * cell or cell <= FINE_ENOUGH:
        return None
    return Window.covering(box).grown(2 * SMALL * cell, within=picture)


def _box_in(view: Window, logits: Floats) -> Floats:
    cells = Window.around(without_islands(logits > 0)).box
    return cells / GRID * np.tile(view.size, 2) + np.tile(view.box[:2], 2)


def _resampled(logits: Floats, view: Window, window: Window, size: tuple[int, int]) -> Floats:
    """Logits over `view` as logits over `window`, of the given size."""
    step = np.divide(window.size, size) * GRID / view.size
    start = (window.box[:2] - view.box[:2]) * GRID / view.size + step / 2 - 0.5
    return np.asarray(
        cv2.warpAffine(
            logits,
            np.column_stack([np.diag(step), start]),
            size,
            flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        ),
        np.float32,
    )
