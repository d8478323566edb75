"""Further clicks on a selection. Each adds or takes away the piece under it, and leaves the rest as it was."""

import numpy as np

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.perception.cutouts import prompting
from pipelines.perception.cutouts.parts import between, give_way
from pipelines.perception.cutouts.sam import GRID
from pipelines.perception.cutouts.tracing import outline
from pipelines.perception.masks import overview, pieces, resized_mask, size_of
from pipelines.window import Window

DAB = 1.5
"""Cells of SAM's grid: the radius that a click changes where SAM sees nothing, and the widest seam."""


def correct(picture: Pixels, mask: Mask, preview: Mask, *, add: Floats, subtract: Floats, quick: bool) -> Mask:
    """The mask with the (n, 2) points to `add` on it, and then with those to `subtract` off it.

    What each click means is decided on the mask's `preview`, so that the result is what the user saw.
    """
    seen, size, mask = overview(picture), size_of(picture), mask.copy()
    guide = resized_mask(preview, (GRID, GRID))
    cell = max(max(size) / GRID, 1)
    for adding, clicks, others in ((True, add, subtract), (False, subtract, add)):
        for click in clicks:
            x, y = np.minimum(click.astype(int), np.subtract(size, 1))
            row, column = y * GRID // size[1], x * GRID // size[0]
            piece = np.zeros_like(mask)
            if guide[row, column] != adding:
                points = np.vstack([click, others]) * size_of(seen) / size
                logits = prompting.correction(seen, guide, points, adding=adding)
                guide = np.where(logits > 0, adding, guide)
                piece = outline(picture, Window(0, 0, *size), logits, quick=quick, look_closer=False)
            if mask[y, x] != adding and not piece[y, x]:
                rows, columns = np.ogrid[: size[1], : size[0]]
                piece |= (rows - y) ** 2 + (columns - x) ** 2 <= (DAB * cell) ** 2
            if not piece.any():
                continue
            near = Window.around(piece).grown(8 * cell, within=mask).index
            if adding:
                mask[near] |= piece[near] | between([mask[near], piece[near]], DAB * cell)
            else:
                mask[near] = _without_crumbs(give_way(mask[near], piece[near], grain=cell / 2), mask[near], cell)
    return mask


def _without_crumbs(rest: Mask, before: Mask, cell: float) -> Mask:
    """Without the small pieces that a cut has set loose."""
    (labels, areas), (old_labels, old_areas) = pieces(rest), pieces(before)
    crumbs = (areas < min((4 * cell) ** 2, areas.max()))[labels] & (areas[labels] < old_areas[old_labels])
    crumbs[np.isin(labels, np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]]))] = False
    return np.asarray(rest & ~crumbs)
